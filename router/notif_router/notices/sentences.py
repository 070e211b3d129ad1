"""The sentences that say how an incident stands, and who has done what about it."""

from dataclasses import dataclass

from notif_router.limits import LONGEST_NOTE
from notif_router.model.incidents.case import End, Proportion
from notif_router.model.incidents.hold import NO_END
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.notice import Code, Line
from notif_router.notices.words import Words
from notif_router.support.phrases import Phrase

_LATE_AFTER = 60
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Sentences:
    words: Words
    now: float

    def tally(self, thread: Snapshot) -> Line:
        first, last = self.time(thread.first_seen), self.time(thread.last_seen)
        if thread.count == 1:
            return self.words.line("Once, at {first}.", first=first)
        if first == last:
            return self.words.line("**{count} times**, at {first}.", count=thread.count, first=first)
        return self.words.line("**{count} times** from {first} to {last}.", count=thread.count, first=first, last=last)

    def state(self, thread: Snapshot) -> list[Line]:
        lines = self._unmuted(thread) + self._reopening(thread) + self._where_it_stands(thread)
        return lines + self._runs(thread) + self._returns(thread)

    def _runs(self, thread: Snapshot) -> list[Line]:
        succeeded, failed, _ = thread.standing.of_its_job
        if succeeded and thread.ended in (None, "quiet"):
            return [
                self.words.line(
                    Phrase.counted("{count} run has succeeded since.", "{count} runs have succeeded since.", succeeded)
                )
            ]
        if failed:
            return [self.words.line("{count} runs in a row have failed.", count=failed)]
        return []

    def silence(self, thread: Snapshot) -> list[Line]:
        if not thread.silenced_by:
            return []
        by, until = Code(thread.silenced_by, _LONGEST_NAME), thread.standing.silenced_until
        if until >= NO_END:
            return [self.words.line("Muted by {by} until it gets worse.", by=by)]
        values = {"by": by, "until": self.words.time(until, self.now)}
        if thread.silence_kind == "snooze":
            return [self.words.line("Snoozed by {by} until {until}.", **values)]
        return [self.words.line("Silenced by {by} until {until}.", **values)]

    def past(self, thread: Snapshot) -> list[Line]:
        lines = []
        if previous := thread.returned:
            age = self.words.duration(thread.first_seen - previous.last_seen)
            lines.append(self.words.line("Last seen {age} before this (×{count}).", age=age, count=previous.count))
        if thread.times_seen > 1:
            lines.append(self.words.line("Seen {count} times so far.", count=thread.times_seen))
        return lines

    def last_note(self, thread: Snapshot) -> list[Line]:
        note, answer = thread.last_note, thread.acknowledgement or thread.end
        # The reason for an acknowledgement or a resolve stands beside it already.
        if note is None or (answer and (answer.at, answer.by) == (note.at, note.by)):
            return []
        values = {"by": Code(note.by, _LONGEST_NAME), "when": self.time(note.at)}
        if not thread.rule.details:
            return [self.words.line("{by} left a note on it ({when}).", **values)]
        return [
            self.words.line("**Last noted** by {by} ({when}): {text}", text=Code(note.text, LONGEST_NOTE), **values)
        ]

    def _unmuted(self, thread: Snapshot) -> list[Line]:
        if not (thread.unmuted and thread.is_live):
            return []
        return [self.words.line("**No longer muted:** {why}.", why=thread.unmuted)]

    def change(self, thread: Snapshot) -> list[Line]:
        if thread.change is None or not thread.rule.details:
            return []
        age = self.words.duration(max(1, thread.first_seen - thread.change.at))
        return [
            self.words.line("**Changed {age} before:** {what}", age=age, what=Code(self.words.show(thread.change.what)))
        ]

    def _reopening(self, thread: Snapshot) -> list[Line]:
        if thread.reopened_by is None:
            return []
        return [self.words.line("Reopened by {by}.", by=Code(thread.reopened_by, _LONGEST_NAME))]

    def _returns(self, thread: Snapshot) -> list[Line]:
        if thread.returns < 2:
            return []
        return [self.words.line("It comes and goes: it has come back {count} times.", count=thread.returns)]

    def _where_it_stands(self, thread: Snapshot) -> list[Line]:
        if thread.end:
            return self._how_it_ended(thread, thread.end)
        lines = self.proportion(thread.proportion)
        if answer := thread.acknowledgement:
            lines = [self.words.line("Acknowledged by {by}.", by=Code(answer.by, _LONGEST_NAME))]
            lines += self._reason(thread, answer.reason)
        if thread.standing.is_in_doubt:
            doubt = self.words.line(
                "Some failures have recovered. The others were too varied to match, so it stays open."
            )
            lines.append(doubt)
        return lines

    def _how_it_ended(self, thread: Snapshot, end: End) -> list[Line]:
        words = self.words
        if end.by:
            return [words.line("Resolved by {by}.", by=Code(end.by, _LONGEST_NAME)), *self._reason(thread, end.said)]
        if end.said and thread.rule.details:
            return [words.line("Recovered: {message}", message=Code(words.show(end.said)))]
        match end.evidence:
            case "sender":
                return [words.line("Recovered: its sender says that it is over.")]
            case "beat":
                return [words.line("Recovered: it was heard from again.")]
            case "calls":
                return [words.line("Recovered: its calls succeed again.")]
            case "period":
                return [words.line("Recovered: a new period has begun.")]
        quiet = words.duration(max(thread.rule.resolve_after, (end.at - thread.last_seen) // 60 * 60))
        return [words.line("It has not happened for {quiet}. Nothing says that it is fixed.", quiet=quiet)]

    def _reason(self, thread: Snapshot, reason: str) -> list[Line]:
        if not (reason and thread.rule.details):
            return []
        return [self.words.line("Reason: {reason}", reason=Code(reason, LONGEST_NOTE))]

    def proportion(self, proportion: Proportion | None) -> list[Line]:
        if proportion is None:
            return []
        calls = Phrase.counted("{count:number} call", "{count:number} calls", proportion.total)
        return [self.words.line("Failed: {failed} of {calls} in 15 min.", failed=proportion.failed, calls=calls)]

    def lateness(self, at: float) -> list[Line]:
        age = self.now - at
        if age < _LATE_AFTER:
            return []
        return [self.words.line("This happened {age} ago.", age=self.words.duration(age))]

    def time(self, moment: float) -> str:
        return self.words.time(min(moment, self.now), self.now)

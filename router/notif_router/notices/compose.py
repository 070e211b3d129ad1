"""Turn a delivery into a notice that reads well on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from notif_router.model.events import Event
from notif_router.model.incidents.case import End, Proportion
from notif_router.model.incidents.snapshot import Snapshot, State
from notif_router.model.incidents.thread import Standing
from notif_router.model.posts.delivery import Delivery, Single
from notif_router.model.posts.notice import Action, Block, Code, Field, Line, Link, Notice, Paragraph, Subject, Text
from notif_router.model.posts.progress import PostKind, Told
from notif_router.model.posts.summary import Summary
from notif_router.model.rule import Destination, StoredRule
from notif_router.notices import affected
from notif_router.notices.content import (
    LONGEST_TITLE,
    fields_of,
    link_of,
    message_blocks,
    paragraph,
    runbook,
    what_to_do,
)
from notif_router.notices.controls import Controls
from notif_router.notices.headline import headline
from notif_router.notices.summaries import summary_blocks, summary_title
from notif_router.notices.words import Words
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip

_KIND_LABELS = {
    "escalation": Phrase("Keeps happening"),
    "graver": Phrase("Getting worse"),
    "reminder": Phrase("Not acknowledged"),
    "back": Phrase("Back again"),
    "spread": Phrase("Spreading"),
    "digest": Phrase("Still happening"),
    "acknowledged": Phrase("Acknowledged"),
    "closing": Phrase("Resolved"),
}
_LATE_AFTER = 60
_LONGEST_NAME = 60
_LONGEST_REASON = 300


@dataclass(frozen=True)
class Composer:
    words: Words
    controls: Controls
    now: float
    mentions: tuple[str, ...] = ()
    has_threads: bool = False
    # For an edit: the message that the post has, where that is known.
    message: str | None = None
    # For a thread that has ended: how its fault stands now, if the channel has already heard that it is back.
    has_come_back_as: Standing | None = None

    def notice(self, delivery: Delivery, kind: PostKind, told: Told) -> Notice:
        notice = replace(self._unmarked(delivery, kind, told), subject=_subject_of(delivery, kind))
        if later := self.has_come_back_as:
            # A pager would close the alert, and a reader would take the green for the present.
            blocks = (Paragraph(self.words.line("It has come back since.")), *notice.blocks)
            state: State = "acknowledged" if later.state == "acknowledged" else "open"
            notice = replace(notice, state=state, ended=None, blocks=blocks)
        if delivery.meant_for is None:
            return notice
        if notice.markdown is not None:
            mark = self.words("Meant for `{channel}`.", channel=delivery.meant_for)
            return replace(notice, markdown=f"{mark}\n\n{notice.markdown}")
        line = self.words.line("Meant for {channel}.", channel=Code(delivery.meant_for))
        return replace(notice, blocks=(Paragraph(line), *notice.blocks))

    def _unmarked(self, delivery: Delivery, kind: PostKind, told: Told) -> Notice:
        subject = delivery.subject
        if isinstance(subject, Summary):
            return self._summary(subject)
        if isinstance(subject, Single):
            return self._single(subject)
        if kind in ("first", "edit") or not told.shown:
            return self._root(subject, kind, told)
        return self._follow_up(subject, kind, told)

    def _summary(self, summary: Summary) -> Notice:
        return Notice(
            title=summary_title(summary, self.words),
            severity=summary.severity,
            severity_label=self.words(summary.severity).capitalize(),
            blocks=tuple(summary_blocks(summary, self.words)),
            mentions=self.mentions,
            time=self._time(self.now),
        )

    def _single(self, single: Single) -> Notice:
        event, rule = single.event, single.destination.rule
        if event.post_to is not None:
            return Notice(markdown=event.message)
        notes = self._proportion(single.proportion) + self._lateness(event.at)
        if single.is_shortened:
            notes.append(self.words.line("Shortened, because this channel was far behind."))
        return Notice(
            title=_fitted(headline(event, rule, self.words), rule),
            severity=rule.severity,
            severity_label=self.words(rule.severity).capitalize(),
            blocks=self._body(
                event, single.destination, 1, [*paragraph(notes), *what_to_do(event, rule, self.words)], None
            ),
            fields=tuple(fields_of(event, rule, self.words)),
            link=link_of(event, rule),
            mentions=self.mentions,
            time=self._time(event.at),
            ids=(event.id,),
        )

    def _root(self, thread: Snapshot, kind: PostKind, told: Told) -> Notice:
        """The post that shows an incident in full. A channel gets it first, and a bot keeps it up to date."""
        words, event, rule = self.words, thread.event, thread.rule
        title = affected.title_of(thread, words)
        if prefix := self._root_prefix(thread, kind):
            title = f"{prefix} — {title}"
        fields = fields_of(event, rule, words)
        if thread.count > 1:
            fields.insert(1, Field(words("Count"), Text(str(thread.count))))
            fields.insert(2, Field(words("Last seen"), Text(self._time(thread.last_seen))))
        if len(thread.names) > 1:
            # They are one member's, and the list names all.
            fields = [field for field in fields if field.label not in (words("Source"), words("Workflow"))]
        notes, incident_link = paragraph(self._root_notes(thread, kind)), self.controls.link(thread, self.now)
        if thread.is_live:
            notes += what_to_do(event, rule, words)
        listed = affected.list_of(thread, words, incident_link, told)
        return Notice(
            title=_fitted(title, rule),
            severity=thread.severity,
            severity_label=words(thread.severity).capitalize(),
            state=thread.state,
            ended=thread.ended,
            blocks=self._body(event, thread.destination, thread.count, notes, incident_link, listed),
            fields=tuple(fields),
            link=link_of(event, rule) or incident_link,
            incident_link=incident_link,
            mentions=self.mentions,
            actions=self._actions(thread, kind),
            time=self._time(thread.first_seen),
            ids=(thread.id,),
        )

    def _follow_up(self, thread: Snapshot, kind: PostKind, told: Told) -> Notice:
        """Short, yet whole in itself: without threads it is not beside the first post."""
        words, event, rule = self.words, thread.event, thread.rule
        sentences = [self._tally(thread)]
        if kind == "digest" and thread.count > told.count:
            sentences.append(words.line("{more} more since the last post.", more=thread.count - told.count))
        if kind == "reminder":
            sentences += self._how_to_acknowledge(thread)
        blocks = paragraph(sentences + self._state(thread))
        incident_link = self.controls.link(thread, self.now)
        if kind in ("graver", "reminder", "back", "spread"):
            blocks += paragraph(runbook(event, rule, words) + self._link_to(incident_link), " · ")
        elif kind in ("escalation", "digest"):
            blocks += paragraph(runbook(event, rule, words))
        if where := affected.place_of_the_only(thread):
            blocks += paragraph([words.line("Where: {name}", name=where)])
        if told.is_listed_in(kind) or thread.has_untold_cases(told.revision):
            blocks += affected.list_of(thread, words, incident_link, told)
        if kind == "graver":
            blocks += message_blocks(event, rule, thread.count, words)
        # A graver event may have another cause than the first post gave.
        is_known = told.root_id and kind != "graver"
        title = affected.short_title_of(thread, words) if is_known else affected.title_of(thread, words)
        return Notice(
            title=_fitted(f"{self._label(thread, kind)} (×{thread.count}) — {title}", rule),
            severity=thread.severity,
            severity_label=words(thread.severity).capitalize(),
            state=thread.state,
            ended=thread.ended,
            blocks=tuple(blocks),
            link=link_of(event, rule) or incident_link,
            incident_link=incident_link,
            mentions=self.mentions,
            # A reply stands under its root's buttons.
            actions=() if told.root_id else self._actions(thread, kind),
            time=self._time(thread.last_seen),
            ids=(thread.id,),
        )

    def _actions(self, thread: Snapshot, kind: PostKind) -> tuple[Action, ...]:
        message = self.message if kind == "edit" else " ".join(self.mentions)
        return self.controls.actions(thread, self.words, message)

    def _root_prefix(self, thread: Snapshot, kind: PostKind) -> str | None:
        if not thread.is_live:
            return self._label(thread, "closing")
        if kind in ("escalation", "graver", "reminder", "back", "acknowledged"):
            return self._label(thread, kind)
        if thread.returned:
            return self.words("Back again")
        return None

    def _label(self, thread: Snapshot, kind: PostKind) -> str:
        if self.has_come_back_as:
            return self.words("Earlier")
        if kind == "closing" and thread.ended == "quiet":
            return self.words("Went quiet")
        if kind == "graver" and thread.severity == "critical":
            return self.words("Now critical")
        if kind == "back" and thread.reopened_by is not None:
            return self.words("Reopened")
        if kind == "digest" and self.now - thread.last_seen > thread.rule.digest_every / 2:
            return self.words("Happened again")
        return self.words(_KIND_LABELS[kind])

    def _how_to_acknowledge(self, thread: Snapshot) -> list[Line]:
        age = self.words.duration(self.now - (thread.waiting_since or self.now))
        lines = [self.words.line("Nobody has acknowledged it for {age}.", age=age)]
        if not self.controls.public_url:
            lines.append(self.words.line("To do so, run {command}.", command=Code(f"notif-router ack {thread.id}")))
        return lines

    def _link_to(self, incident_link: str | None) -> list[Line]:
        if incident_link is None:
            return []
        return [(Link(self.words("See the incident"), incident_link),)]

    def _root_notes(self, thread: Snapshot, kind: PostKind) -> list[Line]:
        words, notes = self.words, []
        if kind == "escalation":
            notes.append(self._tally(thread))
        if kind == "reminder":
            notes += self._how_to_acknowledge(thread)
        notes += self._state(thread)
        notes += self._change(thread)
        if thread.was_held:
            notes.append(words.line("It was held at first."))
        if kind != "edit":
            notes += self._lateness(thread.first_seen)
        if previous := thread.returned:
            age = words.duration(thread.first_seen - previous.last_seen)
            notes.append(words.line("Last seen {age} before this (×{count}).", age=age, count=previous.count))
        if thread.silenced_by:
            by, until = Code(thread.silenced_by, _LONGEST_NAME), words.time(thread.standing.silenced_until, self.now)
            notes.append(words.line("Silenced by {by} until {until}.", by=by, until=until))
        if thread.crowded:
            notes.append(
                words.line("Too many incidents are open, so this one gathers different faults. The first is shown.")
            )
        return notes

    def _body(
        self,
        event: Event,
        destination: Destination,
        count: int,
        notes: list[Block],
        incident_link: str | None,
        listed: Sequence[Block] = (),
    ) -> tuple[Block, ...]:
        words, rule = self.words, destination.rule
        links: list[Line] = []
        if link := link_of(event, rule):
            links.append((Link(words("Open the link"), link),))
        links += runbook(event, rule, words) + self._link_to(incident_link)

        # Chat clients fold long text, so what must be seen comes before the traceback.
        blocks = [*notes, *paragraph(links, " · "), *listed]
        if destination.undeclared:
            warning = words("This event is undeclared: the routing file does not list it.")
            blocks.append(Paragraph((Text(warning, "emphasis"),)))
        blocks += message_blocks(event, rule, count, words)
        # Some clients draw nothing at all for a notice without text.
        return tuple(blocks) or (Paragraph((Code(event.event),)),)

    def _tally(self, thread: Snapshot) -> Line:
        first, last = self._time(thread.first_seen), self._time(thread.last_seen)
        if thread.count == 1:
            return self.words.line("Once, at {first}.", first=first)
        if first == last:
            return self.words.line("**{count} times**, at {first}.", count=thread.count, first=first)
        return self.words.line("**{count} times** from {first} to {last}.", count=thread.count, first=first, last=last)

    def _state(self, thread: Snapshot) -> list[Line]:
        return self._reopening(thread) + self._where_it_stands(thread) + self._runs(thread) + self._returns(thread)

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

    def _change(self, thread: Snapshot) -> list[Line]:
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
        lines = self._proportion(thread.proportion)
        if answer := thread.acknowledgement:
            lines = [self.words.line("Acknowledged by {by}.", by=Code(answer.by, _LONGEST_NAME))]
            lines += self._reason(answer.reason)
        if thread.standing.is_in_doubt:
            doubt = self.words.line(
                "Some failures have recovered. The others were too varied to match, so it stays open."
            )
            lines.append(doubt)
        return lines

    def _how_it_ended(self, thread: Snapshot, end: End) -> list[Line]:
        words = self.words
        if end.by:
            return [words.line("Resolved by {by}.", by=Code(end.by, _LONGEST_NAME)), *self._reason(end.said)]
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

    def _reason(self, reason: str) -> list[Line]:
        return [self.words.line("Reason: {reason}", reason=Code(reason, _LONGEST_REASON))] if reason else []

    def _proportion(self, proportion: Proportion | None) -> list[Line]:
        if proportion is None:
            return []
        calls = Phrase.counted("{count:number} call", "{count:number} calls", proportion.total)
        return [self.words.line("Failed: {failed} of {calls} in 15 min.", failed=proportion.failed, calls=calls)]

    def _lateness(self, at: float) -> list[Line]:
        age = self.now - at
        if age < _LATE_AFTER:
            return []
        return [self.words.line("This happened {age} ago.", age=self.words.duration(age))]

    def _time(self, moment: float) -> str:
        return self.words.time(min(moment, self.now), self.now)


def _fitted(title: str, rule: StoredRule) -> str:
    """An operator's own title is as long as they want."""
    return title if rule.title else clip(title, LONGEST_TITLE)


def _subject_of(delivery: Delivery, kind: PostKind) -> Subject:
    about, meant_for = delivery.subject, delivery.meant_for
    if isinstance(about, Summary):
        return Subject("summary", count=about.events, meant_for=meant_for)
    subject = Subject(kind, about.event.event, about.event.source, event_id=about.event.id, meant_for=meant_for)
    if isinstance(about, Snapshot):
        return replace(
            subject, count=about.count, incident=about.first_incident, group=about.id if about.is_group else None
        )
    return subject

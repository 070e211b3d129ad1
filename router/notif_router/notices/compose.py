"""Turn a delivery into a notice that reads well on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from notif_router.model.events import Event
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
from notif_router.notices.sentences import Sentences
from notif_router.notices.summaries import summary_blocks, summary_title
from notif_router.notices.words import Words
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip

_KIND_LABELS = {
    "escalation": Phrase("Keeps happening"),
    "graver": Phrase("Getting worse"),
    "reminder": Phrase("Not acknowledged"),
    "snooze": Phrase("Snooze over"),
    "back": Phrase("Back again"),
    "spread": Phrase("Spreading"),
    "digest": Phrase("Still happening"),
    "acknowledged": Phrase("Acknowledged"),
    "closing": Phrase("Resolved"),
}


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
    # Set where the bot listens to what is said under its posts.
    bot_name: str | None = None

    @property
    def _say(self) -> Sentences:
        return Sentences(self.words, self.now)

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
            time=self._say.time(self.now),
        )

    def _single(self, single: Single) -> Notice:
        event, rule = single.event, single.destination.rule
        if event.post_to is not None:
            return Notice(markdown=event.message)
        notes = self._say.proportion(single.proportion) + self._say.lateness(event.at)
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
            time=self._say.time(event.at),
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
            fields.insert(2, Field(words("Last seen"), Text(self._say.time(thread.last_seen))))
        if len(thread.names) > 1:
            # They are one member's, and the list names all.
            fields = [field for field in fields if field.label not in (words("Source"), words("Workflow"))]
        notes, incident_link = paragraph(self._root_notes(thread, kind)), self.controls.link(thread, self.now)
        notes += paragraph(self._say.last_note(thread))
        if thread.is_live:
            notes += what_to_do(event, rule, words) + paragraph(self._how_to_answer())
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
            time=self._say.time(thread.first_seen),
            ids=(thread.id,),
        )

    def _follow_up(self, thread: Snapshot, kind: PostKind, told: Told) -> Notice:
        """Short, yet whole in itself: without threads it is not beside the first post."""
        words, event, rule = self.words, thread.event, thread.rule
        sentences = [self._say.tally(thread)]
        if kind == "digest" and thread.count > told.count:
            sentences.append(words.line("{more} more since the last post.", more=thread.count - told.count))
        if kind == "reminder":
            sentences += self._how_to_acknowledge(thread) + self._how_to_answer()
        blocks = paragraph(sentences + self._say.state(thread))
        incident_link = self.controls.link(thread, self.now)
        if kind == "back":
            blocks += paragraph(self._say.last_note(thread))
        if self.mentions or kind in ("graver", "reminder", "back", "spread", "escalation", "snooze"):
            blocks += paragraph(runbook(event, rule, words) + self._link_to(incident_link), " · ")
        elif kind == "digest":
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
            # Whoever is pinged sees the reply alone. Any other reply stands under its root's buttons.
            actions=() if told.root_id and not self.mentions else self._actions(thread, kind),
            time=self._say.time(thread.last_seen),
            ids=(thread.id,),
        )

    def _actions(self, thread: Snapshot, kind: PostKind) -> tuple[Action, ...]:
        message = self.message if kind == "edit" else " ".join(self.mentions)
        return self.controls.actions(thread, self.words, message)

    def _root_prefix(self, thread: Snapshot, kind: PostKind) -> str | None:
        if not thread.is_live:
            return self._label(thread, "closing")
        if kind in ("escalation", "graver", "reminder", "back", "acknowledged", "snooze"):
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
        if thread.unheard:
            lines = [
                self.words.line("The last call reached no phone ({why}).", why=Code(self.words.show(thread.unheard)))
            ]
        if not (self.bot_name or self.controls.public_url):
            lines.append(self.words.line("To do so, run {command}.", command=Code(f"notif-router ack {thread.id}")))
        return lines

    def _how_to_answer(self) -> list[Line]:
        if self.bot_name is None:
            return []
        more = Code(f"@{self.bot_name} help")
        return [self.words.line("React with 👀 to take it or ✅ to resolve it, or reply {more}.", more=more)]

    def _link_to(self, incident_link: str | None) -> list[Line]:
        if incident_link is None:
            return []
        return [(Link(self.words("See the incident"), incident_link),)]

    def _root_notes(self, thread: Snapshot, kind: PostKind) -> list[Line]:
        words, notes = self.words, []
        if kind == "escalation":
            notes.append(self._say.tally(thread))
        if kind == "reminder":
            notes += self._how_to_acknowledge(thread)
        notes += self._say.state(thread)
        notes += self._say.change(thread)
        if thread.was_held:
            notes.append(words.line("It was held at first."))
        if kind != "edit":
            notes += self._say.lateness(thread.first_seen)
        notes += self._say.past(thread) + self._say.silence(thread)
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

"""Turn a delivery into a post that reads well on a phone. Pure."""

from collections.abc import Sequence
from typing import Any

from notif_router.incidents.model import Delivery, Incident, Proportion, Single, Summary, most_telling
from notif_router.incidents.progress import PostKind, Told
from notif_router.mattermost import inert
from notif_router.mattermost.buttons import Controls
from notif_router.mattermost.headline import LONGEST, from_template, headline
from notif_router.mattermost.post import Post
from notif_router.mattermost.words import Words
from notif_router.model.events import TELLING_FIELDS, Event, as_text
from notif_router.routing.schema import Rule
from notif_router.routing.table import Destination

_COLOURS = {
    "info": "#2f81f7",
    "warning": "#e3a008",
    "error": "#d93025",
    "critical": "#8b0000",
    "acknowledged": "#8b949e",
    "resolved": "#2da44e",
}
_LINK_FIELDS = ("url", "link", "execution_url")
_NO_CONTROLS = Controls()
_LATE_AFTER = 60
_MOST_FIELDS = 10
# Mattermost cuts a post at 16,383 characters, and a cut fence would turn the rest into live Markdown.
_LONGEST_MESSAGE = 15_000
_LONGEST_BLOCK = 3500


def render(
    delivery: Delivery,
    kind: PostKind,
    told: Told,
    words: Words,
    now: float,
    mentions: Sequence[str] = (),
    controls: Controls = _NO_CONTROLS,
) -> Post:
    subject, renderer = delivery.subject, _Renderer(words, now, " ".join(mentions), controls)
    if isinstance(subject, Summary):
        return renderer.summary(subject)
    if isinstance(subject, Single):
        if subject.event.post_to is not None:
            return _direct_message(subject.event.message)
        return renderer.single(subject)
    if kind in ("first", "edit") or not told.shown:
        return renderer.incident(subject, is_escalation=kind == "escalation", is_edit=kind == "edit")
    return renderer.follow_up(subject, kind, told)


def _direct_message(text: str) -> Post:
    return Post(inert.markdown(text, _LONGEST_MESSAGE), minimal=Post(inert.code_span(text, 300)))


class _Renderer:
    def __init__(self, words: Words, now: float, mentions: str, controls: Controls) -> None:
        self._words = words
        self._now = now
        self._mentions = mentions
        self._controls = controls

    def single(self, single: Single) -> Post:
        event, destination, rule = single.event, single.destination, single.destination.rule
        return self._post(
            headline(event, rule, self._words),
            rule.severity,
            self._body(event, destination, 1, self._proportion(single.proportion) + self._lateness(event.at)),
            ids=event.id,
            at=event.at,
            fields=self._fields(event, rule),
            link=_link_of(event, rule),
        )

    def incident(self, incident: Incident, *, is_escalation: bool, is_edit: bool) -> Post:
        words, event, rule = self._words, incident.event, incident.rule
        title = headline(event, rule, words, incident.count)
        notes = [self._tally(incident)] if is_escalation else []
        notes += self._state(incident) + ([] if is_edit else self._lateness(incident.first_seen))
        if returned := incident.returned:
            age = words.duration(incident.first_seen - returned.last_seen)
            notes.append(words("last_time", age=age, count=returned.count))
        if incident.silenced_by and incident.is_live:
            until = words.time(incident.silenced_until, self._now)
            notes.append(words("silenced_by", by=inert.code_span(incident.silenced_by, 60), until=until))
        if incident.crowded:
            notes.append(words("crowded"))
        prefix = "closing" if not incident.is_live else "escalation" if is_escalation else "back_again"
        if prefix != "back_again" or returned:
            title = f"{words(prefix)} — {title}"
        fields = self._fields(event, rule)
        if incident.count > 1:
            fields[1:1] = [
                _field(words("count"), str(incident.count)),
                _field(words("last_seen"), words.time(incident.last_seen, self._now)),
            ]
        return self._post(
            title,
            incident.severity,
            self._body(event, incident.destination, incident.count, notes, self._console(incident)),
            ids=f"{event.id} · {incident.id}",
            at=incident.first_seen,
            fields=fields,
            link=_link_of(event, rule) or self._controls.link(incident),
            state=incident.state,
            buttons=self._controls.buttons(incident, words),
        )

    def follow_up(self, incident: Incident, kind: PostKind, told: Told) -> Post:
        """Short, yet whole in itself: by webhook it is not beside the first post."""
        words, event, rule = self._words, incident.event, incident.rule
        sentences = [self._tally(incident)]
        if kind == "digest" and incident.count > told.count:
            sentences.append(words("more", more=incident.count - told.count))
        sentences += self._state(incident)
        paragraphs = [" ".join(sentences), *([] if kind == "closing" else self._runbook(event, rule))]
        return self._post(
            f"{words(kind)} (×{incident.count}) — {headline(event, rule, words, incident.count)}",
            incident.severity,
            "\n\n".join(paragraphs),
            ids=incident.id,
            at=incident.last_seen,
            link=_link_of(event, rule) or self._controls.link(incident),
            state=incident.state,
            # A reply stands under its root's buttons.
            buttons=() if told.root_id else self._controls.buttons(incident, words),
        )

    def summary(self, summary: Summary) -> Post:
        words = self._words
        largest = most_telling(summary.lines)
        lines = [
            f"- **×{line.count}** "
            + inert.code_span(headline(line.event, line.destination.rule, words, line.count), 160)
            + (f" · {line.id}" if summary.reason == "budget" else "")
            for line in largest
        ]
        paragraphs = [*([inert.code_span(summary.note, 300)] if summary.note else []), "\n".join(lines)]
        if rest := summary.events - sum(line.count for line in largest):
            phrase = "other_incidents" if summary.reason == "budget" else "other_events"
            paragraphs.append(words.counting(phrase, rest, events=rest, incidents=summary.incidents - len(lines)))
        number = summary.incidents or summary.events
        title = words.counting(summary.reason, number, incidents=summary.incidents, events=summary.events)
        return self._post(title, summary.severity, "\n\n".join(paragraphs), ids="", at=self._now)

    def _post(
        self,
        title: str,
        severity: str,
        text: str,
        *,
        ids: str,
        at: float,
        fields: Sequence[dict[str, Any]] = (),
        link: str | None = None,
        state: str = "open",
        buttons: Sequence[dict[str, Any]] = (),
    ) -> Post:
        label, shown = self._words(severity), inert.plain(title, LONGEST + 40)
        attachment: dict[str, Any] = {
            # A push notification shows this and nothing else of the attachment.
            "fallback": shown if state == "resolved" else f"[{label}] {shown}",
            "color": _COLOURS.get(state) or _COLOURS[severity],
            "title": shown,
            "text": text,
            "fields": list(fields),
            "footer": " · ".join(filter(None, (label, self._words.time(min(at, self._now), self._now), ids))),
        }
        if link:
            attachment["title_link"] = link
        if buttons:
            attachment["actions"] = list(buttons)
        minimal = Post(f"{self._mentions} **{label}** {inert.code_span(title)} {ids}".strip())
        return Post(self._mentions, attachment, severity == "critical" and state == "open", minimal)

    def _body(
        self, event: Event, destination: Destination, count: int, notes: list[str], console: Sequence[str] = ()
    ) -> str:
        rule, words = destination.rule, self._words
        if pieces := from_template(rule.text, event, rule, count):
            said = [inert.fill(pieces, 2 * _LONGEST_BLOCK)]
        elif not rule.details:
            said = [words("no_details")]
        else:
            detail = event.error or as_text(event.fields.get("stderr") or "")
            texts = [detail] if event.message.strip() in detail else [event.message, detail]
            blocks = [inert.code_block(text, _LONGEST_BLOCK) for text in texts if text.strip()]
            said = blocks or ([] if event.fields and rule.title else [words("no_message")])
        actions = [*self._runbook(event, rule), *console]
        if link := _link_of(event, rule):
            actions.insert(0, f"[{words('open_link')}]({link})")
        undeclared = [f"_{words('undeclared')}_"] if destination.undeclared else []
        # The web client folds long text, so what must be seen comes before the traceback.
        paragraphs = [" ".join(notes), " · ".join(actions), *undeclared, *said]
        # Some clients draw nothing at all for an attachment without text.
        return "\n\n".join(filter(None, paragraphs)) or inert.code_span(event.event)

    def _runbook(self, event: Event, rule: Rule) -> list[str]:
        pieces = from_template(rule.runbook, event, rule, 1)
        if not pieces:
            return []
        label = self._words("runbook")
        if len(pieces) == 3 and not pieces[0] + pieces[2] and (link := inert.link(pieces[1])):
            return [f"[{label}]({link})"]
        text = inert.fill(pieces, 1000)
        link = inert.link(text)
        return [f"[{label}]({link})" if link else f"**{label}**{self._words('colon')}{text}"]

    def _fields(self, event: Event, rule: Rule) -> list[dict[str, Any]]:
        fields = [_field(self._words("source"), inert.code_span(event.source))]
        if not rule.details:
            return fields
        names = [name for name in TELLING_FIELDS if name in event.fields]
        names += [name for name in event.fields if name not in TELLING_FIELDS and name not in ("audience", "stderr")]
        names = [
            name
            for name in names
            if event.fields[name] not in (None, "") and not (name in _LINK_FIELDS and inert.link(event.fields[name]))
        ]
        for name in names[:_MOST_FIELDS]:
            title = inert.plain(self._words.field(name), 40)
            fields.append(_field(title, inert.code_span(as_text(event.fields[name]))))
        if others := names[_MOST_FIELDS:]:
            text = ", ".join(f"{name}={as_text(event.fields[name])[:40]}" for name in others[:40])
            fields.append(_field(self._words("more_fields"), inert.code_span(text, 400)))
        return fields

    def _console(self, incident: Incident) -> list[str]:
        link = self._controls.link(incident)
        return [f"[{self._words('open_console')}]({link})"] if link else []

    def _tally(self, incident: Incident) -> str:
        first, last = (self._words.time(at, self._now) for at in (incident.first_seen, incident.last_seen))
        return self._words("tally" if incident.count > 1 else "once", count=incident.count, first=first, last=last)

    def _proportion(self, proportion: Proportion | None) -> list[str]:
        if proportion is None:
            return []
        return [self._words.counting("proportion", proportion.total, failed=proportion.failed, total=proportion.total)]

    def _state(self, incident: Incident) -> list[str]:
        if incident.recovered:
            return [self._words("beats_again" if incident.event.ongoing else "recovered")]
        if incident.acted_by:
            phrase = "acknowledged" if incident.is_live else "resolved_by"
            return [self._words(phrase, by=inert.code_span(incident.acted_by, 60))]
        quiet = self._words.duration(incident.rule.resolve_after)
        return self._proportion(incident.proportion) if incident.is_live else [self._words("resolved", quiet=quiet)]

    def _lateness(self, at: float) -> list[str]:
        age = self._now - at
        return [self._words("late", age=self._words.duration(age))] if age >= _LATE_AFTER else []


def _field(title: str, value: str) -> dict[str, Any]:
    return {"title": title, "value": value, "short": len(value) <= 42}


def _link_of(event: Event, rule: Rule) -> str | None:
    links = (inert.link(event.fields.get(name)) for name in _LINK_FIELDS if rule.details)
    return next(filter(None, links), None)

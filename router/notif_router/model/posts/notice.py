"""A notice is what we have to say. It is neutral and unescaped: each transport escapes it for its own medium."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from notif_router.model.events import Severity
from notif_router.model.incidents.case import Ending
from notif_router.model.incidents.snapshot import State


class Text(NamedTuple):
    """Our own words. It never holds anything of an event's."""

    text: str
    style: Literal["plain", "strong", "emphasis"] = "plain"


class Code(NamedTuple):
    """Someone else's text, to be shown as it is, on one line."""

    text: str
    limit: int = 200


class Link(NamedTuple):
    label: str
    url: str


class FilledTemplate(NamedTuple):
    """At even places the operator's Markdown, and at odd places the event's values."""

    pieces: list[str]
    limit: int


Span = Text | Code | Link | FilledTemplate
Line = tuple[Span, ...]


class Paragraph(NamedTuple):
    line: Line


class Bullets(NamedTuple):
    lines: list[Line]


class CodeBlock(NamedTuple):
    text: str
    limit: int


Block = Paragraph | Bullets | CodeBlock


class Field(NamedTuple):
    label: str
    value: Span


class Action(NamedTuple):
    """A button. A click posts `context` to `url`."""

    id: str
    label: str
    url: str
    context: dict[str, str]


@dataclass(frozen=True)
class Subject:
    """What a notice is about, for a receiver that is a program."""

    kind: str = "first"
    event: str | None = None
    source: str | None = None
    count: int = 1
    event_id: str | None = None
    # For a group, its first member: that was the id in the notices before it became one.
    incident: str | None = None
    group: str | None = None
    # Set on the copy that a fallback is handed.
    meant_for: str | None = None


@dataclass(frozen=True)
class Notice:
    title: str = ""
    severity: Severity = "info"
    # The severity in the reader's language.
    severity_label: str = ""
    state: State = "open"
    ended: Ending | None = None
    blocks: tuple[Block, ...] = ()
    fields: tuple[Field, ...] = ()
    # Where the title leads.
    link: str | None = None
    # The incident's page, where it can be acknowledged.
    incident_link: str | None = None
    # Names from the routing file, each with its @.
    mentions: tuple[str, ...] = ()
    actions: tuple[Action, ...] = ()
    time: str = ""
    # The ids that `explain` takes.
    ids: tuple[str, ...] = ()
    # Set for a message that its author wrote in Markdown. It is then the whole notice.
    markdown: str | None = None
    subject: Subject = Subject()

    @property
    def is_urgent(self) -> bool:
        return self.severity == "critical" and self.state == "open"

    @property
    def look(self) -> str:
        """Its state, except that what merely went quiet must not look resolved."""
        return "quiet" if self.ended == "quiet" else self.state

    @property
    def footer(self) -> str:
        return " · ".join((self.severity_label, self.time, *self.ids))

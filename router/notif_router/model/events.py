"""An event as the workers read it. Producers write this format without importing it."""

import json
import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from notif_router.support.text import clip, one_line, shorten

Severity = Literal["info", "warning", "error", "critical"]
RANK: dict[str, int] = {"info": 0, "warning": 1, "error": 2, "critical": 3}

# The fields that tell two faults apart, in the order in which a post shows them.
TELLING_FIELDS = ("workflow", "node", "kind", "model", "status", "error_type")

_PYTHON_FRAME = re.compile(r'^ +(?:\| +)?File "([^"\n]+)", line \d+(?:, in (\S+))?', re.MULTILINE)
_NODE_CRASH = re.compile(r"\s*(?:node:\S+|\S+\.[cm]?[jt]s):\d+\n")
_EXCEPTION_LINE = re.compile(r"^[ |]*+([\w.]*(?:Error|Exception)\b.*)", re.MULTILINE)
_SAMPLE_TEXT = 3500
_SHORTENED_TEXT = 400
_SAMPLE_FIELD = 2000
_SAMPLE_FIELDS = 8000


class Event(BaseModel):
    """Format 1. Unknown keys are kept and have no effect, so that a later producer can add some."""

    model_config = ConfigDict(frozen=True, extra="allow")

    v: Literal[1] = 1
    id: str = Field(pattern=r"^[0-9a-z]{1,64}$")
    at: float = Field(ge=0, allow_inf_nan=False)
    event: str = Field(min_length=1)
    source: str
    message: str = ""
    error: str = ""
    severity: Severity | None = None
    mode: str = "production"
    event_id: str | None = None
    fingerprint: str | None = None
    fields: dict[str, Any] = Field(default_factory=dict)
    # Set by mattermost_post_message: the message is Markdown for this channel, and is not routed.
    post_to: str | None = None
    # Set for a missed deadline: that no more events come is the fault itself, not its end.
    ongoing: bool = False

    def value_of(self, key: str) -> Any:
        """A built-in or a field, as routes name them. None when it is missing."""
        if key in ("event", "source", "severity", "message"):
            return getattr(self, key)
        if key in ("error", "mode") and key not in self.fields:
            return getattr(self, key) or None
        return _dig(self.fields, key.removeprefix("fields."))

    @property
    def cause(self) -> str:
        """One line that says what went wrong."""
        said, raised = _telling_line(self.message), _telling_line(self.error)
        # "json.decoder.JSONDecodeError: …" adds nothing to "JSONDecodeError: …" but length.
        if not said or (said in raised and not raised.endswith("." + said)):
            return raised
        return said if not raised or raised in said or said in raised else f"{clip(said, 90)} — {raised}"

    def sample(self) -> Self:
        """A copy no larger than a post can use, for the outbox and for incidents."""
        if self.post_to is not None:
            return self
        fields, room = {}, _SAMPLE_FIELDS
        for name, value in sorted(self.fields.items(), key=lambda field: field[0] not in TELLING_FIELDS):
            text = as_text(value)
            limit = _SAMPLE_FIELD if room > 0 else 80
            fields[name] = value if len(text) <= limit else clip(text, limit)
            room -= min(len(text), limit)
        texts = {name: _shorten_keeping_cause(getattr(self, name)) for name in ("message", "error")}
        return self.model_copy(update={**texts, "fields": fields})

    def shortened(self) -> Self:
        """A copy of about 1 KB that still says what happened."""
        texts = {name: shorten(getattr(self, name), _SHORTENED_TEXT) for name in ("message", "error")}
        return self.brief().model_copy(update=texts)

    def brief(self) -> Self:
        """A copy that is enough for one line of a summary."""
        fields = {name: value for name, value in self.fields.items() if len(as_text(value)) <= 100}
        update = {"message": clip(self.cause, 200), "error": "", "fields": dict(list(fields.items())[:20])}
        return self.model_copy(update=update)


def as_text(value: Any) -> str:
    """One spelling for a value, so that 429, 429.0 and "429" are the same."""
    if isinstance(value, str):
        return value
    if type(value) is int or (isinstance(value, float) and value.is_integer() and abs(value) < 1e16):
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)


def last_frame(text: str) -> re.Match[str] | None:
    """The innermost frame of a Python traceback: its file, then its function."""
    frames = list(_PYTHON_FRAME.finditer(text)) if 'File "' in text else []
    return frames[-1] if frames else None


def _telling_line(text: str) -> str:
    """A Python traceback names its exception after its last frame; other text starts with its point."""
    # A group's own line only counts its members, and Node starts with a file's name.
    if "sub-exception" in text or _NODE_CRASH.match(text):
        named = [line for line in _EXCEPTION_LINE.findall(text) if "sub-exception" not in line]
        if named:
            return one_line(named[0][:1000])
    if frame := last_frame(text):
        indent = frame[0].index("File")
        for line in text[frame.end() :].split("\n")[1:]:
            if line[:indent].strip(" |+-"):
                return one_line(line.lstrip(" |")[:1000])
    first, _, rest = text.lstrip().partition("\n")
    # "Command failed:" or a lone "{" says nothing without what follows.
    if first.rstrip().endswith((":", "{", "[")):
        first += " " + rest[:1000]
    return one_line(first[:1000])


def _shorten_keeping_cause(text: str) -> str:
    if len(text) > _SAMPLE_TEXT and (frame := last_frame(text)):
        # An exception's own text can be so long that the tail would hold neither its frame nor its name.
        text = text[: frame.start()] + shorten(text[frame.start() :], _SAMPLE_TEXT // 2)
    return shorten(text, _SAMPLE_TEXT)


def _dig(value: Any, path: str) -> Any:
    if isinstance(value, dict) and path in value:
        return value[path]
    head, dot, rest = path.partition(".")
    if isinstance(value, list) and head.isdecimal() and int(head) < len(value):
        return _dig(value[int(head)], rest) if dot else value[int(head)]
    return _dig(value.get(head), rest) if dot and isinstance(value, dict) else None

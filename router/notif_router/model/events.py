"""An event as the workers read it. Producers write this format without importing it."""

import json
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from notif_router.causes import reader
from notif_router.model.said import Said
from notif_router.model.times import Seconds
from notif_router.support.display import web_address
from notif_router.support.phrases import Phrase, clip_foreign, first_sentence, joined, same_phrase
from notif_router.support.text import clip

Severity = Literal["info", "warning", "error", "critical"]
RANK: dict[str, int] = {"info": 0, "warning": 1, "error": 2, "critical": 3}

# The fields that tell two faults apart, in the order in which a post shows them.
TELLING_FIELDS = ("workflow", "node", "kind", "model", "status", "error_type")

DEPLOY = "deploy"
LINK_FIELDS = ("url", "link", "execution_url")

_SAMPLE_TEXT = 3500
_SHORTENED_TEXT = 400
_SAMPLE_FIELD = 2000
_SAMPLE_FIELDS = 8000


class Event(BaseModel):
    """Unknown keys are kept and have no effect, so that a later producer can add some."""

    model_config = ConfigDict(frozen=True, extra="allow")

    v: Literal[1] = 1
    id: str = Field(pattern=r"^[0-9a-z]{1,64}$")
    at: Seconds
    event: str = Field(min_length=1)
    source: str
    message: str = ""
    # Set where the message is one of ours: the same, as a template and its values.
    phrase: Said = ""
    error: str = ""
    severity: Severity | None = None
    mode: str = "production"
    event_id: str | None = None
    fingerprint: str | None = None
    fields: dict[str, Any] = Field(default_factory=dict)
    # Set by mattermost_post_message: the message is Markdown for this channel, and is not routed.
    post_to: str | None = None
    # Set for a fault that lasts until someone says that it is over. That no more events come does not end it.
    ongoing: bool = False
    # Set for a condition that lasts until this time, such as a budget that is spent.
    until: float | None = Field(default=None, allow_inf_nan=False)
    # Set for the alert of a monitor, which sends it again while it lasts: when it began, or 0 if that is not known.
    firing_since: float | None = Field(default=None, allow_inf_nan=False)
    # Set by `recovered`: this says that a failure is over.
    recovered: bool = False
    # Added to the automatic fingerprint, to keep apart events that say the same, as in two environments.
    variant: str = ""
    # For another tool's message in prose. Good news `ends` the failures that are `about` all of its words.
    about: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()
    # The key of the job, and the id of the run, in which it happened.
    job: str = ""
    run: str = ""
    # That run has ended with it. If the run was scheduled, it is `ongoing` too, and so many have now failed in a row.
    fails_its_run: bool = False
    in_a_row: int = 0
    # Set on a copy whose texts were shortened: the cause as it was read in the whole ones.
    read_cause: Said = ""

    def value_of(self, key: str) -> Any:
        """A built-in or a field, as routes name them. None when it is missing."""
        if key in ("event", "source", "severity", "message"):
            return getattr(self, key)
        if key in ("error", "mode") and key not in self.fields:
            return getattr(self, key) or None
        return _dig(self.fields, key.removeprefix("fields."))

    @property
    def said(self) -> str:
        """The message, which can be translated if it is ours."""
        return same_phrase(self.message, self.phrase)

    @property
    def particulars(self) -> dict[str, Any]:
        """What a recovery can choose this failure by."""
        return self.fields | dict.fromkeys(self.about, True) if self.about else self.fields

    @property
    def as_a_recovery(self) -> Self:
        return self.model_copy(update={"fields": dict.fromkeys(self.ends, True), "recovered": True})

    @property
    def lasts(self) -> bool:
        return self.ongoing or self.until is not None

    @property
    def ends_at(self) -> float:
        """When it is over by itself."""
        return float("inf") if self.until is None else self.until

    @property
    def is_from_a_monitor(self) -> bool:
        return self.firing_since is not None

    @property
    def is_a_failed_run(self) -> bool:
        """Of a scheduled job. It lasts until a later run succeeds."""
        return self.ongoing and self.fails_its_run

    @property
    def is_from_a_detector(self) -> bool:
        """It says what a job has not done, so it is no sign of life."""
        return self.ongoing and self.firing_since is None and not self.fails_its_run

    @property
    def link(self) -> str | None:
        return next(filter(None, (web_address(self.fields.get(name)) for name in LINK_FIELDS)), None)

    @property
    def is_business(self) -> bool:
        """News of the business, which is no failure."""
        return self.fields.get("audience") == "business"

    @property
    def cause(self) -> str:
        """One line that says what went wrong."""
        if self.read_cause:
            return self.read_cause
        said = same_phrase(reader.of_message(self.message).line, self.phrase)
        if not self.error:
            return said
        error = reader.of_error(self.error)
        raised = error.line
        if said and raised.endswith("." + said) and " " not in raised.removesuffix(said):
            # "json.decoder.JSONDecodeError: …" adds nothing to "JSONDecodeError: …" but length.
            return said
        # The message may be only the outermost exception, which the trace has too.
        if not said or said in raised or (error.is_trace and ": " in said and said in self.error):
            return raised
        return said if not raised or raised in said else joined(clip(said, 90), raised, by=" — ")

    def is_a_later_alert_than(self, other: "Event") -> bool:
        return (self.firing_since or 0) > (other.firing_since or 0)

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
        return self._with_shorter_texts(_SAMPLE_TEXT).model_copy(update={"fields": fields})

    def shortened(self) -> Self:
        """A copy of about 1 KB that still says what happened."""
        return self._with_shorter_texts(_SHORTENED_TEXT).model_copy(update={"fields": self.brief().fields})

    def brief(self) -> Self:
        """A copy that is enough for one line of a summary."""
        fields = {name: value for name, value in self.fields.items() if len(as_text(value)) <= 100}
        cause = clip_foreign(first_sentence(self.cause), 200)
        texts = {"message": cause, "phrase": cause if isinstance(cause, Phrase) else "", "error": "", "read_cause": ""}
        return self.model_copy(update=texts | {"fields": dict(list(fields.items())[:20])})

    def _with_shorter_texts(self, limit: int) -> Self:
        if max(len(self.message), len(self.error)) <= limit:
            return self
        texts = {name: reader.excerpt(getattr(self, name), limit) for name in ("message", "error")}
        return self.model_copy(update=texts | {"read_cause": self.cause})


def key_of_fingerprint(fingerprint: str) -> str:
    """Live incidents are listed under it, for the recoveries that give this fingerprint."""
    return f"fingerprint {fingerprint}"


def fingerprint_of_failed_runs(job: str) -> str:
    """A recovery with it ends them all, whatever their own fingerprints."""
    return f"job {job}"


def as_text(value: Any) -> str:
    """One spelling for a value, so that 429, 429.0 and "429" are the same."""
    if isinstance(value, str):
        return value
    if type(value) is int or (isinstance(value, float) and value.is_integer() and abs(value) < 1e16):
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)


def _dig(value: Any, path: str) -> Any:
    if isinstance(value, dict) and path in value:
        return value[path]
    head, dot, rest = path.partition(".")
    if isinstance(value, list) and head.isdecimal() and int(head) < len(value):
        return _dig(value[int(head)], rest) if dot else value[int(head)]
    return _dig(value.get(head), rest) if dot and isinstance(value, dict) else None

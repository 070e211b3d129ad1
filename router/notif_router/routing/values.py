"""The kinds of value in a routing file, each read as leniently as is unambiguous."""

import difflib
import re
import unicodedata
import zoneinfo
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
)

from notif_router.locale import LANGUAGES
from notif_router.model.events import RANK
from notif_router.model.events import Severity as SeverityName
from notif_router.support.durations import parse_duration
from notif_router.support.phrases import Phrase, joined

T = TypeVar("T")

VARIABLE = re.compile(r"\$\{\s*([A-Za-z_]\w*)\s*\}")
_CHANNEL = re.compile(r"[a-z0-9_-]{1,64}|@[a-z0-9._-]{1,64}")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
    )


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append, or nothing."""
    by_lowered = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lowered, n=1, cutoff=cutoff)
    return Phrase(' Did you mean "{name}"?', name=by_lowered[close[0]]) if close else ""


def choose(value: object, choices: dict[str, str], refusal: str) -> str:
    """The meaning of `value` among the spellings in `choices`."""
    word = str(value).strip().lower()
    if word not in choices:
        names = list(dict.fromkeys(choices.values()))
        hint = did_you_mean(word, names) or Phrase(" Use {names}.", names=", ".join(names))
        raise ValueError(joined(refusal, hint, by=""))
    return choices[word]


def tidy_channel_name(name: str) -> str:
    return name.strip().lstrip("#~").strip().lower()


def channel_name(value: str) -> str:
    name = tidy_channel_name(value)
    if _CHANNEL.fullmatch(name):
        return name
    if "${" in name or "://" in name:
        raise ValueError(Phrase('expected a channel\'s name. A webhook goes under "channels", as its "webhook_url".'))
    if "," in name:
        raise ValueError(Phrase('write several channels as a list: ["ops", "system-errors"]'))
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    guess = "-".join(re.findall(r"[a-z0-9_]+", plain))[:64]
    hint = Phrase(' Did you mean "{name}"?', name=guess) if guess else ""
    raise ValueError(Phrase("expected the name in the channel's URL, not its display name.{mend}", mend=hint))


def severity_name(value: object) -> str:
    return choose(value, {name: name for name in RANK} | {"warn": "warning"}, Phrase("unknown severity."))


def _language(value: object) -> str:
    spellings = {it: it for it in LANGUAGES} | {"english": "en", "french": "fr", "français": "fr", "francais": "fr"}
    return choose(re.split("[-_]", str(value))[0], spellings, Phrase("unknown language."))


@lru_cache(maxsize=32)
def _time_zone(name: str) -> str:
    known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if name.lower() not in known:
        cities = [zone for zone in sorted(known.values()) if zone.lower().endswith("/" + name.lower())]
        hint = did_you_mean(cities[0] if cities else name, known.values(), 0.7)
        raise ValueError(Phrase("unknown time zone.{mend}", mend=hint or Phrase(' Use a name such as "Europe/Paris".')))
    return known[name.lower()]


def _mentions(value: object) -> str:
    words = value if isinstance(value, list) else re.split(r"[\s,]+", str(value).strip())
    names = [str(word).strip().lstrip("@").lower() for word in words if word]
    if isinstance(value, bool) or not all(re.fullmatch(r"[\w.-]+", name) for name in names):
        raise ValueError(Phrase('expected names such as "@channel" or "@alice @bob"'))
    return " ".join(f"@{name}" for name in names)


def _with_variables(value: str) -> str:
    if "${" in VARIABLE.sub("", value) or re.fullmatch(r"\$\w+", value):
        raise ValueError(Phrase("write a variable as ${NAME}"))
    return value


def _address(value: str) -> str:
    if not VARIABLE.match(value) and not re.match(r"https?://[^\s/]+\S*$", value, re.IGNORECASE):
        raise ValueError(Phrase("expected an address that starts with https:// or http://, or ${NAME}"))
    return value


def _any_url(value: str) -> str:
    if not VARIABLE.match(value) and not re.match(r"[A-Za-z][\w+.-]*://", value):
        raise ValueError(Phrase("expected a URL of Apprise's, such as ntfys://host/topic, or ${NAME}"))
    return value


def _stripped(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(Phrase("expected a number"))
    return value


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _none_when_false(value: object) -> object:
    return None if value is False or str(value).strip().lower() in ("false", "off", "null") else value


def _none_when_empty(value: Any) -> Any:
    return None if _stripped(value) in ("", "null") else value


def listed(item_schema: dict[str, Any]) -> tuple[BeforeValidator, WithJsonSchema]:
    """Annotations for a list that may be written as its only item."""
    schema = {"anyOf": [item_schema, {"type": "array", "items": item_schema}]}
    return BeforeValidator(_listed), WithJsonSchema(schema)


_TEXT = {"type": "string"}

Flag = Annotated[bool, BeforeValidator(_stripped)]
Count = Annotated[int, Field(ge=1, le=10_000), BeforeValidator(_not_a_flag)]
Duration = Annotated[float, BeforeValidator(parse_duration), WithJsonSchema({"type": ["string", "number"]})]
Severity = Annotated[SeverityName, BeforeValidator(severity_name)]
Language = Annotated[str, BeforeValidator(_language), WithJsonSchema({"enum": [*LANGUAGES], "type": "string"})]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[tuple[Name, ...], *listed(_TEXT)]
ChannelName = Annotated[str, AfterValidator(channel_name)]
ChannelNames = Annotated[tuple[ChannelName, ...], *listed(_TEXT)]
Mentions = Annotated[str, BeforeValidator(_mentions)]
Expandable = Annotated[str, AfterValidator(_with_variables)]
Address = Annotated[Expandable, AfterValidator(_address)]
AnyUrl = Annotated[Expandable, AfterValidator(_any_url)]
AnyUrls = Annotated[tuple[AnyUrl, ...], *listed(_TEXT)]
# `false` or `null` switches off what an earlier level set.
Switchable = Annotated[T | None, BeforeValidator(_none_when_false)]
Blankable = Annotated[T | None, BeforeValidator(_none_when_empty)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_listed)]

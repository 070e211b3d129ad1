"""A sentence of ours stays a value until it is shown, so that each reader gets it in their own language."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from notif_router.limits import DAY, HOUR
from notif_router.support.loose_json import as_dict
from notif_router.support.text import clip

# Such as {name}, {count:number} or {age:duration}. Any other brace stands for itself.
PLACEHOLDER = re.compile(r"\{(\w+)(?::(\w+))?\}")
Forms = Mapping[str, Callable[[float], str]]


def largest_units(seconds: float) -> list[tuple[int, str]]:
    """Two at most, such as an hour and 30 minutes."""
    days, rest = divmod(max(0, round(seconds)), DAY)
    hours, rest = divmod(rest, HOUR)
    parts = [(days, "day"), (hours, "hour"), (rest // 60, "minute"), (rest % 60, "second")]
    first = next((index for index, (amount, _) in enumerate(parts) if amount), 3)
    return [part for part in parts[first : first + 2] if part[0]] or parts[-1:]


def format_duration(seconds: float) -> str:
    signs = {"day": "d", "hour": "h", "minute": "min", "second": "s"}
    return " ".join(f"{amount} {signs[unit]}" for amount, unit in largest_units(seconds))


def decimals_of_a_cost(amount: float) -> int:
    """Enough that a small cost is not shown as none."""
    if amount >= 0.1 or amount == 0:
        return 2
    return 4 if amount >= 0.001 else min(12, max(6, 1 - math.floor(math.log10(abs(amount)))))


_IN_ENGLISH: Forms = {
    "number": lambda value: f"{value:,.0f}",
    "cost": lambda value: f"{value:,.{decimals_of_a_cost(value)}f}",
    "duration": format_duration,
    "seconds": lambda value: f"{value:.0f} s",
}


class Phrase(str):
    """As text, it is the English sentence, which logs show and routes match. `Words.show` translates it.

    Whatever builds a new text from it loses the template. So give it as a value of another phrase, or to `joined`.
    """

    template: str
    plural = ""
    values: Mapping[str, object]

    def __new__(cls, template: str, /, **values: object) -> Phrase:
        phrase = super().__new__(cls, filled(template, values, _IN_ENGLISH))
        phrase.template, phrase.values = template, values
        return phrase

    @classmethod
    def counted(cls, singular: str, plural: str, count: float, /, **values: object) -> Phrase:
        phrase = cls(singular if round(count) == 1 else plural, **values | {"count": round(count)})
        phrase.template, phrase.plural = singular, plural
        return phrase

    def given(self, **values: object) -> Phrase:
        """For a phrase that was written without some of its values."""
        return Phrase(self.template, **{**self.values, **values})

    def __str__(self) -> str:
        """So that `str(error)` is still a phrase."""
        return self


def filled(template: str, values: Mapping[str, object], forms: Forms, show: Callable[[object], str] = str) -> str:
    """Not `str.format`, since a stored template is not trusted. Each value is used once, which bounds the result."""
    if not values:
        return template
    start, placeholders = _split(template)
    unused, pieces = dict(values), [start]
    for written, name, form, text_after in placeholders:
        value = unused.pop(name, written)
        if form in forms and isinstance(value, int | float) and abs(value) < 1e18:
            pieces += [forms[form](value), text_after]
        else:
            pieces += [show(value), text_after]
    return "".join(pieces)


@lru_cache(maxsize=1024)
def _split(template: str) -> tuple[str, list[tuple[str, str, str, str]]]:
    """The text that it starts with. Then each placeholder as written, its name, its form and the text after it."""
    start, *rest = re.split(f"({PLACEHOLDER.pattern})", template)
    return start, list(zip(rest[::4], rest[1::4], rest[2::4], rest[3::4], strict=True))


def joined(*parts: str, by: str = " ") -> str:
    """Empty parts are left out."""
    given = {str(index): part for index, part in enumerate(filter(None, parts))}
    if len(given) > 1 and any(isinstance(part, Phrase) for part in parts):
        return Phrase(by.join(f"{{{name}}}" for name in given), **given)
    return by.join(given.values()) if len(given) != 1 else given["0"]


def labelled(label: str, text: str) -> str:
    return Phrase("{label}: {text}", label=label, text=text)


def first_sentence(text: str) -> str:
    """Of sentences that were `joined`. Any other text counts as one."""
    return _sentences(text)[0]


def later_sentences(text: str) -> str:
    return joined(*_sentences(text)[1:])


def _sentences(text: str) -> list[str]:
    if isinstance(text, Phrase) and text.template.startswith("{0} {1}"):
        return [*map(str, text.values.values())] or [text]
    return [text]


def clip_foreign(text: str, limit: int) -> str:
    """Half a phrase could not be translated, so one of ours may be longer."""
    return text if isinstance(text, Phrase) and len(text) <= 3 * limit else clip(text, limit)


def same_phrase(text: str, original: str) -> str:
    """For text that was masked or cleaned: the phrase itself, if that has changed nothing."""
    return original if original == text else text


def plain(text: str) -> str:
    """For a user's program, which may hand it to a library that takes no subclass."""
    return str.__str__(text)


def to_stored(value: object) -> object:
    """As JSON can hold it."""
    if not isinstance(value, Phrase):
        return value if isinstance(value, str | int | float) else str(value)
    names = {name for name, _ in PLACEHOLDER.findall(value.template + value.plural)} | {"count"}
    values = {name: to_stored(it) for name, it in value.values.items() if name in names}
    stored = {"template": value.template, "plural": value.plural, "values": values}
    return {key: it for key, it in stored.items() if it}


def from_stored(stored: object) -> str:
    """A plain text is given as it is, as are those that format 1 stored."""
    if not (isinstance(stored, dict) and isinstance(template := stored.get("template"), str)):
        return stored if isinstance(stored, str) else ""
    values = {
        name: from_stored(it) if isinstance(it, dict) else it for name, it in as_dict(stored.get("values")).items()
    }
    if "plural" in stored and isinstance(count := values.get("count"), int):
        return Phrase.counted(template, str(stored["plural"]), count, **values)
    return Phrase(template, **values)

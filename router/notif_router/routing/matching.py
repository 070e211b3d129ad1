"""The `match` of a route or a silence. Patterns run on RE2, whose time is linear in the text."""

import fnmatch
import json
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any

import re2
from pydantic import AfterValidator, TypeAdapter, WithJsonSchema

from notif_router.model.events import RANK, Event, as_text
from notif_router.routing.values import Flag, did_you_mean, severity_name
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip, one_line

# Takes the event's value, which is None when it is missing.
Test = Callable[[Any], bool]

BUILT_IN_KEYS = ("event", "source", "severity", "message")
_OPERATORS = ("regex", "not", "min", "max", "exists")


class Matcher:
    def __init__(self, match: Mapping[str, Any]) -> None:
        self.match = match
        self._tests = [(key, compile_test(wanted)) for key, wanted in match.items()]
        # Most routes are about a field that most events lack, and that is the quickest thing to see.
        needed = (key for key, test in self._tests if _is_a_plain_field(key) and not test(None))
        self._needed_field = next(needed, None)

    def matches(self, event: Event) -> bool:
        if self._needed_field and self._needed_field not in event.fields:
            return False
        # Not `all()`, which takes twice as long, for every route and every event.
        for key, test in self._tests:  # noqa: SIM110
            if not test(event.value_of(key)):
                return False
        return True

    def why_not(self, event: Event) -> str | None:
        """The first key that fails, in words. None when the event matches."""
        for key, test in self._tests:
            value = event.value_of(key)
            if not test(value):
                found = Phrase("missing") if value is None else f'"{clip(one_line(as_text(value)), 60)}"'
                wanted = json.dumps(self.match[key], ensure_ascii=False)
                return Phrase("{key} is {found}, and it wants {wanted}", key=key, found=found, wanted=wanted)
        return None


def _is_a_plain_field(key: str) -> bool:
    return "." not in key and key not in (*BUILT_IN_KEYS, "error", "mode")


def compile_pattern(pattern: object) -> Any:
    if not isinstance(pattern, str):
        raise ValueError(Phrase("a regex is text, in quotes"))
    if "\b" in pattern:
        raise ValueError(Phrase(r"bad pattern: JSON reads \b as a backspace. Write \\b."))
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        if re.search(r"\(\?<?[=!]|\\[1-9]", pattern):
            hint = Phrase('Patterns have no look-around or back-references; {"not": …} may serve.')
        else:
            hint = Phrase(r"Put \\ before a character such as ( [ * + to mean the character itself.")
        raise ValueError(Phrase("bad pattern: {why}. {mend}", why=cause, mend=hint)) from None


def compile_test(wanted: Any) -> Test:
    """Raises ValueError, with a message for the operator."""
    if wanted is None:
        raise ValueError(Phrase('null matches nothing. For a missing field, write {"exists": false}.'))
    if isinstance(wanted, list):
        alternatives = [compile_test(item) for item in wanted]
        return lambda value: any(test(value) for test in alternatives)
    if isinstance(wanted, dict):
        if not wanted:
            raise ValueError(Phrase("expected one of {tests} between the braces", tests=", ".join(_OPERATORS)))
        tests = [_operator(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    text = folded(wanted)
    if "*" not in text and "?" not in text:
        return _on_any_item(lambda value: folded(value) == text)
    # Only * and ? are special. fnmatch's translation cannot backtrack without bound.
    glob = re.compile(fnmatch.translate(text.replace("[", "[[]")))
    return _on_any_item(lambda value: glob.match(folded(value)) is not None)


def folded(value: Any) -> str:
    return unicodedata.normalize("NFC", as_text(value)).strip().casefold()


# Every event's name is folded, and there are few names.
folded_name = lru_cache(maxsize=256)(folded)


def _on_any_item(test: Test) -> Test:
    """A missing field fails, and a field that is a list passes when one of its items does."""
    return lambda value: any(map(test, value)) if isinstance(value, list) else value is not None and test(value)


def _operator(name: str, operand: Any) -> Test:
    if name == "regex":
        pattern = compile_pattern(operand)
        return _on_any_item(lambda value: bool(pattern.search(unicodedata.normalize("NFC", as_text(value)))))
    if name == "not":
        negated = compile_test(operand)
        return lambda value: not negated(value)
    if name == "exists":
        try:
            should_exist = TypeAdapter(Flag).validate_python(operand)
        except ValueError:
            raise ValueError(Phrase('"exists" takes true or false')) from None
        return lambda value: (value is not None) is should_exist
    if name in ("min", "max"):
        measure = _rank if folded(operand) in RANK else _number
        bound, sign = measure(operand), 1 if name == "min" else -1
        if math.isnan(bound):
            raise ValueError(Phrase('"{name}" takes a number or a severity', name=name))
        return _on_any_item(lambda value: sign * measure(value) >= sign * bound)
    hint = did_you_mean(name, _OPERATORS) or Phrase(" To reach inside a field, use dots in the key.")
    raise ValueError(
        Phrase('unknown test "{name}": there are {tests}.{mend}', name=name, tests=", ".join(_OPERATORS), mend=hint)
    )


def _rank(value: Any) -> float:
    return RANK.get(folded(value), math.nan)


def _number(value: Any) -> float:
    """NaN, which fails every comparison, for what is not a number."""
    try:
        return float(as_text(value))
    except ValueError:
        return math.nan


def _checked(wanted: Any) -> Any:
    compile_test(wanted)
    return wanted


def _with_known_severities(match: dict[str, Any]) -> dict[str, Any]:
    def spelt_out(wanted: Any) -> Any:
        if isinstance(wanted, list):
            return [spelt_out(item) for item in wanted]
        return severity_name(wanted) if isinstance(wanted, str) and wanted.strip().isalpha() else wanted

    return {key: spelt_out(wanted) if key == "severity" else wanted for key, wanted in match.items()}


_TEST_SCHEMA = {
    "type": ["string", "number", "boolean", "array", "object"],
    "properties": {"regex": {"type": "string"}, "not": {}, "min": {}, "max": {}, "exists": {"type": "boolean"}},
    "additionalProperties": False,
}
Match = Annotated[
    dict[str, Annotated[Any, AfterValidator(_checked), WithJsonSchema(_TEST_SCHEMA)]],
    AfterValidator(_with_known_severities),
]

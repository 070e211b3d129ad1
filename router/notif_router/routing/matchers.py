"""A `match` as people type it, such as `source=hermes-*` or `status>=500`."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from notif_router.model.events import as_text
from notif_router.routing import json_text
from notif_router.support.phrases import Phrase

_MATCHER = re.compile(r"\s*([\w.-]+)\s*(!=|>=|<=|=~|~|=)(.*)", re.DOTALL)
_OPERATORS = {"!=": "not", ">=": "min", "<=": "max", "=~": "regex", "~": "regex"}
_SIGNS = {"not": "!=", "min": ">=", "max": "<=", "regex": "~"}


def parse_matchers(matchers: Iterable[str]) -> dict[str, Any]:
    """Raises ValueError."""
    match: dict[str, Any] = {}
    for matcher in matchers:
        if matcher.lstrip().startswith("{"):
            document = json_text.Document(matcher)
            try:
                json_text.parse(document)
            except json_text.JsonError as error:
                raise ValueError(
                    Phrase("the matcher {matcher} is not valid: {cause}", matcher=matcher, cause=str(error))
                ) from None
            tests = document.data
        elif found := _MATCHER.fullmatch(matcher):
            key, operator, value = found.groups()
            tests = {key: value if operator == "=" else {_OPERATORS[operator]: value}}
        else:
            raise ValueError(
                Phrase('write a matcher as key=value, or with != ~ >= <=, not "{matcher}"', matcher=matcher)
            )
        for key, test in tests.items():
            if key in match and not _can_merge(match[key], test):
                both = json.dumps({key: ["a", "b"]})
                raise ValueError(Phrase("{key} is given twice. For either of two, write '{both}'.", key=key, both=both))
            match[key] = match[key] | test if key in match else test
    return match


def _can_merge(one: object, other: object) -> bool:
    return isinstance(one, dict) and isinstance(other, dict) and one.keys().isdisjoint(other)


def unquoted(line: str) -> str:
    """A line of a form is one matcher. Out of habit, people put a shell's quotes around it or around its value."""
    found = re.fullmatch(r"""([\w.-]+\s*(?:!=|>=|<=|=~|~|=)|)(?:'([^']*)'|"([^"]*)")""", line.strip())
    return "".join(filter(None, found.groups())) if found else line.strip()


def format_matchers(match: Mapping[str, Any]) -> list[str]:
    """The matchers that a person would type for it. A test that has no short form, such as a list, stays JSON."""
    matchers = []
    for key, test in match.items():
        matchers += _short_forms(key, test) or [json.dumps({key: test}, ensure_ascii=False)]
    return matchers


def _short_forms(key: str, test: Any) -> list[str]:
    if isinstance(test, dict):
        comparisons = [(_SIGNS.get(name), operand) for name, operand in test.items()]
    else:
        comparisons = [("=", test)]
    forms = []
    for sign, operand in comparisons:
        if sign is None or isinstance(operand, list | dict):
            return []
        value = as_text(operand)
        read_back = _MATCHER.fullmatch(key + sign + value)
        if read_back is None or read_back.groups() != (key, sign, value) or not value.isprintable():
            return []
        if unquoted(key + sign + value) != key + sign + value:
            return []
        forms.append(key + sign + value)
    return forms

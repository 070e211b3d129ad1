"""Put the parts together. No model is involved."""

import json
import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from notif_router.llm.parts.outline import Format, Outline

_WRAPPED = {
    format: re.compile(rf"```(?:{names})[ \t]*\n(.*)\n```", re.DOTALL | re.IGNORECASE)
    for format, names in (("json", "json|"), ("markdown", "markdown|md"))
}
_HEADING = re.compile(r"#{1,6} +(?:(?:section )?\d+[.:)] *)?(.*)\n?", re.IGNORECASE)


def tidy(text: str, title: str, format: Format) -> str:
    """Without the fence or the title that a model adds unasked. Raises ValueError for a part that is unusable."""
    text = text.strip()
    wrapped = _WRAPPED[format].fullmatch(text)
    if wrapped and (format == "json" or "\n```" not in wrapped[1]):
        text = wrapped[1].strip()
    if format == "json":
        json.dumps(json.loads(text), allow_nan=False)
    else:
        text = _without_title(text, title)
    if not text:
        raise ValueError("it is empty")
    return text


def _without_title(text: str, title: str) -> str:
    heading = _HEADING.match(text)
    if heading is None:
        return text
    without_number = heading[1].casefold().rstrip(" #")
    with_number = heading[0].casefold().strip("# \n")
    if title.casefold() in (without_number, with_number):
        return text[heading.end() :].strip()
    return text


def assemble(outline: Outline, texts: Sequence[Sequence[str]]) -> str:
    """`texts` are each section's pieces."""
    sections = list(zip(outline.sections, texts, strict=True))
    if outline.format == "markdown":
        return "\n\n".join("\n\n".join((f"## {section.title}", *pieces)) for section, pieces in sections) + "\n"
    whole = {section.title: reduce(_joined, map(json.loads, pieces)) for section, pieces in sections}
    return json.dumps(whole, ensure_ascii=False, indent=2) + "\n"


def _joined(one: Any, other: Any) -> Any:
    """Two halves of one value. Whatever their types, nothing of either is lost."""
    if isinstance(one, dict) and isinstance(other, dict):
        # A title that both halves repeat is said once; rows are kept even when they are alike.
        keys = (key for key in one.keys() & other.keys() if isinstance(one[key], list | dict) or one[key] != other[key])
        shared = {key: _joined(one[key], other[key]) for key in keys}
        return one | other | shared
    if isinstance(one, str) and isinstance(other, str):
        return f"{one}\n\n{other}"
    return _as_list(one) + _as_list(other)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

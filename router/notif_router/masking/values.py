"""Find where a value ends.

After decoding, a quote or an ampersand inside a password looks like the end of it. What tells them apart is that
a character inside a value was encoded more often than the punctuation around the value.
"""

from __future__ import annotations

import re

from notif_router.masking.decoding import Span, View

OPENING_QUOTE = re.compile(r"""b?["']""")
_QUOTE_OR_LINE_END = re.compile(r"""["'\n]""")
# An ampersand, a comma or a semicolon ends a value only where another name or a space follows it.
_END_OF_BARE_VALUE = re.compile(r"""[\s"'(){}\[\]]|</|/>|[&,;](?=[\w.-]{1,40}[=:]|\s|$)""")


def read_value(view: View, start: int) -> Span:
    """The span of the value at `start`, without its quotes."""
    quote = OPENING_QUOTE.match(view.text, start)
    if quote:
        return quote.end(), closing_quote(view, quote.end() - 1)
    end = find_end(view, start, _END_OF_BARE_VALUE)
    is_assigned = start < end and view.text.endswith("=", 0, start)
    while is_assigned and _is_a_literal_backslash(view, end):
        end = find_end(view, end + 1, _END_OF_BARE_VALUE)
    return start, end


def _is_a_literal_backslash(view: View, index: int) -> bool:
    """Only inside quotes is "\\n" a line break. Before any quote, it may be two characters of a password."""
    return index < view.first_quote and view.was_written_as(index, ("\\n", "\\r", "\\t"))


def closing_quote(view: View, opening: int) -> int:
    """The index of the matching quote, or the end of the line if there is none."""
    endings = (view.text[opening], "\n")
    depth = view.times_escaped(opening)
    for found in _QUOTE_OR_LINE_END.finditer(view.text, opening + 1):
        if found[0] in endings and view.times_escaped(found.start()) <= depth:
            return found.start()
    return len(view.text)


def find_end(view: View, start: int, ending: re.Pattern[str]) -> int:
    """The first match of `ending` that was URL-encoded no more often than the punctuation before `start`."""
    depth = view.times_url_encoded(start - 1)
    for found in ending.finditer(view.text, start):
        if view.times_url_encoded(found.start()) <= depth:
            return found.start()
    return len(view.text)


def next_tag(view: View, start: int, bracket: int) -> int:
    """The first "<" that was escaped no more often than the angle bracket at `bracket`."""
    depth = view.times_escaped(bracket)
    index = view.text.find("<", start)
    while index >= 0:
        if view.times_escaped(index) <= depth:
            return index
        index = view.text.find("<", index + 1)
    return len(view.text)

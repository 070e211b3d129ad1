"""Find the secrets in a decoded view of a text, and mask the same places in the original."""

from __future__ import annotations

import re
from functools import cache

from notif_router.masking.hints import any_hint
from notif_router.masking.names import MASK
from notif_router.support.text import COLOUR_CODE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from notif_router.masking.decoding import Span

# Removing one secret can change how its neighbours read, so masking repeats until nothing changes.
_MOST_ROUNDS = 5


def mask_text(text: str) -> str:
    if "\x1b" in text:
        # A colour code would hide where a secret starts, and posts leave it out anyway.
        text = re.sub(COLOUR_CODE, "", text)
    if not any_hint().search(text.lower()):
        return text
    find_secrets = _load_rules()
    for _ in range(_MOST_ROUNDS):
        masked = _mask_spans(text, find_secrets(text))
        if masked == text:
            break
        text = masked
    return text


def mask_arguments(arguments: Sequence[str]) -> list[str]:
    """Mask the items of an argv list that only the program or a flag before them shows to be secrets."""
    from notif_router.masking.commands import secret_arguments

    masked = list(arguments)
    for index, start in secret_arguments(arguments):
        masked[index] = arguments[index][:start] + MASK
    return masked


@cache
def _load_rules() -> Callable[[str], list[Span]]:
    """The rules are imported on first use, because compiling their patterns would slow every program's start."""
    from notif_router.masking.rules import find_secrets

    return find_secrets


def _mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Spans that overlap or touch share one mask."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not pieces:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join(pieces) + text[position:]

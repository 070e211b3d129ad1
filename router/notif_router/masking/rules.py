"""The one set of rules. Each reads decoded text, so none has to know how that text was spelt."""

from __future__ import annotations

from notif_router.masking.commands import find_in_commands
from notif_router.masking.decoding import Span, View
from notif_router.masking.hints import COMMAND_HINTS, NAME_HINTS
from notif_router.masking.named_values import find_named_values
from notif_router.masking.shapes import find_shapes


def find_secrets(text: str) -> list[Span]:
    """Where the secrets are in `text`. The spans come in no order, and may overlap."""
    view = View(text)
    spans = list(find_shapes(view))
    if view.has_any(NAME_HINTS):
        spans += find_named_values(view)
    if view.has_any(COMMAND_HINTS):
        spans += find_in_commands(view)
    # One sign is no secret, as in "Unexpected token: '<'".
    spans = [(start, end) for start, end in spans if end - start > 1 or view.text[start:end].isalnum()]
    return [(view.original_index(start), view.original_index(end)) for start, end in spans]

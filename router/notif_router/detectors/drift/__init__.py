"""How a source's LLM calls depart from its habits. Each detector says what is usual and what is seen now."""

from typing import NamedTuple

from notif_router.model.drift import Kind, Streaks

_USUAL_CALLS_TO_END = 5


class Drift(NamedTuple):
    kind: Kind
    message: str
    has_passed: bool = False


def begins(streaks: Streaks, least: int) -> bool:
    """Count an unusual call. A source whose spells have passed by themselves needs one twice as long."""
    streaks.unusual, streaks.usual = streaks.unusual + 1, 0
    is_due = not streaks.is_told and streaks.unusual >= max(least, 2 * streaks.longest)
    streaks.is_told |= is_due
    return is_due


def ends(streaks: Streaks, *, longest_kept: int) -> bool:
    """Count a usual call."""
    streaks.usual += 1
    if streaks.is_told and streaks.usual < _USUAL_CALLS_TO_END:
        return False
    was_told, streaks.is_told = streaks.is_told, False
    streaks.longest, streaks.unusual = min(longest_kept, max(streaks.longest, streaks.unusual)), 0
    return was_told

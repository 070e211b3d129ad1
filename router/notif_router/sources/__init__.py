"""What other programs say, turned into the arguments of `emit`. Pure."""

from typing import Any

from notif_router.support.text import clip, one_line

Arguments = dict[str, Any]


def as_line(value: object, limit: int = 200) -> str:
    """Empty for anything but text or a number, so that no nested content slips through."""
    return clip(one_line(str(value)), limit) if type(value) in (str, int, float) else ""


def as_string(value: object) -> str:
    """A text or a number, whole. Anything else counts as missing."""
    return str(value).strip() if isinstance(value, str | int | float) else ""

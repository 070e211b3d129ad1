"""Lines and tables."""

import re
from collections.abc import Sequence
from typing import Any

import click

from notif_router.support.text import one_line

Report = dict[str, Any]

_MOST_ROWS = 50
# An event's text must not be able to drive the terminal, nor to turn the direction of a line around.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def say(text: str = "", colour: str | None = None) -> None:
    click.secho(_CONTROLS.sub("", text), fg=colour)


def table(headings: Sequence[str], rows: Sequence[Sequence[object]], when_empty: str) -> None:
    if not rows:
        say(when_empty)
        return
    lines = [
        [heading.upper() for heading in headings],
        *([one_line(str(cell)) for cell in row] for row in rows[:_MOST_ROWS]),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    if len(rows) > _MOST_ROWS:
        say(f"… and {len(rows) - _MOST_ROWS} more. --json lists them all.")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

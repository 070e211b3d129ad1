"""Lines and tables."""

from collections.abc import Sequence

import click

from notif_router.support.display import printable
from notif_router.support.text import one_line

_MOST_ROWS = 50


def say(text: str = "", colour: str | None = None) -> None:
    # An event's text must not be able to drive the terminal.
    click.secho(printable(text), fg=colour)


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

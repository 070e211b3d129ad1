"""How far a long command has come. It goes to standard error, so that `--json` stays whole."""

import sys
from typing import Self

import click

# In a terminal the line is redrawn. Anywhere else each is a new line, so there are few.
_STEP_IN_A_TERMINAL, _STEP_ELSEWHERE = 1, 25


class ProgressLine:
    def __init__(self, label: str) -> None:
        self._label = label
        self._is_terminal = sys.stderr.isatty()
        self._shown = -100

    def __enter__(self) -> Self:
        self.show(0, 1)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)

    def show(self, done: int, total: int) -> None:
        percent = 100 * done // total
        if percent - self._shown >= (_STEP_IN_A_TERMINAL if self._is_terminal else _STEP_ELSEWHERE):
            self._shown = percent
            start = "\r" if self._is_terminal else ""
            click.echo(f"{start}{self._label}… {percent}%", nl=not self._is_terminal, err=True)

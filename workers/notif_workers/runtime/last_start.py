"""Where `up` found its settings, so that a backup from cron or another shell finds the same."""

import contextlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from notif_router import settings
from notif_router.support.environment import Environment


class Start(NamedTuple):
    folder: str
    # The names alone.
    in_environment: list[str]


def note_start(environment: Environment) -> None:
    with contextlib.suppress(OSError):
        _file().write_text(json.dumps(_now(environment)))


def last_start(environment: Environment) -> Start:
    with contextlib.suppress(OSError, ValueError, TypeError):
        if os.path.isdir((noted := Start(*json.loads(_file().read_text()))).folder):
            return noted
    return _now(environment)


def settings_in(environment: Environment) -> list[str]:
    """The names of those that the process was given, as opposed to those of a .env."""
    return [name for name, value in environment.inherited.items() if name.startswith("ROUTER_") and value.strip()]


def _now(environment: Environment) -> Start:
    return Start(os.getcwd(), settings_in(environment))


def _file() -> Path:
    return Path(settings.home(), "last-start.json")

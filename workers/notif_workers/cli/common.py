"""What every command shares. It imports little, since `emit` must start fast."""

import json
import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import click

from notif_router import settings
from notif_router.support.display import json_for_a_terminal
from notif_router.support.durations import parse_duration
from notif_router.support.environment import Environment
from notif_workers.cli.views.terminal import say

T = TypeVar("T")

_AS_JSON = "notif-router.json"
_LONG_LIST = 1000

environment = cache(Environment)


def _remember_json(context: click.Context, _option: click.Parameter, value: bool) -> None:
    context.meta[_AS_JSON] = value


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print JSON, for programs."
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_AS_JSON))


def report(data: T, view: Callable[[T], None], *, ok: bool = True) -> None:
    if wants_json():
        click.echo(_as_json(data))
    else:
        view(data)
    if not ok:
        sys.exit(1)


def report_receipt(id: str, status: str, reason: str | None) -> None:
    line = f"{status} {id} ({reason})" if reason else f"{status} {id}"
    report({"id": id, "status": status, "reason": reason}, lambda _: say(line), ok=status != "rejected")


def _as_json(data: object) -> str | bytes:
    if sys.stdout.isatty():
        return json_for_a_terminal(json.dumps(data, indent=2, ensure_ascii=False))
    if isinstance(data, list) and len(data) > _LONG_LIST:
        # Several times quicker, and a program has no use for the spaces.
        from pydantic_core import to_json

        return to_json(data)
    return json.dumps(data, indent=2)


def shell_source() -> str:
    return settings.setting("ROUTER_SOURCE") or "shell"


def duration(value: str) -> float:
    try:
        return parse_duration(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None

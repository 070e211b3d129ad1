"""How an event is written on the command line, for `emit` and `route`."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from notif_router.support.typed import typed
from notif_workers.cli.common import json_option, shell_source

F = TypeVar("F", bound=Callable[..., Any])

_KEYWORDS = ("source", "severity", "mode", "event_id", "fingerprint", "error")


def event_options(command: F) -> F:
    for decorate in reversed(
        (
            click.argument("event"),
            click.argument("message", default=""),
            click.option("-f", "--field", "pairs", multiple=True, metavar="KEY=VALUE", help="A field. Repeatable."),
            click.option("--source", help="Who is speaking. By default ROUTER_SOURCE, else `shell`."),
            click.option("--severity", type=click.Choice(("info", "warning", "error", "critical"), False)),
            click.option("--mode", help="`manual` is never posted."),
            click.option("--event-id", help="The same source, event and id count once."),
            click.option("--fingerprint", help="Events that share it are one incident."),
            click.option("--error", help="A traceback or other detail."),
            json_option,
        )
    ):
        command = decorate(command)
    return command


def emit_arguments(event: str, message: str, pairs: tuple[str, ...], **keywords: str | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    arguments = {"event": event, "message": message, "fields": fields, **keywords}
    if message == "-":
        arguments["message"] = sys.stdin.buffer.read().decode(errors="replace")
    for pair in pairs:
        key, equals, value = pair.partition("=")
        key = key.strip()
        if not key or not equals:
            raise click.BadParameter(f'write a field as key=value, not "{pair}"', param_hint="-f")
        if key in (*_KEYWORDS, "message"):
            arguments[key] = arguments.get(key) or value
        else:
            fields[key.removeprefix("fields.")] = typed(value)
    arguments["source"] = arguments["source"] or shell_source()
    return arguments

"""Commands that take an event from the shell."""

import json
import os
import platform
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from notif_router import emit_many, settings
from notif_workers.cli import views
from notif_workers.cli.common import DURATION, environment, json_option, report, shell_source

F = TypeVar("F", bound=Callable[..., Any])

_WHERE_THE_ROUTER_IS = ("ROUTER_HOME", "ROUTER_REDIS_URL", "ROUTER_URL")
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


def _arguments(event: str, message: str, pairs: tuple[str, ...], **keywords: str | None) -> dict[str, Any]:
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
            arguments[key] = arguments[key] or value
        else:
            fields[key.removeprefix("fields.")] = _typed(value)
    arguments["source"] = arguments["source"] or shell_source()
    return arguments


def _typed(value: str) -> Any:
    """JSON where reading it as such loses nothing: 429 is a number, while 007 and 1.10 stay text."""
    try:
        parsed = json.loads(value)
    except (ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, dict | list) or re.fullmatch(r"true|false|-?[1-9]\d*|0", value) else value


@click.command()
@event_options
def emit(**given: Any) -> None:
    """Send an event. A MESSAGE of - is read from standard input."""
    receipt = emit_many([_arguments(**given)])[0]
    data = {"id": receipt.id, "status": receipt.status, "reason": receipt.reason}
    report(data, views.receipt, ok=receipt.status != "rejected")


@click.command()
@event_options
def route(**given: Any) -> None:
    """Show where an event would go and how it would look. Sends nothing."""
    from notif_router.events import Event
    from notif_router.operations.preview import preview
    from notif_router.producer.envelope import seal
    from notif_router.producer.receipt import UnusableEventError
    from notif_router.routing import loading

    try:
        event = Event.model_validate_json(seal(_arguments(**given)).payload)
    except UnusableEventError as error:
        raise click.BadParameter(str(error), param_hint="EVENT") from None
    report(preview(event, loading.load(loading.routing_file_path()).table), views.preview)


@click.command()
@json_option
def flush() -> None:
    """Send the events in this disk's spool to Redis."""
    from notif_router.operations.flush import flush_spool

    result = flush_spool()
    report(result, views.flushed, ok=not result["left"])


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", help="The workflow's name. By default, the program's.")
@click.option("--source", help="Who is speaking. By default ROUTER_SOURCE, else this machine's name.")
@click.option("--every", type=DURATION, help="Also alert when no run ends for this long, and a tenth more.")
@click.argument("command", nargs=-1, required=True)
def run(name: str | None, source: str | None, every: float | None, command: tuple[str, ...]) -> None:
    """Run a command, and alert if it fails. Its output and its exit status are passed on.

    \b
    notif-router run --name backup --every 1d -- pg_dump -f backup.sql main
    """
    from notif_workers.watched_command import run_watched

    # It learns where the router is, and no other setting of .env.
    shared = {name: value for name in _WHERE_THE_ROUTER_IS if (value := settings.setting(name))}
    shared |= {"ROUTER_TOKEN": settings.setting("ROUTER_TOKEN")} if "ROUTER_URL" in shared else {}
    name, source = name or _program_name(command), source or settings.setting("ROUTER_SOURCE") or platform.node()
    sys.exit(run_watched(command, environment().inherited | shared, name=name, source=source, every=every))


def _program_name(command: tuple[str, ...]) -> str:
    """For `python backup.py`, the script."""
    program, script = (os.path.basename(word) for word in (*command, "")[:2])
    is_interpreter = re.fullmatch(r"python[\d.]*|(?:ba|z|da)?sh|node|perl|ruby|php", program)
    return script if is_interpreter and re.fullmatch(r"\w[\w.-]*", script) else program


COMMANDS = (emit, run, route, flush)

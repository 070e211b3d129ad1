"""Commands that only look."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from notif_workers.cli import views
from notif_workers.cli.common import client, environment, json_option, report
from notif_workers.cli.event_options import emit_arguments, event_options


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@json_option
def check(file: Path | None) -> None:
    """Validate the routing file and run its tests."""
    from notif_router.routing import loading

    path = file or loading.routing_file_path()
    data: dict[str, Any] = {"ok": False, "file": str(path), "errors": [], "warnings": []}
    try:
        loaded = loading.load(path)
    except loading.RoutingFileError as error:
        data["errors"] = [asdict(problem) | {"text": str(problem)} for problem in error.problems]
    else:
        routing = loaded.table.file
        data["warnings"] = [asdict(problem) | {"text": str(problem)} for problem in loaded.warnings]
        data |= {"ok": True, "events": list(routing.events), "routes": loaded.table.route_names}
        data |= {"channels": loaded.table.channel_names, "tests": len(routing.tests)}
    report(data, views.checked, ok=data["ok"])


@click.command()
@event_options
def route(**given: Any) -> None:
    """Show where an event would go and how it would look. Sends nothing."""
    from notif_router.model.events import Event
    from notif_router.operations.preview import preview
    from notif_router.producer.envelope import seal
    from notif_router.producer.receipt import UnusableEventError
    from notif_router.routing import loading

    try:
        event = Event.model_validate_json(seal(emit_arguments(**given)).payload)
    except UnusableEventError as error:
        raise click.BadParameter(str(error), param_hint="EVENT") from None
    result = preview(event, loading.load(loading.routing_file_path()).table)
    report(result.report, lambda data: views.preview(data, result.notices))


@click.command()
@click.option("--send", is_flag=True, help="Post a test message in every channel.")
@json_option
def doctor(send: bool) -> None:
    """Test the routing file, Redis and every channel."""
    from notif_router.operations.doctor import doctor

    result = doctor(client(), environment().current(), send=send)
    report(result, views.checks, ok=result["ok"])


@click.command()
@json_option
def status() -> None:
    """Show whether everything is getting through. Exits with 1 if not."""
    from notif_router.operations.status import status

    result = status(client())
    report(result, views.status, ok=result["healthy"])


@click.command()
@click.argument("id")
@json_option
def explain(id: str) -> None:
    """Tell what became of an event, an incident or a group, and why."""
    from notif_router.operations.explain import explain

    report(explain(client(), id), views.explanation)


@click.command()
@json_option
def incidents() -> None:
    """List live incidents, then those resolved within a day."""
    from notif_router.operations.incidents import incidents

    report(incidents(client()), views.incidents)


@click.command()
@json_option
def dead() -> None:
    """List the deliveries that were given up on."""
    from notif_router.operations.dead import dead

    report(dead(client()), views.dead)


COMMANDS = (check, route, doctor, status, explain, incidents, dead)

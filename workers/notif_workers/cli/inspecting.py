"""Commands that only look."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from notif_workers.cli.common import (
    DURATION,
    client,
    environment,
    json_option,
    migrated_client,
    report,
    report_in_words,
)
from notif_workers.cli.event_options import emit_arguments, event_options
from notif_workers.cli.views import health, history, lists, setup, stories
from notif_workers.cli.views.progress import ProgressLine

if TYPE_CHECKING:
    from notif_router.routing.table import RoutingTable


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--history",
    "on_history",
    is_flag=True,
    help="Also try it on past events. Exits with 1 if a critical would be lost.",
)
@click.option("--since", type=DURATION, default="7d", show_default=True, help="With --history: how far back to go.")
@json_option
def check(file: Path | None, on_history: bool, since: float) -> None:
    """Validate the routing file and run its tests. Nothing is sent or changed."""
    from notif_router.notices.words import Words
    from notif_router.operations.language import words_of_this_machine
    from notif_router.routing import loading

    path = file or loading.routing_file_path()
    data: dict[str, Any] = {"ok": False, "file": str(path), "errors": [], "warnings": []}
    try:
        loaded = loading.load(path)
    except loading.RoutingFileError as error:
        data["errors"] = [asdict(problem) | {"text": str(problem)} for problem in error.problems]
        words = words_of_this_machine()
    else:
        routing = loaded.table.file
        words = Words(routing.language, routing.timezone)
        data["warnings"] = [asdict(problem) | {"text": str(problem)} for problem in loaded.warnings]
        data |= {"ok": True, "events": list(routing.events), "routes": loaded.table.route_names}
        data |= {"channels": loaded.table.channel_names, "tests": len(routing.tests)}
        if on_history:
            return _check_on_history(data, loaded.table, since)
    return report(data, lambda data: setup.checked(data, words), ok=data["ok"])


def _check_on_history(data: dict[str, Any], table: "RoutingTable", seconds: float) -> None:
    from notif_router.notices.words import Words
    from notif_router.operations.language import words_even_without_redis
    from notif_router.operations.trials.history import try_on_history

    def view(data: dict[str, Any], words: Words) -> None:
        setup.checked(data, words)
        history.trial(data["history"], words)

    if "language" in table.file.model_fields_set:
        words = Words(table.file.language, table.file.timezone)
    else:
        words = words_even_without_redis(client())
    with ProgressLine(words("Trying it on history")) as progress:
        tried = try_on_history(client(), table, seconds, environment().current(), progress.show)
    is_safe = not tried["critical_lost"]
    report_in_words(data | {"ok": is_safe, "history": tried}, view, ok=is_safe, words=words)


@click.command()
@event_options
def route(**given: Any) -> None:
    """Show where an event would go and how it would look. Sends nothing."""
    from notif_router.model.events import Event
    from notif_router.notices.words import Words
    from notif_router.operations.trials.preview import preview
    from notif_router.producer.envelope import seal
    from notif_router.producer.receipt import UnusableEventError
    from notif_router.routing import loading

    try:
        event = Event.model_validate_json(seal(emit_arguments(**given)).payload)
    except UnusableEventError as error:
        raise click.BadParameter(str(error), param_hint="EVENT") from None
    table = loading.load(loading.routing_file_path()).table
    result, words = preview(event, table), Words(table.file.language, table.file.timezone)
    report_in_words(result.report, lambda data, words: stories.preview(data, words, result.notices), words=words)


@click.command()
@click.option("--send", is_flag=True, help="Post a test message in every channel.")
@json_option
def doctor(send: bool) -> None:
    """Test the routing file, Redis and every channel."""
    from notif_router.operations.health.doctor import doctor

    result = doctor(migrated_client(), environment().current(), send=send)
    report_in_words(result, health.checks, ok=result["ok"])


@click.command()
@json_option
def status() -> None:
    """Show whether everything is getting through. Exits with 1 if not."""
    from notif_router.operations.health.sources import sources
    from notif_router.operations.health.status import status

    result = status(migrated_client())
    result |= sources(client()) if result["redis"]["reachable"] else {"sources": [], "heartbeats": []}
    report_in_words(result, health.status, ok=result["healthy"])


@click.command()
@click.argument("id")
@json_option
def explain(id: str) -> None:
    """Tell what became of an event, an incident or a group, and why."""
    from notif_router.operations.incidents.explain import explain

    report_in_words(explain(migrated_client(), id), stories.explanation)


@click.command()
@json_option
def incidents() -> None:
    """List live incidents, then those that ended within a day."""
    from notif_router.operations.incidents.listing import incidents

    report_in_words(incidents(migrated_client()), lists.incidents)


@click.command()
@json_option
def dead() -> None:
    """List the deliveries that were given up on."""
    from notif_router.operations.incidents.dead import dead

    report_in_words(dead(migrated_client()), lists.dead)

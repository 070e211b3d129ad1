"""Commands that try a file or an event. They send nothing."""

from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import Progress

from notif_router.model.events import Event
from notif_router.notices.words import Words
from notif_router.operations.language import words_for
from notif_router.operations.people.checks import check_people
from notif_router.operations.trials import check as checking
from notif_router.operations.trials.history import Trial, try_on_history
from notif_router.operations.trials.n8n_exports import lint_exports
from notif_router.operations.trials.preview import preview
from notif_router.producer.envelope import seal
from notif_router.producer.receipt import UnusableEventError
from notif_router.routing import loading
from notif_router.routing.table import RoutingTable
from notif_router.store.connection import connect
from notif_workers.cli.answers import answer
from notif_workers.cli.common import duration, environment, json_option, report
from notif_workers.cli.event_options import emit_arguments, event_options
from notif_workers.cli.views import trials as views


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--history",
    "on_history",
    is_flag=True,
    help="Also try it on past events. Exits with 1 if a critical would be lost.",
)
@click.option("--since", type=duration, default="7d", show_default=True, help="With --history: how far back to go.")
@json_option
def check(file: Path | None, on_history: bool, since: float) -> None:
    """Validate the routing file and run its tests. Nothing is sent or changed."""
    result, table = checking.check(file or loading.routing_file_path())
    words = Words.of(table.file) if table else words_for(None)
    if table:
        people = check_people(table, environment().current())
        result["warnings"] += [checking.warning_about(table.path, finding) for finding in people]
    if table and on_history:
        if "language" not in table.file.model_fields_set:
            words = words_for(connect())
        result["history"] = _tried_on_history(table, since, words)
        result["ok"] = not result["history"]["critical_lost"]
    answer(result, views.checked, ok=result["ok"], words=words)


def _tried_on_history(table: RoutingTable, seconds: float, words: Words) -> Trial:
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task(words("Trying it on history"))

        def show(done: int, total: int) -> None:
            progress.update(task, completed=done, total=total)

        return try_on_history(connect(), table, seconds, environment().current(), show)


@click.command()
@event_options
def route(**given: Any) -> None:
    """Show where an event would go and how it would look. Sends nothing."""
    try:
        event = Event.model_validate_json(seal(emit_arguments(**given)).payload)
    except UnusableEventError as error:
        raise click.BadParameter(str(error), param_hint="EVENT") from None
    table = loading.load(loading.routing_file_path()).table
    result, notices = preview(event, table)
    answer(result, lambda data, words: views.preview(data, words, notices), words=Words.of(table.file))


@click.command("lint-n8n")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@json_option
def lint_n8n(paths: tuple[Path, ...]) -> None:
    """Check n8n workflow exports, in files or folders, for silent failures and loops."""
    result = lint_exports(paths)
    report(result, views.lint_findings, ok=result["ok"])

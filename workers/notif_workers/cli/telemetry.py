"""Commands about LLM calls."""

from typing import TYPE_CHECKING, Any

import click

from notif_workers.cli.views import history, terminal

if TYPE_CHECKING:
    from notif_router.notices.words import Words
from notif_workers.cli.common import (
    DURATION,
    client,
    environment,
    json_option,
    migrated_client,
    report,
    report_in_words,
)


@click.command("report")
@click.option("--since", type=DURATION, default="24h", show_default=True, help="How far back to look.")
@json_option
def usage_report(since: float) -> None:
    """Show LLM calls, failures, latency and cost, by model and source."""
    from notif_router.operations.reports.budgets import budgets_if_known
    from notif_router.operations.reports.usage import usage
    from notif_router.operations.setup.database import file_to_report_by

    figures = usage(environment().current(), file_to_report_by(client()).telemetry, since)
    report_in_words(figures | {"budgets": budgets_if_known(client())}, _show_usage)


def _show_usage(data: dict[str, Any], words: "Words") -> None:
    from notif_router.operations.reports.usage import usage_cells

    rows = [[group["model"], group["source"], *usage_cells(group, words)] for group in data["groups"]]
    if len(rows) > 1:
        rows.append(["Total", "", *usage_cells(data, words)])
    headings = [words("Model"), words("Source"), words("Calls"), words("Failed"), "p50 / p95 / p99 ms"]
    headings += [f"{words('Cost')} ({data['currency']})", words("Of it wasted"), words("Unpriced")]
    terminal.table(headings, rows, words("No LLM call since {since}.", since=data["since"]))
    budgets = [(it["name"], it["spender"] or words("all"), it["in_words"], it["until"]) for it in data["budgets"]]
    if budgets:
        click.echo()
        terminal.table(("Budget", words("Of"), words("Spent"), words("Until")), budgets, "")


@click.command()
@click.option("--since", type=DURATION, default="7d", show_default=True, help="How far back to look.")
@json_option
def recap(since: float) -> None:
    """Show what failed most, and whether it is getting better."""
    from notif_router.operations.reports.recap import recap
    from notif_router.operations.setup.database import file_to_report_by

    report_in_words(
        recap(migrated_client(), environment().current(), file_to_report_by(client()), since), history.recap
    )


@click.group()
def db() -> None:
    """Set up the tables of LLM calls and of incidents."""


@db.command("init")
@click.option("--print", "only_print", is_flag=True, help="Print the SQL for PostgreSQL, and run nothing.")
@click.option("--role", default="notif_router_writer", show_default=True, help="The append-only role.")
@json_option
def init_database(only_print: bool, role: str) -> None:
    """Make the tables, a role that writes and one that reads. A table that exists is not altered.

    Run it once, with an administrator's ROUTER_DATABASE_URL.
    """
    from notif_router.operations.setup import database

    config = database.file_to_report_by(client()).telemetry
    report(database.initialise(environment().current(), config, role=role, only_print=only_print), _show_set_up)


def _show_set_up(data: dict[str, Any]) -> None:
    if "sql" in data:
        click.echo(data["sql"], nl=False)
    elif "file" in data:
        click.echo(f"The table is ready in {data['file']}. For PostgreSQL, set ROUTER_DATABASE_URL.")
    else:
        click.echo(f"{data['table']} {'was made' if data['created'] else 'exists already, and was not altered'}.")
        click.echo("Put these in .env, with your host and database. New passwords are shown only now.")
        for role in data["roles"]:
            click.echo(f"{role['setting']}=postgresql://{role['role']}:{role['password'] or 'PASSWORD'}@HOST/DATABASE")

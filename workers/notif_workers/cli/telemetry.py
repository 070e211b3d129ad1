"""Commands about LLM calls."""

from typing import Any

import click

from notif_workers.cli import views
from notif_workers.cli.common import DURATION, client, environment, json_option, report


@click.command("report")
@click.option("--since", type=DURATION, default="24h", show_default=True, help="How far back to look.")
@json_option
def usage_report(since: float) -> None:
    """Show LLM calls, failures, latency and cost, by model and source."""
    from notif_router.operations.budgets import budgets_if_known
    from notif_router.operations.database import telemetry_config
    from notif_router.operations.usage import usage

    figures = usage(environment().current(), telemetry_config(client()), since)
    report(figures | {"budgets": budgets_if_known(client())}, _show_usage)


def _show_usage(data: dict[str, Any]) -> None:
    from notif_router.operations.usage import usage_cells

    rows = [[group["model"], group["source"], *usage_cells(group)] for group in data["groups"]]
    total = [["Total", "", *usage_cells(data)]] if len(rows) > 1 else []
    headings = (
        "MODEL",
        "SOURCE",
        "CALLS",
        "FAILED",
        "P50 / P95 / P99 MS",
        f"COST ({data['currency']})",
        "OF IT WASTED",
        "UNPRICED",
    )
    views.table(headings, rows + total, f"No LLM call since {data['since']}.")
    if budgets := [(it["name"], it["spender"] or "all", it["in_words"], it["until"]) for it in data["budgets"]]:
        click.echo()
        views.table(("BUDGET", "OF", "SPENT", "UNTIL"), budgets, "")


@click.group()
def db() -> None:
    """The table of LLM calls."""


@db.command("init")
@click.option("--print", "only_print", is_flag=True, help="Print the SQL for PostgreSQL, and run nothing.")
@click.option("--role", default="notif_router_writer", show_default=True, help="The append-only role.")
@json_option
def init_database(only_print: bool, role: str) -> None:
    """Make the table, an append-only role and a read-only one. A table that exists is not altered.

    Run it once, with an administrator's ROUTER_DATABASE_URL.
    """
    from notif_router.operations import database

    config = database.telemetry_config(client())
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


COMMANDS = (usage_report, db)

"""Commands that look back, at runs, LLM calls and incidents."""

import click

from notif_router.operations.reports import jobs as of_jobs
from notif_router.operations.reports import recap as recaps
from notif_router.operations.reports.budgets import budgets_if_known
from notif_router.operations.reports.usage import usage
from notif_router.operations.setup import database
from notif_router.routing.schema import RoutingFile
from notif_router.store.connection import connect
from notif_router.store.routing.source import RoutingSource
from notif_workers.cli.answers import answer, migrated_client
from notif_workers.cli.common import duration, environment, json_option, report
from notif_workers.cli.views import jobs as job_views
from notif_workers.cli.views import reports as views


def _file() -> RoutingFile:
    return RoutingSource(connect()).table().file


@click.command()
@click.argument("name", required=False)
@json_option
def jobs(name: str | None) -> None:
    """Show each job's state and next run. With a NAME, or SOURCE/NAME, show that job's latest runs."""
    client = migrated_client()
    if name is None:
        answer(of_jobs.jobs(client), job_views.jobs)
    else:
        answer(of_jobs.job_named(client, environment().current(), _file().telemetry, name), job_views.job)


@click.command("report")
@click.option("--since", type=duration, default="24h", show_default=True, help="How far back to look.")
@click.option("--source", help="Only this source, with its latest calls.")
@json_option
def usage_report(since: float, source: str | None) -> None:
    """Show LLM calls, failures, latency and cost, by model and source."""
    figures = usage(environment().current(), _file().telemetry, since, source=source)
    figures["budgets"] = budgets_if_known(connect(), source)
    answer(figures, views.usage)


@click.command()
@click.option("--since", type=duration, default="7d", show_default=True, help="How far back to look.")
@json_option
def recap(since: float) -> None:
    """Show what failed most, and whether it is getting better."""
    answer(recaps.recap(migrated_client(), environment().current(), _file(), since), views.recap)


@click.group()
def db() -> None:
    """Set up the tables of LLM calls, incidents and runs."""


@db.command("init")
@click.option("--print", "only_print", is_flag=True, help="Print the SQL for PostgreSQL, and run nothing.")
@click.option("--role", default="notif_router_writer", show_default=True, help="The append-only role.")
@json_option
def init_database(only_print: bool, role: str) -> None:
    """Make the tables, a role that writes and one that reads. A table that exists is not altered.

    Run it once, with an administrator's ROUTER_DATABASE_URL.
    """
    report(
        database.initialise(environment().current(), _file().telemetry, role=role, only_print=only_print), _show_set_up
    )


def _show_set_up(data: database.SetUp) -> None:
    if "sql" in data:
        click.echo(data["sql"], nl=False)
    elif "file" in data:
        click.echo(f"The table is ready in {data['file']}. For PostgreSQL, set ROUTER_DATABASE_URL.")
    else:
        click.echo(f"{data['table']} {'was made' if data['created'] else 'exists already, and was not altered'}.")
        click.echo("Put these in .env, with your host and database. New passwords are shown only now.")
        for role in data["roles"]:
            click.echo(f"{role['setting']}=postgresql://{role['role']}:{role['password'] or 'PASSWORD'}@HOST/DATABASE")

"""Commands about the service itself."""

import click

from notif_router.operations.health import doctor as examination
from notif_router.operations.health import status as health
from notif_router.operations.health.sources import Sources, sources
from notif_router.operations.health.spool import flush_spool
from notif_workers.cli.answers import answer, migrated_client
from notif_workers.cli.common import environment, json_option, report
from notif_workers.cli.views import health as views


@click.command()
@click.option("--send", is_flag=True, help="Post a test message in every channel.")
@json_option
def doctor(send: bool) -> None:
    """Test the routing file, Redis and every channel."""
    result = examination.doctor(migrated_client(), environment().current(), send=send)
    answer(result, views.checks, ok=result["ok"])


@click.command()
@json_option
def status() -> None:
    """Show whether everything is getting through. Exits with 1 if not."""
    client = migrated_client()
    found = health.status(client)
    heard = Sources(sources=[], heartbeats=[], jobs={"known": 0, "in_trouble": 0})
    if found["redis"]["reachable"]:
        heard = sources(client)
    answer(views.Overview(**found, **heard), views.status, ok=found["healthy"])


@click.command()
@json_option
def flush() -> None:
    """Send the events in this disk's spool to Redis."""
    result = flush_spool()
    report(result, views.flushed, ok=not result["left"])

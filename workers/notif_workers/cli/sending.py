"""Commands that send events."""

from typing import Any

import click

from notif_router import emit_many
from notif_workers.cli import views
from notif_workers.cli.common import json_option, report
from notif_workers.cli.event_options import emit_arguments, event_options


@click.command()
@event_options
def emit(**given: Any) -> None:
    """Send an event. A MESSAGE of - is read from standard input."""
    receipt = emit_many([emit_arguments(**given)])[0]
    data = {"id": receipt.id, "status": receipt.status, "reason": receipt.reason}
    report(data, views.receipt, ok=receipt.status != "rejected")


@click.command()
@json_option
def flush() -> None:
    """Send the events in this disk's spool to Redis."""
    from notif_router.operations.spool import flush_spool

    result = flush_spool()
    report(result, views.flushed, ok=not result["left"])


COMMANDS = (emit, flush)

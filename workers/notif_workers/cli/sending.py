"""Commands that send events."""

from typing import Any

import click

import notif_router
from notif_workers.cli.common import json_option, report_receipt
from notif_workers.cli.event_options import emit_arguments, event_options


@click.command()
@event_options
def emit(**given: Any) -> None:
    """Send an event. A MESSAGE of - is read from standard input."""
    _report(notif_router.emit_many([emit_arguments(**given)])[0])


@click.command()
@click.argument("event")
@click.argument("message", default="")
@click.option("-f", "--field", "pairs", multiple=True, metavar="KEY=VALUE", help="A field that must agree. Repeatable.")
@click.option("--source", help="Who had failed. By default ROUTER_SOURCE, else `shell`.")
@click.option("--fingerprint", help="Close the incidents that have it, whatever their source and fields.")
@click.option("--mode", help="`manual` closes nothing.")
@json_option
def recovered(**given: Any) -> None:
    """Say that a failure is over. It closes the source's live incidents of EVENT."""
    _report(notif_router.recovered(**emit_arguments(**given)))


def _report(receipt: notif_router.Receipt) -> None:
    report_receipt(receipt.id, receipt.status, receipt.reason)

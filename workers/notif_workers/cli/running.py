"""Commands that start processes or set them up."""

import logging
import os

import click

from notif_router.operations.setup.starter import StarterFiles, write_starter_files
from notif_router.store.connection import connect
from notif_router.store.routing.source import RoutingSource
from notif_workers.cli.common import environment, json_option, report
from notif_workers.cli.views.terminal import say
from notif_workers.runtime import logs

# honcho gives this PORT when nobody has asked for one.
_HONCHOS_OWN_PORT = 5000


def _configure_logs(role: str) -> None:
    context = click.get_current_context()
    is_quiet = any(it.params.get("quiet") for it in (context, context.parent) if it)
    logs.configure(role, logging.ERROR if is_quiet else logging.INFO)


@click.command()
@click.option("--console", is_flag=True, help="Then leave the console open on its data, for up to an hour.")
def demo(console: bool) -> None:
    """Take a short tour. It needs no Mattermost and posts nowhere."""
    from notif_workers.demo import stage

    _configure_logs("demo")
    stage.demo(console=console)


@click.command()
@json_option
def init() -> None:
    """Write a starter routing file and .env in this folder."""
    report(write_starter_files(), _show_starter_files)


def _show_starter_files(data: StarterFiles) -> None:
    for path in data["written"]:
        say(f"Wrote {path}")
    for path in data["kept"]:
        say(f"Kept  {path}, which exists already")
    say("Next: set ROUTER_MATTERMOST_WEBHOOK_URL in .env, run `notif-router doctor --send`, then `notif-router up`.")


@click.command()
def up() -> None:
    """Run everything on this machine, supervised."""
    from notif_workers.runtime import service

    _configure_logs("up")
    service.up(environment())


@click.group()
@click.option("--quiet", is_flag=True, hidden=True)
def worker(quiet: bool) -> None:
    """Run one process, as the Procfile does."""


@worker.command("route")
def route_worker() -> None:
    """Route events. One is active at a time; others stand by."""
    from notif_workers.route import RouteWorker

    _configure_logs("route")
    RouteWorker(environment()).run()


@worker.command("deliver")
@click.option("--draw", is_flag=True, hidden=True)
def deliver_worker(draw: bool) -> None:
    """Post to the channels. Run as many as you like."""
    from notif_workers.deliver import DeliverWorker

    _configure_logs("deliver")
    if draw:
        from notif_router.transports.terminal import Terminal

        DeliverWorker(environment(), Terminal).run()
    else:
        _require_mattermost_setting()
        DeliverWorker(environment()).run()


def _require_mattermost_setting() -> None:
    from notif_router.transports.choosing import has_any_setting
    from notif_router.transports.mattermost.choosing import HOW_TO_SET_UP

    if not has_any_setting(RoutingSource(connect()).table_or_none(), environment().current()):
        raise click.ClickException(f"there is no Mattermost setting, so nothing to deliver to. {HOW_TO_SET_UP}")


@worker.command("record")
def record_worker() -> None:
    """Count LLM calls in the budgets, write them to the database, and post the daily report."""
    from notif_workers.record import RecordWorker

    _configure_logs("record")
    RecordWorker(environment()).run()


@worker.command("watch")
def watch_worker() -> None:
    """Follow the logs that the routing file lists, now or later."""
    from notif_workers.runtime.lifecycle import Stop
    from notif_workers.watch import watches

    _configure_logs("watch")
    watches.run_listed(Stop(follows_supervisor=True))


@worker.command("redis")
def redis_worker() -> None:
    """Run the private Redis, unless ROUTER_REDIS_URL is set."""
    from notif_workers.runtime import service

    _configure_logs("redis")
    service.redis_alone(environment())


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="Used when ROUTER_LISTEN names none.")
def web(port: int | None) -> None:
    """Run the HTTP API and the console."""
    from notif_workers.web.server import serve

    _configure_logs("web")
    if port == _HONCHOS_OWN_PORT and "HONCHO_PROCESS_NAME" in os.environ:
        port = None
    serve(environment(), port)


@click.command()
@click.option("--quiet", is_flag=True, hidden=True)
def gateway(quiet: bool) -> None:
    """Run the LLM gateway, which watches the calls of programs that you cannot edit."""
    from notif_workers.gateway.server import serve

    _configure_logs("gateway")
    serve(environment())

"""Commands that notice what a program does not say itself: its exit, its log, and its silence."""

import os
import platform
import re
import sys

import click

from notif_router import settings
from notif_workers.cli.common import duration, environment, json_option, report, report_receipt, shell_source

_WHERE_THE_ROUTER_IS = ("ROUTER_HOME", "ROUTER_REDIS_URL", "ROUTER_URL")


@click.command()
@click.argument("file", required=False)
@click.option("--docker", metavar="CONTAINER", help="Follow this container's log.")
@click.option("--source", help="Whose log it is. By default, the file's or the container's name.")
@json_option
def watch(file: str | None, docker: str | None, source: str | None) -> None:
    """Turn log lines into events.

    Follows FILE from where it last stopped, or else from its start. With -, reads standard input to its end.
    With neither, runs the watches that the routing file lists. A listed watch of the same log or source lends
    its patterns.
    """
    from notif_router.routing.schema import Watch
    from notif_router.sources.logs.events import LogReader, Place
    from notif_router.store.connection import connect
    from notif_router.store.routing.source import RoutingSource
    from notif_workers.runtime import logs
    from notif_workers.runtime.lifecycle import Stop
    from notif_workers.watch import watches
    from notif_workers.watch.lines import Feed, all_lines

    logs.configure("watch")
    listed = RoutingSource(connect()).watches()
    if file and docker:
        raise click.UsageError("give a FILE or --docker, not both")
    if not (file or docker):
        if not listed:
            raise click.UsageError('give a FILE, - or --docker, or list logs under "watch" in the routing file')
        return watches.run_listed(Stop(follows_supervisor=True))

    def is_the_same(other: Watch) -> bool:
        is_same_file = file and other.file and _full_path(other.file) == _full_path(file)
        return bool(is_same_file or (docker and other.docker == docker) or watches.source_of(other) == source)

    alike = [other for other in listed if is_the_same(other)]
    if not source and alike:
        source = watches.source_of(alike[0])
    elif not source and file == "-":
        source = shell_source()
    wanted = Watch.model_construct(file=file, docker=docker, source=source)
    reader = LogReader(watches.source_of(wanted), [pattern for other in alike for pattern in other.patterns])
    if file == "-":
        feed = Feed(reader, lambda: False)
        for line in all_lines(sys.stdin.buffer):
            if line is None:
                feed.flush()
            else:
                feed.take(line, Place())
        feed.flush(at_the_end=True)
    else:
        stop = Stop()
        feed = Feed(reader, lambda: stop.requested)
        watches.follower_for(wanted).follow(feed)
    totals = {"lines": feed.lines, "events": feed.events}
    return report(totals, lambda _: click.echo(f"Lines read: {feed.lines}. Events: {feed.events}."))


def _full_path(file: str) -> str:
    return os.path.abspath(os.path.expanduser(file))


@click.command()
@click.argument("name")
@click.option("--every", type=duration, default="1d", show_default=True, help="How often a beat is expected.")
@click.option("--grace", help="How late it may be. By default, a tenth of that.")
@click.option("--forget", is_flag=True, help="Expect no more beats, and close its incident.")
@json_option
def heartbeat(name: str, every: float, grace: str | None, forget: bool) -> None:
    """Say that a job is alive, and when to expect it again. An alert follows if the next beat does not come in time."""
    from notif_router.producer.deadlines import seal_heartbeat
    from notif_router.producer.dispatch import dispatch_beat

    try:
        beat = seal_heartbeat(name, every, grace, action="end" if forget else "start", source=shell_source())
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    receipt = dispatch_beat(beat)
    report_receipt(name, receipt.status, receipt.reason)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", help="The workflow's name. By default, the program's.")
@click.option("--source", help="Who is speaking. By default ROUTER_SOURCE, else this machine's name.")
@click.option("--every", type=duration, help="Also alert when no run ends for this long, and a tenth more.")
@click.argument("command", nargs=-1, required=True)
def run(name: str | None, source: str | None, every: float | None, command: tuple[str, ...]) -> None:
    """Run a command, and alert if it fails. Its output and its exit status are passed on.

    \b
    notif-router run --name backup --every 1d -- pg_dump -f backup.sql main
    """
    from notif_workers.watch.command import run_watched

    # It learns where the router is, and no other setting of .env.
    shared = {name: value for name in _WHERE_THE_ROUTER_IS if (value := settings.setting(name))}
    shared |= {"ROUTER_TOKEN": settings.setting("ROUTER_TOKEN")} if "ROUTER_URL" in shared else {}
    name, source = name or _program_name(command), source or settings.setting("ROUTER_SOURCE") or platform.node()
    sys.exit(run_watched(command, environment().inherited | shared, name=name, source=source, every=every))


def _program_name(command: tuple[str, ...]) -> str:
    """For `python backup.py`, the script."""
    program, script = (os.path.basename(word) for word in (*command, "")[:2])
    is_interpreter = re.fullmatch(r"python[\d.]*|(?:ba|z|da)?sh|node|perl|ruby|php", program)
    return script if is_interpreter and re.fullmatch(r"\w[\w.-]*", script) else program

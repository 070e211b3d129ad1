"""Commands that notice what a program does not say itself: its exit, its log, and its silence."""

import os
import platform
import re
import sys

import click

from notif_router import settings
from notif_workers.cli.common import environment, json_option, report, report_receipt, shell_source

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
@click.option("--every", help="How often a run is expected. By default, each day.")
@click.option("--cron", help="When a run is expected, in the routing file's time zone.")
@click.option("--grace", help="How late it may be. By default, a tenth of the time between two runs.")
@click.option("--items", help="How many things this run has handled.")
@click.option("--forget", is_flag=True, help="Expect no more runs, and close its incidents.")
@json_option
def heartbeat(name: str, forget: bool, **given: str | None) -> None:
    """Say that a job has run, and when to expect it again. An alert follows if it does not come in time."""
    from notif_router.producer.dispatch import dispatch_runs
    from notif_router.producer.runs.reports import seal_heartbeat, seal_report

    try:
        if forget:
            said = seal_report(name, shell_source(), "forget", is_from_any_source=True)
        else:
            said = seal_heartbeat(name, given, shell_source(), settings.setting("ROUTER_SOURCE"))
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    (receipt,) = dispatch_runs([said])
    report_receipt(name, receipt.status, receipt.reason)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", help="The job's name. By default, the program's.")
@click.option("--source", help="Who is speaking. By default ROUTER_SOURCE, else this machine's name.")
@click.option("--every", help="Also alert when no run ends for this long.")
@click.option("--cron", help="Also alert when no run comes at these times, in the routing file's time zone.")
@click.option("--grace", help="How late a run may be. By default, a tenth of the time between two.")
@click.option("--max-duration", help="Also alert when the run takes longer. It is not stopped.")
@click.argument("command", nargs=-1, required=True)
def run(name: str | None, source: str | None, command: tuple[str, ...], **given: str | None) -> None:
    """Run a command, and alert if it fails. Its output and its exit status are passed on.

    \b
    notif-router run --name backup --every 1d -- pg_dump -f backup.sql main
    """
    from notif_router.producer.runs.reports import is_manual, schedule_of
    from notif_router.producer.runs.run import Run
    from notif_workers.watch.command import run_watched

    try:
        terms = {"schedule": schedule_of(**given)}
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    # It learns where the router is, and no other setting of .env.
    shared = {name: value for name in _WHERE_THE_ROUTER_IS if (value := settings.setting(name))}
    shared |= {"ROUTER_TOKEN": settings.setting("ROUTER_TOKEN")} if "ROUTER_URL" in shared else {}
    name = (name or "").strip() or _program_name(command).strip() or "a command"
    source = source or settings.setting("ROUTER_SOURCE") or platform.node()
    job = Run(name, source, "manual" if is_manual() else "production", terms)
    sys.exit(run_watched(command, environment().inherited | shared, job))


def _program_name(command: tuple[str, ...]) -> str:
    """For `python backup.py`, the script."""
    program, script = (os.path.basename(word) for word in (*command, "")[:2])
    is_interpreter = re.fullmatch(r"python[\d.]*|(?:ba|z|da)?sh|node|perl|ruby|php", program)
    return script if is_interpreter and re.fullmatch(r"\w[\w.-]*", script) else program

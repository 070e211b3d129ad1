"""The `notif-router` command. A command's module is imported when it runs, so that `emit` starts fast."""

import atexit
import gc
import importlib
import io
import json
import sys
from typing import Any

import click

from notif_router.support.display import printable
from notif_workers.cli.common import environment, wants_json

# Each command, after the module that has it.
_BY_JOB = {
    "Get started": "running.demo running.init running.up health.doctor connecting.connect",
    "Report failures": "sending.emit sending.recovered watching.run watching.watch watching.heartbeat",
    "Handle incidents": "incidents.incidents incidents.ack incidents.resolve incidents.reopen incidents.note "
    "incidents.silence incidents.on-call",
    "Find out why": "health.status incidents.explain incidents.dead incidents.replay health.flush",
    "Check files": "trials.check trials.route trials.lint-n8n",
    "Look back": "reports.jobs reports.recap reports.report reports.db",
    "Back up": "backups.backup backups.restore",
    "Write with a model": "generating.generate",
    "Run one part": "running.worker running.web running.gateway",
}
_MODULES = {name: module for job in _BY_JOB.values() for module, name in (it.split(".") for it in job.split())}
_SUMMARY_WIDTH = 120
# Our work makes many objects and few cycles. With Python's own threshold of 700, a long report takes twice as long.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _Commands(click.Group):
    """Lists its commands by job, and shows a foreseen error as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        found = vars(importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}")).values()
        return next(it for it in found if isinstance(it, click.Command) and it.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for heading, job in _BY_JOB.items():
            commands = filter(None, (self.get_command(ctx, it.partition(".")[2]) for it in job.split()))
            with formatter.section(heading):
                formatter.write_dl([(f"{it.name:{width}}", it.get_short_help_str(_SUMMARY_WIDTH)) for it in commands])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            environment()
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            from notif_workers.cli.answers import message_for

            message = message_for(error)
            if message is None:
                raise
            if wants_json():
                click.echo(json.dumps({"error": message}))
            raise click.ClickException(printable(message)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="notif-router")
def cli() -> None:
    """Tell a team in Mattermost, once and clearly, when its agents and workflows fail.

    Start with `demo`, then `init` and `up`. Settings come from the environment and from .env.
    """


def main(arguments: list[str] | None = None) -> None:
    # A process that `up` has forked reads the settings for itself.
    environment.cache_clear()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Python would look through every object for cycles as it exits, which is a tenth of a short command's time.
    atexit.register(gc.freeze)
    cli(arguments, prog_name="notif-router")

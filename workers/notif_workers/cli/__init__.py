"""The `notif-router` command. Each command imports what it needs when it runs, so that `emit` starts fast."""

import atexit
import gc

import click

from notif_workers.cli import acting, connecting, generating, inspecting, running, sending, telemetry, watching
from notif_workers.cli.common import Commands

# Our work makes many objects and few cycles. With Python's own threshold of 700, a long report takes twice as long.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="notif-router")
def cli() -> None:
    """Tell a team in Mattermost, once and clearly, when its agents and workflows fail.

    Start with `demo`, then `init` and `up`. Settings come from the environment and from .env.
    """


cli.add_job("Get started", running.demo, running.init, running.up, inspecting.doctor, connecting.connect)
cli.add_job("Report failures", sending.emit, sending.recovered, watching.run, watching.watch, watching.heartbeat)
cli.add_job("Handle incidents", inspecting.incidents, acting.ack, acting.resolve, acting.reopen, acting.silence)
cli.add_job("Find out why", inspecting.status, inspecting.explain, inspecting.dead, acting.replay, sending.flush)
cli.add_job("Check files", inspecting.check, inspecting.route, connecting.lint_n8n)
cli.add_job("Look back", telemetry.recap, telemetry.usage_report, telemetry.db)
cli.add_job("Write with a model", generating.generate)
cli.add_job("Run one part", running.worker, running.web, running.gateway)


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Python would look through every object for cycles as it exits, which is a tenth of a short command's time.
    atexit.register(gc.freeze)
    cli(prog_name="notif-router")

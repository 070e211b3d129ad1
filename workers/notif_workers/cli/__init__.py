"""The `notif-router` command. Each command imports what it needs when it runs, so that `emit` starts fast."""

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


for module in (running, sending, watching, inspecting, acting, generating, telemetry, connecting):
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    cli(prog_name="notif-router")

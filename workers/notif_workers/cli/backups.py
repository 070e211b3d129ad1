"""Commands that back up and restore."""

from pathlib import Path

import click

from notif_router.notices.words import Words
from notif_router.operations.language import words_for
from notif_workers.backup.restoring import Restored, restore_backup
from notif_workers.backup.taking import Backup, take_backup
from notif_workers.cli.answers import answer
from notif_workers.cli.common import environment, json_option
from notif_workers.cli.views.terminal import say


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def backup(file: Path) -> None:
    """Write the router's data, settings and tokens to one archive, while it runs."""
    answer(take_backup(file, environment()), _show_backup)


def _show_backup(data: Backup, words: Words) -> None:
    say(words("Wrote {path}. It holds secrets, and only you can read it.", path=data["file"]))
    for thing in data["included"]:
        say(words("In it: {thing}", thing=thing))
    for thing in data["left_out"]:
        say(words("Left out: {thing}", thing=thing))


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def restore(file: Path) -> None:
    """Put a backup in place, in a home that holds no data yet."""
    answer(restore_backup(file, environment()), _show_restored, words=words_for(None))


def _show_restored(data: Restored, words: Words) -> None:
    for path in (data["home"], *data["written"]):
        say(words("Restored {path}", path=path))
    for path in data["set_aside"]:
        say(words("What was there is now {path}", path=path))
    say(words("Stop the router that the backup came from, then run `notif-router up` in this folder."))

"""Commands about incidents, silences and dead deliveries."""

import getpass
import re
import time

import click

from notif_router.model.incidents.hold import NO_END
from notif_router.notices.words import Words
from notif_router.operations.incidents import dead as dead_list
from notif_router.operations.incidents import explain as stories_of
from notif_router.operations.incidents import listing, silences
from notif_router.operations.incidents.acting import act
from notif_router.operations.language import words_for
from notif_router.operations.people.on_call import on_call
from notif_router.routing import loading
from notif_router.routing.matchers import parse_matchers
from notif_router.routing.moments import parse_moment
from notif_router.store.connection import connect
from notif_router.support.durations import parse_duration
from notif_router.support.phrases import Phrase
from notif_workers.cli.answers import answer, migrated_client
from notif_workers.cli.common import json_option, wants_json
from notif_workers.cli.views import lists, stories

_TITLES_SHOWN = 10


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "operator"


author_option = click.option("--author", "--by", default=_user, help="Who is acting. By default, your user name.")
reason_option = click.option("--reason", default="", help="Shown in the post and in the story.")


@click.command()
@json_option
def incidents() -> None:
    """List live incidents, then those that ended within a day."""
    answer(listing.incidents(migrated_client()), lists.incidents)


@click.command()
@click.argument("id")
@json_option
def explain(id: str) -> None:
    """Tell what became of an event, an incident or a group, and why."""
    answer(stories_of.explain(migrated_client(), id), stories.explanation)


@click.command()
@click.argument("id", nargs=-1, required=True)
@author_option
@reason_option
@json_option
def ack(id: tuple[str, ...], author: str, reason: str) -> None:
    """Acknowledge incidents or groups: they are still counted, but their digests and steps stop.

    It covers the cases that a post has named, in the whole group. One that comes later is told as if it were alone.
    """
    answer(act(migrated_client(), "ack", id, author, reason), lists.incidents)


@click.command()
@click.argument("id", nargs=-1, required=True)
@author_option
@reason_option
@json_option
def resolve(id: tuple[str, ...], author: str, reason: str) -> None:
    """Close incidents or groups. If a fault returns, it is announced as back again."""
    answer(act(migrated_client(), "resolve", id, author, reason), lists.incidents)


@click.command()
@click.argument("id", nargs=-1, required=True)
@author_option
@json_option
def reopen(id: tuple[str, ...], author: str) -> None:
    """Open incidents or groups again that someone has resolved by mistake."""
    answer(act(migrated_client(), "reopen", id, author), lists.incidents)


@click.command()
@click.argument("id")
@click.argument("text", nargs=-1, required=True)
@author_option
@json_option
def note(id: str, text: tuple[str, ...], author: str) -> None:
    """Keep a note with a fault, for 13 months. Its first post shows it whenever the fault returns."""
    answer(act(migrated_client(), "note", [id], author, " ".join(text)), lists.incidents)


@click.command("on-call")
@click.option(
    "--at", metavar="TIME", help="As 2027-01-31T18:00 or monday, in the routing file's zone. By default, now."
)
@json_option
def who_is_on_call(at: str | None) -> None:
    """Say who is on call."""
    table = loading.load(loading.routing_file_path()).table
    words = Words.of(table.file)
    answer(on_call(table, _moment(at, words, "--at") if at else time.time()), lists.on_call, words=words)


@click.group()
def silence() -> None:
    """Hold the posts of matching events for a while."""


@silence.command("add")
@click.argument("matchers", nargs=-1)
@click.option("--for", "duration", metavar="DURATION", help="How long it lasts. By default 1h.")
@click.option(
    "--until", metavar="TIME", help="When it ends, as 2027-01-31T18:00 or monday, in the routing file's zone."
)
@click.option(
    "--until-worse", is_flag=True, help="Mute one fault until it is graver, elsewhere, or ten times as frequent."
)
@click.option("--reason", default="", help="Shown in the list and in the summary.")
@click.option("--dry-run", is_flag=True, help="Only list what the matchers would hold.")
@author_option
@json_option
def add_silence(
    matchers: tuple[str, ...],
    duration: str | None,
    until: str | None,
    until_worse: bool,
    reason: str,
    dry_run: bool,
    author: str,
) -> None:
    """Hold the events that pass every one of the MATCHERS.

    \b
    source='hermes-*'   kind!=quota   status>=500   message~'^timeout'
    '{"kind": ["quota", "auth"]}'   a `match` as in the routing file
    inc-0a1b2c3d4e5f                one incident, or a group
    """
    incidents = [matcher for matcher in matchers if re.fullmatch(r"(?:inc|grp)-\w+", matcher)]
    try:
        match = parse_matchers([matcher for matcher in matchers if matcher not in incidents])
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if not (match or incidents) or len(incidents) > 1:
        raise click.UsageError(
            Phrase("give a matcher such as source=hermes-perso, or one incident. event='*' holds all.")
        )
    if until_worse and (match or not incidents):
        raise click.UsageError(Phrase("--until-worse takes the id of one incident or group, and no matcher"))
    seconds = NO_END if until_worse and not (duration or until) else _seconds(duration, until)
    client = migrated_client()
    if dry_run and incidents:
        raise click.UsageError(Phrase("--dry-run takes matchers. For an id, `explain` lists its cases."))
    if dry_run:
        answer(silences.reach_of(client, match, words_for(client)), lists.reach)
        return
    if match and not wants_json():
        words = words_for(client)
        lists.reach(silences.reach_of(client, match, words), words, most=_TITLES_SHOWN)
    added = silences.add(
        client,
        match,
        incident=next(iter(incidents), None),
        seconds=seconds,
        author=author,
        reason=reason,
        until_worse=until_worse,
    )
    answer(added, lambda added, words: lists.silences([added], words))


def _seconds(duration: str | None, until: str | None) -> float:
    if duration and until:
        raise click.UsageError("give --for or --until, not both")
    try:
        return parse_duration(
            _moment(until, words_for(connect()), "--until") - time.time() if until else duration or "1h"
        )
    except ValueError as error:
        message = "expected a time within the next year, such as 2027-01-31T18:00" if until else str(error)
        raise click.BadParameter(message, param_hint="--until" if until else "--for") from None


def _moment(written: str, words: Words, option: str) -> float:
    try:
        return parse_moment(written, words.zone, time.time())
    except ValueError as error:
        raise click.BadParameter(words.show(error.args[0]), param_hint=option) from None


@silence.command("list")
@json_option
def list_silences() -> None:
    """List the silences in force."""
    answer(silences.silences(migrated_client()), lists.silences)


@silence.command("expire")
@click.argument("id")
@author_option
@json_option
def expire_silence(id: str, author: str) -> None:
    """End a silence now."""
    answer(silences.expire(migrated_client(), id, author), lists.expired)


@click.command()
@json_option
def dead() -> None:
    """List the deliveries that were given up on."""
    answer(dead_list.dead(migrated_client()), lists.dead)


@click.command()
@click.argument("ids", nargs=-1)
@json_option
def replay(ids: tuple[str, ...]) -> None:
    """Send dead deliveries again: those named, or else all."""
    result = dead_list.replay(migrated_client(), ids)
    answer(result, lists.replayed, ok=not (result["left"] or result["failed"] or result["still_tried"]))

"""Commands that act on incidents, silences and dead deliveries."""

import getpass
import re
import time
from datetime import datetime

import click

from notif_router.support.durations import parse_duration
from notif_workers.cli.common import client, json_option, migrated_client, report_in_words
from notif_workers.cli.views import lists


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "operator"


author_option = click.option("--author", "--by", default=_user, help="Who is acting. By default, your user name.")
reason_option = click.option("--reason", default="", help="Shown in the post and in the story.")


@click.command()
@click.argument("id", nargs=-1, required=True)
@author_option
@reason_option
@json_option
def ack(id: tuple[str, ...], author: str, reason: str) -> None:
    """Acknowledge incidents or groups: they are still counted, but their digests and steps stop.

    It covers the cases that a post has named, in the whole group. One that comes later is told as if it were alone.
    """
    from notif_router.operations.incidents.acting import act

    report_in_words(act(migrated_client(), "ack", id, author, reason), lists.incidents)


@click.command()
@click.argument("id", nargs=-1, required=True)
@author_option
@reason_option
@json_option
def resolve(id: tuple[str, ...], author: str, reason: str) -> None:
    """Close incidents or groups. If a fault returns, it is announced as back again."""
    from notif_router.operations.incidents.acting import act

    report_in_words(act(migrated_client(), "resolve", id, author, reason), lists.incidents)


@click.command()
@click.argument("id", nargs=-1, required=True)
@author_option
@json_option
def reopen(id: tuple[str, ...], author: str) -> None:
    """Open incidents or groups again that someone has resolved by mistake."""
    from notif_router.operations.incidents.acting import act

    report_in_words(act(migrated_client(), "reopen", id, author), lists.incidents)


@click.group()
def silence() -> None:
    """Hold the posts of matching events for a while."""


@silence.command("add")
@click.argument("matchers", nargs=-1)
@click.option("--for", "duration", metavar="DURATION", help="How long it lasts. By default 1h.")
@click.option("--until", metavar="TIME", help="When it ends, as 2027-01-31T18:00, in the routing file's zone.")
@click.option("--reason", default="", help="Shown in the list and in the summary.")
@author_option
@json_option
def add_silence(matchers: tuple[str, ...], duration: str | None, until: str | None, reason: str, author: str) -> None:
    """Hold the events that pass every one of the MATCHERS.

    \b
    source='hermes-*'   kind!=quota   status>=500   message~'^timeout'
    '{"kind": ["quota", "auth"]}'   a `match` as in the routing file
    inc-0a1b2c3d4e5f                one incident, or a group
    """
    from notif_router.operations.incidents import silences
    from notif_router.routing.matchers import parse_matchers

    incidents = [matcher for matcher in matchers if re.fullmatch(r"(?:inc|grp)-\w+", matcher)]
    try:
        match = parse_matchers([matcher for matcher in matchers if matcher not in incidents])
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if not (match or incidents) or len(incidents) > 1:
        raise click.UsageError("give a matcher such as source=hermes-perso, or one incident. event='*' holds all.")
    seconds, incident = _seconds(duration, until), next(iter(incidents), None)
    added = silences.add(migrated_client(), match, incident=incident, seconds=seconds, author=author, reason=reason)
    report_in_words(added, lambda added, words: lists.silences([added], words))


def _seconds(duration: str | None, until: str | None) -> float:
    if duration and until:
        raise click.UsageError("give --for or --until, not both")
    try:
        return parse_duration(_moment(until) - time.time() if until else duration or "1h")
    except ValueError as error:
        message = "expected a time within the next year, such as 2027-01-31T18:00" if until else str(error)
        raise click.BadParameter(message, param_hint="--until" if until else "--for") from None


def _moment(written: str) -> float:
    """In the routing file's time zone, unless it names another. Raises ValueError."""
    from zoneinfo import ZoneInfo

    from notif_router.operations.language import words_even_without_redis

    moment = datetime.fromisoformat(written)
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(words_even_without_redis(client()).time_zone)).timestamp()


@silence.command("list")
@json_option
def list_silences() -> None:
    """List the silences in force."""
    from notif_router.operations.incidents import silences

    report_in_words(silences.silences(migrated_client()), lists.silences)


@silence.command("expire")
@click.argument("id")
@author_option
@json_option
def expire_silence(id: str, author: str) -> None:
    """End a silence now."""
    from notif_router.operations.incidents import silences

    report_in_words(silences.expire(migrated_client(), id, author), lists.expired)


@click.command()
@click.argument("ids", nargs=-1)
@json_option
def replay(ids: tuple[str, ...]) -> None:
    """Send dead deliveries again: those named, or else all."""
    from notif_router.operations.incidents.dead import replay

    result = replay(migrated_client(), ids)
    report_in_words(result, lists.replayed, ok=not (result["left"] or result["failed"]))

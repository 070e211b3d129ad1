"""Test the routing file, Redis and every channel, with the code that delivers."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from typing import TypedDict
from urllib.parse import urlsplit

import redis

from notif_router.model.finding import Finding, Result
from notif_router.model.flows import NotStoredError
from notif_router.model.posts.notice import Notice, Subject
from notif_router.model.posts.transport import DeliveryError
from notif_router.notices.controls import PUBLIC_URL, Controls
from notif_router.notices.words import Words
from notif_router.operations import Verbatim
from notif_router.operations.health.doctor_redis import redis_checks, unreachable
from notif_router.operations.health.watches import trouble_before_starting
from notif_router.operations.people.checks import check_people
from notif_router.operations.setup.database import findings
from notif_router.producer.sender import inlet_for
from notif_router.routing.schema import Channel
from notif_router.routing.table import RoutingTable
from notif_router.store.health import tried
from notif_router.store.routing.source import RoutingSource
from notif_router.support.phrases import Phrase
from notif_router.support.tokens import ADMIN
from notif_router.telemetry.prices import newest_listed_price
from notif_router.transports.choosing import Transports, digest_of_settings, has_any_setting
from notif_router.transports.mattermost.choosing import HOW_TO_SET_UP

_DAYS_UNTIL_PRICES_ARE_OLD = 180


class Check(TypedDict):
    subject: str
    result: Result
    found: str
    mend: str


class Examination(TypedDict):
    ok: bool
    checks: list[Check]


def doctor(client: redis.Redis, variables: Mapping[str, str], *, send: bool) -> Examination:
    is_a_producer = variables.get("ROUTER_URL") and not has_any_setting(None, variables)
    found = [_as_a_producer()] if is_a_producer else _findings(client, variables, send)
    checks: dict[tuple[str, str], Check] = {}
    # A running process may have reported what a check finds too. Its word comes first.
    for it in found:
        check = Check(subject=Verbatim(it.subject), result=it.result, found=it.cause, mend=it.mend)
        checks.setdefault((it.subject, it.cause), check)
    return {"ok": all(it["result"] != "failed" for it in checks.values()), "checks": list(checks.values())}


def _findings(client: redis.Redis, variables: Mapping[str, str], send: bool) -> Iterator[Finding]:
    source, subject = RoutingSource(client), Phrase("routing file")
    table = source.table_or_none()
    if source.error:
        yield from (Finding(subject, str(problem)) for problem in source.error.problems)
    elif table and source.own:
        yield Finding(subject, table.path, result="ok")
        yield from (Finding(subject, str(warning), result="warning") for warning in source.own.warnings)
    try:
        yield from redis_checks(client)
    except redis.RedisError as error:
        yield unreachable(error)
    if not has_any_setting(table, variables):
        yield Finding("Mattermost", Phrase("there is no Mattermost setting"), HOW_TO_SET_UP)
    elif table:
        with ThreadPoolExecutor(4) as pool:
            by_outbox = pool.map(lambda name: _channel_checks(client, name, table, variables, send), table.outbox_names)
            yield from chain.from_iterable(by_outbox)
    if table:
        yield from check_people(table, variables)
        yield from _button_checks(table, variables)
        yield from filter(None, map(trouble_before_starting, source.watches()))
        yield from findings(variables, table.file.telemetry)
        yield _age_of_prices()


def _age_of_prices() -> Finding:
    today = datetime.now(UTC).date()
    newest = newest_listed_price(today)
    found = Phrase(
        "genai-prices {version}, whose newest price is from {date}, {days} days ago",
        version=version("genai-prices"),
        date=newest.isoformat(),
        days=(today - newest).days,
    )
    if (today - newest).days <= _DAYS_UNTIL_PRICES_ARE_OLD:
        return Finding(Phrase("prices"), found, result="ok")
    return Finding(Phrase("prices"), found, Phrase("Upgrade the package genai-prices."), result="warning")


def _as_a_producer() -> Finding:
    try:
        inlet_for("events").store([], hurried=False)
    except NotStoredError as error:
        mend = Phrase("`notif-router connect python`, on the router's machine, prints both settings.")
        return Finding("ROUTER_URL", str(error), mend)
    return Finding("ROUTER_URL", Phrase("the router answers, and takes ROUTER_TOKEN"), result="ok")


def _button_checks(table: RoutingTable, variables: Mapping[str, str]) -> Iterator[Finding]:
    if not any(channel.buttons for channel in table.file.channels.values()):
        return
    host = urlsplit(Controls.of(Channel(), variables).public_url or "").hostname
    if not host or not variables.get(ADMIN):
        mend = Phrase(
            "Set {setting} to where Mattermost reaches the web process. Deliver workers need {token} too.",
            setting=PUBLIC_URL,
            token=ADMIN,
        )
        yield Finding(
            Phrase("buttons"),
            Phrase("posts have none, since {setting} is not usable", setting=ADMIN if host else PUBLIC_URL),
            mend,
            "warning",
        )
    elif _is_public(host):
        yield Finding(Phrase("buttons"), Phrase("Mattermost will call {host}", host=host), result="ok")
    else:
        mend = Phrase(
            'In the System Console, under Developer, add {host} to "Allow untrusted internal connections to" '
            "(ServiceSettings.AllowedUntrustedInternalConnections).",
            host=host,
        )
        found = Phrase("{host} may be a private address, which Mattermost refuses to call", host=host)
        yield Finding(Phrase("buttons"), found, mend, "warning")


def _is_public(host: str) -> bool:
    try:
        return all(ipaddress.ip_address(found[4][0]).is_global for found in socket.getaddrinfo(host, None))
    except (OSError, ValueError):
        return False


def _channel_checks(
    client: redis.Redis, name: str, table: RoutingTable, variables: Mapping[str, str], send: bool
) -> list[Finding]:
    subject, transport = Phrase("channel {name}", name=name), Transports().for_channel(name, table, variables)
    try:
        found = send_test(client, name, table, variables) if send else transport.check()
        unheard = transport.check_mentions(table.mentions_by_channel.get(name, ()))
    except DeliveryError as error:
        return [Finding(subject, error.cause, error.mend)]
    return [Finding(subject, found, result="ok"), *(replace(it, subject=subject) for it in unheard)]


def send_test(client: redis.Redis, name: str, table: RoutingTable, variables: Mapping[str, str]) -> str:
    """Raises DeliveryError."""
    words, transport = Words.of(table.file), Transports().for_channel(name, table, variables)
    text = words("Test from `notif-router doctor`: alerts reach this channel.")
    notice = Notice(markdown=text, subject=Subject("test", event="doctor", source="notif-router"))
    transport.send(notice, key=f"doctor-{os.urandom(8).hex()}")
    with contextlib.suppress(redis.RedisError):
        tried.note(client, name, digest_of_settings(name, table, variables))
    return Phrase("a test post was sent")

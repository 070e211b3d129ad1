"""Test the routing file, Redis and every channel, with the code that delivers."""

import ipaddress
import os
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from urllib.parse import urlsplit

import redis

from notif_router.model.flows import NotStoredError
from notif_router.model.posts.notice import Notice, Subject
from notif_router.model.posts.transport import DeliveryError, Transport
from notif_router.notices.controls import PUBLIC_URL, Controls
from notif_router.notices.words import Words
from notif_router.operations import Report
from notif_router.operations.health.checks import check
from notif_router.operations.health.doctor_redis import redis_checks, unreachable
from notif_router.operations.health.watches import trouble_before_starting
from notif_router.operations.setup.database import findings
from notif_router.producer.sender import inlet_for
from notif_router.routing import loading
from notif_router.routing.schema import Channel
from notif_router.routing.table import RoutingTable
from notif_router.store.routing.tables import Tables
from notif_router.support.tokens import ADMIN
from notif_router.transports.choosing import Transports, has_any_setting
from notif_router.transports.mattermost.choosing import HOW_TO_SET_UP


def doctor(client: redis.Redis, variables: Mapping[str, str], *, send: bool) -> Report:
    if variables.get("ROUTER_URL") and not has_any_setting(None, variables):
        return _as_a_producer()
    checks = []
    table = None
    try:
        loaded = loading.load(loading.routing_file_path())
        table = loaded.table
        checks.append(check("routing file", "ok", table.path))
        checks += [check("routing file", "warning", str(warning)) for warning in loaded.warnings]
    except loading.RoutingFileError as error:
        checks += [check("routing file", "failed", str(problem)) for problem in error.problems]
    try:
        checks += list(redis_checks(client))
        table = table or Tables(client).in_force()
    except redis.RedisError as error:
        checks.append(unreachable(error))
    if not has_any_setting(table, variables):
        checks.append(check("Mattermost", "failed", "there is no Mattermost setting", HOW_TO_SET_UP))
    elif table:
        with ThreadPoolExecutor(4) as pool:
            by_outbox = pool.map(lambda name: _channel_checks(name, table, variables, send), table.outbox_names)
            checks += chain.from_iterable(by_outbox)
    if table:
        checks += _button_checks(table, variables)
        checks += _watch_checks(table)
        checks += [check("telemetry", *finding) for finding in findings(variables, table.file.telemetry)]
    return {"ok": all(it["result"] != "failed" for it in checks), "checks": checks}


def _as_a_producer() -> Report:
    try:
        inlet_for("events").store([], hurried=False)
    except NotStoredError as error:
        mend = "`notif-router connect python`, on the router's machine, prints both settings."
        return {"ok": False, "checks": [check("ROUTER_URL", "failed", str(error), mend)]}
    return {"ok": True, "checks": [check("ROUTER_URL", "ok", "the router answers, and takes ROUTER_TOKEN")]}


def _watch_checks(table: RoutingTable) -> Iterator[Report]:
    for watch in table.file.watch:
        if trouble := trouble_before_starting(watch):
            # A program may not have written its log yet.
            yield check("watch", "failed" if watch.docker else "warning", *trouble)


def _button_checks(table: RoutingTable, variables: Mapping[str, str]) -> Iterator[Report]:
    if not any(channel.buttons for channel in table.file.channels.values()):
        return
    host = urlsplit(Controls.of(Channel(), variables).public_url or "").hostname
    if not host or not variables.get(ADMIN):
        mend = f"Set {PUBLIC_URL} to where Mattermost reaches the web process. Deliver workers need {ADMIN} too."
        yield check("buttons", "warning", f"posts have none, since {ADMIN if host else PUBLIC_URL} is not usable", mend)
    elif _is_public(host):
        yield check("buttons", "ok", f"Mattermost will call {host}")
    else:
        mend = f'In the System Console, under Developer, add {host} to "Allow untrusted internal connections to"'
        found = f"{host} may be a private address, which Mattermost refuses to call"
        yield check("buttons", "warning", found, f"{mend} (ServiceSettings.AllowedUntrustedInternalConnections).")


def _is_public(host: str) -> bool:
    try:
        return all(ipaddress.ip_address(found[4][0]).is_global for found in socket.getaddrinfo(host, None))
    except (OSError, ValueError):
        return False


def _channel_checks(name: str, table: RoutingTable, variables: Mapping[str, str], send: bool) -> list[Report]:
    subject, transport = f"channel {name}", Transports().for_channel(name, table, variables)
    try:
        found = _send_test(transport, table) if send else transport.check()
        unheard = transport.check_mentions(table.mentions_by_channel.get(name, ()))
    except DeliveryError as error:
        return [check(subject, "failed", error.cause, error.mend)]
    problems = [check(subject, "failed" if it.is_certain else "warning", it.cause, it.mend) for it in unheard]
    return [check(subject, "ok", found), *problems]


def _send_test(transport: Transport, table: RoutingTable) -> str:
    words = Words(table.file.language, table.file.timezone)
    text = words("Test from `notif-router doctor`: alerts reach this channel.")
    notice = Notice(markdown=text, subject=Subject("test", event="doctor", source="notif-router"))
    transport.send(notice, key=f"doctor-{os.urandom(8).hex()}")
    return "a test post was sent"

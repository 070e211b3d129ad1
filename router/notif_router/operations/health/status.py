"""Is everything getting through, and if not, why and what mends it."""

from collections.abc import Iterable
from typing import NotRequired, TypedDict

import redis

from notif_router import limits
from notif_router.model.finding import Finding
from notif_router.operations import Time, iso
from notif_router.operations.health import notes, problems
from notif_router.operations.people.on_call import OnCallReport, on_call
from notif_router.operations.reports.budgets import BudgetReport, budgets
from notif_router.producer.spool import Spool
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.health import presence, tried
from notif_router.store.health.refusals import refusals_of_the_day
from notif_router.store.lookup.records import ChannelRecord, Records
from notif_router.store.outbox.dead import DeadList
from notif_router.store.routing.tables import Tables


class Problem(TypedDict):
    cause: str
    mend: str
    see: NotRequired[str]


class Worker(TypedDict):
    name: str
    role: str
    host: str
    pid: int
    active: bool


class Refused(TypedDict):
    source: str
    status: int
    cause: str
    count: int
    last_at: Time


class Server(TypedDict, total=False):
    address: str
    reachable: bool
    used_bytes: int
    max_bytes: int


class ChannelReport(TypedDict, total=False):
    name: str
    waiting: int
    state: str
    fallback: str
    cause: str
    mend: str
    since: Time


class Config(TypedDict, total=False):
    path: str | None
    digest: str | None
    loaded_at: Time | None
    ok: bool
    error: str | None


class Status(TypedDict):
    healthy: bool
    # `up` may be tried without a receiver, and scripts wait for it to be healthy. So this is said apart.
    has_receiver: bool | None
    # Whether the default channel has taken a post with the settings that it has now, and the channels that have not.
    has_posted: NotRequired[bool]
    untried: NotRequired[list[str]]
    accepted: int
    backlog: int
    outbox: int
    dead: int
    spooled: int
    incidents: int
    groups: int
    budgets: NotRequired[list[BudgetReport]]
    on_call: NotRequired[list[OnCallReport]]
    telemetry: NotRequired[dict[str, int]]
    outcomes: dict[str, int]
    workers: list[Worker]
    channels: list[ChannelReport]
    config: Config
    redis: Server
    problems: list[Problem]
    refused: list[Refused]
    notes: list[str]


def status(client: redis.Redis) -> Status:
    """Never raises for a Redis that is away: that is one of the things it reports."""
    spooled = Spool().count()
    try:
        # A Redis that cannot write to its disk refuses this, and still answers reads.
        client.ping()
        return _from_redis(client, spooled)
    except redis.RedisError as error:
        found = _as_problems([problems.of_an_absent_redis(error)])
    return {
        "healthy": False,
        "has_receiver": None,
        "problems": found,
        "spooled": spooled,
        "accepted": 0,
        "backlog": 0,
        "outbox": 0,
        "dead": 0,
        "incidents": 0,
        "groups": 0,
        "outcomes": {},
        "workers": [],
        "channels": [],
        "config": {},
        "refused": [],
        "notes": [],
        "redis": {"address": connection.redis_address(), "reachable": False},
    }


def _from_redis(client: redis.Redis, spooled: int) -> Status:
    records, tables, dead_list = Records(client), Tables(client), DeadList(client)
    now, totals, channels = connection.now(client), records.totals(), records.channels()
    processes, table, (used, limit) = presence.alive(client), tables.in_force(), records.memory()
    spending, refused = budgets(client, only_pressing=True), refusals_of_the_day(client, now)
    workers = [process for process in processes if process.is_a_worker]
    proven = tried.read(client)
    broken = presence.found_about("routing file", workers)
    found = [
        *problems.of_missing_workers(processes),
        *(problems.of_what_the_file_needs(processes, table, totals) if table else ()),
        *(finding for channel in channels for finding in problems.of_a_channel(channel, now)),
        *problems.of_the_dead_list(client, now),
        *problems.of_the_workers_work(workers, totals),
        *problems.of_the_processes(processes),
        *problems.of_a_flood(totals, channels, limit),
        *problems.of_the_backlog(totals, used, limit, now),
    ]
    return {
        "healthy": not found,
        "has_receiver": not any(worker.draws_in_terminal for worker in workers),
        "has_posted": table is not None and any(name in proven for name in table.file.defaults.channel),
        "untried": [name for name in (table.outbox_names if table else ()) if name not in proven],
        "accepted": totals.counts.get("routed", 0) + totals.backlog,
        "backlog": totals.backlog,
        "outbox": totals.outbox,
        "dead": totals.dead + len(dead_list.refused(channels)),
        "spooled": spooled,
        "incidents": totals.live_incidents,
        "groups": totals.live_groups,
        "budgets": spending,
        "on_call": on_call(table, now) if table else [],
        "telemetry": {"waiting": totals.calls, "refused": totals.refused_calls},
        "outcomes": {name.partition(":")[2]: count for name, count in totals.counts.items() if ":" in name},
        "workers": [Worker(name=it.name, role=it.role, host=it.host, pid=it.pid, active=it.active) for it in workers],
        "channels": [_channel(channel, table, now) for channel in channels],
        "config": {
            "path": table.path if table else None,
            "digest": table.digest if table else None,
            "loaded_at": iso(tables.in_force_since()),
            "ok": table is not None and broken is None,
            "error": broken.cause if broken else None,
        },
        "redis": {"address": connection.redis_address(), "reachable": True, "used_bytes": used, "max_bytes": limit},
        "problems": _as_problems(found),
        "refused": [
            {"source": it.source, "status": it.status, "cause": it.cause, "count": it.count, "last_at": iso(it.at)}
            for it in refused
        ],
        "notes": [
            *notes.of_refused_requests(refused, now),
            *notes.of_the_counts(totals, workers, spooled, dead_list.given_up_before(now - limits.DAY)),
            *notes.of_inhibitions(records.holds()),
            *notes.of_spent_budgets(spending),
            *(notes.of_listening(client, table) if table else ()),
        ],
    }


def _as_problems(findings: Iterable[Finding]) -> list[Problem]:
    listed = []
    for finding in dict.fromkeys(findings):
        listed.append(Problem(cause=finding.cause, mend=finding.mend))
        if finding.subject in (problems.DEAD, problems.STORED_DATA):
            listed[-1]["see"] = "dead"
    return listed


def _channel(channel: ChannelRecord, table: RoutingTable | None, now: float) -> ChannelReport:
    state = "waiting its turn" if channel.due_at > now else "sending"
    report = ChannelReport(name=channel.name, waiting=channel.waiting, state=state)
    if table and (fallback := table.channel(channel.name).fallback):
        report["fallback"] = fallback.channel
    if failure := channel.state.failure:
        state = "blocked" if failure.blocked else "retrying"
        report |= {"state": state, "cause": failure.cause, "mend": failure.mend, "since": iso(failure.since)}
    elif leftovers := channel.state.leftovers:
        oldest = leftovers[0]
        report |= {"state": "retrying", "cause": oldest.summary, "mend": oldest.MEND, "since": iso(oldest.since)}
    return report

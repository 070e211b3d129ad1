"""What is wrong with the service now, and what mends it. `status` shows all of it, and `doctor` a part."""

from collections.abc import Iterator

import redis

from notif_router import limits, settings
from notif_router.model.finding import Finding
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.health.presence import Process, found_about
from notif_router.store.lookup.records import ChannelRecord, Records, Totals
from notif_router.store.outbox.dead import DeadList
from notif_router.store.routing.turns import incident_cap
from notif_router.support.phrases import Phrase, joined, labelled

MOST_NAMED = 3
WORKERS, DEAD, STORED_DATA = Phrase("workers"), "dead list", Phrase("stored data")
CHECK_THE_SERVER = Phrase("Check the server and ROUTER_REDIS_URL.")
READ_THE_ROUTE_LOG = Phrase("Read the route worker's log.")

_OVERDUE_AFTER = 30
_START = Phrase("Start it with `notif-router up`.")


def of_an_absent_redis(error: redis.RedisError) -> Finding:
    mend = CHECK_THE_SERVER if settings.setting("ROUTER_REDIS_URL") else _START
    if settings.setting("ROUTER_URL"):
        mend = Phrase("This machine sends to ROUTER_URL. Run `status` where the router is, and `doctor` here.")
    if isinstance(error, redis.TimeoutError):
        mend = Phrase("It is running but stuck. Check the machine's memory and disk, then restart it.")
    if "MISCONF" in str(error):
        mend = Phrase("Free some room on its disk before you restart it. Until then producers spool, or are refused.")
    return Finding("Redis", Phrase("{cause}, so the counts are unknown", cause=connection.describe(error)), mend)


def of_missing_workers(processes: list[Process]) -> Iterator[Finding]:
    for role in ("route", "deliver"):
        if not any(it.role == role and it.is_a_worker and it.active for it in processes):
            yield Finding(WORKERS, Phrase("no {role} worker is running", role=role), _START)


def of_what_the_file_needs(processes: list[Process], table: RoutingTable, totals: Totals) -> Iterator[Finding]:
    file, roles = table.file, {it.role for it in processes if it.is_a_worker or it.role == "watch"}
    if file.gateway and file.gateway.upstreams and "gateway" not in roles:
        cause = Phrase("no gateway is running, so the programs that use it cannot reach their model")
        needs = Phrase("It needs the `gateway` extra, and a free ROUTER_GATEWAY_LISTEN.")
        yield Finding(WORKERS, cause, joined(_START, needs))
    if file.watch and "watch" not in roles:
        cause = Phrase("no watch process is running, so the logs in the routing file are not read")
        yield Finding(WORKERS, cause, _START)
    if file.budgets and totals.calls and "record" not in roles and "gateway" in roles:
        yield Finding(WORKERS, Phrase("no record worker is running, so calls are not counted in the budgets"), _START)


def of_the_processes(processes: list[Process]) -> list[Finding]:
    """What they report of themselves and of the logs that they watch."""
    return [finding for process in processes if not process.is_a_worker for finding in process.findings]


def of_the_workers_work(processes: list[Process], totals: Totals) -> Iterator[Finding]:
    if found := found_about("routing file", processes):
        mend = Phrase("Mend the file and save it. Until then the last good one stays in force.")
        yield Finding(found.subject, Phrase("the routing file is broken: {cause}", cause=found.cause), mend)
    if found := found_about("calls", processes):
        cause = Phrase("LLM calls are not being recorded ({count} waiting)", count=totals.calls)
        yield Finding(found.subject, labelled(cause, found.cause), found.mend)
    elif found := found_about("incidents", processes):
        cause = Phrase("incidents are not being recorded for the recap: {cause}", cause=found.cause)
        yield Finding(found.subject, cause, found.mend)


def of_a_channel(channel: ChannelRecord, now: float) -> Iterator[Finding]:
    failure, named = channel.state.failure, {"name": channel.name, "count": channel.waiting}
    if failure and (failure.blocked or failure.refused):
        cause = Phrase("channel {name} is blocked ({count} waiting)", **named)
        yield Finding(channel.name, labelled(cause, failure.cause), failure.mend)
    elif failure and now - failure.since > _OVERDUE_AFTER:
        cause = Phrase(
            "channel {name} has failed for {age:duration} ({count} waiting)", age=now - failure.since, **named
        )
        yield Finding(channel.name, labelled(cause, failure.cause), failure.mend)
    elif leftovers := channel.state.leftovers:
        cause = Phrase("in channel {name}, {cause}", name=channel.name, cause=leftovers[0].summary)
        yield Finding(channel.name, cause, leftovers[0].MEND)
    elif now - channel.due_at > _OVERDUE_AFTER:
        cause = Phrase("channel {name} is overdue ({count} waiting): no worker serves it", **named)
        yield Finding(channel.name, cause, Phrase("Check that a deliver worker runs, and read its log."))


def of_the_dead_list(client: redis.Redis, now: float) -> Iterator[Finding]:
    if count := DeadList(client).given_up_since(now - limits.DAY):
        cause = Phrase("deliveries were given up on in the last 24 h, and never posted: {count}", count=count)
        yield Finding(
            DEAD, cause, Phrase("`notif-router dead` says why. Mend the cause, then run `notif-router replay`.")
        )
    if unreadable := Records(client).unreadable_since(now - limits.DAY):
        named = {"count": len(unreadable), "names": ", ".join(unreadable[:MOST_NAMED])}
        cause = Phrase("stored records could not be read, and were set aside: {count} ({names})", **named)
        mend = Phrase("`notif-router dead` lists them. A fault that is still there is posted anew.")
        yield Finding(STORED_DATA, cause, mend)


def of_a_flood(totals: Totals, channels: list[ChannelRecord], max_memory: int) -> Iterator[Finding]:
    for it in channels:
        if it.waiting >= limits.OUTBOX_DELIVERIES * limits.OUTBOX_COUNTS_SOURCES_FROM:
            cause = Phrase(
                "the outbox of channel {name} is full, or nearly ({count} waiting)", name=it.name, count=it.waiting
            )
            mend = Phrase("Stop or silence the source that floods it, or raise its max_posts_per_minute.")
            yield Finding(it.name, cause, joined(mend, Phrase("Criticals still go out.")))
    if (count := totals.live_incidents) >= incident_cap(max_memory):
        cause = Phrase("too many incidents are live ({count}), so a source's new faults may be merged", count=count)
        mend = Phrase('Find the source in `notif-router incidents`, and give its route a "group_by".')
        yield Finding("incidents", cause, joined(mend, Phrase("Criticals are still shown.")))


def of_the_backlog(totals: Totals, used: int, limit: int, now: float) -> Iterator[Finding]:
    if limit and used / limit > limits.SHARE_MEMORY_AT:
        cause = Phrase(
            "Redis is {share:number}% full, so producers that send much spool to disk", share=100 * used / limit
        )
        yield Finding(
            "Redis", cause, Phrase("It empties as deliveries go out. Unblock any channel, or raise maxmemory.")
        )
    if (age := now - (totals.oldest_unread_at or now)) > 2 * _OVERDUE_AFTER:
        yield Finding(
            WORKERS, Phrase("the oldest unrouted event has waited {age:duration}", age=age), READ_THE_ROUTE_LOG
        )

"""Is everything getting through, and if not, why and what mends it."""

from collections.abc import Iterator

import redis

from notif_router import limits, settings
from notif_router.model.incidents.hold import Hold
from notif_router.operations import Report, iso
from notif_router.operations.reports.budgets import budgets
from notif_router.producer.spool import Spool
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.health import disk, presence, troubles
from notif_router.store.health.refusals import Refusals, refusals_of_the_day
from notif_router.store.lookup.records import ChannelRecord, Records, Totals
from notif_router.store.outbox.dead import DeadList
from notif_router.store.routing.tables import Tables
from notif_router.store.routing.turns import incident_cap
from notif_router.support.durations import format_duration

_OVERDUE_AFTER = 30
_MOST_NAMED = 3
_MOST_REFUSALS_NAMED = 10
_START = "Start it with `notif-router up`."
# For a problem whose details are in the dead list. The console links to it.
_SEE_DEAD = {"see": "dead"}


def status(client: redis.Redis) -> Report:
    """Never raises for a Redis that is away: that is one of the things it reports."""
    spooled = Spool().count()
    report: Report = {"healthy": False, "accepted": 0, "backlog": 0, "outbox": 0, "dead": 0, "spooled": spooled}
    report |= {"incidents": 0, "groups": 0, "outcomes": {}, "workers": [], "channels": [], "config": {}, "notes": []}
    report |= {"refused": [], "has_receiver": None}
    report["redis"] = {"address": connection.redis_address(), "reachable": False}
    try:
        # A Redis that cannot write to its disk refuses this, and still answers reads.
        client.ping()
        return report | _from_redis(client, spooled)
    except redis.RedisError as error:
        mend = "Check the server and ROUTER_REDIS_URL." if settings.setting("ROUTER_REDIS_URL") else _START
        if settings.setting("ROUTER_URL"):
            mend = "This machine sends to ROUTER_URL. Run `status` where the router is, and `doctor` here."
        if isinstance(error, redis.TimeoutError):
            mend = "It is running but stuck. Check the machine's memory and disk, then restart it."
        if "MISCONF" in str(error):
            mend = "Free some room on its disk before you restart it. Until then producers spool, or are refused."
        return report | {"problems": [_problem(f"{connection.describe(error)}, so the counts are unknown", mend)]}


def channel_problems(channels: list[ChannelRecord], now: float) -> Iterator[Report]:
    for channel in channels:
        failure, waiting = channel.state.failure, f"{channel.waiting} waiting"
        if failure and (failure.blocked or failure.refused):
            yield _problem(f"channel {channel.name} is blocked ({waiting}): {failure.cause}", failure.mend)
        elif failure and now - failure.since > _OVERDUE_AFTER:
            age = format_duration(now - failure.since)
            yield _problem(f"channel {channel.name} has failed for {age} ({waiting}): {failure.cause}", failure.mend)
        elif leftovers := channel.state.leftovers:
            yield _problem(f"in channel {channel.name}, {leftovers[0].summary}", leftovers[0].MEND)
        elif now - channel.due_at > _OVERDUE_AFTER:
            mend = "Check that a deliver worker runs, and read its log."
            yield _problem(f"channel {channel.name} is overdue ({waiting}): no worker serves it", mend)


def _from_redis(client: redis.Redis, spooled: int) -> Report:
    records, tables = Records(client), Tables(client)
    now, totals, channels = connection.now(client), records.totals(), records.channels()
    workers, table, (used, limit) = presence.alive(client), tables.in_force(), records.memory()
    spending, refused = budgets(client), refusals_of_the_day(client, now)
    config_error = next((worker.config_error for worker in workers if worker.config_error), None)

    problems = list(_missing_processes(client, workers, table, totals))
    problems += channel_problems(channels, now)
    dead_list = DeadList(client)
    if count := dead_list.given_up_since(now - limits.DAY):
        mend = "`notif-router dead` says why. Mend the cause, then run `notif-router replay`."
        problem = _problem(f"deliveries were given up on in the last 24 h, and never posted: {count}", mend)
        problems.append(problem | _SEE_DEAD)
    if config_error:
        mend = "Mend the file and save it. Until then the last good one stays in force."
        problems.append(_problem(f"the routing file is broken: {config_error}", mend))
    problems += damaged_records(client)
    problems += [_problem(cause, mend) for cause, mend in troubles.current(client)]
    problems += _flood_problems(totals, channels, limit)
    problems += _database_problems(workers, totals)
    problems += _backlog_problems(totals, used, limit, now)
    return {
        "healthy": not problems,
        # `up` may be tried without a receiver, and scripts wait for it to be healthy. So this is said apart.
        "has_receiver": not any(worker.draws_in_terminal for worker in workers),
        "accepted": totals.counts.get("routed", 0) + totals.backlog,
        "backlog": totals.backlog,
        "outbox": totals.outbox,
        "dead": totals.dead + len(dead_list.refused(channels)),
        "incidents": totals.live_incidents,
        "groups": totals.live_groups,
        "budgets": spending,
        "telemetry": {"waiting": totals.calls, "refused": totals.refused_calls},
        "outcomes": {name.partition(":")[2]: count for name, count in totals.counts.items() if ":" in name},
        "workers": [
            {"name": worker.name, "role": worker.role, "host": worker.host, "pid": worker.pid, "active": worker.active}
            for worker in workers
        ],
        "channels": [_channel(channel, table, now) for channel in channels],
        "config": {
            "path": table and table.path,
            "digest": table and table.digest,
            "loaded_at": iso(tables.in_force_since()),
            "ok": table is not None and config_error is None,
            "error": config_error,
        },
        "redis": {"address": connection.redis_address(), "reachable": True, "used_bytes": used, "max_bytes": limit},
        "problems": problems,
        "refused": [
            {"source": it.source, "status": it.status, "cause": it.cause, "count": it.count, "last_at": iso(it.at)}
            for it in refused
        ],
        "notes": [
            *_refused_requests(refused, now),
            *_notes(totals, workers, spooled, dead_list.given_up_before(now - limits.DAY)),
            *_inhibitions(records.holds()),
            *_spent_budgets(spending),
        ],
    }


def _missing_processes(
    client: redis.Redis, workers: list[presence.Worker], table: RoutingTable | None, totals: Totals
) -> Iterator[Report]:
    for role in ("route", "deliver"):
        if not any(worker.role == role and worker.active for worker in workers):
            yield _problem(f"no {role} worker is running", _START)
    if table is None:
        return
    file, roles = table.file, {worker.role for worker in workers}
    if file.gateway and file.gateway.upstreams and "gateway" not in roles:
        mend = f"{_START} It needs the `gateway` extra, and a free ROUTER_GATEWAY_LISTEN."
        yield _problem("no gateway is running, so the programs that use it cannot reach their model", mend)
    if file.watch and not troubles.has_report_from(client, "watch"):
        yield _problem("no watch process is running, so the logs in the routing file are not read", _START)
    if file.budgets and totals.calls and "record" not in roles and "gateway" in roles:
        yield _problem("no record worker is running, so calls are not counted in the budgets", _START)


def _database_problems(workers: list[presence.Worker], totals: Totals) -> Iterator[Report]:
    for cause, mend in {worker.database_error for worker in workers if worker.database_error}:
        yield _problem(f"LLM calls are not being recorded ({totals.calls} waiting): {cause}", mend)
    able_to_write = [worker for worker in workers if not worker.database_error]
    for cause, mend in {worker.incidents_error for worker in able_to_write if worker.incidents_error}:
        yield _problem(f"incidents are not being recorded for the recap: {cause}", mend)


def _backlog_problems(totals: Totals, used: int, limit: int, now: float) -> Iterator[Report]:
    if limit and used / limit > limits.SHARE_MEMORY_AT:
        mend = "It empties as deliveries go out. Unblock any channel, or raise maxmemory."
        yield _problem(f"Redis is {used / limit:.0%} full, so producers that send much spool to disk", mend)
    if totals.oldest_unread_at and now - totals.oldest_unread_at > 2 * _OVERDUE_AFTER:
        age = format_duration(now - totals.oldest_unread_at)
        yield _problem(f"the oldest unrouted event has waited {age}", "Read the route worker's log.")


def _flood_problems(totals: Totals, channels: list[ChannelRecord], max_memory: int) -> Iterator[Report]:
    for channel in channels:
        if channel.waiting >= limits.OUTBOX_DELIVERIES * limits.OUTBOX_COUNTS_SOURCES_FROM:
            cause = f"the outbox of channel {channel.name} is full, or nearly ({channel.waiting} waiting)"
            mend = (
                "Stop or silence the source that floods it, or raise its max_posts_per_minute. Criticals still go out."
            )
            yield _problem(cause, mend)
    if totals.live_incidents >= incident_cap(max_memory):
        cause = f"too many incidents are live ({totals.live_incidents}), so a source's new faults may be merged"
        mend = (
            'Find the source in `notif-router incidents`, and give its route a "group_by". Criticals are still shown.'
        )
        yield _problem(cause, mend)


def damaged_records(client: redis.Redis) -> Iterator[Report]:
    if unreadable := Records(client).unreadable_since(connection.now(client) - limits.DAY):
        named = ", ".join(unreadable[:_MOST_NAMED])
        mend = "`notif-router dead` lists them. A fault that is still there is posted anew."
        problem = _problem(f"stored records could not be read, and were set aside: {len(unreadable)} ({named})", mend)
        yield problem | _SEE_DEAD


def _channel(channel: ChannelRecord, table: RoutingTable | None, now: float) -> Report:
    report: Report = {"name": channel.name, "waiting": channel.waiting}
    if table and (fallback := table.channel(channel.name).fallback):
        report["fallback"] = fallback.channel
    if failure := channel.state.failure:
        state = "blocked" if failure.blocked else "retrying"
        return report | {"state": state, "cause": failure.cause, "mend": failure.mend, "since": iso(failure.since)}
    if leftovers := channel.state.leftovers:
        oldest = leftovers[0]
        return report | {"state": "retrying", "cause": oldest.summary, "mend": oldest.MEND, "since": iso(oldest.since)}
    return report | {"state": "waiting its turn" if channel.due_at > now else "sending"}


def _notes(totals: Totals, workers: list[presence.Worker], spooled: int, old_dead: int) -> Iterator[str]:
    if any(worker.draws_in_terminal for worker in workers):
        yield "No Mattermost setting: alerts are drawn in the terminal of `up`, and posted nowhere."
    if not settings.setting("ROUTER_REDIS_URL") and disk.is_nearly_full(disk.redis_folder()):
        yield "The disk of ROUTER_HOME is nearly full. Once it is, no alert can be stored or posted."
    if old_dead:
        # The newer ones are a problem.
        yield f"Given up on more than 24 h ago: {old_dead}. `notif-router dead` lists them, and `replay` sends them."
    if spooled:
        yield f"In this disk's spool: {spooled}. They go out as soon as Redis takes them."
    if totals.calls and not any(worker.role == "record" for worker in workers):
        yield f"LLM calls waiting for `notif-router worker record`: {totals.calls}."
    if totals.refused_calls:
        lost = totals.counts.get("calls_forgotten", 0)
        yield f"LLM calls that the database refuses, retried hourly: {totals.refused_calls} ({lost} lost)."
    if count := totals.counts.get("dead_forgotten"):
        yield f"Lost past the dead list's cap of {limits.DEAD_DELIVERIES}: {count}."
    if count := totals.counts.get("history_forgotten_early"):
        yield f"Forgotten early from history, because Redis needed the room: {count}."
    if count := totals.counts.get("beats_refused"):
        yield f"Beats refused past the cap of {limits.DEADLINES} watchdogs and heartbeats: {count}."
    if count := totals.counts.get("shortened"):
        yield f"Posts shortened, because their channel was far behind and Redis short of memory: {count}."
    if count := totals.counts.get("crowded"):
        yield f"Events grouped coarsely or posted alone, because too many incidents were open: {count}."


def _refused_requests(refused: list[Refusals], now: float) -> Iterator[str]:
    for it in refused[:_MOST_REFUSALS_NAMED]:
        age = format_duration(now - it.at)
        yield f"Requests refused from {it.source}: {it.count}. The last got {it.status}, {age} ago: {it.cause}"
    if len(refused) > _MOST_REFUSALS_NAMED:
        yield f"Other senders were refused too: {len(refused) - _MOST_REFUSALS_NAMED}. `status --json` lists them."


def _spent_budgets(spending: list[Report]) -> Iterator[str]:
    for it in [budget for budget in spending if budget["level"] == "critical"][:_MOST_NAMED]:
        whose = f" of {it['spender']}" if it["spender"] else ""
        effect = f" The gateway refuses its calls until {it['until']}." if it["stops"] else ""
        yield f"The budget “{it['name']}”{whose} is spent: {it['in_words']}.{effect}"


def _inhibitions(holds: list[Hold]) -> Iterator[str]:
    inhibitions = [hold for hold in holds if hold.inhibition]
    for hold in [hold for hold in inhibitions if hold.events][:_MOST_NAMED]:
        yield f"Events held by {hold.holder}: {hold.events}."
    if len(inhibitions) >= limits.INHIBITIONS:
        yield f'"inhibit" has {limits.INHIBITIONS} causes at once, which is its cap. A further cause holds nothing.'


def _problem(cause: str, mend: str) -> Report:
    return {"cause": cause, "mend": mend}

"""What `doctor` tests of Redis and the workers."""

from collections.abc import Iterator
from typing import Any

import redis

from notif_router import limits, settings
from notif_router.model.incidents.command import Command
from notif_router.operations import OperationError, Report
from notif_router.operations.health.checks import check
from notif_router.operations.health.status import damaged_records
from notif_router.operations.incidents.commands import carry_out
from notif_router.producer.receipt import new_id
from notif_router.store import connection
from notif_router.store.health import presence, probe, troubles
from notif_router.store.lookup.records import Records

_OLDEST_REDIS = (6, 2)
_GIVE_IT_ROOM = "Raise maxmemory, or give the router a Redis of its own: a shared cache stays full."


def unreachable(error: redis.RedisError) -> Report:
    found = f"{connection.describe(error)} at {connection.redis_address()}"
    if isinstance(error, redis.ResponseError):
        return check("Redis", "failed", found, _mend_for(error))
    if settings.setting("ROUTER_REDIS_URL"):
        return check("Redis", "failed", found, "Check the server and ROUTER_REDIS_URL.")
    # Running doctor before the first `up` is the usual order of things.
    return check("Redis", "warning", "the private Redis is not running", "`notif-router up` starts it.")


def redis_checks(client: redis.Redis) -> Iterator[Report]:
    client.ping()
    workers = presence.alive(client)
    for problem in damaged_records(client):
        yield check("stored data", "failed", problem["cause"], problem["mend"])
    roles = {worker.role for worker in workers}
    for role in {"route", "deliver"} - roles:
        yield check("workers", "warning", f"no {role} worker is running", "Start it with `notif-router up`.")
    yield from _path_checks(client, is_routing="route" in roles)
    yield from (check("workers", "failed", cause, mend) for cause, mend in troubles.current(client))
    yield from _server_checks(client)


def _path_checks(client: redis.Redis, *, is_routing: bool) -> Iterator[Report]:
    """Each step that an alert takes before it is posted."""
    steps = {"scripts and keys": probe.probe_scripts, "the queue of wake-ups": probe.probe_queue}
    for name, step in steps.items():
        try:
            step(client)
        except redis.ResponseError as error:
            yield check(name, "failed", connection.describe(error), _mend_for(error))
            return
    used, limit = Records(client).memory()
    if limit and used / limit > limits.SHARE_MEMORY_AT:
        found = f"it is {used / limit:.0%} full, and events are refused from {limits.REFUSE_EVENTS_AT:.0%}"
        yield check("Redis", "failed", found, _GIVE_IT_ROOM)
    elif is_routing:
        yield _route_worker_check(client)


def _route_worker_check(client: redis.Redis) -> Report:
    try:
        # It ends an incident that does not exist, so it goes through a whole turn and changes nothing.
        carry_out(client, Command(new_id(), "recover", f"probe {new_id()}", "doctor"))
    except OperationError:
        return check("workers", "failed", "the route worker runs, but does not answer", "Read the route worker's log.")
    return check("workers", "ok", "a request went through Redis and the route worker")


def _mend_for(error: redis.ResponseError) -> str:
    if "MISCONF" in str(error):
        return "Free some room on its disk."
    if "maxmemory" in str(error):
        return _GIVE_IT_ROOM
    return "Its user needs the keys ~notif:* and ~rq:*, and the commands +@all -@admin. It must be a primary."


def _server_checks(client: redis.Redis) -> Iterator[Report]:
    try:
        info: Any = client.info()
    except redis.ResponseError:
        yield check("Redis", "warning", "INFO is forbidden, so its memory cannot be watched", "Allow INFO.")
        return
    version = str(info["redis_version"])
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_REDIS:
        yield check("Redis", "failed", f"version {version} is too old", "Use Redis or Valkey 6.2 or later.")
    else:
        yield check("Redis", "ok", f"version {version} at {connection.redis_address()}")
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        found = f"it evicts keys when full (maxmemory-policy {policy}), which can lose alerts"
        yield check("Redis", "warning", found, "Set maxmemory-policy noeviction.")
    if not info.get("aof_enabled"):
        found = "it does not persist each write (appendonly no), so a restart can lose alerts"
        yield check("Redis", "warning", found, "Set appendonly yes.")
    if not info.get("maxmemory"):
        found = "it has no memory limit, so a backlog can grow until the machine runs out"
        yield check("Redis", "warning", found, "Set maxmemory, for instance to 512mb.")

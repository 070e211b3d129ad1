"""What `doctor` tests of Redis and the workers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import redis

from notif_router import limits, settings
from notif_router.model.finding import Finding
from notif_router.model.incidents.command import Command
from notif_router.operations import OperationError
from notif_router.operations.health import problems
from notif_router.operations.health.problems import WORKERS
from notif_router.operations.incidents.commands import carry_out
from notif_router.producer.receipt import new_id
from notif_router.store import connection
from notif_router.store.health import presence, probe
from notif_router.store.lookup.records import Records
from notif_router.support.phrases import Phrase

_OLDEST_REDIS = (6, 2)
_GIVE_IT_ROOM = Phrase("Raise maxmemory, or give the router a Redis of its own: a shared cache stays full.")


def unreachable(error: redis.RedisError) -> Finding:
    found = connection.describe_at_its_address(error)
    if isinstance(error, redis.ResponseError):
        return Finding("Redis", found, _mend_for(error))
    if settings.setting("ROUTER_REDIS_URL"):
        return Finding("Redis", found, problems.CHECK_THE_SERVER)
    # Running doctor before the first `up` is the usual order of things.
    return Finding(
        "Redis", Phrase("the private Redis is not running"), Phrase("`notif-router up` starts it."), "warning"
    )


def redis_checks(client: redis.Redis) -> Iterator[Finding]:
    client.ping()
    processes, now = presence.alive(client), connection.now(client)
    yield from (it for it in problems.of_the_dead_list(client, now) if it.subject == problems.STORED_DATA)
    yield from (replace(it, result="warning") for it in problems.of_missing_workers(processes))
    yield from _path_checks(client, is_routing=any(it.role == "route" and it.is_a_worker for it in processes))
    yield from problems.of_the_processes(processes)
    yield from _server_checks(client)


def _path_checks(client: redis.Redis, *, is_routing: bool) -> Iterator[Finding]:
    """Each step that an alert takes before it is posted."""
    steps = {Phrase("scripts and keys"): probe.probe_scripts, Phrase("the queue of wake-ups"): probe.probe_queue}
    for name, step in steps.items():
        try:
            step(client)
        except redis.ResponseError as error:
            yield Finding(name, connection.describe(error), _mend_for(error))
            return
    used, limit = Records(client).memory()
    if limit and used / limit > limits.SHARE_MEMORY_AT:
        found = Phrase(
            "it is {used} full, and events are refused from {limit}",
            used=f"{used / limit:.0%}",
            limit=f"{limits.REFUSE_EVENTS_AT:.0%}",
        )
        yield Finding("Redis", found, _GIVE_IT_ROOM)
    elif is_routing:
        yield _route_worker_check(client)


def _route_worker_check(client: redis.Redis) -> Finding:
    try:
        # It ends an incident that does not exist, so it goes through a whole turn and changes nothing.
        carry_out(client, Command(new_id(), "recover", f"probe {new_id()}", "doctor"))
    except OperationError:
        return Finding(WORKERS, Phrase("the route worker runs, but does not answer"), problems.READ_THE_ROUTE_LOG)
    return Finding(WORKERS, Phrase("a request went through Redis and the route worker"), result="ok")


def _mend_for(error: redis.ResponseError) -> str:
    if "MISCONF" in str(error):
        return Phrase("Free some room on its disk.")
    if "maxmemory" in str(error):
        return _GIVE_IT_ROOM
    return Phrase("Its user needs the keys ~notif:* and ~rq:*, and the commands +@all -@admin. It must be a primary.")


def _server_checks(client: redis.Redis) -> Iterator[Finding]:
    try:
        info: Any = client.info()
    except redis.ResponseError:
        yield Finding(
            "Redis", Phrase("INFO is forbidden, so its memory cannot be watched"), Phrase("Allow INFO."), "warning"
        )
        return
    version = str(info["redis_version"])
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_REDIS:
        yield Finding(
            "Redis",
            Phrase("version {version} is too old", version=version),
            Phrase("Use Redis or Valkey 6.2 or later."),
        )
    else:
        found = Phrase("version {version} at {address}", version=version, address=connection.redis_address())
        yield Finding("Redis", found, result="ok")
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        found = Phrase("it evicts keys when full (maxmemory-policy {policy}), which can lose alerts", policy=policy)
        yield Finding("Redis", found, Phrase("Set maxmemory-policy noeviction."), "warning")
    if not info.get("aof_enabled"):
        found = Phrase("it does not persist each write (appendonly no), so a restart can lose alerts")
        yield Finding("Redis", found, Phrase("Set appendonly yes."), "warning")
    if not info.get("maxmemory"):
        found = Phrase("it has no memory limit, so a backlog can grow until the machine runs out")
        yield Finding("Redis", found, Phrase("Set maxmemory, for instance to 512mb."), "warning")

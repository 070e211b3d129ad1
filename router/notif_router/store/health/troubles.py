"""What processes report as wrong with themselves. A report holds for a short while, unless it is made again."""

import json
from collections.abc import Sequence
from typing import Any

from notif_router.store import connection, keys

# A cause and its mend.
Trouble = tuple[str, str]

# A process that has crashed twice within this time is taken to be in a loop.
_CRASHES_WITHIN = 60


def report(client: Any, name: str, troubles: Sequence[Trouble], seconds: float) -> None:
    """A report of no trouble still shows that the process runs."""
    client.hset(keys.TROUBLES, name, json.dumps([connection.now(client), seconds, troubles]))


def report_crash(client: Any, role: str, host: str, error: str) -> None:
    """For a process that something else than `up` restarts."""
    name = f"{role}-{host}"
    crashes, _ = client.pipeline().incr(keys.CRASHES + name).expire(keys.CRASHES + name, _CRASHES_WITHIN).execute()
    if crashes > 1:
        trouble = f"the {role} process on {host} keeps crashing ({error})", "Read its log, which has the traceback."
        report(client, name, [trouble], _CRASHES_WITHIN / 2)


def current(client: Any) -> list[Trouble]:
    return sorted({trouble for troubles in _reports(client).values() for trouble in troubles})


def has_report_from(client: Any, role: str) -> bool:
    return any(name.startswith(f"{role}-") for name in _reports(client))


def _reports(client: Any) -> dict[str, list[Trouble]]:
    now, found = connection.now(client), {}
    for name, stored in client.hgetall(keys.TROUBLES).items():
        reported_at, seconds, troubles = json.loads(stored)
        if abs(now - reported_at) < seconds:
            found[name.decode()] = [(cause, mend) for cause, mend in troubles]
        else:
            client.hdel(keys.TROUBLES, name)
    return found

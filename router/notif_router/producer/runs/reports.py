"""Build the stored form of what is said of a run. `model/jobs/report.py` describes its keys."""

import json
import time
from collections.abc import Mapping

from notif_router import settings
from notif_router.limits import FORMAT
from notif_router.producer.envelope import Envelope, label
from notif_router.producer.receipt import new_id
from notif_router.store.ingest.tags import RUN_TAG
from notif_router.support.durations import parse_duration, parse_grace
from notif_router.support.late_imports import late_imports
from notif_router.support.phrases import Phrase

LONGEST_NAME = 100
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def seal_report(name: object, source: object, says: str, failure: Envelope | None = None, **more: object) -> Envelope:
    """Raises ValueError."""
    job = label(name, LONGEST_NAME)
    if not job:
        raise ValueError(Phrase("a job needs a name"))
    record = {"v": FORMAT, "job": job, "source": label(source, LONGEST_NAME), "says": says, "at": time.time()}
    record |= {key: value for key, value in more.items() if value is not None and value is not False}
    payload = _encode(record).encode()
    if failure:
        payload = b'%s,"failure":%s}' % (payload[:-1], failure.payload)
    return Envelope(new_id(), payload, RUN_TAG)


def schedule_of(
    every: object = None, cron: object = None, grace: object = None, max_duration: object = None
) -> dict[str, object]:
    """Raises ValueError."""
    if every is not None and cron is not None:
        raise ValueError(Phrase('give either "cron" or "every"'))
    schedule: dict[str, object] = {}
    if cron is not None:
        with late_imports:
            from notif_router.support.cron import parse_cron

        schedule["cron"] = parse_cron(cron)
    if grace is not None:
        schedule["grace"] = parse_grace(grace)
    durations = {"every": every, "max_duration": max_duration}
    return schedule | {name: parse_duration(value) for name, value in durations.items() if value is not None}


def seal_heartbeat(name: object, given: Mapping[str, object], default_source: str, source: object = None) -> Envelope:
    """`given` has the arguments of `heartbeat`. Raises ValueError."""
    every, cron = given.get("every"), given.get("cron")
    schedule = schedule_of("1d" if every is None and cron is None else every, cron, given.get("grace"))
    return seal_report(
        name,
        source or default_source,
        "ok",
        schedule=schedule,
        items=_items(given.get("items")),
        is_from_any_source=not source,
        is_manual=is_manual(),
    )


def is_manual() -> bool:
    return settings.setting("ROUTER_MODE").strip().lower() == "manual"


def _items(given: object) -> int | None:
    if given is None:
        return None
    digits = str(given).strip().removesuffix(".0")
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 16):
        raise ValueError(Phrase('"items" must be a whole number, such as 0 or 12'))
    return int(digits)

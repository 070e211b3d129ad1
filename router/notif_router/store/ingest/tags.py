"""What the ingest scripts must know of a payload, passed beside it so that they never parse one."""

import zlib
from collections.abc import Mapping

from notif_router.support.digests import digest

RUN_TAG = "0"


def tag_of(record: Mapping[str, object]) -> str:
    if "says" in record:
        return RUN_TAG
    if "beat" in record:
        return " ".join(str(record.get(key)) for key in ("beat", "run", "action", "seconds"))
    if "call" not in record:
        return event_tag(record.get("source"), is_urgent=record.get("severity") == "critical")
    outcome = "ok" if record.get("success") else "failed"
    return f"{caller_key(record.get('source'), record.get('model'))} {outcome} {record.get('at')}"


def event_tag(source: object, *, is_urgent: bool) -> str:
    return f"{'u' if is_urgent else 'e'}{zlib.crc32(str(source).encode(errors='replace')):x}"


def is_urgent(tag: str) -> bool:
    """The tags of other records start with a hexadecimal digit, so none of them is."""
    return tag.startswith("u")


def caller_key(source: object, model: object) -> str:
    return digest(f"{source}\0{model}")

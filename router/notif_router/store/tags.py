"""What the ingest scripts must know of a payload, passed beside it so that they never parse one."""

import hashlib
from collections.abc import Mapping


def tag_of(record: Mapping[str, object]) -> str:
    if "beat" in record:
        return " ".join(str(record.get(key)) for key in ("beat", "run", "action", "seconds"))
    if "call" not in record:
        return "u" if record.get("severity") == "critical" else "e"
    outcome = "ok" if record.get("success") else "failed"
    return f"{caller_key(record.get('source'), record.get('model'))} {outcome} {record.get('at')}"


def caller_key(source: object, model: object) -> str:
    return hashlib.blake2b(f"{source}\0{model}".encode(), digest_size=8).hexdigest()

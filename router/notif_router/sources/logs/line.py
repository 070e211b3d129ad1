"""One line of a log, freed of its wrapping: Docker's JSON, colour codes, timestamps and bad bytes."""

import json
import re
from datetime import UTC, datetime
from typing import NamedTuple

from notif_router.support.text import COLOUR_CODE

LONGEST_LINE = 64 * 1024

_DOCKER_TIME = re.compile(r"(?:[\w.-]+ +\| )?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)) ?")
_OWN_TIME = re.compile(
    r"(?:[\w.-]+ +\| )?\[?(?:(\d{4}-\d\d-\d\d)[T ]|[A-Z][a-z]{2} [ \d]\d )?(\d\d:\d\d:\d\d(?:[.,]\d+)?)"
)


class LogLine(NamedTuple):
    text: str
    # By the log's own clock, whose zone is unknown: good only for comparing lines.
    at: float | None


class Moment(NamedTuple):
    # The line's own timestamp, if it has one.
    logged_at: float | None
    read_at: float


def seconds_apart(one: Moment, other: Moment) -> float:
    if one.logged_at is None or other.logged_at is None:
        return abs(other.read_at - one.read_at)
    return abs(other.logged_at - one.logged_at)


def read_line(raw: bytes) -> LogLine:
    # Without its NULs, the ASCII part of a UTF-16 log reads too.
    text = raw[:LONGEST_LINE].replace(b"\0", b"").decode(errors="replace").lstrip("\ufeff\ufffd").rstrip("\r\n")
    stamp = None
    if text.startswith("{") and '"log"' in text[:200]:
        text, stamp = _from_docker_json(text)
    text = re.sub(COLOUR_CODE, "", text).rstrip()
    if found := _DOCKER_TIME.match(text):
        text, stamp = text[found.end() :], found[1]
    elif stamp is None and (found := _OWN_TIME.match(text)):
        stamp = f"{found[1] or '1970-01-02'}T{found[2]}"
    return LogLine(text, _seconds(stamp))


def _from_docker_json(text: str) -> tuple[str, str | None]:
    # The second try is for a line that was cut for its length.
    for whole in (text, text.rpartition("\\")[0] + '"}', text + '"}'):
        try:
            record = json.loads(whole)
        except (ValueError, RecursionError):
            continue
        # Other formats have a "log" too, beside their message. Elastic's names the logger there.
        if isinstance(record.get("log"), str) and not record.keys() & {"message", "msg"}:
            return record["log"], record.get("time")
        break
    return text, None


def _seconds(stamp: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(str(stamp))
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()

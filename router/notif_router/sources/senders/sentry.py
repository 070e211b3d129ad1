"""What Sentry's SDKs send: envelopes, and the single events of their older versions.

Only the parts that are named here are read. So local variables, requests, cookies, breadcrumbs and the user
never leave this file.
"""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from notif_router.limits import DAY, HOUR
from notif_router.sources import Arguments, as_string
from notif_router.sources.bodies import parse_json
from notif_router.sources.senders.contract import Firing, Ignored, Item, Ran, Request
from notif_router.support.cron import parse_cron
from notif_router.support.durations import parse_duration, parse_grace
from notif_router.support.loose_json import as_dict, as_list
from notif_router.support.phrases import Phrase
from notif_router.support.text import one_line

_SEVERITIES = {"fatal": "critical", "critical": "critical", "error": "error", "warning": "warning", "warn": "warning"}
_MOST_FRAMES, _MOST_EXCEPTIONS = 12, 10
_ABOUT_THE_USER = re.compile(
    r"user(?:$|[._-]|name$|id$)|(?:.*[._-])?(?:e-?mail|ip|ip_address|cookies?|url)$", re.IGNORECASE
)
_PLACEHOLDER = re.compile(r"%(?:\((?P<name>\w+)\))?[-#0-9.]*[sdrf]|\{\d*\}")
_UNITS = {"minute": 60, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 31 * DAY, "year": 366 * DAY}
# Sentry's own, in minutes.
_USUAL_MARGIN, _USUAL_MAX_RUNTIME = 1, 30
_SAYS = {"in_progress": "start", "ok": "ok", "error": "failed"}


def parse(request: Request) -> list[Item]:
    items: list[Item] = []
    for kind, payload in _parts(request.body):
        if kind == "event":
            items.append(_event(_object(payload)))
        elif kind == "check_in":
            items += _check_in(_object(payload))
    return items or [Ignored("it holds no error, message or check-in")]


def key_in(body: bytes) -> str:
    """A tunnel passes the envelope on without the request's headers, so only its `dsn` has the key."""
    with contextlib.suppress(ValueError):
        return urlsplit(as_string(_object(body.partition(b"\n")[0]).get("dsn"))).username or ""
    return ""


def _parts(body: bytes) -> Iterator[tuple[str, bytes]]:
    """An envelope is a line of headers, then for each item a line of headers and its payload."""
    lines = io.BytesIO(body)
    headers = _object(lines.readline())
    if headers.keys() & {"exception", "message", "logentry"}:
        yield "event", body
        return
    for line in lines:
        if not line.strip():
            continue
        header = _object(line)
        length = header.get("length")
        if length is None:
            yield as_string(header.get("type")), lines.readline()
        elif isinstance(length, int) and 0 <= length <= len(body) - lines.tell():
            yield as_string(header.get("type")), lines.read(length)
        else:
            raise ValueError(Phrase("an item of the envelope is not as long as its header says"))


def _object(text: bytes) -> dict[str, Any]:
    value = parse_json(text)
    if not isinstance(value, dict):
        raise ValueError(
            Phrase("expected the envelope of a Sentry SDK: each of its headers and events is a JSON object")
        )
    return value


def _event(event: dict[str, Any]) -> Firing:
    chain = _chain(event.get("exception"))
    severity = _SEVERITIES.get(as_string(event.get("level")).lower() or "error", "info")
    arguments = {
        "event": "app_error" if chain or severity in ("error", "critical") else "app_message",
        "message": _message(event) or (_heading(chain[0]) if chain else ""),
        "error": _trace(chain) or None,
        "severity": severity,
        "event_id": as_string(event.get("event_id")),
        "fields": _fields(event, chain),
    }
    given = [as_string(part) for part in as_list(event.get("fingerprint"))]
    own_words = "\n".join([as_string(event.get("environment")), *(it for it in given if not it.startswith("{{"))])
    if given and not any(part.startswith("{{") for part in given):
        return Firing(arguments | {"fingerprint": own_words})
    # "{{ default }}" asks for the automatic grouping, which the other parts then split further.
    return Firing(arguments, variant=own_words)


def _chain(exception: object) -> list[dict[str, Any]]:
    """From the outermost exception to its root cause, which is the opposite of Sentry's order."""
    exceptions = [as_dict(it) for it in reversed(as_list(as_dict(exception).get("values") or exception))]
    chain = exceptions[:1]
    for candidate in exceptions[1:]:
        # The members of an exception group do not cause each other, so only the first is followed.
        parent = as_dict(candidate.get("mechanism")).get("parent_id")
        if parent is None or parent == as_dict(chain[-1].get("mechanism")).get("exception_id"):
            chain.append(candidate)
    return chain


def _message(event: dict[str, Any]) -> str:
    entry = event.get("logentry") or event.get("message")
    if not isinstance(entry, dict):
        return as_string(entry)
    in_turn, by_name = iter(as_list(entry.get("params"))), as_dict(entry.get("params"))

    def value_for(placeholder: re.Match[str]) -> str:
        return str(by_name.get(placeholder["name"], next(in_turn, placeholder[0])))

    return as_string(entry.get("formatted")) or _PLACEHOLDER.sub(value_for, as_string(entry.get("message")))


def _trace(chain: list[dict[str, Any]]) -> str:
    """As Java prints one, whatever the language, so that the cause is read in it as in any other trace."""
    if len(chain) > _MOST_EXCEPTIONS:
        chain = [*chain[: _MOST_EXCEPTIONS - 1], chain[-1]]
    sections = []
    for exception in chain:
        frames = as_list(as_dict(exception.get("stacktrace")).get("frames"))[-_MOST_FRAMES:]
        places = [_place(as_dict(frame)) for frame in reversed(frames)] or ["an unknown place"]
        sections.append("\n    at ".join([one_line(_heading(exception)), *places]))
    return "\nCaused by: ".join(sections)


def _heading(exception: dict[str, Any]) -> str:
    return ": ".join(filter(None, (as_string(exception.get("type")) or "Error", as_string(exception.get("value")))))


def _place(frame: dict[str, Any]) -> str:
    file = as_string(frame.get("filename") or frame.get("abs_path") or frame.get("module"))
    where = ":".join(filter(None, (file, as_string(frame.get("lineno")))))
    return f"{as_string(frame.get('function')) or '?'} ({where})"


def _fields(event: dict[str, Any], chain: list[dict[str, Any]]) -> dict[str, Any]:
    own = {"error_type": as_string(chain[0].get("type")) if chain else ""}
    own |= {
        name: as_string(event.get(name)) for name in ("environment", "release", "server_name", "transaction", "logger")
    }
    fields = {name: value for name, value in own.items() if value}
    tags = event.get("tags")
    pairs = tags.items() if isinstance(tags, dict) else [pair for pair in map(as_list, as_list(tags)) if len(pair) == 2]
    for name, value in pairs:
        if not _ABOUT_THE_USER.match(as_string(name)):
            fields.setdefault(as_string(name), value)
    return fields


def _check_in(check_in: dict[str, Any]) -> list[Item]:
    name, environment = as_string(check_in.get("monitor_slug")), as_string(check_in.get("environment"))
    if not name:
        raise ValueError(Phrase('a check-in has no "monitor_slug"'))
    if environment not in ("", "production"):
        name = f"{name} ({environment})"
    says = _SAYS.get(as_string(check_in.get("status")))
    if says is None:
        return [Ignored("the check-in's status is unknown")]
    # An id of zeros stands for the latest run that has started.
    run, seconds = as_string(check_in.get("check_in_id")), check_in.get("duration")
    details: dict[str, object] = {"run": run if run.strip("0-") else "", "release": as_string(check_in.get("release"))}
    if isinstance(seconds, int | float) and 0 <= seconds < _UNITS["year"]:
        details["seconds"] = seconds
    items: list[Item] = []
    try:
        details["schedule"] = _schedule(as_dict(check_in.get("monitor_config")))
    except (KeyError, OSError, TypeError, ValueError):
        # A refusal would lose the result of the run too.
        cause = Phrase("Its schedule, time zone or margin cannot be read, so a missed run will not be noticed")
        items.append(Firing(_failure_of_job(name, cause) | {"severity": "warning"}))
    failure = _failure_of_job(name, Phrase("The run ended with an error")) | {"event_id": details["run"]}
    return [*items, Ran(name, says, details, failure if says == "failed" else None)]


def _failure_of_job(name: str, message: str) -> Arguments:
    return {"event": "workflow_error", "message": message, "fields": {"workflow": name}}


def _schedule(config: dict[str, Any]) -> dict[str, object]:
    """Only the check-in that starts a run has it."""
    if not config:
        return {}
    given, margin = as_dict(config.get("schedule")), config.get("checkin_margin")
    schedule: dict[str, object] = {
        "grace": parse_grace(60 * float(_USUAL_MARGIN if margin is None else margin)),
        "max_duration": parse_duration(60 * float(config.get("max_runtime") or _USUAL_MAX_RUNTIME)),
    }
    if given.get("type") == "interval":
        return schedule | {"every": parse_duration(min(float(given["value"]) * _UNITS[given["unit"]], _UNITS["year"]))}
    if given:
        zone = ZoneInfo(as_string(config.get("timezone")) or "UTC")
        return schedule | {"cron": parse_cron(given["value"]), "timezone": zone.key}
    return schedule

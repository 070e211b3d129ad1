"""What a notice means in one service's own terms: its type, its priority, and what it does to a pager's alert."""

from typing import Any

from notif_router import limits
from notif_router.model.posts.notice import Notice

_TYPES = {"info": "info", "warning": "warning", "error": "failure", "critical": "failure"}
# Each service has its own name for priority, and its own words. The first word that it knows is used.
_PRIORITY_ARGUMENTS = ("priority", "severity", "level", "urgency")
_PRIORITIES = {
    "info": ("low", "info", "passive", "P5"),
    "warning": ("default", "normal", "warning", "warn", "medium", "active", "P3"),
    "error": ("high", "error", "timeSensitive", "time-sensitive", "P2"),
    "critical": ("max", "critical", "fatal", "urgent", "emergency", "high", "P1"),
}
_MAIL_PRIORITIES = {"info": "5", "warning": "3", "error": "2", "critical": "1"}
# For Opsgenie and Jira, Apprise makes P5 of "emergency", and P1 is the gravest.
_NUMBERED_PRIORITIES = {"info": "P5", "warning": "P3", "error": "P2", "critical": "P1"}
# By the notice's look. What went quiet is not over, so only a note may say it.
_ACTIONS = {
    "open": ("trigger", "create", "new", "map"),
    "acknowledged": ("acknowledge", "acknowledgement"),
    "resolved": ("resolve", "close"),
    "quiet": ("note", "info"),
}
# By these a pager tells its alerts apart.
_ALERT_KEYS = ("dedup", "alias", "entity_id")


def is_a_pager(service: Any) -> bool:
    """It keeps an alert open until it is told otherwise, and any message but an action on that alert pages."""
    return "map" in _words(service, "action")


def action_of(notice: Notice, service: Any) -> str | None:
    """None where a pager has no way to say it."""
    return next((word for word in _ACTIONS[notice.look] if word in _words(service, "action")), None)


def type_of(notice: Notice) -> str:
    if notice.look == "resolved":
        return "success"
    return _TYPES[notice.severity] if notice.state == "open" else "info"


def arguments_for(notice: Notice, service: Any, key: str) -> dict[str, str]:
    severity = notice.severity if notice.state == "open" else "info"
    known, seconds = service.template_args, f"{limits.RECEIVER_SECONDS:g}"
    arguments = {"overflow": "truncate", "cto": seconds, "rto": seconds}
    for name in _PRIORITY_ARGUMENTS:
        if word := next((word for word in _PRIORITIES[severity] if word in _words(service, name)), None):
            arguments[name] = word
    if "mailto" in (service.protocol or ()):
        arguments["+X-Priority"] = _MAIL_PRIORITIES[severity]
    if notice.incident_link and "click" in known:
        arguments["click"] = notice.incident_link
    if action := is_a_pager(service) and action_of(notice, service):
        arguments["action"] = action
        arguments[next(name for name in _ALERT_KEYS if name in known)] = notice.subject.incident or key
        if "alias" in known:
            arguments["priority"] = _NUMBERED_PRIORITIES[severity]
    return arguments


def _words(service: Any, argument: str) -> list[object]:
    values = service.template_args.get(argument, {}).get("values", ())
    return list(values.values() if isinstance(values, dict) else values)

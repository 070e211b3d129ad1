"""Prometheus Alertmanager's webhook, version 4."""

import json
from datetime import datetime
from typing import Any

from notif_router.limits import HOUR
from notif_router.sources import as_string
from notif_router.sources.bodies import parse_json
from notif_router.sources.senders.contract import Firing, Ignored, Item, Ran, Recovered, Request, severity_named
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase

_EVENT = "monitoring_alert"
# Annotations that make up the message, the shortest first.
_TEXTS = ("summary", "title", "message", "description")
# These fire for as long as all is well.
_WATCHDOGS = ("Watchdog", "DeadMansSwitch")
# The longest `repeat_interval` in common use.
_OF_A_WATCHDOG = {"every": 12 * HOUR, "grace": HOUR}


def parse(request: Request) -> list[Item]:
    body = as_dict(parse_json(request.body))
    items: list[Item] = []
    for alert in alerts_of(body, "Alertmanager"):
        # It counts those that `max_alerts` has left out.
        more = {"link": alert.get("generatorURL"), "alerts_left_out": body.get("truncatedAlerts")}
        items += _of_a_watchdog(alert) or [item_of(alert, more)]
    return items or [Ignored("it holds no alert")]


def alerts_of(body: dict[str, Any], tool: str) -> list[dict[str, Any]]:
    alerts = body.get("alerts")
    if not isinstance(alerts, list):
        raise ValueError(Phrase('expected the body of a webhook of {tool}: it has a list "alerts"', tool=tool))
    for index, alert in enumerate(alerts):
        if not as_dict(as_dict(alert).get("labels")):
            raise ValueError(Phrase('alert {index} has no "labels"', index=index))
    return [{"status": body.get("status")} | alert for alert in alerts]


def item_of(alert: dict[str, Any], more_fields: dict[str, Any]) -> Firing | Recovered:
    labels, annotations = _public(alert["labels"]), _public(as_dict(alert.get("annotations")))
    fingerprint = as_string(alert.get("fingerprint")) or json.dumps(alert["labels"], sort_keys=True)
    since = _timestamp(alert.get("startsAt"))
    if alert["status"] == "resolved":
        return Recovered(_EVENT, fingerprint, since=since)

    texts = [as_string(annotations.pop(name, "")) for name in _TEXTS]
    message = "\n".join(dict.fromkeys(filter(None, texts))) or as_string(labels.get("alertname"))
    others = annotations | {name: value for name, value in more_fields.items() if value}
    fields = labels | {name: value for name, value in others.items() if name not in labels}
    severity = severity_named(labels.get("severity"))
    arguments = {"event": _EVENT, "message": message, "severity": severity, "fingerprint": fingerprint}
    return Firing(arguments | {"fields": fields}, since)


def _of_a_watchdog(alert: dict[str, Any]) -> list[Item]:
    labels = _public(alert["labels"])
    if labels.get("alertname") not in _WATCHDOGS:
        return []
    # Several Prometheus servers may share an Alertmanager.
    name = " ".join(filter(None, (as_string(labels.get(key)) for key in ("alertname", "cluster", "prometheus"))))
    if alert["status"] != "resolved":
        return [Ran(name, "ok", {"schedule": _OF_A_WATCHDOG, "is_a_guess": True}), Recovered(_EVENT, name)]
    message = Phrase("Prometheus has stopped sending alerts, so none of its rules can be heard.")
    fields = labels | {"kind": "missed_heartbeat", "severity": "error"}
    return [Firing({"event": _EVENT, "message": message, "fingerprint": name, "fields": fields}, since=0)]


def _public(pairs: dict[str, Any]) -> dict[str, Any]:
    """Names that start with two underscores are the tool's own."""
    return {name: value for name, value in pairs.items() if not name.startswith("__")}


def _timestamp(text: object) -> float:
    try:
        return max(0, datetime.fromisoformat(as_string(text)).timestamp())
    except (ValueError, OverflowError):
        return 0

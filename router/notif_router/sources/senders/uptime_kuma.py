"""Uptime Kuma's webhook. Only a few of the monitor's settings are read, since the others may hold credentials."""

from typing import Any

from notif_router.sources import as_string
from notif_router.sources.bodies import form_field_or_body, parse_json
from notif_router.sources.senders.contract import (
    Firing,
    Ignored,
    Item,
    Recovered,
    Request,
    notice_of_a_test,
    severity_named,
)
from notif_router.support.display import web_address
from notif_router.support.loose_json import as_dict, as_list
from notif_router.support.phrases import Phrase

_EVENT = "monitor_down"
_DOWN, _UP, _PENDING, _MAINTENANCE = "0", "1", "2", "3"


def parse(request: Request) -> list[Item]:
    body = _body_of(request)
    heartbeat, monitor = as_dict(body.get("heartbeat")), as_dict(body.get("monitor"))
    if not heartbeat:
        return [_without_a_heartbeat(as_string(body.get("msg")), request.now)]

    name = as_string(monitor.get("name")) or "A monitor"
    fingerprint = f"monitor {as_string(monitor.get('id')) or as_string(heartbeat.get('monitorID')) or name}"
    status, said = as_string(heartbeat.get("status")), as_string(heartbeat.get("msg"))
    if status == _UP:
        return [Recovered(_EVENT, fingerprint, said, since=0)]
    if status in (_PENDING, _MAINTENANCE):
        return [Ignored("the monitor is pending or under maintenance")]
    if status != _DOWN:
        raise ValueError(Phrase('"heartbeat.status" must be 0 for down or 1 for up'))
    fields = _fields(name, monitor)
    arguments = {"event": _EVENT, "message": said or Phrase("No answer"), "fingerprint": fingerprint, "fields": fields}
    # A change of state is important, and a resend is not. Kuma sends nothing when an outage ends in maintenance.
    since = request.now if heartbeat.get("important") else 0
    return [Firing(arguments | {"severity": severity_named(fields.get("severity"))}, since)]


def _body_of(request: Request) -> dict[str, Any]:
    if request.body or "msg" not in request.query:
        return as_dict(parse_json(form_field_or_body(request.body, request.content_type, "data")))
    # With the method GET, each part is a parameter.
    parts = {name: parse_json(request.query.get(name, "null").encode()) for name in ("heartbeat", "monitor")}
    return parts | {"msg": request.query["msg"]}


def _without_a_heartbeat(message: str, now: float) -> Firing:
    """The test button, or a warning such as that a certificate will expire."""
    if not message:
        raise ValueError(
            Phrase('expected the body of a webhook of Uptime Kuma: it has "msg", "heartbeat" and "monitor"')
        )
    if message.endswith("Testing"):
        return notice_of_a_test(message, now)
    return Firing({"event": "webhook_message", "message": message, "severity": "warning"})


def _fields(name: str, monitor: dict[str, Any]) -> dict[str, Any]:
    own = {"monitor": name, "type": monitor.get("type"), "hostname": monitor.get("hostname")}
    own |= {"port": monitor.get("port"), "url": web_address(monitor.get("url"))}
    tags = {as_string(tag.get("name")): tag.get("value") or True for tag in map(as_dict, as_list(monitor.get("tags")))}
    return {name: value for name, value in (own | tags | {"monitor": name}).items() if name and value}

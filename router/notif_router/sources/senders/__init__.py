"""The other tools that can report in. Each has one parser: a request in, and what it says out."""

from collections.abc import Callable
from typing import NamedTuple

from notif_router import limits
from notif_router.sources.senders import alertmanager, any_json, grafana, sentry, slack, uptime_kuma
from notif_router.sources.senders.contract import Item, Request


class Sender(NamedTuple):
    # Raises ValueError, with the cause, for a body that is not this tool's.
    parse: Callable[[Request], list[Item]]
    most_bytes: int = limits.REQUEST_BYTES
    # Not for a monitor, which never sends an alert again after a 429.
    has_a_rate: bool = True


SENDERS = {
    "alertmanager": Sender(alertmanager.parse, limits.LARGE_REQUEST_BYTES, has_a_rate=False),
    "grafana": Sender(grafana.parse, limits.LARGE_REQUEST_BYTES, has_a_rate=False),
    "uptime-kuma": Sender(uptime_kuma.parse, has_a_rate=False),
    "slack": Sender(slack.parse),
    "sentry": Sender(sentry.parse, limits.LARGE_REQUEST_BYTES),
    "json": Sender(any_json.parse),
}

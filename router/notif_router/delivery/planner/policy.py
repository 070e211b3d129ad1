"""What the planner must know of a channel's settings and of its transport."""

from typing import NamedTuple

from notif_router.model.events import Severity
from notif_router.routing.on_call import NOBODY, OnCall


class FallbackPolicy(NamedTuple):
    outboxes: tuple[str, ...]
    after: float
    severity: Severity


class Policy(NamedTuple):
    posts_per_minute: int | None
    has_threads: bool = False
    hears_every_closing: bool = False
    is_set_up: bool = True
    is_in_routing_file: bool = True
    fallback: FallbackPolicy | None = None
    on_call: OnCall = NOBODY

"""A request to the route worker, which alone changes incidents and silences."""

from dataclasses import dataclass
from typing import Literal

from notif_router.model.incidents.hold import Silence


@dataclass(frozen=True)
class Command:
    """An operator's wish, or a beat that ends an incident. It enters by the first stream; history has its reply."""

    id: str
    command: Literal["ack", "resolve", "silence", "expire", "recover", "reopen", "move"]
    target: str
    by: str
    silence: Silence | None = None
    seconds: float = 0
    reason: str = ""
    # To move an incident: the channel that the routing file no longer names.
    channel: str = ""

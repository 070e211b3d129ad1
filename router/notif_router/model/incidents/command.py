"""A request to the route worker, which alone changes incidents and silences."""

from dataclasses import dataclass
from typing import Literal

from notif_router.model.incidents.hold import Silence
from notif_router.model.incidents.memory import Memory
from notif_router.model.said import Said


@dataclass(frozen=True)
class Command:
    """An operator's wish, or a beat that ends an incident. It enters by the first stream; history has its reply."""

    id: str
    command: Literal["ack", "resolve", "silence", "expire", "recover", "reopen", "move", "note", "remember", "unheard"]
    target: str
    by: str
    silence: Silence | None = None
    seconds: float = 0
    reason: Said = ""
    # To move an incident: the channel that the routing file no longer names.
    channel: str = ""
    # For a word under a post: that post's episode, and when the word was said. It reaches nothing later.
    episode_id: str = ""
    said_at: float = 0
    # For "remember": what the SQL database has of the fault.
    memory: Memory | None = None
    # For "unheard": the revision of the post whose ping was in vain.
    revision: int = 0

"""What people say to the bot, and how far it has read a channel."""

from dataclasses import dataclass, field
from typing import NamedTuple

from notif_router.model.said import Said


class OurPost(NamedTuple):
    id: str
    # As in `Transport.send`: the id of its delivery, "#" and a number.
    key: str
    # On Mattermost's clock, like every time here.
    at: float


class Heard(NamedTuple):
    """A message to the bot, or a reaction to one of its posts."""

    id: str
    at: float
    user_id: str
    # Without the bot's name. A reaction is given as the word that it stands for.
    text: str
    # The thread in which to answer.
    root_id: str
    under: OurPost | None
    is_a_reaction: bool = False


@dataclass
class Bookmark:
    read_until: float
    # The ids of what was heard shortly before that, each with its time. Reading starts a little earlier.
    latest: dict[str, float] = field(default_factory=dict)
    # On our clock: the latest poll that succeeded, the latest of any kind, and the latest word to the bot.
    read_at: float = 0
    polled_at: float = 0
    addressed_at: float = 0
    # Why it cannot be read, where waiting will not help.
    trouble: Said = ""

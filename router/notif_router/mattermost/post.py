"""A post, ready for any way of sending it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Post:
    # Mentions, or the whole text of a post that has no attachment.
    message: str
    attachment: dict[str, Any] | None = None
    urgent: bool = False
    # What to send instead if Mattermost refuses this one.
    minimal: "Post | None" = None

    @property
    def props(self) -> dict[str, Any]:
        # Stops link previews, which load images. It would hide an attachment, which needs no such help.
        return {} if self.attachment else {"unsafe_links": "true"}

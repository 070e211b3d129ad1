"""A notice's link to its incident, and its buttons. A click proves nothing by itself, so each context is signed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.notice import Action
from notif_router.notices import passes
from notif_router.notices.words import Words
from notif_router.routing.schema import Channel
from notif_router.support import tokens
from notif_router.support.display import web_address

PUBLIC_URL = "ROUTER_PUBLIC_URL"
BUTTONS_PATH = "/buttons"


@dataclass(frozen=True)
class Controls:
    public_url: str | None = None
    # Empty where the channel has no buttons.
    keys: tuple[str, ...] = ()
    # Signs the pass in a link. Without it, the link leads to the log-in page.
    pass_key: str | None = None

    @classmethod
    def of(cls, channel: Channel, variables: Mapping[str, str]) -> Self:
        url = web_address(variables.get(PUBLIC_URL, "").rstrip("/"))
        keys = tuple(tokens.tokens(variables, tokens.ADMIN))
        return cls(url, keys if url and channel.buttons else (), next(iter(keys), None))

    def link(self, thread: Snapshot, now: float) -> str | None:
        if self.public_url is None:
            return None
        page = f"{self.public_url}/incidents/{thread.id}"
        return f"{page}?pass={passes.issue(thread, self.pass_key, now)}" if self.pass_key else page

    def actions(self, thread: Snapshot, words: Words, message: str | None) -> tuple[Action, ...]:
        """The answer to a click replaces the post's message, so a button carries it. None if it is not known."""
        if not self.keys or not thread.is_live:
            return ()
        labels = {}
        if thread.state == "open":
            labels["ack"] = words("Acknowledge")
        if not thread.silenced_by:
            labels["silence"] = words("Silence 1 h")
        labels["resolve"] = words("Resolve")
        return tuple(self._action(thread, action, label, message) for action, label in labels.items())

    def _action(self, thread: Snapshot, action: str, label: str, message: str | None) -> Action:
        context = {"incident": thread.id, "episode": thread.episode_id, "action": action}
        if message is not None:
            context["message"] = message
        context["signature"] = _signatures(list(self.keys), context)[0]
        return Action(action, label, f"{self.public_url}{BUTTONS_PATH}", context)


def is_signed(context: Mapping[str, Any], variables: Mapping[str, str]) -> bool:
    return tokens.is_among(str(context.get("signature")), _signatures(tokens.tokens(variables, tokens.ADMIN), context))


def _signatures(keys: list[str], context: Mapping[str, Any]) -> list[str]:
    names = ["incident", "episode", "action"]
    # It is left out where the post's message is not known.
    if "message" in context:
        names.append("message")
    return tokens.signatures(keys, "button", *(repr(context.get(name)) for name in names))

"""A post's link to its incident, and its buttons. Mattermost signs nothing, so each button's context is signed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from notif_router.incidents.model import Incident
from notif_router.mattermost import inert
from notif_router.mattermost.words import Words
from notif_router.routing.schema import Channel
from notif_router.support import tokens

PUBLIC_URL = "ROUTER_PUBLIC_URL"
BUTTONS_PATH = "/buttons"


@dataclass(frozen=True)
class Controls:
    public_url: str | None = None
    # Empty where the channel has no buttons.
    keys: tuple[str, ...] = ()

    @classmethod
    def of(cls, channel: Channel, variables: Mapping[str, str]) -> Self:
        url = inert.link(variables.get(PUBLIC_URL, "").rstrip("/"))
        return cls(url, tuple(tokens.tokens(variables, tokens.ADMIN)) if url and channel.buttons else ())

    def link(self, incident: Incident) -> str | None:
        return self.public_url and f"{self.public_url}/incidents/{incident.id}"

    def buttons(self, incident: Incident, words: Words) -> list[dict[str, Any]]:
        if not self.keys or not incident.is_live:
            return []
        buttons = []
        wanted = {"ack": incident.state == "open", "silence": not incident.silenced_by, "resolve": True}
        for action in filter(wanted.get, wanted):
            context = {"incident": incident.id, "episode": _episode(incident), "action": action}
            context["signature"] = _signatures(list(self.keys), context)[0]
            integration = {"url": f"{self.public_url}{BUTTONS_PATH}", "context": context}
            # An id with "-" or "_" in it is accepted, and then its clicks are lost.
            buttons.append(
                {"id": action, "type": "button", "name": words(f"button {action}"), "integration": integration}
            )
        return buttons


def is_signed(context: Mapping[str, Any], variables: Mapping[str, str]) -> bool:
    return tokens.is_among(str(context.get("signature")), _signatures(tokens.tokens(variables, tokens.ADMIN), context))


def is_about(context: Mapping[str, Any], incident: Incident) -> bool:
    """False for a button of an earlier episode."""
    return context.get("episode") == _episode(incident)


def _episode(incident: Incident) -> str:
    return f"{incident.episode}.{int(incident.started_at):x}"


def _signatures(keys: list[str], context: Mapping[str, Any]) -> list[str]:
    return tokens.signatures(keys, "button", *(repr(context.get(name)) for name in ("incident", "episode", "action")))

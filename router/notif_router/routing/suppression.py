"""The events that are only logged, whatever the routing file says."""

import re

from notif_router.model.events import Event
from notif_router.routing.matching import folded_name
from notif_router.support.phrases import Phrase

# n8n and people name a copy "notify_system1", "notify_system (2)" or "Notify System copy".
_DELIVERY_CHAIN = re.compile(
    r"(?:copy of )?(?:notify.?system|notify.?business|mattermost.?post.?message|error.?handler)"
    r"(?:[\s_(-]*+(?:v?\d++|copy|copie)\)?)*",
    re.IGNORECASE,
)


def is_delivery_chain(workflow: object) -> bool:
    return isinstance(workflow, str) and bool(_DELIVERY_CHAIN.fullmatch(workflow.strip()))


def suppression(event: Event) -> str | None:
    if event.mode == "manual":
        return Phrase("it comes from a manual run (rule E6)")
    if folded_name(event.event) == "workflow_error" and is_delivery_chain(event.fields.get("workflow")):
        return Phrase("the workflow that failed is part of the delivery chain, and posting it could loop (rule E5)")
    return None

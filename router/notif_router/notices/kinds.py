"""Each kind of failure that we name ourselves: what a person calls it, and what to do about it."""

import re
from typing import NamedTuple

from notif_router.model.events import Event, as_text
from notif_router.support.phrases import Phrase as _


class Kind(NamedTuple):
    name: str
    advice: str = ""


_OF_A_CALL = {
    "auth": Kind(_("Key refused"), _("Check the API key, and that it may use this model.")),
    "quota": Kind(_("No credit or quota left"), _("Add credit or raise the quota, or switch to another provider.")),
    "rate_limited": Kind(_("Rate limit"), _("Send fewer calls at once, or ask the provider for a higher limit.")),
    "context_length": Kind(_("Context full"), _("Shorten the conversation, or use a model with a larger context.")),
    "truncated": Kind(_("Reply cut"), _("Ask for the output in parts, or raise max_tokens.")),
    "content_filter": Kind(_("Blocked by a filter"), _("Reword the request: the same one would be refused again.")),
    "timeout": Kind(_("Timed out"), _("Check the provider's status, then allow more time or ask for less.")),
    "network": Kind(_("Provider unreachable"), _("Check the provider's address, and the network on the way.")),
    "provider_error": Kind(_("Provider's fault"), _("Check the provider's status. If it lasts, switch to another.")),
    "malformed": Kind(_("Unusable reply"), _("Try again. If it keeps happening, use another model.")),
    "empty": Kind(_("Empty reply"), _("Try again. If it keeps happening, use another model.")),
    "bad_request": Kind(_("Request refused"), _("Correct the request: the same one would be refused again.")),
    "tool_loop": Kind(_("Looping on a tool"), _("Check that tool: the agent gets nowhere with it.")),
    "cancelled": Kind(_("Cancelled")),
    "internal": Kind(_("Bug in notif-router"), _("Report it to notif-router's maintainers.")),
}
_OF_A_JOB = {
    "missed_heartbeat": Kind(_("Missed run"), _("Check its scheduler and its machine, then run it.")),
    "stalled": Kind(_("Frozen"), _("Look at where it stopped, then restart it.")),
    "no_items": Kind(_("Too few items"), _("Check what it reads from, and what was last changed in it.")),
    "slow": Kind(_("Slow"), _("Check the services that it calls, and what was last changed in it.")),
    "cancelled": Kind(_("Cancelled"), _("If nobody stopped it, allow it more time or look at that node.")),
    "crashed": Kind(_("Crash")),
    "iteration_limit": Kind(_("Out of iterations"), _("Split the task, or allow the agent more iterations.")),
    "tool_loop": Kind(_("Looping on a tool"), _("Check that tool: the agent gets nowhere with it.")),
    "unfinished": Kind(_("No answer")),
    "job_failed": Kind(_("Job failed")),
    "delivery_failed": Kind(_("Result not delivered")),
}
_OF_A_DRIFT = {
    "spending": Kind(_("Spending"), _("Check that no agent is looping, and that no conversation grows without end.")),
    "cache": Kind(_("Cache"), _("Look for something that now changes at the start of each prompt, such as a time.")),
    "slow": Kind(_("Slow"), _("Check the provider's status. If it lasts, switch to another.")),
    "model": Kind(_("Other model"), _("Check the aliases and fallbacks of the provider or the proxy.")),
}
_BY_EVENT = {"llm_error": _OF_A_CALL, "workflow_error": _OF_A_JOB, "llm_drift": _OF_A_DRIFT}
_RETIRED_MODEL = Kind(_("Model retired or unknown"), _("Switch to a model that the provider still offers."))
_SPENT_BUDGET = _("Check that no agent is looping. If this is normal use, raise the budget in the routing file.")
_SAYS_THE_MODEL_IS_GONE = re.compile(
    r"(?i)\b(?:model|deployment)s?\b.{0,120}?(?:retired|deprecated|decommissioned|discontinued|withdrawn|sunset|end.of.life"
    r"|shut down|no longer|not.found|(?:not|n't) exist)|(?:unknown|invalid|no such|not a valid|deprecated) model"
    r"|no endpoints found|model_not_found|^model: \S+$"
)


def kind_of(event: Event) -> Kind | None:
    kind = as_text(event.fields.get("kind"))
    if kind == "bad_request" and _SAYS_THE_MODEL_IS_GONE.search(event.message[:600]):
        return _RETIRED_MODEL
    return _BY_EVENT.get(event.event, {}).get(kind)


def name_of_a_failed_call(kind: str) -> str:
    return _OF_A_CALL[kind].name if kind in _OF_A_CALL else kind


def advice_for(event: Event) -> str:
    if event.event == "llm_budget":
        return _SPENT_BUDGET
    kind = kind_of(event)
    return kind.advice if kind else ""

"""The one line that says what failed, where and why."""

import re
from typing import Any, TypedDict

from notif_router.model.events import DEPLOY, Event, as_text
from notif_router.model.rule import StoredRule
from notif_router.notices.words import Words
from notif_router.routing import templates
from notif_router.support.display import printable
from notif_router.support.phrases import Phrase, first_sentence
from notif_router.support.text import clip, one_line

_LONGEST = 200
_LONGEST_NAME = 60
_FAILED = Phrase("{workflow} failed in {source}")
_OF_A_JOB = {
    "missed_heartbeat": Phrase("{workflow} has not run in {source}"),
    "stalled": Phrase("{workflow} is frozen in {source}"),
    "no_items": Phrase("{workflow} finds too little in {source}"),
    "slow": Phrase("{workflow} is slow in {source}"),
}


class TemplateFault(TypedDict):
    key: str
    cause: str


def headline(event: Event, rule: StoredRule, words: Words, count: int = 1) -> str:
    """Plain text, not yet escaped."""
    pieces = from_template(rule.title, words.event(event), rule, count) or ()
    return clip(one_line(printable("".join(pieces))) or _built_in(event, rule, words), _LONGEST)


def from_template(template: str | None, event: Event, rule: StoredRule, count: int) -> list[str] | None:
    """None when there is no template or it fails, so that the built-in text takes its place."""
    if not template:
        return None
    try:
        pieces = templates.render(template, _context(event, rule, count))
    except templates.TemplateError as error:
        # Importing it takes a report longer than much of its work.
        import structlog

        if structlog.is_configured():
            structlog.get_logger().warning(
                "template_failed", event_id=event.id, template=clip(template, 80), cause=str(error)
            )
        return None
    return pieces if "".join(pieces).strip() else None


def template_errors(event: Event, rule: StoredRule, count: int = 1) -> list[TemplateFault]:
    """Each of the rule's templates that does not suit the event, and why."""
    errors = []
    for key, template in (("title", rule.title), ("text", rule.text), ("runbook", rule.runbook)):
        try:
            templates.render(template or "", _context(event, rule, count))
        except templates.TemplateError as error:
            errors.append(TemplateFault(key=key, cause=str(error)))
    return errors


def cause_with_facts(event: Event, words: Words) -> str:
    """A provider's words are much alike, so what tells one failed call from another comes before them."""
    # Our own messages go on to say what to do, which is no part of a title.
    cause, fields = words.show(first_sentence(event.cause)), event.fields
    if event.event != "llm_error" or fields.get("kind") == "tool_loop":
        return cause
    facts = []
    model, status, tool = (as_text(fields.get(name) or "") for name in ("model", "status", "tool"))
    if model and not cause.startswith(model):
        facts.append(clip(model, _LONGEST_NAME))
    if re.fullmatch(r"[345]\d\d", status) and not cause.startswith(f"HTTP {status}"):
        facts.append(f"HTTP {status}")
    if tool and tool not in cause:
        facts.append(words("tool {tool}", tool=clip(tool, _LONGEST_NAME)))
    return words.labelled(", ".join(facts), cause)


def _context(event: Event, rule: StoredRule, count: int) -> dict[str, Any]:
    context: dict[str, Any] = {"event": event.event, "source": event.source, "id": event.id}
    context |= {"severity": rule.severity, "count": count, "fields": event.fields if rule.details else {}}
    if rule.details:
        context |= {"message": event.message, "error": event.error, "cause": event.cause}
    return context


def _built_in(event: Event, rule: StoredRule, words: Words) -> str:
    cause = cause_with_facts(event, words) if rule.details else ""
    if event.is_business:
        name = clip(event.event, _LONGEST_NAME).replace("_", " ")
        return one_line(printable(cause or name[:1].upper() + name[1:]))
    title = what_failed(event, rule, words)
    if cause and not (event.event == "monitoring_alert" and cause == event.fields.get("alertname")):
        title = words.labelled(title, cause)
    return one_line(printable(title))


def what_failed(event: Event, rule: StoredRule, words: Words) -> str:
    source, workflow = clip(event.source, 50), event.fields.get("workflow")
    alert, monitor = (as_text(event.fields.get(name) or "") for name in ("alertname", "monitor"))
    if event.event == "monitoring_alert" and alert and rule.details:
        return words("{event} in {source}", event=clip(alert, _LONGEST_NAME), source=source)
    if event.event == "monitor_down" and monitor and rule.details:
        return words("{monitor} is down", monitor=clip(monitor, _LONGEST_NAME))
    if event.event == "app_error":
        return words("Error in {source}", source=source)
    if event.event in ("app_message", "webhook_message"):
        return words("From {source}", source=source)
    if event.event == DEPLOY:
        return words("Deploy of {source}", source=source)
    if event.event == "llm_drift":
        return words("Unusual LLM calls in {source}", source=source)
    if event.event == "llm_error" and event.fields.get("kind") == "tool_loop" and rule.details:
        return words("{source} is looping", source=source)
    if event.event == "llm_error":
        return words("LLM call failed in {source}", source=source)
    if event.event == "llm_budget":
        return words("LLM spending") if source == "notif-router" else words("LLM spending of {source}", source=source)
    if event.event != "workflow_error":
        return words("{event} in {source}", event=clip(event.event, 60), source=source)
    if not (rule.details and isinstance(workflow, str) and workflow.strip()):
        return words("Workflow failed in {source}", source=source)
    named = {"workflow": clip(workflow, _LONGEST_NAME), "source": source}
    kind = as_text(event.fields.get("kind"))
    if kind == "missed_heartbeat" and source == "notif-router":
        return words("{workflow} has never run", **named)
    return words(_OF_A_JOB.get(kind, _FAILED).given(**named))

"""The one line that says what failed, where and why."""

from typing import Any

import structlog

from notif_router.model.events import Event
from notif_router.model.rule import StoredRule
from notif_router.notices.words import Words
from notif_router.routing import templates
from notif_router.support.display import printable
from notif_router.support.text import clip, one_line

log = structlog.get_logger()

_LONGEST = 200


def headline(event: Event, rule: StoredRule, words: Words, count: int = 1) -> str:
    """Plain text, not yet escaped."""
    pieces = from_template(rule.title, event, rule, count) or ()
    return clip(one_line(printable("".join(pieces))) or _built_in(event, rule, words), _LONGEST)


def from_template(template: str | None, event: Event, rule: StoredRule, count: int) -> list[str] | None:
    """None when there is no template or it fails, so that the built-in text takes its place."""
    if not template:
        return None
    context: dict[str, Any] = {"event": event.event, "source": event.source, "id": event.id}
    context |= {"severity": rule.severity, "count": count, "fields": event.fields if rule.details else {}}
    if rule.details:
        context |= {"message": event.message, "error": event.error, "cause": event.cause}
    try:
        pieces = templates.render(template, context)
    except templates.TemplateError as error:
        if structlog.is_configured():
            log.warning("template_failed", event_id=event.id, template=clip(template, 80), cause=str(error))
        return None
    return pieces if "".join(pieces).strip() else None


def _built_in(event: Event, rule: StoredRule, words: Words) -> str:
    title = _what_failed(event, rule, words)
    if rule.details and (cause := event.cause):
        title += words(": ") + cause
    return one_line(printable(title))


def _what_failed(event: Event, rule: StoredRule, words: Words) -> str:
    source, workflow = clip(event.source, 50), event.fields.get("workflow")
    if event.event == "llm_error":
        return words("LLM call failed in {source}", source=source)
    if event.event != "workflow_error":
        return words("{event} in {source}", event=clip(event.event, 60), source=source)
    if rule.details and isinstance(workflow, str) and workflow.strip():
        return words("{workflow} failed in {source}", workflow=clip(workflow, 60), source=source)
    return words("Workflow failed in {source}", source=source)

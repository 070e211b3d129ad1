"""Put spans together. A run is an n8n workflow's span, or else the first span that a program has in a trace."""

from collections import defaultdict
from collections.abc import Sequence

from notif_router.sources.senders.contract import Ran
from notif_router.sources.traces import n8n
from notif_router.sources.traces.errors import fault_of
from notif_router.sources.traces.spans import Span
from notif_router.sources.traces.waiting import Below, Fault, Waiting
from notif_router.support.phrases import Phrase

_CALLS_OF_A_MODEL = ("", "chat", "text_completion", "generate_content", "embeddings")


def runs_in(spans: Sequence[Span], source: str, waiting: Waiting) -> list[Ran]:
    """In the order in which they ended. `spans` has children before their parents."""
    traces: defaultdict[bytes, list[Span]] = defaultdict(list)
    for span in spans:
        traces[span.sent.trace_id].append(span)
    found: list[tuple[float, Ran]] = []
    for span in spans:
        trace_id = span.sent.trace_id
        below, fault = waiting.take(source, (trace_id, span.sent.span_id)), None
        _count_its_call(span, below)
        if span.has_failed:
            fault = fault_of(span, below.fault, traces[trace_id], has_called_a_model=bool(below.usage))
        ran = None
        if span.sent.name == "workflow.execute":
            ran, failure = n8n.run_of(span, below, fault)
            if failure:
                waiting.under(source, (trace_id, span.sent.parent_span_id)).child_failure = failure
        elif span.is_first_in_its_program and span.sent.name != "node.execute":
            ran = _run_of_a_program(span, below, fault)
        else:
            _pass_up(span, below, fault, waiting.under(source, (trace_id, span.sent.parent_span_id)))
        if ran:
            found.append((span.ended_at, ran._replace(details={**_facts(span, below), **ran.details})))
    return [ran for _, ran in sorted(found, key=lambda pair: pair[0])]


def _count_its_call(span: Span, below: Below) -> None:
    """An agent's span repeats the tokens of the calls under it, and two libraries may each have a span for one."""
    model = span.text("gen_ai.response.model") or span.text("gen_ai.request.model")
    if not model or below.usage or span.text("gen_ai.operation.name") not in _CALLS_OF_A_MODEL:
        return
    taken = span.number("gen_ai.usage.input_tokens") or span.number("gen_ai.usage.prompt_tokens")
    given = span.number("gen_ai.usage.output_tokens") or span.number("gen_ai.usage.completion_tokens")
    below.add_calls(model, (1, taken or 0, given or 0))


def _pass_up(span: Span, below: Below, fault: Fault | None, parent: Below) -> None:
    parent.spans += 1 + below.spans
    parent.fault = fault or parent.fault
    parent.child_failure = below.child_failure or parent.child_failure
    for model, used in below.usage.items():
        parent.add_calls(model, used)
    if node := n8n.node_of(span):
        parent.add_node(node)


def _run_of_a_program(span: Span, below: Below, fault: Fault | None) -> Ran | None:
    # n8n also traces its expressions and its own test. A lone query or request is no job either.
    if n8n.is_from_n8n(span) or (span.makes_a_request and not below.usage):
        return None
    name, run = span.sent.name.strip() or "a trace", span.sent.span_id.hex()
    trigger = "demand" if span.serves_a_request else "unknown"
    details = {"run": run, "shown_as": span.sent.trace_id.hex(), "trigger": trigger}
    if fault is None:
        return Ran(name, "ok", details)
    fields = {"workflow": name, "step": fault.step if fault.step != name else "", "error_type": fault.error_type}
    message = ": ".join(filter(None, (fault.error_type, fault.message))) or Phrase("The run ended with an error")
    event = {"event": "workflow_error", "message": message, "event_id": f"{details['shown_as']} {run}"}
    return Ran(name, "failed", details, event | {"fields": {key: value for key, value in fields.items() if value}})


def _facts(span: Span, below: Below) -> dict[str, object]:
    facts: dict[str, object] = {
        "seconds": span.seconds,
        "usage": [[model, *used] for model, used in below.usage.items()],
        "release": span.text("service.version"),
    }
    # Spans come in batches, some seconds after their end.
    return facts | {"at": span.ended_at, "is_late": True} if span.ended_at else facts

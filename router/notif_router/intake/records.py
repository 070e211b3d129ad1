"""Take in what producers send over HTTP. All of it is masked and bounded here again, whoever sent it."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from notif_router.model.calls import Call
from notif_router.model.events import Event
from notif_router.model.flows import Flow
from notif_router.model.jobs.report import Report
from notif_router.producer.call_record import seal_call
from notif_router.producer.dispatch import sender_of
from notif_router.producer.envelope import KEYWORDS, Envelope, label, seal, seal_recovery
from notif_router.producer.receipt import UnusableEventError
from notif_router.producer.runs.reports import LONGEST_NAME, seal_report
from notif_router.routing.suppression import suppression
from notif_router.sources.n8n.items import executions_in, n8n_event
from notif_router.store.ingest.tags import tag_of
from notif_router.support.digests import digest, job_key
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase

_MOST_IN_A_LIST, _LONGEST_DETAIL = 100, 200


class BadItemError(Exception):
    """Nothing of the request was stored. `index` is the item's place, when the body is a list."""

    def __init__(self, cause: str, index: int | None, source: object = None) -> None:
        super().__init__(cause if index is None else Phrase("item {index}: {cause}", index=index, cause=cause))
        self.index = index
        self.source = source


class NotTakenError(Exception):
    """Neither Redis nor the spool could take it."""


def seal_all(body: object, seal_one: Callable[[Any, str | None], Envelope], key: str | None) -> list[Envelope]:
    """`key` is the request's Idempotency-Key. Each item of a list gets its own from it."""
    envelopes = []
    for index, item in enumerate(body) if isinstance(body, list) else [(None, body)]:
        try:
            if not isinstance(item, dict):
                raise ValueError(Phrase("expected a JSON object"))
            envelopes.append(seal_one(item, key and (key if index is None else f"{key}/{index}")))
        except (ValueError, UnusableEventError) as error:
            raise BadItemError(str(error), index, as_dict(item).get("source")) from None
    return envelopes


def seal_event(item: dict[str, Any], key: str | None) -> Envelope:
    return seal(_arguments(item, key, "http"))


def seal_n8n_item(item: dict[str, Any], key: str | None, source: str) -> Envelope:
    arguments = _arguments(n8n_event(item), key, source)
    fields = arguments["fields"]
    marks = marks_of_a_failed_run(fields["workflow"], source, fields["execution"]) if "execution" in fields else None
    return seal(arguments, keep=marks)


def marks_of_a_failed_run(job: object, source: str, run: object) -> dict[str, object]:
    key = job_key(label(job, LONGEST_NAME), label(source, LONGEST_NAME))
    return {"job": key, "run": label(run, LONGEST_NAME), "fails_its_run": True}


def seal_as_told(items: Sequence[object], envelopes: Sequence[Envelope]) -> list[Envelope]:
    """So that the spans of the same executions tell nothing more."""
    return [
        seal_report("n8n", "n8n", "told", envelope, told_as=name)
        for item, envelope in zip(items, envelopes, strict=True)
        for name in executions_in(item)
        if not why_not_posted(envelope)
    ]


def cleaned(details: Any) -> Any:
    """What a sender says of a run, with each text masked and bounded."""
    if isinstance(details, Mapping):
        return {name: cleaned(value) for name, value in details.items() if value not in ("", [], None)}
    if isinstance(details, list | tuple):
        return list(map(cleaned, details[:_MOST_IN_A_LIST]))
    return label(details, _LONGEST_DETAIL) if isinstance(details, str) else details


def seal_recovered(item: dict[str, Any], key: str | None) -> Envelope:
    return seal_recovery(_arguments(item, key, "http"))


def _arguments(item: dict[str, Any], key: str | None, source: str) -> dict[str, Any]:
    if not isinstance(item.get("event"), str):
        raise ValueError(Phrase('"event" must be its name, such as "llm_error"'))
    if not isinstance(item.get("fields"), dict | None):
        raise ValueError(Phrase('"fields" must be an object'))
    event_id = key if item.get("event_id") in (None, "") else item["event_id"]
    # JavaScript's errors come as objects.
    if isinstance(error := item.get("error"), dict) and isinstance(error.get("message"), str):
        item = item | {"error": "\n".join(str(error[part]) for part in ("message", "stack") if error.get(part))}
    return item | {"source": item.get("source") or source, "event_id": event_id}


def seal_llm_call(item: dict[str, Any], key: str | None) -> Envelope:
    if not isinstance(item.get("model"), str) or str(item.get("success")).lower() not in ("true", "false"):
        raise ValueError(Phrase('"model" must be text, and "success" true or false'))
    given = {name: item.get(name) for name in ("model", "success", "latency_ms", "usage", "error")}
    source = item.get("source") or "http"
    identity = key and digest(f"{source}\0{key}", 16)
    return seal_call(given | {"source": source}, identity)


def store(flow: Flow, envelopes: Sequence[Envelope]) -> list[dict[str, str]]:
    """Raises NotTakenError."""
    receipts = sender_of(flow).send(list(envelopes))
    if refused := next((receipt for receipt in receipts if receipt.status == "rejected"), None):
        raise NotTakenError(refused.reason)
    return [{"id": receipt.id, "status": receipt.status} for receipt in receipts]


def stops(*, is_stale: bool) -> str:
    """The budgets that stop calls, for a producer that cannot ask Redis itself."""
    sender = sender_of("calls")
    if is_stale:
        sender.refresh()
    return (sender.inlet.stops or b"").decode()


def why_not_posted(envelope: Envelope) -> str | None:
    return suppression(Event.model_validate_json(envelope.payload))


class _Beat(BaseModel):
    v: Literal[1]
    beat: str = Field(pattern=r"^[0-9a-f]{16}$")
    run: str = Field(pattern=r"^[0-9a-f]{1,16}$")
    action: Literal["start", "beat", "arm", "touch", "end"]
    seconds: float = Field(ge=0.001, le=1e8)
    alert: dict[str, Any]


def reseal(flow: Flow, line: bytes) -> Envelope | None:
    """A record that the library has sealed keeps its id and its time. None for one that cannot be read."""
    try:
        if flow == "events":
            return _reseal_event(Event.model_validate_json(line))
        if flow == "runs":
            return _reseal_report(Report.model_validate_json(line))
        if flow == "beats":
            record = _Beat.model_validate_json(line).model_dump()
            record["alert"] = json.loads(_reseal_event(Event.model_validate(record["alert"])).payload)
        else:
            given = Call.model_validate_json(line).model_dump(exclude_none=True)
            record = {name: label(it, 500) if isinstance(it, str) else it for name, it in given.items()}
    except (ValueError, UnusableEventError):
        return None
    return Envelope("", json.dumps(record).encode(), tag_of(record))


def _reseal_event(event: Event) -> Envelope:
    given = event.model_dump(include=set(KEYWORDS), exclude_defaults=True) | {"message": event.said}
    keep = {"id": event.id, "at": event.at} | event.model_dump(
        include={"recovered", "fails_its_run"}, exclude_defaults=True
    )
    keep |= cleaned({"job": event.job, "run": event.run})
    return seal(given, event.post_to and label(event.post_to, 200), keep=keep)


def _reseal_report(report: Report) -> Envelope:
    details = cleaned(report.model_dump(exclude={"job", "source", "says", "failure"}, exclude_defaults=True))
    failure = _reseal_event(report.failure) if report.failure else None
    return seal_report(report.job, report.source, report.says, failure, **details)

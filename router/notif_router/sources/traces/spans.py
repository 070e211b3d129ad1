"""The spans in a request of OTLP over HTTP, as protobuf or as JSON."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from notif_router.sources.bodies import parse_json
from notif_router.support.loose_json import as_dict, as_list
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip

_OF_N8N = (
    "instance.id workflow.id workflow.name workflow.version_id workflow.node_count execution.id execution.mode "
    "execution.status node.name node.type node.items.input node.items.output"
)
_OF_A_MODEL = (
    "operation.name provider.name system request.model response.model agent.name tool.name usage.input_tokens "
    "usage.output_tokens usage.prompt_tokens usage.completion_tokens"
)
_LISTED = frozenset(
    [
        *("service.version", "error.type", "http.response.status_code", "http.status_code"),
        *(f"n8n.{name}" for name in _OF_N8N.split()),
        *(f"gen_ai.{name}" for name in _OF_A_MODEL.split()),
    ]
)
_LONGEST_VALUE = 200
_IDS = ("traceId", "spanId", "parentSpanId")
_PARENT_IS_REMOTE = 0x200
_SERVES = (trace_pb2.Span.SPAN_KIND_SERVER, trace_pb2.Span.SPAN_KIND_CONSUMER)
_CALLS = (trace_pb2.Span.SPAN_KIND_CLIENT, trace_pb2.Span.SPAN_KIND_PRODUCER)


class Span(NamedTuple):
    # Its listed attributes, with those of its program.
    listed: dict[str, Any]
    # All that was sent. Nothing of it may outlive the request.
    sent: trace_pb2.Span

    def text(self, name: str) -> str:
        return str(self.listed.get(name, ""))

    def number(self, name: str) -> int | None:
        digits = self.text(name).removesuffix(".0")
        return int(digits) if digits.isascii() and digits.isdecimal() and len(digits) < 13 else None

    @property
    def ended_at(self) -> float:
        return self.sent.end_time_unix_nano / 1e9

    @property
    def seconds(self) -> float | None:
        start, end = self.sent.start_time_unix_nano, self.sent.end_time_unix_nano
        return round(min((end - start) / 1e9, 1e9), 3) if 0 < start <= end else None

    @property
    def has_failed(self) -> bool:
        return self.sent.status.code == trace_pb2.Status.STATUS_CODE_ERROR

    @property
    def serves_a_request(self) -> bool:
        return self.sent.kind in _SERVES

    @property
    def makes_a_request(self) -> bool:
        return self.sent.kind in _CALLS

    @property
    def is_first_in_its_program(self) -> bool:
        has_a_parent = any(self.sent.parent_span_id)
        return not has_a_parent or bool(self.sent.flags & _PARENT_IS_REMOTE) or self.serves_a_request

    def exception(self) -> tuple[str, str]:
        """The type and the message of its latest one, as they were sent."""
        events = [event for event in self.sent.events if event.name == "exception"]
        said = {pair.key: pair.value.string_value for event in events[-1:] for pair in event.attributes}
        kind = said.get("exception.type") or self.text("error.type")
        return kind.rpartition(".")[2], said.get("exception.message") or self.sent.status.message

    def unlisted_texts(self) -> Iterator[tuple[str, str]]:
        """Each with its attribute's name."""
        events = [event for event in self.sent.events if event.name != "exception"]
        for holder in (self.sent, *events):
            for pair in holder.attributes:  # type: ignore[attr-defined]
                if pair.key not in _LISTED:
                    yield from ((pair.key, text) for text in _texts_in(pair.value))


def read_spans(body: bytes, *, is_json: bool) -> list[Span]:
    """Children come before their parents. Raises ValueError."""
    request = ExportTraceServiceRequest()
    try:
        if is_json:
            json_format.ParseDict(_with_ids_in_base64(parse_json(body)), request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    except (DecodeError, json_format.ParseError):
        raise ValueError(Phrase("expected OTLP traces, as application/x-protobuf or application/json")) from None
    spans = []
    for of_program in request.resource_spans:
        shared = _listed(of_program.resource.attributes)
        spans += [Span(shared | _listed(it.attributes), it) for scope in of_program.scope_spans for it in scope.spans]
    depths = _depths(spans)
    return sorted(spans, key=lambda span: (-depths[span.sent.span_id], span.sent.end_time_unix_nano))


def _depths(spans: list[Span]) -> dict[bytes, int]:
    """Times cannot tell: a child may end in the same millisecond as its parent."""
    parents = {span.sent.span_id: span.sent.parent_span_id for span in spans}
    depths: dict[bytes, int] = {}
    for span_id in parents:
        path: dict[bytes, None] = {}
        while span_id in parents and span_id not in depths and span_id not in path:
            path[span_id], span_id = None, parents[span_id]
        depths |= {it: depth for depth, it in enumerate(reversed(path), depths.get(span_id, 0) + 1)}
    return depths


def _listed(attributes: Iterable[Any]) -> dict[str, Any]:
    return {pair.key: _plain(pair.value) for pair in attributes if pair.key in _LISTED}


def _plain(value: Any) -> object:
    kind = value.WhichOneof("value")
    return getattr(value, kind) if kind in ("int_value", "double_value") else clip(value.string_value, _LONGEST_VALUE)


def _texts_in(value: Any) -> Iterator[str]:
    if value.string_value:
        yield value.string_value
    for inner in (*value.array_value.values, *(pair.value for pair in value.kvlist_value.values)):
        yield from _texts_in(inner)


def _with_ids_in_base64(body: object) -> dict[str, Any]:
    """OTLP's JSON has them in hexadecimal, where protobuf's own has base64."""
    if not isinstance(body, dict) or (body and "resourceSpans" not in body):
        raise json_format.ParseError
    for of_program in map(as_dict, as_list(body.get("resourceSpans"))):
        for scope in map(as_dict, as_list(of_program.get("scopeSpans"))):
            for span in map(as_dict, as_list(scope.get("spans"))):
                span.pop("links", None)
                span |= {name: _in_base64(str(span[name])) for name in _IDS if span.get(name)}
    return body


def _in_base64(text: str) -> str:
    return text if text.endswith("=") else base64.b64encode(bytes.fromhex(text)).decode()

"""What real programs sent over OTLP, and spans made to order."""

import base64
import gzip
import json
import os
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

CAPTURED = {
    case["name"]: case
    for case in map(json.loads, (Path(__file__).parents[1] / "cases/otlp_captured.jsonl").read_text().splitlines())
}
PROTOBUF = "application/x-protobuf"


def bodies_of(name):
    for request in CAPTURED[name]["requests"]:
        body = base64.b64decode(request["body_base64"])
        yield gzip.decompress(body) if request["content_encoding"] == "gzip" else body


def n8n_runs(runs, status="success"):
    """Each is a workflow's name, its start and its end, and the items of each node after its schedule."""
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans

    def add(name, start, end, attributes, **ids):
        times = {"start_time_unix_nano": int(start * 1e9), "end_time_unix_nano": int(end * 1e9)}
        span = spans.add(name=name, **times, **ids)
        for key, value in attributes.items():
            setattr(
                span.attributes.add(key=f"n8n.{key}").value,
                "int_value" if type(value) is int else "string_value",
                value,
            )

    for workflow, start, end, items in runs:
        trace, own = os.urandom(16), os.urandom(8)
        for node, count in {"Schedule": 1, **items}.items():
            kind = "n8n-nodes-base." + ("scheduleTrigger" if node == "Schedule" else "code")
            facts = {"node.name": node, "node.type": kind, "node.items.input": 1, "node.items.output": count}
            add("node.execute", start, start, facts, trace_id=trace, span_id=os.urandom(8), parent_span_id=own)
        facts = {
            "workflow.id": workflow,
            "workflow.name": workflow,
            "workflow.version_id": "1",
            "workflow.node_count": 3,
        }
        facts |= {"execution.id": own.hex(), "execution.mode": "trigger", "execution.status": status}
        add("workflow.execute", start, end, facts, trace_id=trace, span_id=own)
    return request.SerializeToString()

"""Replies in OpenAI's Responses and in Anthropic's Messages, whole and streamed."""

import json

from tests.support.provider import reply

CUT_ARGUMENTS = '{"path": "a.md", "content": "PLANTED sec'


def events(*bodies, then=None):
    text = "".join(f"event: {body['type']}\ndata: {json.dumps(body)}\n\n" for body in bodies)
    return reply(text, headers={"content-type": "text/event-stream"}, then=then)


def response(*, cut=False, **more):
    item = {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if cut:
        item = {"type": "function_call", "call_id": "c", "name": "write_file", "arguments": CUT_ARGUMENTS}
    return {
        "id": "r",
        "object": "response",
        "model": "m",
        "status": "incomplete" if cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "instructions": "PLANTED",
        "output": [{"type": "reasoning", "id": "t", "summary": []}, item],
        "usage": {"input_tokens": 24, "output_tokens": 9, "total_tokens": 33},
    } | more


def response_stream(last=None):
    opening = {"type": "response.created", "response": response(status="in_progress", output=[], usage=None)}
    ending = [{"type": f"response.{last['status']}", "response": last}] if last else []
    return events(opening, {"type": "response.output_text.delta", "delta": "Done."}, *ending)


def message(*, cut=False, **more):
    block = (
        {"type": "tool_use", "id": "c", "name": "write_file", "input": {}} if cut else {"type": "text", "text": "Done."}
    )
    usage = {"input_tokens": 4, "cache_read_input_tokens": 15, "cache_creation_input_tokens": 5, "output_tokens": 9}
    shape = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [block], "usage": usage}
    return shape | {"stop_reason": "max_tokens" if cut else "end_turn"} | more


def message_stream(*, cut=False, ending=None):
    whole = message(cut=cut)
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if cut:
        block, delta = whole["content"][0], {"type": "input_json_delta", "partial_json": CUT_ARGUMENTS}
    opening = message(content=[], stop_reason=None, usage=whole["usage"] | {"output_tokens": 1})
    if ending is None:
        last = {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": {"output_tokens": 9}}
        ending = [{"type": "content_block_stop", "index": 0}, last, {"type": "message_stop"}]
    return events(
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "ping"},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        *ending,
    )


OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
FAILED = response(status="failed", error={"code": "server_error", "message": "It broke."})
# The path, the reply, whether it is a stream, and the kind of its failure.
REPLIES = {
    "responses": ("responses", reply(response()), False, None),
    "responses, cut": ("responses", reply(response(cut=True)), False, "truncated"),
    "responses, failed in a 200": ("responses", reply(FAILED), False, "provider_error"),
    "responses, streamed": ("responses", response_stream(response()), True, None),
    "responses, streamed and cut": ("responses", response_stream(response(cut=True)), True, "truncated"),
    "responses, streamed and failed": ("responses", response_stream(FAILED), True, "provider_error"),
    "responses, with no end": ("responses", response_stream(), True, "truncated"),
    "messages": ("messages", reply(message()), False, None),
    "messages, cut": ("messages", reply(message(cut=True)), False, "truncated"),
    "messages, refused": ("messages", reply(message(stop_reason="refusal")), False, "content_filter"),
    "messages, overloaded": ("messages", reply(OVERLOADED, 529), False, "provider_error"),
    "messages, streamed": ("messages", message_stream(), True, None),
    "messages, streamed and cut": ("messages", message_stream(cut=True), True, "truncated"),
    "messages, streamed and failed": ("messages", message_stream(ending=[OVERLOADED]), True, "provider_error"),
    "messages, with no end": ("messages", message_stream(ending=[]), True, "truncated"),
}


def create(client, path, streamed):
    """A call of the `openai` or the `anthropic` client."""
    if path == "responses":
        return client.responses.create(model="m", input="PLANTED prompt", stream=streamed)
    messages = [{"role": "user", "content": "PLANTED prompt"}]
    return client.messages.create(model="m", max_tokens=100, messages=messages, stream=streamed)

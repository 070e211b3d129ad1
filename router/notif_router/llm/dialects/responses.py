"""OpenAI's Responses."""

from typing import Any

from notif_router.llm.dialects.reply import INCOMPLETE, Reply, ToolCall, as_arguments, has_error
from notif_router.support.loose_json import as_dict, as_list

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_UNDER_WAY = ("queued", "in_progress")


def is_in_dialect(body: dict[str, Any]) -> bool:
    is_whole = body.get("object") == "response" or (isinstance(body.get("output"), list) and "status" in body)
    return is_whole or str(body.get("type")).startswith("response.")


class ResponsesReader:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply

    def take(self, body: dict[str, Any]) -> None:
        reply, kind = self._reply, str(body.get("type"))
        reply.has_choice = True
        reply.add_model(as_dict(body.get("response")).get("model"))
        reply.other_steps += bool(body.get("delta")) or kind.endswith((".added", ".done", ".partial_image"))
        if not kind.startswith("response."):
            self._response(body)
        elif kind in _LAST_EVENTS:
            reply.is_done = True
            self._response({"status": kind.partition(".")[2]} | as_dict(body.get("response")))
        elif kind == "response.output_text.delta":
            reply.add_text(body.get("delta"))
        elif kind == "response.output_item.added":
            self._item(as_dict(body.get("item")))
        elif kind == "response.function_call_arguments.delta" and reply.tool_calls:
            reply.tool_calls[-1].arguments += as_arguments(body.get("delta"))
        elif kind == "response.refusal.delta":
            reply.refused = True

    def _response(self, response: dict[str, Any]) -> None:
        reply, status = self._reply, str(response.get("status"))
        reply.add_model(response.get("model"))
        reply.add_usage(response.get("usage"))
        reply.add_tier(response.get("service_tier"))
        searches = [it for it in map(as_dict, as_list(response.get("output"))) if it.get("type") == "web_search_call"]
        if searches and reply.usage:
            # Opening a page that a search has found is free.
            reply.usage["web_searches"] = sum(
                as_dict(it.get("action")).get("type") in (None, "search") for it in searches
            )
        if has_error(response):
            # The rest of a response repeats the instructions.
            reply.error = reply.error or {"error": response["error"]}
        # A call made with `background` is only begun.
        reply.has_other_output |= status in _UNDER_WAY
        reason = as_dict(response.get("incomplete_details")).get("reason")
        # A response that was steered goes on in its successor.
        reply.has_other_output |= reason == "steered"
        is_incomplete = status == "incomplete" and reason not in (None, "steered")
        reply.add_finish_reason(
            f"{INCOMPLETE}{reason}" if is_incomplete else reason or status.replace("incomplete", "truncated")
        )
        if output := as_list(response.get("output")):
            # A stream's last event has all of it again.
            reply.pieces, reply.tool_calls = [], []
        for item in output:
            self._item(as_dict(item))

    def _item(self, item: dict[str, Any]) -> None:
        reply, kind = self._reply, item.get("type")
        if kind == "message":
            for part in map(as_dict, as_list(item.get("content"))):
                reply.add_text(part.get("text"))
                reply.refused |= part.get("type") == "refusal"
        elif kind == "function_call":
            call_id, name = str(item.get("call_id") or ""), str(item.get("name") or "")
            reply.tool_calls.append(ToolCall(call_id, name, as_arguments(item.get("arguments"))))
        elif kind == "reasoning":
            reply.has_thought = True
        else:
            reply.has_other_output = True

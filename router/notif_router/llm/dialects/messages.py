"""Anthropic's Messages."""

from typing import Any

from notif_router.llm.dialects.reply import Reply, ToolCall, as_arguments
from notif_router.support.loose_json import as_dict, as_list


def is_in_dialect(body: dict[str, Any]) -> bool:
    kind = str(body.get("type"))
    is_whole = "stop_reason" in body and "choices" not in body
    return is_whole or kind == "ping" or kind.startswith(("message_", "content_block_"))


class MessagesReader:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._tools_by_index: dict[str, ToolCall] = {}

    def take(self, body: dict[str, Any]) -> None:
        reply, index, delta = self._reply, str(body.get("index")), as_dict(body.get("delta"))
        match body.get("type"):
            case "message_start":
                self._message(as_dict(body.get("message")))
            case "content_block_start":
                self._block(as_dict(body.get("content_block")), index)
            case "content_block_delta":
                reply.add_text(delta.get("text"))
                reply.add_thought(delta.get("thinking"))
                reply.other_steps += bool(delta.get("partial_json") or delta.get("citation"))
                if index in self._tools_by_index:
                    self._tools_by_index[index].arguments += as_arguments(delta.get("partial_json"))
            case "message_delta":
                reply.add_finish_reason(delta.get("stop_reason"))
                reply.add_usage(body.get("usage"))
            case "message_stop":
                reply.is_done = True
            case _ if "stop_reason" in body:
                self._message(body)

    def _message(self, message: dict[str, Any]) -> None:
        self._reply.has_choice = True
        self._reply.add_model(message.get("model"))
        self._reply.add_usage(message.get("usage"))
        self._reply.add_finish_reason(message.get("stop_reason"))
        self._reply.add_text(message.get("content"))
        for index, block in enumerate(as_list(message.get("content"))):
            self._block(as_dict(block), str(index))

    def _block(self, block: dict[str, Any], index: str) -> None:
        reply, kind = self._reply, block.get("type")
        if kind == "tool_use":
            # In a stream the input starts as {}, and comes in later events.
            arguments = as_arguments(block.get("input") or None)
            call = self._tools_by_index[index] = ToolCall(
                str(block.get("id") or ""), str(block.get("name") or ""), arguments
            )
            reply.tool_calls.append(call)
        elif kind in ("thinking", "redacted_thinking"):
            reply.has_thought = True
        elif kind in ("text", None):
            reply.add_text(block.get("text"))
        else:
            # Such as a search that the provider ran itself.
            reply.has_other_output, reply.other_steps = True, reply.other_steps + 1

"""Ollama's own /api/chat and /api/generate, whole or as one JSON object a line."""

from typing import Any

from notif_router.llm.dialects.reply import Reply, ToolCall, as_arguments, has_error
from notif_router.support.loose_json import as_dict, as_list


def is_in_dialect(body: dict[str, Any]) -> bool:
    return "choices" not in body and (
        isinstance(body.get("done"), bool) or "done_reason" in body or "embeddings" in body
    )


def take(reply: Reply, body: dict[str, Any]) -> None:
    message = as_dict(body.get("message"))
    reply.has_choice = True
    reply.add_model(body.get("model"))
    reply.add_text(message.get("content") or body.get("response"))
    reply.add_thought(message.get("thinking") or body.get("thinking"))
    for call in map(as_dict, as_list(message.get("tool_calls"))):
        function = as_dict(call.get("function"))
        reply.tool_calls.append(
            ToolCall(
                str(call.get("id") or ""), str(function.get("name") or ""), as_arguments(function.get("arguments"))
            )
        )
    if has_error(body):
        reply.error = reply.error or {"error": body["error"]}
    reply.add_usage({"prompt_tokens": body.get("prompt_eval_count"), "completion_tokens": body.get("eval_count")})
    reply.add_finish_reason(body.get("done_reason"))
    reply.is_done |= body.get("done") is True
    # A request with no prompt only loads the model, or unloads it.
    reply.has_other_output |= body.get("done_reason") in ("load", "unload") or bool(
        body.get("embeddings") or body.get("image")
    )

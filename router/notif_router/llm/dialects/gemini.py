"""Gemini's own generateContent, whole or streamed."""

from typing import Any

from notif_router.llm.dialects.reply import INCOMPLETE, Reply, ToolCall, as_arguments
from notif_router.support.loose_json import as_dict, as_list


def is_in_dialect(body: dict[str, Any]) -> bool:
    return "choices" not in body and not body.keys().isdisjoint(("candidates", "promptFeedback", "usageMetadata"))


def take(reply: Reply, body: dict[str, Any]) -> None:
    reply.add_model(body.get("modelVersion"))
    reply.add_usage(_usage(as_dict(body.get("usageMetadata"))))
    if reason := as_dict(body.get("promptFeedback")).get("blockReason"):
        reply.add_finish_reason(f"content_filter: {reason}")
    for candidate in map(as_dict, as_list(body.get("candidates"))[:1]):
        reply.has_choice = True
        for part in as_list(as_dict(candidate.get("content")).get("parts")):
            _part(reply, as_dict(part))
        reason = candidate.get("finishReason")
        reply.add_finish_reason(
            reason if reason in (None, "STOP", "FINISH_REASON_UNSPECIFIED") else f"{INCOMPLETE}{reason}"
        )
        if queries := as_list(as_dict(candidate.get("groundingMetadata")).get("webSearchQueries")):
            reply.add_usage(
                {"web_searches": min(len(queries), 1) if reply.model.startswith("gemini-2") else len(queries)}
            )


def _part(reply: Reply, part: dict[str, Any]) -> None:
    if call := as_dict(part.get("functionCall")):
        reply.tool_calls.append(
            ToolCall(str(call.get("id") or ""), str(call.get("name") or ""), as_arguments(call.get("args")))
        )
    elif part.get("thought"):
        reply.add_thought(part.get("text"))
    elif part.keys() <= {"text", "thought", "thoughtSignature"}:
        reply.add_text(part.get("text"))
    else:
        # Such as an image, or code that Google has run.
        reply.has_other_output = True
        reply.other_steps += 1


def _usage(counts: dict[str, Any]) -> dict[str, object]:
    def total(*names: str) -> int | None:
        given = [counts[name] for name in names if isinstance(counts.get(name), int)]
        return sum(given) if given else None

    def audio(name: str) -> object:
        return next(
            (it.get("tokenCount") for it in map(as_dict, as_list(counts.get(name))) if it.get("modality") == "AUDIO"),
            None,
        )

    prompt = total("promptTokenCount", "toolUsePromptTokenCount")
    return {
        "prompt_tokens": prompt,
        # A count of 0 is left out.
        "completion_tokens": total("candidatesTokenCount", "thoughtsTokenCount") or (prompt and 0),
        "cached_tokens": total("cachedContentTokenCount"),
        "input_audio_tokens": audio("promptTokensDetails"),
        "output_audio_tokens": audio("candidatesTokensDetails"),
    }

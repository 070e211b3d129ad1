"""The kind of an n8n node's failure, when that node called a model."""

import json
import re
from typing import Any

from notif_router.llm.dialects.request import Asked
from notif_router.llm.judge import judge
from notif_router.sources import as_line
from notif_router.support.loose_json import as_dict

_CALLS_A_MODEL = re.compile(
    r"(?:lm|embeddings)[A-Z]\w*|openAi|anthropic|googleGemini|ollama|miniMax|minimax|moonshot|alibabaCloud"
    r"|mistralAi|perplexity"
)
# These call a model through a sub-node, and also fail for reasons of their own, such as a missing prompt.
_USES_A_MODEL = re.compile(
    r"agent|agentTool|chain[A-Z]\w*|openAiAssistant|informationExtractor|textClassifier|sentimentAnalysis|guardrails"
)
_LANGCHAIN = "n8n-nodes-langchain."
_MODEL_PATH = re.compile(r"/chat/completions\b|:(?:generate|streamGenerate)Content\b")
# Other services have such paths too, so the request must also name a model.
_LIKELY_MODEL_PATH = re.compile(r"/(?:completions|messages|responses|embeddings|api/chat|api/generate)/?(?:\?|$)")
# As the SDKs of OpenAI and Anthropic, Google and Ollama write it.
_STATUS = re.compile(r"^([45]\d\d) |\[([45]\d\d) [A-Z]|\bstatus(?: code)?:? ([45]\d\d)\b")
# The advice of n8n and LangChain has words such as "rate limit", which the provider did not say.
_ADVICE = re.compile(
    r"\s*Troubleshooting URL: \S+\s*|Try spacing your requests out.*|Request failed with status code \d+"
    r"|^OpenAI: Rate limit reached$"
)
# How n8n begins the stock sentence that it puts in place of an error's message.
_STOCK_SENTENCES = {
    "Bad request - please": 400,
    "Your request is invalid or": 400,
    "Authorization failed - please": 401,
    "Payment required - perhaps": 402,
    "Forbidden - perhaps": 403,
    "The resource you are requesting": 404,
    "The service is receiving too many": 429,
    "The service was not able": 500,
    "The service failed to": 500,
    "Bad gateway - the": 502,
    "Service unavailable - try": 503,
    "Gateway timed out - perhaps": 504,
}
_TIMEOUT = re.compile(r"timed out|\btimeout\b|ETIMEDOUT|ECONNABORTED", re.IGNORECASE)
_NO_CONNECTION = re.compile(
    r"Connection error|fetch failed|socket hang up|other side closed"
    r"|\bE(?:CONNRE\w+|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)\b"
)
# What the library says of an error whose words and status tell it nothing.
_FALLBACK_KINDS = ("provider_error", "bad_request")


def llm_kind(error: dict[str, Any]) -> str:
    """The kind that `agent_call` gives the same failure. Empty if no model is at fault."""
    node_type = as_line(as_dict(error.get("node")).get("type"))
    name = node_type.rpartition(".")[2]
    calls_a_model = bool(_CALLS_A_MODEL.fullmatch(name)) or _is_a_request_to_a_model(error)
    uses_a_model = _LANGCHAIN in node_type and bool(_USES_A_MODEL.fullmatch(name))
    if not (calls_a_model or uses_a_model):
        return ""

    code = as_line(error.get("httpCode"))
    texts = _texts(error)
    status = _status(code, texts) or stock_status(error)
    if status:
        return _judged(status, texts)
    said = " ".join([code, *texts])
    if _TIMEOUT.search(said):
        return "timeout"
    if _NO_CONNECTION.search(said):
        return "network"
    kind = _judged(200, texts)
    if kind in _FALLBACK_KINDS and not (calls_a_model and error.get("name") == "NodeApiError"):
        return ""
    return kind


def stock_status(error: dict[str, Any]) -> int | None:
    """The status that the error's message stands for. An agent passes on the sentence, and drops the status."""
    message = as_line(error.get("message"))
    return next((status for start, status in _STOCK_SENTENCES.items() if message.startswith(start)), None)


def without_advice(text: str) -> str:
    return _ADVICE.sub("", text)


def _is_a_request_to_a_model(error: dict[str, Any]) -> bool:
    request = as_dict(as_dict(error.get("context")).get("request"))
    url = str(request.get("uri"))
    names_a_model = "model" in as_dict(request.get("body"))
    return bool(_MODEL_PATH.search(url) or (names_a_model and _LIKELY_MODEL_PATH.search(url)))


def _texts(error: dict[str, Any]) -> list[str]:
    """The provider's own words, as far as n8n has kept them."""
    messages = error.get("messages")
    found = [error.get("description"), as_dict(error.get("cause")).get("message")]
    if isinstance(messages, list):
        found += messages[:2]
    if not stock_status(error):
        found.append(error.get("message"))
    return [without_advice(text) for text in found if isinstance(text, str)]


def _status(code: str, texts: list[str]) -> int | None:
    if re.fullmatch("[345][0-9][0-9]", code):
        return int(code)
    for text in texts:
        found = _STATUS.search(text)
        if found:
            return int("".join(found.groups("")))
    return None


def _judged(status: int, texts: list[str]) -> str:
    body = json.dumps({"error": texts}).encode()
    error = judge(status, {}, body, Asked()).error
    if error is None or (status == 200 and not texts):
        return ""
    return error.kind

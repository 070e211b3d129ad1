"""How many tokens a text has, roughly, for a stream that gives no count."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from notif_router.llm.dialects.request import prompt_of
from notif_router.llm.privacy import texts_in

# A tokenizer keeps a common word whole, and cuts long words, numbers and runs of signs.
_TOKEN = re.compile(r"[^\W\d_\u2e80-\uffff]{1,7}|\d{1,2}|[^\s\w]{1,2}|\n+|\S")
_SAMPLE = 20_000
_TOKENS_AROUND_A_MESSAGE = 4
# An image or a document, which is not billed by the length of its text.
_ENCODED = re.compile(r"(?:data:[\w/+.-]+;base64,)?[\w+/=-]{500}")


def tokens_in(texts: Iterable[str]) -> int:
    text = "\n".join(text for text in texts if not _ENCODED.match(text))
    sample = text if len(text) <= _SAMPLE else text[: _SAMPLE // 2] + text[-_SAMPLE // 2 :]
    return round(len(_TOKEN.findall(sample)) * len(text) / max(len(sample), 1))


def tokens_of_a_request(request: Mapping[str, Any]) -> int:
    texts = list(texts_in(prompt_of(request)))
    tools = [json.dumps(request["tools"], default=str)] if request.get("tools") else []
    return tokens_in([*texts, *tools]) + _TOKENS_AROUND_A_MESSAGE * len(texts)

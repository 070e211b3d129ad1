"""Whether Hermes will go on after a failed call. Its hook fires before it has decided, so this follows its rules."""

import json
import re
from typing import Any

from notif_router.sources import as_line
from notif_router.support.loose_json import as_dict

# Hermes answers these by compressing the conversation, and then counts its attempts from zero again.
_OVERFLOWS = ("context_overflow", "payload_too_large")
# It tries again after these, even when it has marked the error as not retryable.
_ALWAYS_RETRIED = ("rate_limit", "overloaded", "long_context_tier", "thinking_signature")
# It takes these for mistakes in its own request, and stops at once whatever the counts say.
_NEVER_RETRIED = ("ValueError", "TypeError")
_NO_REPLY_TO_READ = re.compile(r"NoneType.{0,40}not iterable")
# By default it never summarises the first three messages, nor the last four.
_PROTECTED_MESSAGES = 7
_MESSAGE = re.compile(r'"role": "(?:user|assistant|tool)"|"type": "function_call(?:_output)?"')
_IMAGE = re.compile(r'"type": "(?:image|image_url|input_image)"')
# The provider has said how much output would fit, and Hermes asks again for that much.
_ROOM_FOR_OUTPUT = re.compile(
    r"available[_ ]tokens|range of max_tokens should be|\d in the output|requested \d+ output tokens", re.IGNORECASE
)
_OUTPUT_SETTING = re.compile(r"max_(?:output_|completion_)?tokens")
_A_BOUND = re.compile(r"should be|must be|less than or equal")
_LONG_INPUT = re.compile(r"(?:prompt|input) (?:is )?too long|input token|prompt (?:length|contains)|reduce the length")
_LARGEST_NUMBER = 1e9
_MOST_DIGITS = 8
_LONGEST_WORDS = 2000


def will_try_again(extra: dict[str, Any]) -> bool:
    reason = as_line(extra.get("reason"))
    error = as_dict(extra.get("error"))
    words = as_line(error.get("message"), _LONGEST_WORDS)
    if asks_for_too_much_output(extra):
        return False
    if reason in _OVERFLOWS:
        return _can_shorten(extra.get("request"), reason, words)
    if error.get("type") in _NEVER_RETRIED and not _NO_REPLY_TO_READ.search(words):
        return False
    if extra.get("retryable") is False and reason not in _ALWAYS_RETRIED:
        return False
    count, most = as_number(extra.get("retry_count")), as_number(extra.get("max_retries"))
    if count is None or most is None:
        # Nothing says that another attempt will come, and an alert too many beats none.
        return False
    # Hermes calls the hook before it counts the attempt, so its last one has retry_count = max_retries - 1.
    return count + 1 < most


def asks_for_too_much_output(extra: dict[str, Any]) -> bool:
    """Hermes calls this an overflow too, but it stops at once, since a shorter conversation would not help."""
    words = as_line(as_dict(extra.get("error")).get("message"), _LONGEST_WORDS).lower()
    if extra.get("reason") != "context_overflow" or _ROOM_FOR_OUTPUT.search(words) or _LONG_INPUT.search(words):
        return False
    return bool(_OUTPUT_SETTING.search(words) and _A_BOUND.search(words))


def as_number(value: object) -> float | None:
    if isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) <= _MOST_DIGITS:
        return int(value)
    if isinstance(value, int | float) and 0 <= value < _LARGEST_NUMBER:
        return value
    return None


def _can_shorten(request: object, reason: str, words: str) -> bool:
    if _ROOM_FOR_OUTPUT.search(words):
        return True
    # Of a large request, the hook gets only the start of its JSON. So the JSON is searched in either case.
    request_json = as_dict(request).get("preview")
    if not isinstance(request_json, str):
        request_json = json.dumps(request)
    if reason == "payload_too_large" and _IMAGE.search(request_json):
        # Hermes drops the images that its tools have returned.
        return True
    return len(_MESSAGE.findall(request_json)) > _PROTECTED_MESSAGES

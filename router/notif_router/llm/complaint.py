"""Find what a provider really said in an error, however deep it is wrapped."""

import html
import re
from dataclasses import dataclass, field
from typing import Any

from notif_router.llm.dialects.reply import parse_json
from notif_router.support.text import clip, one_line

_MESSAGE_KEYS = (
    "message",
    "msg",
    "detail",
    "status_msg",
    "error_msg",
    "error_message",
    "description",
    "title",
    "Message",
)
_LABEL_KEYS = (
    "code",
    "Code",
    "type",
    "status",
    "status_code",
    "error_code",
    "error_type",
    "reason",
    "limit_source",
    "quotaId",
)
# Only these are opened. Others, such as `flagged_input`, `input` and `failed_generation`, repeat the prompt.
_WRAPPER_KEYS = (
    "error",
    "errors",
    "metadata",
    "raw",
    "innererror",
    "details",
    "violations",
    "base_resp",
    "Response",
    "Error",
)
_SAYS_NOTHING = re.compile(r"(?:provider returned error|error|unknown error|upstream error)\.?", re.IGNORECASE)
_PART_OF_A_DELAY = r"(\d{1,6}(?:\.\d+)?) ?(ms|milli|[smhd])[a-z]*"
_DELAY = re.compile(
    rf"(?:again|retry|resets?|wait)(?: in| after| for)? ((?:{_PART_OF_A_DELAY}[, ]*){{1,4}})", re.IGNORECASE
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass
class Complaint:
    messages: list[str] = field(default_factory=list)
    # Codes and types, as the provider spells them.
    labels: list[str] = field(default_factory=list)
    retry_delay: float | None = None

    @property
    def reason(self) -> str:
        telling = [text for text in dict.fromkeys(self.messages) if not _SAYS_NOTHING.fullmatch(text)]
        named = [label for label in self.labels if not label.isdecimal()]
        return " ".join(telling[:3] or named[:1] or self.messages[:1])

    @property
    def status(self) -> int | None:
        """An HTTP status that the body gives, which is the real one when the reply's own is 200."""
        return next((int(it) for it in self.labels if re.fullmatch(r"[45]\d\d", it)), None)


def read_complaint(error: Any) -> Complaint:
    complaint = Complaint()
    _gather(error, complaint, 0)
    complaint.retry_delay = complaint.retry_delay or _delay_in(" ".join(complaint.messages))
    return complaint


def _delay_in(text: str) -> float | None:
    """As in "try again in 4.2s", "retry after 20 seconds" or "resets in 2h 5m"."""
    found = _DELAY.search(text)
    if found is None:
        return None
    parts = re.findall(_PART_OF_A_DELAY, found[1].lower())
    return sum(float(number) * _SECONDS["ms" if unit in ("ms", "milli") else unit[0]] for number, unit in parts) or None


def _gather(value: Any, complaint: Complaint, depth: int) -> None:
    if depth > 12:
        return
    if isinstance(value, list):
        for item in value[:5]:
            _gather(item, complaint, depth + 1)
    elif isinstance(value, dict):
        _gather_object(value, complaint, depth)
    elif isinstance(value, str) and value.strip():
        # A gateway often quotes the provider's JSON, alone or after a few words of its own.
        start = re.search(r"\[?\s*\{", value[:300])
        if start and isinstance(inner := parse_json(value[start.start() :]), dict | list):
            before = len(complaint.messages)
            _gather(inner, complaint, depth + 1)
            if len(complaint.messages) > before or not value[: start.start()].strip():
                return
        complaint.messages.append(clip(one_line(_without_markup(value[:50_000])), 2000))


def _gather_object(error: dict[str, Any], complaint: Complaint, depth: int) -> None:
    complaint.labels += [str(error[key])[:200] for key in _LABEL_KEYS if type(error.get(key)) in (str, int)]
    if delay := re.fullmatch(r"(\d{1,6}(?:\.\d+)?)s", str(error.get("retryDelay"))):
        complaint.retry_delay = float(delay[1])
    if isinstance(error.get("loc"), list) and isinstance(error.get("msg"), str):
        complaint.messages.append(clip(f"{'.'.join(map(str, error['loc']))}: {error['msg']}", 500))
        return
    for key in (*_MESSAGE_KEYS, *_WRAPPER_KEYS):
        _gather(error.get(key), complaint, depth + 1)


def _without_markup(text: str) -> str:
    if not text.lstrip().startswith("<"):
        return text
    if heading := re.search(r"(?i)<(title|h1|message)[^<>]{0,200}>([^<]{1,500})<", text):
        return html.unescape(heading[2])
    return html.unescape(re.sub(r"<[^<>]*>", " ", text.partition("<script")[0]))

"""Name the kind of a provider's error. Its words come first, because the status alone misleads."""

import re

from notif_router.llm.complaint import Complaint


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# All are matched against the codes and messages in lower case, with "_" and "-" read as spaces.
_CONTEXT = _any_of(
    r"context (?:length|window|size|limit|overflow)|exceeds? (?:the )?(?:available |model'?s? )?context",
    r"max(?:imum)? (?:model|prompt|input|sequence|seq) len|contextwindowexceeded|context the overflows",
    r"(?:prompt|input|messages?|conversation)(?: \w+){0,2} (?:is |are |was )?too (?:long|large)",
    r"input (?:token count|tokens?|length).{0,60}exceed|too many (?:input|prompt) tokens|range of input length",
    r"(?:prompt|requested tokens|token count).{0,40}exceeds? (?:the )?(?:model's )?(?:max|limit)",
    r"in the prompt cannot exceed",
    r"reduce the length of the (?:messages|prompt)|exceeded model token limit|`inputs` tokens",
)
_FILTER = _any_of(
    r"content ?(?:filter|policy|management|exists risk|moderation|safety)|responsible ?ai|acceptable use",
    r"(?:moderation|guardrail)(?! service| restrictions)",
    r"safety (?:system|filter|setting|reason|polic|check)|\bflagged\b|prohibited content|usage (?:polic|guideline)",
    r"inappropriate content|data ?inspection ?failed|(?:sensitive|unsafe) (?:content|words)|new sensitive",
    r"policy violation|\b(?:bio|cyber) policy|considered high risk|blocked (?:due to|by|for) safety|敏感",
)
_CLEARS_BY_WAITING = _any_of(r"in flight|per ?hour|per ?min(?:ute)?|per ?second|\b[rt]pm\b|concurren")
_RETRY_SOON = _any_of(r"(?:retry|try again) (?:in|after) \d{1,2}(?:\.\d+)? ?(?:ms|s|sec|seconds)\b")
_DAILY = _any_of(r"/ ?(?:day|month)|per ?day|\b[rt]pd\b|\bdaily\b|per ?month|\bmonthly\b|\bweekly\b")
_OUT_OF_MONEY = _any_of(
    r"insufficient (?:\w+ )?(?:quota|balance|credit|fund)|(?:balance|credits?) (?:is |are )?(?:too low|insufficient)",
    r"(?:out of|not enough|no|more|enough|available|purchase|add|any) (?:\w+ )?(?:credits|balance|funds)\b",
    r"(?:credits?|balance|quota) (?:\w+ ){0,3}(?:exhausted|depleted|used up|not enough)|payment required|arrear",
    r"budget (?:\w+ ){0,2}exceeded|exceeded ?(?:\w+ ){0,3}budget",
    r"(?:spend(?:ing)?|billing|credit) (?:hard )?(?:limit|cap)",
    r"budget (?:\w+ )?(?:reached|exhausted)|(?:negative|zero) balance",
    r"balance is (?:zero|negative|empty)|make a payment",
    r"(?:monthly|daily|weekly) (?:\w+ )?(?:limit|cap|quota|budget)",
    r"key limit exceeded|usage limits?\b|billing (?:\w+ ){0,2}(?:not active|disabled|error)|recharge|top up|余额不足",
    r"使用上限|额度已?用[完尽]|limit will reset at|\d+ hour (?:\w+ )?(?:limit|cap|quota)",
)
_QUOTA = _any_of(r"exceeded your (?:current )?quota|quota (?:\w+ ){0,2}exceeded|out of quota")
_AUTH = _any_of(
    r"(?:invalid|incorrect|missing|expired|revoked|wrong|no|bad) (?:x )?"
    r"(?:api ?key|auth|credentials|bearer|access token)",
    r"(?:api ?key|security token) (?:\w+ ){0,5}"
    r"(?:not valid|invalid|incorrect|expired|missing|required|revoked|not found)",
    r"invalid (?:token\b(?! id)|subscription key)|api ?key (?:is |was |has been )?disabled",
    r"authentication ?(?:error|fail|required)|unauthenticated|unauthori[sz]ed|permission (?:denied|error)",
)
_RATE = _any_of(r"rate ?limit|too many requests|throttl|resource (?:has been )?exhausted|slow down")
_OVERLOADED = _any_of(r"overloaded|at capacity|over capacity|server (?:is )?(?:too )?busy|high demand")
_TIMEOUT = _any_of(r"time ?out|timed out|deadline exceeded")
_BAD_TOOL_CALL = _any_of(
    r"tool use failed|malformed function call|failed to (?:call a function|parse tool)|parsing tool call|json validate"
)
_CUT_JSON = _any_of(r"unexpected end of (?:json|input)|missing closing quote|unterminated string|eof while parsing")
_BAD_REQUEST = _any_of(
    r"invalid (?:request|argument|param)|bad ?request|unexpected endpoint|not found|does not exist|unknown model",
    r"invalid (?:prompt|image|base64)|image (?:file )?(?:too|parse)|empty image|download image|residency mismatch",
    r"unsupported|not supported|no such model|no models? (?:are )?loaded|validation",
)
_NEVER_FITS = re.compile(r"limit:? ([\d,]+).{0,40}?requested:? ~?([\d,]+)")


def classify(status: int, complaint: Complaint) -> tuple[str, bool]:
    """The kind, and whether the very same request may succeed shortly."""
    # What stands in single quotes is the request's own: a parameter, a tool, a piece of the prompt.
    messages = (re.sub(r"(?<!\w)['`][^'`]{1,300}['`](?!\w)", " ", text) for text in complaint.messages)
    said = re.sub("[_-]", " ", " | ".join((*complaint.labels, *messages)).lower())
    return _by_cause(status, said) or _by_status(status, said)


def _by_cause(status: int, said: str) -> tuple[str, bool] | None:
    is_limit = status in (402, 413, 429) or bool(_RATE.search(said) or _QUOTA.search(said))
    if _CONTEXT.search(said) and not (is_limit and _CLEARS_BY_WAITING.search(said)):
        return "context_length", False
    if _FILTER.search(said) and status not in (401, 404, 429, 502, 503, 504):
        return "content_filter", False
    # Gemini gives a short delay with a daily cap too, and then its quota's id is the sign.
    if is_limit and _RETRY_SOON.search(said) and not re.search(r"perday|\b[rt]pd\b", said):
        return "rate_limited", True
    if is_limit and _DAILY.search(said):
        return "quota", False
    # A rate limit's message often ends by suggesting a payment, so its window is looked for first.
    if is_limit and _CLEARS_BY_WAITING.search(said):
        sizes = [int(size.replace(",", "") or 0) for size in (_NEVER_FITS.findall(said) or [()])[0]]
        return "rate_limited", not sizes or sizes[1] <= sizes[0]
    if _OUT_OF_MONEY.search(said) and not (status == 429 and "rate limit" in said and "insufficient" not in said):
        return "quota", False
    if _QUOTA.search(said) and "rate limit" not in said:
        return "quota", False
    if (
        _AUTH.search(said)
        and status != 429
        and not (status >= 500 and re.search("unavailable|permission denied", said))
    ):
        return "auth", False
    if _BAD_TOOL_CALL.search(said):
        return ("truncated", False) if _CUT_JSON.search(said) else ("malformed", True)
    if _OVERLOADED.search(said) and not _RATE.search(said):
        return "provider_error", True
    return ("rate_limited", True) if _RATE.search(said) and status != 401 else None


def _by_status(status: int, said: str) -> tuple[str, bool]:
    if status in (401, 403, 407):
        return "auth", False
    if status == 402:
        return "quota", False
    if status == 429:
        return "rate_limited", True
    if status == 413:
        return "context_length", False
    if status in (408, 504, 522, 524) or (not 300 <= status < 500 and _TIMEOUT.search(said)):
        return "timeout", True
    if status in (409, 424, 425, 498) or (status >= 500 and status not in (501, 505)):
        return "provider_error", True
    return ("bad_request", False) if status >= 300 or _BAD_REQUEST.search(said) else ("provider_error", True)

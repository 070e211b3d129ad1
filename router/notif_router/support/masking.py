"""Find secrets by the name of their key and by their shape in text.

Every pattern starts at a literal and has bounded or single repeats, so the time is linear in the text.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache

from notif_router.support.text import COLOUR_CODE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MASK = "[masked]"

_SECRET_ENDINGS = (
    *("password", "passwd", "passphrase", "motdepasse", "secret", "token", "jwt", "authorization"),
    *("cookie", "credential", "apikey", "accesskey", "secretkey", "privatekey", "signingkey", "authkey"),
    *("encryptionkey", "masterkey", "licensekey", "subscriptionkey", "accountkey", "clientkey", "appkey"),
    *("secretkeybase", "webhookurl", "connectionstring", "pgpass"),
)
_SECRET_LAST_WORDS = {"pass", "pwd", "pw", "mdp", "auth", "bearer", "dsn"}
_NEUTRAL_LAST_WORDS = {"value", "hash", "header", "b64", "base64", "old", "new", "prod", "confirmation"}
_COUNTING_WORDS = {"max", "min", "num", "total", "per", "first", "last", "stop", "eos", "has"}
_TOKEN_LISTS = {"access", "refresh", "api", "auth", "bearer", "bot", "session"}
_PLAIN_KEYS = "cache|idempoten|primary|foreign|partition|sort|object|public|session|routing|dedup|group|unique"
_PROMPT_KEYS = {"prompt", "systemprompt", "userprompt"}


@lru_cache(maxsize=2048)
def is_secret_key(key: str) -> bool:
    """`api_key`, `X-Auth-Token` and `dbPassword` are; `max_tokens` and `token_count` are not."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+(?:64)?", key)]
    while len(words) > 1 and words[-1] in _NEUTRAL_LAST_WORDS:
        words.pop()
    if not words:
        return False
    before = words[-2] if len(words) > 1 else ""
    if words[-1] == "tokens":
        return before in _TOKEN_LISTS
    if words[-1] in ("token", "pass") and before in _COUNTING_WORDS:
        return False
    joined = "".join(words)
    return (
        words[-1] in _SECRET_LAST_WORDS
        or joined in _PROMPT_KEYS
        or (not joined.endswith("tokens") and joined.removesuffix("s").endswith(_SECRET_ENDINGS))
    )


def is_secret_field(key: str, value: object) -> bool:
    """`openai_key` is one when its value looks like a key; `cache_key` never is."""
    if value is None or type(value) is bool:
        return False
    if is_secret_key(key):
        return True
    return (
        _may_hold_a_key(key)
        and isinstance(value, str)
        and bool(re.fullmatch(r"\W{0,3}(?=\S*\d)[\w+=-]{16,}\W{0,2}", value))
    )


def may_name_a_secret(key: str) -> bool:
    return is_secret_key(key) or _may_hold_a_key(key)


def _may_hold_a_key(key: str) -> bool:
    return key.endswith(("_key", "_KEY", "-key", "Key")) and not re.search(_PLAIN_KEYS, key.lower())


def mask_text(text: str) -> str:
    if "\x1b" in text:
        # A colour code would hide where a secret starts, and posts leave it out anyway.
        text = re.sub(COLOUR_CODE, "", text)
    lowered = text.lower()
    if not _any_hint()(lowered):
        return text
    for hints, pattern, replacement in _SHAPES:
        if any(hint in lowered for hint in hints):
            text = re.sub(pattern, replacement, text)
    return text


def _mask_assignment(found: re.Match[str]) -> str:
    name, separator, value = found["name"], found["separator"], found["value"]
    if value in ("None", "null", "true", "false", "True", "False") or not is_secret_field(name, value):
        return found[0]
    if quote := re.match(r"b?\\?[\"']", value):
        closing = quote[0].lstrip("b")
        return name + separator + quote[0] + MASK + (closing if value.endswith(closing) else "")
    # In prose, "Unexpected token: <" and "missing secret: DB_PASSWORD" state a cause and hold no secret.
    is_prose = separator.strip() == ":" and not re.search("passw|pwd|passe", name, re.IGNORECASE)
    # "KeyError: 'password': not found" is prose too.
    is_prose |= separator.strip() in ("':", '":')
    return found[0] if is_prose and not _looks_random(value) else name + separator + MASK


def _mask_pair(found: re.Match[str]) -> str:
    """['password', 'username'] is a list of names."""
    return _mask_assignment(found) if _looks_random(found["value"].strip("\"'")) else found[0]


def _mask_if_random(found: re.Match[str]) -> str:
    return found[1] + MASK if _looks_random(found[2]) else found[0]


def _looks_random(value: str) -> bool:
    is_words = re.fullmatch(_WORDS, value)
    return len(value) >= 6 and not is_words


# DB_PASSWORD, expired, invalid_grant, postgresProd.
_WORDS = r"(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z][a-z]{0,17}+(?:_[a-z]{1,12}+|[A-Z]{1,2}[a-z]{3,12}+){0,3})\.?"
# Where a word starts, also after a line break that repr() or JSON has spelt out.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%20))"
_KEEP_PREFIX = r"\1" + MASK
_KEY_WORDS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "jwt", "dsn")
_VENDOR_PREFIXES = (
    *("sk-", "sk_", "rk_live_", "gsk_", "xai-", "hf_", "r8_", "pplx-", "nvapi-", "tvly-", "whsec_", "npm_"),
    *("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-", "xapp-"),
    *("csk-", "ya29.", "pypi-", "n8n_api_", "nrt_"),
)

# Each shape: substrings without which it cannot match, its pattern, and its replacement.
_SHAPES: tuple[tuple[tuple[str, ...], str, str | Callable[[re.Match[str]], str]], ...] = (
    (
        ("private key",),
        r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----|\Z)",
        MASK,
    ),
    (("eyj",), _START + r"(?<![_-])eyJ[\w-]{5,}+\.[\w-]{2,}+\.[\w.-]*", MASK),
    # A password may hold "@" or "/"; "host:8065/@user" holds none.
    (("://",), r"(://[^\s/:\[]{0,200}:)(?!\d{1,5}[/?\"',])[^\s\"]{1,300}(?=@[\w\[])", _KEEP_PREFIX),
    (("://",), r"(://)[\w-]{16,300}(?=@)", _KEEP_PREFIX),
    (("/hooks/",), r"(https?://[^\s\"']{1,300}?/hooks/)[A-Za-z0-9][\w/-]*", _KEEP_PREFIX),
    (("/hooks/",), r"(/hooks/)[a-z0-9]{20,}+(?![.\w]\w)", _KEEP_PREFIX),
    (
        ("hook", "/bot"),
        r"(hooks\.slack\.com/\w{1,20}/|/api/webhooks/|/webhookb2/|/webhook(?:-test)?/(?=[0-9a-f]{8}-)"
        r"|/bot(?=\d{5,15}:))[\w/@:-]+",
        _KEEP_PREFIX,
    ),
    (
        ("authorization",),
        r"(?i)(authorization\\?[\"']?\s{0,3}[:=,]\s{0,3}b?\\?[\"']?(?:bearer|basic|token|bot|key|apikey) +)"
        r"[^\s\"'\\]+",
        _KEEP_PREFIX,
    ),
    (("bearer",), "(?i)" + _START + r"(bearer(?:\s{1,3}|%20))([\w.~+/=-]+)", _mask_if_random),
    (("cookie",), r"(?i)(cookie\\?[\"']?: ?\\?[\"']?)[\w.-]{1,80}=[^\n\"']*", _KEEP_PREFIX),
    (
        _VENDOR_PREFIXES,
        rf"{_START}(?:{'|'.join(map(re.escape, _VENDOR_PREFIXES))})"
        r"(?=[\w-]{0,60}[A-Z0-9]|[\w-]{0,20}[a-z]{16})[\w-]{10,}",
        MASK,
    ),
    (("akia", "asia", "aiza"), r"\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{20,})", MASK),
    (("key=", "sig=", "signature="), r"(?i)([?&](?:key|sig|[\w-]{0,10}signature)=)[^\s&\"']+", _KEEP_PREFIX),
    (("api key",), r"(?i)(api key(?: provided| is)?:? {1,3}[\"']?)([\w.*-]*\d[\w*-]*)", _mask_if_random),
    (
        ("--",),
        r"(--(?:[a-z]{1,12}[_-])?(?:password|token|api[_-]?key|secret)(?: +|[\"'], ?[\"']))[^\s\"'-][^\s\"']*",
        _KEEP_PREFIX,
    ),
    (("-u",), r"((?:\s|[\"'])(?:-u|--user)(?: +|[\"'], ?)[\"']?[\w.@-]{1,80}:)(?!\d{1,5}\b)[^\s\"']+", _KEEP_PREFIX),
    (("mot de passe",), r"(?i)(mot de passe\s?[:=] ?)(\S+)", _mask_if_random),
    # A header as a pair: ('x-api-key', '…').
    (
        _KEY_WORDS,
        r"(?P<name>(?<=[(\[][\"'])[\w-]{3,40}+)(?P<separator>[\"'], ?)(?P<value>b?[\"'][^\"'\n]{8,4000}[\"'])",
        _mask_pair,
    ),
    (
        _KEY_WORDS,
        rf"(?i)(?<![\w-])(?P<name>[\w-]{{0,60}}?(?:{'|'.join(_KEY_WORDS)})"
        r"(?:words?|wd|phrase|e|s|orization)?(?:[_-]?(?:\d{1,2}|value|hash|base|prod))?)"
        r"(?P<separator>\\?[\"']?[ \t]{0,3}(?:=>|:|=(?!=))[ \t]{0,3}(?:\[(?=[\"']))?)"
        r"(?!\\?[\"']?(?:(?:bearer|basic|token|bot|key|apikey) +)?\[masked\])"
        r"(?P<value>\\\"[^\"\n]{0,4000}\"|b?\"(?:[^\"\\\n]|\\.){0,4000}\"?|b?'[^'\n]{0,4000}'?"
        r"|(?:[^\s&,;\"'(){}\[\]]|[&,;](?![\w.-]{1,40}[=:]|\s|$)){1,4000})",
        _mask_assignment,
    ),
)


@cache
def _any_hint() -> Callable[[str], object]:
    hints = sorted({hint for shape in _SHAPES for hint in shape[0]})
    return re.compile("|".join(map(re.escape, hints))).search

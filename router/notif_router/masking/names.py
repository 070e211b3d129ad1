"""Tell whether a name marks its value as a secret, and whether a value looks like one."""

from __future__ import annotations

import re
from functools import lru_cache

MASK = "[masked]"

_SECRET_ENDINGS = (
    *("password", "passwd", "passphrase", "motdepasse", "secret", "token", "jwt", "authorization"),
    *("cookie", "credential", "apikey", "accesskey", "secretkey", "privatekey", "signingkey", "authkey"),
    *("encryptionkey", "masterkey", "licensekey", "subscriptionkey", "accountkey", "clientkey", "appkey"),
    *("secretkeybase", "webhookurl", "connectionstring", "pgpass", "pgpw", "sshpass", "ntfytopic"),
)
# French puts the telling word first, as in `mdp_admin` and `cle_api_stripe`.
_FRENCH = (
    r"(?:^| )(?:mdp|jeton|(?:mot|phrase) de passe|cleapi"
    r"|clef? (?:d |de )?(?:api|secrete|privee|acces|chiffrement))(?: |$)"
)
# In the name of a variable of the environment.
_SECRET_IN_CAPITALS = {"key", "pat", "salt"}
_KEY_OWNERS = {"stripe", "openai", "anthropic", "deepseek", "mistral", "sendgrid", "mailgun", "aws", "ssh", "deploy"}
_SECRET_LAST_WORDS = {"pass", "pwd", "pw", "psk", "mdp", "auth", "bearer", "dsn"}
_NEUTRAL_LAST_WORDS = {"value", "hash", "header", "b64", "base64", "old", "new", "confirmation"}
_NEUTRAL_LAST_WORDS |= {"prod", "production", "live", "test", "dev", "staging"}
_COUNTING_WORDS = {"max", "min", "num", "total", "per", "first", "last", "stop", "eos", "has"}
_TOKEN_LISTS = {"access", "refresh", "api", "auth", "bearer", "bot", "session"}
_PLAIN_KEYS = "cache|idempoten|primary|foreign|partition|sort|object|public|session|routing|dedup|group|unique"
_PROMPT_KEYS = {"prompt", "systemprompt", "userprompt"}
# The spelling is exact, because `session_id` and `sessionId` usually name a conversation.
_SESSION_COOKIES = {"sessionid", "JSESSIONID", "PHPSESSID", "connect.sid", "ASP.NET_SessionId"}
# DB_PASSWORD, expired, invalid_grant, postgresProd.
_WORDS = r"(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z][a-z]{0,17}+(?:_[a-z]{1,12}+|[A-Z]{1,2}[a-z]{3,12}+){0,3})\.?"
_SHORTEST_RANDOM_VALUE = 6
# Long, with a digit or with capitals that start no words.
_LIKE_A_KEY = r"\W{0,3}(?=\S*(?:\d|[a-z][A-Z]{2}[a-z]|[A-Z][a-z][A-Z][a-z][A-Z]))[\w+=-]{16,}\W{0,2}"


@lru_cache(maxsize=2048)
def is_secret_key(key: str) -> bool:
    """`api_key`, `X-Auth-Token` and `dbPassword` are; `max_tokens` and `token_count` are not."""
    if key in _SESSION_COOKIES:
        return True
    # A form's key may still be encoded, as in user%5Bpassword%5D.
    key = re.sub(r"%[0-9A-Fa-f]{2}", " ", key).replace("é", "e").replace("è", "e")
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
    if re.search(_FRENCH, " ".join(words)) or (words[-1] == "key" and before in _KEY_OWNERS):
        return True
    if key.isupper() and before and words[-1] in _SECRET_IN_CAPITALS:
        return not re.search(_PLAIN_KEYS, joined)
    return (
        words[-1] in _SECRET_LAST_WORDS
        or joined in _PROMPT_KEYS
        or joined.endswith(_SECRET_ENDINGS)
        or (not joined.endswith("tokens") and joined.removesuffix("s").endswith(_SECRET_ENDINGS))
    )


def is_secret_field(key: str, value: object) -> bool:
    """`openai_key` is one when its value looks like a key; `cache_key` never is."""
    if value is None or type(value) is bool:
        return False
    if is_secret_key(key):
        return True
    return _may_hold_a_key(key) and isinstance(value, str) and bool(re.fullmatch(_LIKE_A_KEY, value))


def may_name_a_secret(key: str) -> bool:
    return is_secret_key(key) or _may_hold_a_key(key)


def _may_hold_a_key(key: str) -> bool:
    return key.endswith(("_key", "_KEY", "-key", "Key")) and not re.search(_PLAIN_KEYS, key.lower())


def looks_random(value: str) -> bool:
    return len(value) >= _SHORTEST_RANDOM_VALUE and not re.fullmatch(_WORDS, value)


def is_secret_pair(name: str, value: str) -> bool:
    """`('x-api-key', 'f3a9…')` is a header, but `['password', 'username']` is a list of names."""
    if is_secret_key(value) and not looks_random(value):
        return False
    return is_secret_field(name, value) and (looks_random(value) or name.lower().startswith("x-"))

"""The quick test that spares most text from being decoded and searched.

Each rule has hints, which are lower-case substrings without which it cannot match.
"""

from __future__ import annotations

import re
from functools import cache
from itertools import groupby

NAME_HINTS = (
    *("pass", "pw", "psk", "secret", "token", "key", "credential", "auth", "jwt", "dsn"),
    *("cookie", "sessionid", "sessid", ".sid", "_pat", "_salt", "ntfy"),
    *("mdp", "jeton", "clé", "clef", "cle_", "cle-", "cleapi"),
)
VENDOR_PREFIXES = (
    *("sk-", "sk_", "rk_live_", "gsk_", "xai-", "hf_", "r8_", "pplx-", "nvapi-", "tvly-", "whsec_", "npm_"),
    *("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-", "xapp-"),
    *("csk-", "ya29.", "pypi-", "n8n_api_", "nrt_"),
)
SHAPE_HINTS = (
    *("eyj", "://", "@tcp(", "@unix(", "hook", "/bot", "/services/t", "bearer"),
    *("akia", "asia", "aiza", "sig=", "signature=", "-u", "identified by", "sqlplus", "ntfy", "cle api"),
    "phrase secr",
)
COMMAND_HINTS = (
    *("mysql", "maria", "redis-cli", "valkey-cli", "sshpass", "login", "curl", "mongo", "sqlcmd", "ldap"),
    *("keytool", "zip"),
)

# These escapes could hide a hint. An escaped space, quote, comma or line break could not, because no hint holds one.
_HIDING_ESCAPES = (
    r"%(?:2[568def]|3[0-9acd]|[4-7][0-9a-f])",
    r"\\(?:/|(?:u00|x)[2-7])",
    r"&(?:#(?!x27|0?39)|amp;#|colon|sol|equals)",
)


@cache
def any_hint() -> re.Pattern[str]:
    """The pattern that finds, in lower-case text, a hint or an escape that could hide one."""
    hints = sorted({*NAME_HINTS, *VENDOR_PREFIXES, *SHAPE_HINTS, *COMMAND_HINTS})
    branches = list(_HIDING_ESCAPES)
    # `re` tries every branch in turn, so one branch for each first letter is quicker than one for each hint.
    for first_letter, group in groupby(hints, key=lambda hint: hint[0]):
        endings = "|".join(re.escape(hint[1:]) for hint in group)
        branches.append(f"{re.escape(first_letter)}(?:{endings})")
    return re.compile("|".join(branches))

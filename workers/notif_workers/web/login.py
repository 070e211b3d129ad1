"""Signed, expiring passes to the console: a link's ticket, and a browser's session. Neither holds the admin token."""

import os
import time
from collections.abc import Mapping
from typing import Literal

from notif_router.limits import DAY, HOUR
from notif_router.support.tokens import ADMIN, is_among, signatures, tokens
from notif_workers.web.address import public_url

Kind = Literal["ticket", "session"]
LIFE = {"ticket": HOUR, "session": 7 * DAY}


def issue(kind: Kind, variables: Mapping[str, str]) -> str:
    claim = f"{int(time.time()) + LIFE[kind]}-{os.urandom(6).hex()}"
    return f"{claim}-{signatures(tokens(variables, ADMIN), kind, claim)[0]}"


def is_valid(kind: Kind, given: str, variables: Mapping[str, str]) -> bool:
    claim, _, signature = given.rpartition("-")
    is_ours = is_among(signature, signatures(tokens(variables, ADMIN), kind, claim))
    return is_ours and int(claim.partition("-")[0]) > time.time()


def form_tokens(session: str, variables: Mapping[str, str]) -> list[str]:
    """Against cross-site requests. The first goes in forms."""
    return signatures(tokens(variables, ADMIN), "form", session)


def link(variables: Mapping[str, str]) -> str:
    return f"{public_url(variables)}/login?ticket={issue('ticket', variables)}"

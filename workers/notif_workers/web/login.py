"""Signed, expiring passes to the console: a link's ticket, and a browser's session. Neither holds the admin token."""

import contextlib
import os
import time
from collections.abc import Mapping
from typing import Literal

import redis

from notif_router.limits import DAY, HOUR
from notif_router.store import sessions
from notif_router.support.tokens import ADMIN, is_among, signatures, tokens
from notif_workers.web.address import public_url

Kind = Literal["ticket", "session"]
LIFE = {"ticket": HOUR, "session": 7 * DAY}


def issue(kind: Kind, variables: Mapping[str, str]) -> str:
    claim = f"{int(time.time()) + LIFE[kind]}-{os.urandom(6).hex()}"
    return f"{claim}-{signatures(tokens(variables, ADMIN), kind, claim)[0]}"


def is_valid(kind: Kind, given: str, variables: Mapping[str, str], client: redis.Redis) -> bool:
    claim, _, signature = given.rpartition("-")
    if not is_among(signature, signatures(tokens(variables, ADMIN), kind, claim)):
        return False
    expires_at = int(claim.partition("-")[0])
    # While Redis is away nothing can be read or done, and the operator must still be told so.
    with contextlib.suppress(redis.RedisError):
        if kind == "session" and sessions.has_ended(client, claim):
            return False
        if kind == "ticket" and expires_at - LIFE[kind] <= sessions.last_logout_at(client):
            return False
    return expires_at > time.time()


def log_out(session: str, client: redis.Redis) -> None:
    """It also ends the links that were printed so far, since the browser's history still has one."""
    sessions.end_session(client, session.rpartition("-")[0], time.time(), remembered_for=LIFE["session"])


def form_tokens(session: str, variables: Mapping[str, str]) -> list[str]:
    """Against cross-site requests. The first goes in forms."""
    return signatures(tokens(variables, ADMIN), "form", session)


def link(variables: Mapping[str, str]) -> str:
    return f"{public_url(variables)}/login?ticket={issue('ticket', variables)}"

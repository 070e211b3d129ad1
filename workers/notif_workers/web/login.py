"""Signed, expiring passes to the console: a link's ticket, and a browser's session. Neither holds the admin token."""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Mapping
from typing import Literal, NamedTuple

import redis

from notif_router.limits import DAY, HOUR
from notif_router.store import sessions
from notif_router.support.tokens import ADMIN, is_among, signatures, tokens
from notif_workers.web.address import public_url

Kind = Literal["ticket", "session"]
SESSION_SECONDS = 7 * DAY
_PRINTED_LINK_SECONDS, _SENT_LINK_SECONDS = HOUR, 600


class Claim(NamedTuple):
    text: str
    expires_at: int
    # Empty for whoever has the admin token, or the link that `up` prints.
    person: str


def link(variables: Mapping[str, str], person: str = "") -> str:
    ticket = _issue("ticket", variables, person, _SENT_LINK_SECONDS if person else _PRINTED_LINK_SECONDS)
    return f"{public_url(variables)}/login?ticket={ticket}"


def new_session(variables: Mapping[str, str], person: str) -> str:
    return _issue("session", variables, person, SESSION_SECONDS)


def use_ticket(
    given: str, variables: Mapping[str, str], client: redis.Redis, operators: Callable[[], Collection[str]]
) -> Claim | None:
    """It works once. Raises RedisError."""
    claim = _read("ticket", given, variables, operators)
    return claim if claim and sessions.end(client, claim.text, remembered_for=_PRINTED_LINK_SECONDS) else None


def read_session(
    given: str, variables: Mapping[str, str], client: redis.Redis, operators: Callable[[], Collection[str]]
) -> Claim | None:
    claim = _read("session", given, variables, operators)
    # While Redis is away nothing can be read or done, and the operator must still be told so.
    with contextlib.suppress(redis.RedisError):
        if claim and sessions.has_ended(client, claim.text, claim.person, claim.expires_at - SESSION_SECONDS):
            return None
    return claim


def log_out(session: Claim, client: redis.Redis) -> None:
    sessions.end(client, session.text, remembered_for=SESSION_SECONDS)


def form_tokens(session: str, variables: Mapping[str, str]) -> list[str]:
    """Against cross-site requests. The first goes in forms."""
    return signatures(tokens(variables, ADMIN), "form", session)


def _issue(kind: Kind, variables: Mapping[str, str], person: str, seconds: int) -> str:
    claim = "-".join(filter(None, (str(int(time.time()) + seconds), os.urandom(6).hex(), person)))
    return f"{claim}-{signatures(tokens(variables, ADMIN), kind, claim)[0]}"


def _read(
    kind: Kind, given: str, variables: Mapping[str, str], operators: Callable[[], Collection[str]]
) -> Claim | None:
    text, _, signature = given.rpartition("-")
    if not is_among(signature, signatures(tokens(variables, ADMIN), kind, text)):
        return None
    expires_at, _, *name = text.split("-", 2)
    claim = Claim(text, int(expires_at), "".join(name))
    if claim.expires_at <= time.time() or (claim.person and claim.person not in operators()):
        return None
    return claim

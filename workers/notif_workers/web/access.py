"""Who may do what. Tokens are checked before a body is read."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import Annotated

import redis
from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from notif_router.support.phrases import Phrase
from notif_router.support.tokens import ADMIN, SEND, is_among, tokens

Bearer = HTTPAuthorizationCredentials | None
_sending = HTTPBearer(scheme_name=SEND, description="May send.", auto_error=False)
_administering = HTTPBearer(scheme_name=ADMIN, description="May read and act.", auto_error=False)


def variables(request: Request) -> Mapping[str, str]:
    current: Mapping[str, str] = request.app.state.environment.current()
    return current


def client(request: Request) -> redis.Redis:
    found: redis.Redis = request.app.state.client
    return found


async def may_send(request: Request, bearer: Annotated[Bearer, Depends(_sending)]) -> None:
    _require(request, bearer, SEND)


async def may_administer(request: Request, bearer: Annotated[Bearer, Depends(_administering)]) -> None:
    _require(request, bearer, ADMIN)


def _require(request: Request, bearer: Bearer, name: str) -> None:
    given, current = bearer.credentials.strip() if bearer else "", variables(request)
    if is_among(given, tokens(current, name)):
        request.state.is_known = True
        return
    if is_among(given, tokens(current, SEND) + tokens(current, ADMIN)):
        raise HTTPException(403, Phrase("this route takes {name}, not the other token", name=name))
    raise HTTPException(
        401, Phrase("send the header `Authorization: Bearer` with {name}", name=name), {"WWW-Authenticate": "Bearer"}
    )


def require_hermes_signature(request: Request, body: bytes) -> None:
    expected = [
        "sha256=" + hmac.new(key.encode(), body, hashlib.sha256).hexdigest() for key in tokens(variables(request), SEND)
    ]
    if not is_among(request.headers.get("X-Hermes-Signature-256", "").strip().lower(), expected):
        raise HTTPException(
            401, Phrase("the signature is missing or wrong. Hermes's `secret_env` must hold {name}.", name=SEND)
        )
    request.state.is_known = True

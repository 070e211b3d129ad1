"""The routes at which other tools report. The URL holds the key, since many of them cannot set a header."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, PlainTextResponse, Response

from notif_router import limits
from notif_router.intake import senders
from notif_router.sources.senders import SENDERS, Sender, contract, sentry
from notif_router.support import tokens
from notif_router.support.phrases import Phrase
from notif_workers.web import access, bodies
from notif_workers.web.rates import Rates

_EVENTS_PER_REQUEST = 100
_SENTRY_KEY = re.compile(r"sentry_key=([^,\s]+)")
# The SDKs for browsers read the answer.
FOR_BROWSERS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "*"}
REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The key is not this source's."},
    404: {"description": "There is no such kind of sender."},
    413: {"description": "Too large, as sent or once unpacked."},
    422: {"description": "It is not a body of this kind of sender."},
    429: {"description": "The source is past its rate. See Retry-After."},
    503: {"description": "Neither Redis nor the spool can take it. See Retry-After."},
}

router = APIRouter(prefix="/v1/in", tags=["Sending"], responses=REFUSALS)


@router.post("/sentry/{source}/api/{project}/envelope/")
@router.post("/sentry/{source}/api/{project}/store/", include_in_schema=False)
async def take_from_a_sentry_sdk(request: Request, source: str, project: str) -> JSONResponse:
    """An SDK makes this address from its DSN, and puts the key in X-Sentry-Auth, in the query or in the envelope."""
    in_header = _SENTRY_KEY.search(request.headers.get("X-Sentry-Auth") or request.headers.get("Authorization", ""))
    key, body = in_header[1] if in_header else request.query_params.get("sentry_key"), None
    if key is None:
        body = await body_of(request, SENDERS["sentry"].most_bytes)
        key = sentry.key_in(body)
    return JSONResponse(await _take(request, "sentry", source, key, body), headers=FOR_BROWSERS)


@router.options("/sentry/{source}/api/{project}/envelope/", include_in_schema=False)
def answer_a_browsers_preflight() -> Response:
    allowed = {"Access-Control-Allow-Methods": "POST", "Access-Control-Allow-Headers": "*"}
    return Response(status_code=204, headers=FOR_BROWSERS | allowed)


@router.post("/{kind}/{source}/{key}")
@router.api_route("/{kind}/{source}/{key}", methods=["PUT", "GET"], include_in_schema=False)
@router.post("/{kind}/{source}/{key}/", include_in_schema=False)
async def take_from_a_tool(request: Request, kind: str, source: str, key: str) -> Response:
    """The address that `connect KIND --source NAME` prints."""
    report = await _take(request, kind, source, key)
    # Slack's clients check for this very word.
    return PlainTextResponse("ok") if kind == "slack" else JSONResponse(report)


async def _take(
    request: Request, kind: str, source_in_url: str, key: str, body: bytes | None = None
) -> Mapping[str, Any]:
    source = known_source(request, source_in_url, key)
    if kind not in SENDERS:
        raise HTTPException(404, Phrase("the kind of sender is none of {kinds}", kinds=", ".join(SENDERS)))
    sender = SENDERS[kind]
    if sender.has_a_rate and kind != "sentry":
        _refuse_if_past_its_rate(request, source)
    body = await body_of(request, sender.most_bytes) if body is None else body
    return await run_in_threadpool(_parse_and_store, request, sender, source, body)


def known_source(request: Request, source_in_url: str, key: str) -> str:
    source: str = senders.source_from_url(source_in_url)
    request.state.source = source
    if not tokens.is_among(key, tokens.source_keys(access.variables(request), source)):
        raise HTTPException(
            401, Phrase("the key is not this source's. `notif-router connect` prints the current address.")
        )
    request.state.is_known = True
    return source


async def body_of(request: Request, most_bytes: int) -> bytes:
    packed = await bodies.read_at_most(request, most_bytes)
    encoding = request.headers.get("Content-Encoding", "")
    try:
        return await run_in_threadpool(bodies.unpacked, packed, encoding, most_bytes)
    except ValueError as error:
        raise HTTPException(422, str(error)) from None


def _parse_and_store(request: Request, sender: Sender, source: str, body: bytes) -> Mapping[str, Any]:
    counts_as = 1
    try:
        content_type = request.headers.get("Content-Type", "")
        items = sender.parse(contract.Request(body, content_type, request.query_params, time.time()))
        # A program's traces and sessions must not use up the rate that its errors need, nor its errors stop a check-in.
        counts_as = 0
        if sender.has_a_rate and all(isinstance(item, contract.Firing) for item in items):
            _refuse_if_past_its_rate(request, source)
            counts_as = 1 + len(items) // _EVENTS_PER_REQUEST
        return senders.take(items, source)
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    finally:
        _rates(request).count(source, counts_as)


def _refuse_if_past_its_rate(request: Request, source: str) -> None:
    if wait := math.ceil(_rates(request).seconds_to_wait(source)):
        # Without the categories, Sentry's SDKs pause their check-ins too.
        headers = {"Retry-After": str(wait), "X-Sentry-Rate-Limits": f"{wait}:error;default:key"}
        cause = Phrase("a source may send {count} requests a minute", count=limits.REQUESTS_PER_MINUTE)
        raise HTTPException(429, cause, headers | FOR_BROWSERS)


def _rates(request: Request) -> Rates:
    rates: Rates = request.app.state.rates
    return rates

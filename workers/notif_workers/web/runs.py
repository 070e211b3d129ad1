"""The routes at which other tools report their runs. No rate refuses them, since a lost run is a false alarm."""

import threading
import time

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse, Response

from notif_router import limits
from notif_router.intake import senders
from notif_router.sources.senders import contract, healthchecks
from notif_router.support.phrases import Phrase
from notif_workers.web.senders import FOR_BROWSERS, REFUSALS, body_of, known_source

_PINGS = ["GET", "HEAD", "PUT"]
_ONE_REQUEST_AT_A_TIME = threading.Lock()

router = APIRouter(prefix="/v1/in", tags=["Sending"], responses=REFUSALS)


@router.post("/healthchecks/{source}/{key}/{path:path}")
@router.api_route("/healthchecks/{source}/{key}/{path:path}", methods=_PINGS, include_in_schema=False)
@router.api_route("/healthchecks/{source}/{key}", methods=[*_PINGS, "POST"], include_in_schema=False)
async def take_a_ping(request: Request, source: str, key: str, path: str = "") -> Response:
    """`path` is JOB, JOB/start, JOB/fail, JOB/log or JOB/EXIT_STATUS, as with healthchecks. The body is the log."""
    source = known_source(request, source, key)
    job, _, ending = path.strip("/").partition("/")
    if not job:
        raise HTTPException(404, Phrase("add the job's name to the address, as in /backup"))
    sent = contract.Request(await body_of(request, limits.LARGE_REQUEST_BYTES), "", request.query_params, time.time())
    try:
        await run_in_threadpool(lambda: senders.take(healthchecks.parse(job, ending, sent), source))
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    return PlainTextResponse("OK", headers=FOR_BROWSERS | {"Ping-Body-Limit": str(healthchecks.LOG_BYTES)})


@router.post("/otlp/{source}/{key}/v1/traces")
@router.post("/otlp/{source}/{key}", include_in_schema=False)
async def take_traces(request: Request, source: str, key: str) -> Response:
    """OTLP over HTTP, as protobuf or JSON."""
    source = known_source(request, source, key)
    body = await body_of(request, limits.LARGE_REQUEST_BYTES)
    try:
        await run_in_threadpool(_take_spans, request, source, body)
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    return _all_taken(request)


@router.head("/otlp/{source}/{key}/v1/traces", include_in_schema=False)
@router.post("/otlp/{source}/{key}/v1/logs", include_in_schema=False)
@router.post("/otlp/{source}/{key}/v1/metrics", include_in_schema=False)
def take_nothing(request: Request, source: str, key: str) -> Response:
    """n8n asks at each start whether the address answers. An SDK sends its logs and metrics to the same one."""
    known_source(request, source, key)
    return _all_taken(request)


def _take_spans(request: Request, source: str, body: bytes) -> None:
    # Protobuf takes megabytes, which a router that gets no traces is spared.
    from notif_router.sources.traces.runs import runs_in
    from notif_router.sources.traces.spans import read_spans

    spans = read_spans(body, is_json=_is_json(request))
    with _ONE_REQUEST_AT_A_TIME:
        runs = runs_in(spans, source, request.app.state.waiting_spans)
    senders.take(runs, source)


def _all_taken(request: Request) -> Response:
    if _is_json(request):
        return Response("{}", media_type="application/json")
    return Response(media_type="application/x-protobuf")


def _is_json(request: Request) -> bool:
    return "json" in request.headers.get("Content-Type", "").lower()

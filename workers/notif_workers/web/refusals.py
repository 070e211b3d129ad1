"""Count the requests of senders that are refused. A tool that is wired wrongly often shows the answer to nobody."""

import contextlib
import re

import redis
import structlog
from fastapi import Request

from notif_router.producer.envelope import label
from notif_router.store.health.refusals import count_refusal
from notif_router.support.phrases import labelled, same_phrase
from notif_workers.web import access

log = structlog.get_logger()

_LONGEST_SOURCE, _LONGEST_CAUSE = 100, 300
# Any other part of a path may be a key.
_PLAIN_WORD = re.compile(r"[a-z-]{0,20}|v?\d{1,3}|n8n")


def note_refusal(request: Request, status: int, cause: str, source: object = None) -> None:
    if not _is_from_a_sender(request):
        return
    source = source or getattr(request.state, "source", None) or _source_named_in(request)
    if not hasattr(request.state, "source"):
        cause = labelled(f"{request.method} {_without_keys(request.url.path)}", cause)
    name, cause = label(source, _LONGEST_SOURCE) or "http", same_phrase(label(cause, _LONGEST_CAUSE), cause)
    is_known = getattr(request.state, "is_known", False)
    # If Redis is away, `status` says that already.
    with contextlib.suppress(redis.RedisError):
        if count_refusal(access.client(request), name, status, cause, is_known=is_known) == 1 and is_known:
            log.warning("request_refused", source=name, status=status, cause=cause)


def _is_from_a_sender(request: Request) -> bool:
    route = request.scope.get("route")
    if route is None:
        return request.method in ("POST", "PUT")
    return "Sending" in route.tags


def _source_named_in(request: Request) -> str | None:
    if found := re.match(r"/v1/(?:in/[^/]+|hermes)/([^/]+)", request.url.path):
        return found[1]
    return request.query_params.get("source") or ("n8n" if request.url.path == "/v1/n8n" else None)


def _without_keys(path: str) -> str:
    return "/".join(part if _PLAIN_WORD.fullmatch(part) else "…" for part in path.split("/"))

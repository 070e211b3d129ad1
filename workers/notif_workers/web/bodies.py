"""Read a request's body within bounds."""

import asyncio
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from notif_router import limits
from notif_router.sources.bodies import parse_json
from notif_router.support.compression import TooLargeError, Unpacker, UnpackError
from notif_router.support.phrases import Phrase

_SECONDS = 30


async def read_body(request: Request) -> bytes:
    return await read_at_most(request, limits.REQUEST_BYTES)


async def read_body_of_n8n(request: Request) -> bytes:
    return await read_at_most(request, limits.N8N_REQUEST_BYTES)


async def read_at_most(request: Request, most_bytes: int) -> bytes:
    if int(request.headers.get("Content-Length", 0)) > most_bytes:
        raise _too_large(most_bytes)
    body = bytearray()
    try:
        async with asyncio.timeout(_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise _too_large(most_bytes)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, Phrase("the body did not arrive")) from None
    return bytes(body)


def unpacked(body: bytes, encoding: str, most_bytes: int) -> bytes:
    # Some tools give their character set as the encoding.
    if encoding.strip().lower() in ("utf-8", "utf8"):
        return body
    try:
        return Unpacker(encoding, most_bytes).feed(body)
    except TooLargeError:
        raise HTTPException(
            413, Phrase("a request holds {size} MiB at most, once unpacked", size=most_bytes // limits.MIB)
        ) from None
    except UnpackError as error:
        raise HTTPException(422, Phrase("the body cannot be unpacked: {cause}", cause=str(error))) from None


def parse(body: bytes, *, deepest: int) -> Any:
    try:
        return parse_json(body, deepest=deepest)
    except ValueError as error:
        raise HTTPException(422, str(error)) from None


def _too_large(most_bytes: int) -> HTTPException:
    return HTTPException(
        413, Phrase("a request holds {size} MiB at most", size=most_bytes // limits.MIB), {"Connection": "close"}
    )

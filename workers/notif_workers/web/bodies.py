"""Read a request's body within bounds, whatever its Content-Type says."""

import asyncio
import json
import re
from itertools import accumulate
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from notif_router.limits import REQUEST_BYTES
from notif_router.support.text import decode_file

_SECONDS = 30
_NOT_A_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)
_STEP = {"[": 1, "{": 1, "]": -1, "}": -1}


async def read_body(request: Request) -> bytes:
    too_large = HTTPException(413, "a request holds 1 MiB at most", {"Connection": "close"})
    if int(request.headers.get("Content-Length", 0)) > REQUEST_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > REQUEST_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body did not arrive") from None
    return bytes(body)


def parse(body: bytes, *, deepest: int) -> Any:
    """A list around the items is not counted in their depth."""
    text = decode_file(body).strip()
    depths = accumulate(map(_STEP.__getitem__, _NOT_A_BRACKET.sub("", text)))
    if any(depth > deepest + text.startswith("[") for depth in depths):
        raise HTTPException(422, f"the body is nested more than {deepest} levels deep")
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise HTTPException(422, f"the body is not JSON: {error}") from None
    except ValueError:
        raise HTTPException(422, "the body holds a number that is too long") from None

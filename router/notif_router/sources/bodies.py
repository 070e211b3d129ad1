"""Read the JSON in a request's body, whatever its Content-Type says."""

import email.policy
import json
import re
from email.parser import BytesParser
from itertools import accumulate
from typing import Any
from urllib.parse import parse_qsl

from notif_router.support.phrases import Phrase

# Other tools' bodies hold things such as node parameters and local variables, which are deep and are dropped.
FOREIGN_DEPTH = 128
_NOT_A_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)
_STEP = {"[": 1, "{": 1, "]": -1, "}": -1}


def text_of(body: bytes) -> str:
    return body.decode("utf-8-sig", errors="replace").strip()


def parse_json(body: bytes, *, deepest: int = FOREIGN_DEPTH) -> Any:
    """A list around the items is not counted in their depth. Raises ValueError."""
    text = text_of(body)
    depths = accumulate(map(_STEP.__getitem__, _NOT_A_BRACKET.sub("", text)))
    if any(depth > deepest + text.startswith("[") for depth in depths):
        raise ValueError(Phrase("the body is nested more than {count} levels deep", count=deepest))
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(Phrase("the body is not JSON: {cause}", cause=error)) from None
    except ValueError:
        raise ValueError(Phrase("the body holds a number that is too long")) from None


def form_field_or_body(body: bytes, content_type: str, name: str) -> bytes:
    """Some tools put their JSON in one field of a form."""
    if content_type.lower().startswith("multipart/"):
        header = f"Content-Type: {content_type}\r\n\r\n".encode()
        for part in BytesParser(policy=email.policy.HTTP).parsebytes(header + body).iter_parts():
            value = part.get_payload(decode=True)
            if part.get_param("name", header="Content-Disposition") == name and isinstance(value, bytes):
                return value
    if re.match(rb"\w+=", body):
        return dict(parse_qsl(body.decode(errors="replace"))).get(name, "").encode() or body
    return body

"""Where the gateway listens, and the URL that stands in for an upstream's."""

import importlib.util
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from notif_router.support import tokens
from notif_router.support.phrases import Phrase
from notif_workers.web import address

NEEDS_THE_EXTRA = Phrase("the gateway needs the `gateway` extra: pip install '/path/to/notif-router[gateway]'")
LISTEN = "ROUTER_GATEWAY_LISTEN"
_PORT = 8071


class Target(NamedTuple):
    upstream: str
    source: str
    key: str
    # What follows, as the caller wrote it: empty, or from a slash on.
    path: str


def is_installed() -> bool:
    return importlib.util.find_spec("aiohttp") is not None


def listen_address(variables: Mapping[str, str]) -> tuple[str, int]:
    return address.listen_address(variables, _PORT, LISTEN)


def url_for(variables: Mapping[str, str], upstream: str, source: str) -> str:
    key = tokens.source_keys(variables, source)[0]
    return f"{address.own_url(*listen_address(variables))}/{upstream}/{quote(source, safe='')}/{key}"


def target_of(raw_path: str) -> Target:
    segments = raw_path.split("/")[1:]
    upstream, source, key = [*segments, "", "", ""][:3]
    return Target(upstream, unquote(source), key, "".join(f"/{segment}" for segment in segments[3:]))

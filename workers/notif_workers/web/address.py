"""Where the web process listens, and how people reach it."""

import importlib.util
import re
from collections.abc import Mapping

from notif_router.settings import SettingError

NEEDS_THE_EXTRA = "the web process needs the `web` extra: pip install '/path/to/notif-router[web]'"
_EVERYWHERE = ("0.0.0.0", "::")


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("fastapi", "uvicorn", "prometheus_client"))


def listen_address(variables: Mapping[str, str], port: int | None = None) -> tuple[str, int]:
    """A port in ROUTER_LISTEN wins over `port`."""
    text = variables.get("ROUTER_LISTEN", "").strip().removeprefix("http://").rstrip("/")
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]*))(?::(\d{1,5}))?", f":{text}" if text.isdecimal() else text)
    if found is None or int(found[3] or 0) > 65535:
        raise SettingError("ROUTER_LISTEN cannot be read. It looks like 127.0.0.1:8070")
    return found[1] or found[2] or "127.0.0.1", int(found[3] or port or 8070)


def public_url(variables: Mapping[str, str]) -> str:
    host, port = listen_address(variables)
    host = "127.0.0.1" if host in _EVERYWHERE else f"[{host}]" if ":" in host else host
    given = variables.get("ROUTER_PUBLIC_URL", "").strip().rstrip("/")
    if given and not re.match(r"https?://\S+$", given):
        raise SettingError("ROUTER_PUBLIC_URL must start with https:// or http://")
    return given or f"http://{host}:{port}"

"""Where the web process listens, and how people reach it."""

import contextlib
import importlib.util
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from notif_router.settings import SettingError, home, make_private_folder
from notif_router.support.phrases import Phrase
from notif_router.support.text import write_atomically

NEEDS_THE_EXTRA = Phrase("the web process needs the `web` extra: pip install '/path/to/notif-router[web]'")
_EVERYWHERE = ("0.0.0.0", "::")
# A virtual environment is not on the PATH of another shell, as after `make run`.
_BESIDE_PYTHON = Path(sys.executable).with_name("notif-router")
COMMAND = (
    shlex.quote(str(_BESIDE_PYTHON)) if sys.prefix != sys.base_prefix and _BESIDE_PYTHON.exists() else "notif-router"
)


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("cronsim", "fastapi", "uvicorn", "prometheus_client"))


def listen_address(
    variables: Mapping[str, str], port: int | None = None, setting: str = "ROUTER_LISTEN"
) -> tuple[str, int]:
    """A port in the setting wins over `port`."""
    text = variables.get(setting, "").strip().removeprefix("http://").rstrip("/")
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]*))(?::(\d{1,5}))?", f":{text}" if text.isdecimal() else text)
    if found is None or int(found[3] or 0) > 65535:
        raise SettingError(
            Phrase("{setting} cannot be read. It looks like 127.0.0.1:{port}", setting=setting, port=port or 8070)
        )
    return found[1] or found[2] or "127.0.0.1", int(found[3] or port or 8070)


def own_url(host: str, port: int) -> str:
    if host in _EVERYWHERE:
        host = "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def remember_port(variables: Mapping[str, str], port: int) -> None:
    """A port from `--port` is known to the web process alone, and `connect` must print it too."""
    with contextlib.suppress(OSError):
        if port == listen_address(variables)[1]:
            _port_file().unlink(missing_ok=True)
        else:
            make_private_folder(home())
            write_atomically(_port_file(), str(port), sync=False)


def _remembered_port() -> int | None:
    with contextlib.suppress(OSError, ValueError):
        return int(_port_file().read_text())
    return None


def _port_file() -> Path:
    return Path(home(), "web-port")


def public_url(variables: Mapping[str, str]) -> str:
    own = own_url(*listen_address(variables, _remembered_port()))
    given = variables.get("ROUTER_PUBLIC_URL", "").strip().rstrip("/")
    if given and not re.match(r"https?://\S+$", given):
        raise SettingError(Phrase("ROUTER_PUBLIC_URL must start with https:// or http://"))
    return given or own

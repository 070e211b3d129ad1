"""The two tokens: one may send, the other may read and act. Each setting may list several, for rotation."""

import fcntl
import hashlib
import hmac
import os
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path

from notif_router import settings
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase, joined
from notif_router.support.text import decode_file

SEND, ADMIN = "ROUTER_TOKEN", "ROUTER_ADMIN_TOKEN"
# Masking knows our tokens and keys by it.
_PREFIX = "nrt_"
# As a pattern.
SOURCE_KEY = _PREFIX + "[0-9a-f]{40}"


def tokens(variables: Mapping[str, str], name: str) -> list[str]:
    """The first is the current one."""
    return [token for word in variables.get(name, "").split(",") if (token := word.strip())]


def is_among(given: str, known: list[str]) -> bool:
    return any(hmac.compare_digest(given.encode(errors="replace"), token.encode(errors="replace")) for token in known)


def signatures(keys: list[str], *parts: object) -> list[str]:
    """One for each key, the current one first. The first part names the purpose, so none serves for another."""
    message = "\0".join(map(str, parts)).encode(errors="replace")
    return [hmac.new(key.encode(errors="replace"), message, hashlib.sha256).hexdigest()[:40] for key in keys]


def source_keys(variables: Mapping[str, str], source: str) -> list[str]:
    """A key that can send as this source and do nothing else, so it may sit in another tool's settings."""
    salt = filter(None, [variables.get(salt_variable(source), "").strip()])
    return [_PREFIX + signature for signature in signatures(tokens(variables, SEND), "source", source, *salt)]


def salt_variable(source: str) -> str:
    return "ROUTER_KEY_" + hashlib.sha256(source.encode(errors="replace")).hexdigest()[:12].upper()


def renew_key(source: str) -> str:
    """Ends the source's key. It is a setting, and so needs no Redis. Gives the line that it has written."""
    name, salt = salt_variable(source), secrets.token_hex(8)
    _write_settings(lambda: {name: salt})
    return f"{name}={salt}"


def generate_missing(environment: Environment) -> None:
    def missing() -> dict[str, str]:
        names = [name for name in (SEND, ADMIN) if not tokens(environment.current(), name)]
        return {name: _PREFIX + secrets.token_urlsafe(32) for name in names}

    if missing():
        _write_settings(missing, Phrase("Set ROUTER_TOKEN and ROUTER_ADMIN_TOKEN."))


def _write_settings(values: Callable[[], dict[str, str]], mend: str = "") -> None:
    """They go in `.env` in ROUTER_HOME, which every command reads."""
    path = Path(settings.home(), ".env")
    try:
        settings.make_private_folder(settings.home())
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            # Two processes may start at once.
            fcntl.flock(file, fcntl.LOCK_EX)
            new = values()
            lines = [line for line in decode_file(file.read()).splitlines() if line.partition("=")[0] not in new]
            lines += [f"{name}={value}" for name, value in new.items()]
            file.seek(0)
            file.write("".join(f"{line}\n" for line in lines).encode())
            file.truncate()
    except OSError as error:
        cause = Phrase("{path} cannot be written: {cause}", path=path, cause=error.strerror)
        raise settings.SettingError(joined(cause, mend, by=". ")) from None

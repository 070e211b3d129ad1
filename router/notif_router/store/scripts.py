"""Load and run the scripts in lua/."""

import hashlib
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import redis

from notif_router import limits
from notif_router.store import keys

Argument = bytes | str | int | float


class LeaseLostError(Exception):
    """Another worker holds the lease now. Nothing was written."""


@cache
def script(name: str) -> tuple[str, str]:
    """Its SHA-1 and its source. A line `--include NAME` brings in lua/shared/NAME.lua."""
    source = _read(name)
    for line in source.splitlines():
        if line.startswith("--include "):
            source = source.replace(line, _read(f"shared/{line.split()[1]}"))
    # Only the constants that a script names are defined, since they are built on each call.
    tables = [
        ", ".join(f"{key}={value!r}" for key, value in vars(module).items() if f"{table}.{key}" in source)
        for table, module in (("K", keys), ("LIMIT", limits))
    ]
    source = f"local K, LIMIT = {{{tables[0]}}}, {{{tables[1]}}} {source}"
    return hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest(), source


def run(client: redis.Redis, name: str, *arguments: Argument) -> Any:
    connection = client.connection_pool.get_connection()
    try:
        return run_on(connection, name, arguments, connection.read_response)
    except redis.ResponseError as error:
        if "LEASE_LOST" in str(error):
            raise LeaseLostError from None
        raise
    finally:
        client.connection_pool.release(connection)


def run_on(connection: Any, name: str, arguments: Sequence[Argument], read_reply: Callable[[], Any]) -> Any:
    sha, source = script(name)
    try:
        connection.send_packed_command([_packed("EVALSHA", sha, 0, *arguments)], check_health=False)
        return read_reply()
    except redis.exceptions.NoScriptError:
        connection.send_packed_command([_packed("EVAL", source, 0, *arguments)], check_health=False)
        return read_reply()


def _packed(*command: Argument) -> bytes:
    """redis-py writes a batch in pieces of 6 KB, and Redis wakes for each. This is one piece."""
    values = [value if isinstance(value, bytes) else str(value).encode() for value in command]
    return b"*%d\r\n%s" % (len(values), b"".join([b"$%d\r\n%s\r\n" % (len(value), value) for value in values]))


def section(*rows: tuple[Argument, ...]) -> list[Argument]:
    """Rows as shared/sections.lua reads them: their number, then their values."""
    return [len(rows), *(value for row in rows for value in row)]


def _read(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), "lua", f"{name}.lua"), encoding="utf-8") as file:
        return file.read()

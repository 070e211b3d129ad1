"""Load and run the Lua scripts. Each stands beside the Python that calls it, and is named by its path."""

import hashlib
import inspect
import os
import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import chain
from types import ModuleType
from typing import Any, NamedTuple

import redis

from notif_router import limits
from notif_router.store import keys

Argument = bytes | str | int | float

_INCLUDE = re.compile(r"^--include (\w+)$", re.MULTILINE)


class LeaseLostError(Exception):
    """Another worker holds the lease now. Nothing was written."""


class Script(NamedTuple):
    sha: str
    source: str


@cache
def script(name: str) -> Script:
    """A line `--include NAME` brings in shared_lua/NAME.lua. `K` holds the keys, and `LIMIT` the limits."""
    source = _INCLUDE.sub(lambda line: _read(f"shared_lua/{line[1]}"), _read(name))
    source = f"{_constants('K', keys, source)} {_constants('LIMIT', limits, source)} {source}"
    return Script(checksum(source.encode()), source)


def run(client: redis.Redis, name: str, *arguments: Argument) -> Any:
    connection = _borrow_connection(client.connection_pool)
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
        _send(connection, "EVALSHA", sha, 0, *arguments)
        return read_reply()
    except redis.exceptions.NoScriptError:
        _send(connection, "EVAL", source, 0, *arguments)
        return read_reply()


def section(name: str, columns: str, rows: Collection[Sequence[Argument]]) -> list[Argument]:
    """A named table of arguments, as shared_lua/sections.lua reads it. `columns` are separated by spaces."""
    return [name, columns, len(rows), *chain.from_iterable(rows)]


def by_name(reply: Sequence[Any]) -> dict[str, Any]:
    """A reply that gives each value after its name."""
    return {name.decode(): value for name, value in zip(reply[::2], reply[1::2], strict=True)}


def checksum(stored: bytes) -> str:
    """What `redis.sha1hex` gives in a script."""
    return hashlib.sha1(stored, usedforsecurity=False).hexdigest()


def _borrow_connection(pool: redis.ConnectionPool) -> Any:
    if _pool_needs_a_command_name():
        return pool.get_connection("EVALSHA")
    return pool.get_connection()


@cache
def _pool_needs_a_command_name() -> bool:
    """redis-py 5.2 requires the name, and later releases warn when they are given it."""
    parameter = inspect.signature(redis.ConnectionPool.get_connection).parameters.get("command_name")
    return parameter is not None and parameter.default is parameter.empty


def _send(connection: Any, *command: Argument) -> None:
    # redis-py cuts a long command into pieces of 6 KB, and Redis would wake for each.
    connection.send_packed_command([b"".join(connection.pack_command(*command))])


def _constants(table: str, module: ModuleType, source: str) -> str:
    """Only those that the script names, since Lua builds the table at each call."""
    names = sorted(set(re.findall(rf"\b{table}\.(\w+)", source)))
    members = ", ".join(f"{name}={getattr(module, name)!r}" for name in names)
    return f"local {table} = {{{members}}}"


def _read(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), f"{name}.lua"), encoding="utf-8") as file:
        return file.read()

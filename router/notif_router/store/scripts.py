"""Load and run the scripts in lua/."""

import hashlib
import os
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
    sha, source = script(name)
    try:
        try:
            return client.evalsha(sha, 0, *arguments)
        except redis.exceptions.NoScriptError:
            return client.eval(source, 0, *arguments)
    except redis.ResponseError as error:
        if "LEASE_LOST" in str(error):
            raise LeaseLostError from None
        raise


def section(*rows: tuple[Argument, ...]) -> list[Argument]:
    """Rows as shared/sections.lua reads them: their number, then their values."""
    return [len(rows), *(value for row in rows for value in row)]


def _read(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), "lua", f"{name}.lua"), encoding="utf-8") as file:
        return file.read()

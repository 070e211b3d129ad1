"""Write a backup while the service runs.

Data flows from the spool to Redis, and on to the database. Each is copied before the next, so whatever moves meanwhile
is in one copy at least. What is in two is known by its id.
"""

import contextlib
import io
import json
import os
import sqlite3
import stat
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, TypedDict

from notif_router import settings
from notif_router.operations import OperationError
from notif_router.routing import loading
from notif_router.routing.values import VARIABLE
from notif_router.store import connection
from notif_router.store.routing.source import RoutingSource
from notif_router.support import tokens
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase
from notif_router.support.text import decode_file
from notif_router.telemetry import opening
from notif_router.telemetry.database import URL
from notif_workers.backup import DATABASE, DOT_ENV, ROUTING_FILE, as_dot_env
from notif_workers.runtime import private_redis
from notif_workers.runtime.last_start import last_start, settings_in

# Of ROUTER_HOME. The rest is copied in a way of its own, or is made again at need.
_PLAIN_FILES = ("spool*/*", "gateway-held/*", "gateway-*.json", "watch/*", "apprise/**/*", "parts/**/*")
_REDIS_FILES = "**/appendonly.aof*"
_NOT_MISSED = {"ROUTER_HOME", "ROUTER_CONFIG"}


class Backup(TypedDict):
    file: str
    bytes: int
    included: list[str]
    left_out: list[str]


def take_backup(file: Path, environment: Environment) -> Backup:
    if not os.path.isdir(settings.home()):
        raise OperationError(
            Phrase("{home} does not exist, so there is nothing to back up. Set ROUTER_HOME.", home=settings.home())
        )
    file, start = file.absolute(), last_start(environment)
    try:
        if file.exists() and not (file.is_file() and (not file.stat().st_size or tarfile.is_tarfile(file))):
            raise OperationError(Phrase("{path} exists, and is no backup. Choose another name.", path=file))
        environment = _environment_in(start.folder, environment)
        # Beside the file, so that an earlier backup is replaced only by a whole one.
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=file.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.touch(0o600)
            with draft.open("wb") as output:
                with tarfile.open(fileobj=output, mode="w:gz", compresslevel=1) as tar:
                    archive = _Archive(tar, Path(scratch))
                    archive.add_everything(environment, start.in_environment)
                output.flush()
                os.fsync(output.fileno())
            draft.replace(file)
    except (OSError, sqlite3.Error) as error:
        raise OperationError(Phrase("no backup was written to {path}: {cause}", path=file, cause=error)) from None
    return Backup(file=str(file), bytes=file.stat().st_size, included=archive.included, left_out=archive.left_out)


def _environment_in(folder: str, environment: Environment) -> Environment:
    home = settings.home()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment.inherited, ROUTER_HOME=home)
    return Environment()


class _Archive:
    def __init__(self, tar: tarfile.TarFile, scratch: Path) -> None:
        self.included: list[str] = []
        self.left_out: list[str] = []
        self._tar = tar
        self._scratch = scratch
        self._home = Path(settings.home())

    def add_everything(self, environment: Environment, in_environment_of_up: list[str]) -> None:
        named_in_routing = VARIABLE.findall(self._add_routing_file())
        needed = {*in_environment_of_up, *named_in_routing, *settings_in(environment)}
        if names := sorted(needed - self._add_settings(environment) - _NOT_MISSED):
            self.left_out.append(Phrase("what only the environment sets: {names}", names=", ".join(names)))
        self._add_plain_files()
        self._add_redis()
        self._add_databases(environment.current())

    def _add_settings(self, environment: Environment) -> set[str]:
        """Gives their names."""
        if Path(".env").is_file():
            self._add_bytes(DOT_ENV, Path(".env").read_bytes())
            self.included.append(os.path.abspath(".env"))
        else:
            self.left_out.append(Phrase("a .env, since there is none in {folder}", folder=os.getcwd()))
        variables = environment.current()
        # The tokens in force, wherever they were set, since every key and link is signed with them.
        kept = dict(environment.from_file(self._home / ".env"))
        kept |= {name: variables[name] for name in (tokens.SEND, tokens.ADMIN) if name in variables}
        self._add_bytes(".env", as_dot_env(kept).encode())
        if tokens.SEND in kept:
            self.included.append(Phrase("the tokens"))
        return kept.keys() | environment.from_file(Path(".env").absolute()).keys()

    def _add_routing_file(self) -> str:
        """Gives its text. A broken one is kept too, and Redis has the last good one."""
        path = loading.routing_file_path()
        if path != loading.PACKAGED_FILE and path.is_file():
            self._add(ROUTING_FILE, io.BytesIO(content := path.read_bytes()), len(content), path.stat().st_mode)
            self.included.append(os.path.abspath(path))
            return decode_file(content)
        table = RoutingSource(connection.connect(1)).table_or_none()
        if table is None or table.path == str(loading.PACKAGED_FILE):
            self.left_out.append(
                Phrase("a routing file, since none of yours was found from {folder}", folder=os.getcwd())
            )
            return ""
        self._add_bytes(ROUTING_FILE, json.dumps(json.loads(table.stored)["file"], indent=2).encode())
        self.included.append(Phrase("the routing file as it is in force"))
        return table.stored

    def _add_plain_files(self) -> None:
        for path in [path for pattern in _PLAIN_FILES for path in self._home.glob(pattern)]:
            # A spool file that has gone is in Redis by now.
            with contextlib.suppress(FileNotFoundError, IsADirectoryError):
                self._add_bytes(str(path.relative_to(self._home)), path.read_bytes())
        self.included.append(Phrase("the spool"))

    def _add_redis(self) -> None:
        """Redis writes its file before it answers, and on loading drops a last command that is cut short."""
        with _redis_files_of_one_moment() as files:
            for path, file in files.items():
                self._add(str(path.relative_to(self._home)), file, os.fstat(file.fileno()).st_size)
        if files:
            self.included.append(Phrase("the private Redis"))
        if settings.setting("ROUTER_REDIS_URL"):
            self.left_out.append(Phrase("your own Redis at {address}", address=connection.redis_address()))

    def _add_databases(self, variables: Mapping[str, str]) -> None:
        named = opening.sqlite_path(variables.get(URL, ""))
        if named is None:
            self.left_out.append(Phrase("your PostgreSQL database"))
        # With PostgreSQL, the usual file still holds what had no table there.
        names = {named: DATABASE} | {opening.default_path(): os.path.basename(opening.default_path())}
        for path, name in names.items():
            if path and os.path.exists(path):
                self._add_sqlite(path, name)
                self.included.append(path)

    def _add_sqlite(self, path: str, name: str) -> None:
        copy = self._scratch / os.path.basename(name)
        with contextlib.closing(sqlite3.connect(path)) as source, contextlib.closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        with copy.open("rb") as file:
            self._add(name, file, copy.stat().st_size)

    def _add_bytes(self, name: str, content: bytes) -> None:
        self._add(name, io.BytesIO(content), len(content))

    def _add(self, name: str, file: BinaryIO, size: int, mode: int = 0o600) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = size, stat.S_IMODE(mode), int(time.time())
        self._tar.addfile(member, file)


@contextlib.contextmanager
def _redis_files_of_one_moment() -> Iterator[dict[Path, BinaryIO]]:
    """A rewrite replaces the files. Once they are open that no longer matters."""
    while True:
        with contextlib.ExitStack() as stack:
            try:
                before = _redis_files()
                files: dict[Path, BinaryIO] = {path: stack.enter_context(path.open("rb")) for path in before}
                is_unchanged = _redis_files() == before
            except FileNotFoundError:
                continue
            if is_unchanged:
                yield files
                return


def _redis_files() -> dict[Path, int]:
    return {path: path.stat().st_ino for path in private_redis.folder().glob(_REDIS_FILES)}

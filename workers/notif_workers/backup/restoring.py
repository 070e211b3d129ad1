"""Put a backup in place. Whatever format it is of, the workers convert it when they start."""

import filecmp
import os
import shutil
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, TypedDict

from notif_router import settings
from notif_router.operations import OperationError
from notif_router.routing.loading import USUAL_FILE
from notif_router.support.environment import Environment, parse_dot_env
from notif_router.support.phrases import Phrase
from notif_router.support.text import decode_file
from notif_router.telemetry import opening
from notif_router.telemetry.database import URL
from notif_workers.backup import DATABASE, DOT_ENV, OUTSIDE, ROUTING_FILE, as_dot_env
from notif_workers.runtime.supervisor import sole_owner_of_home

_DATA = ("redis/**/appendonly.aof*", "telemetry.sqlite3")
_IN_EVERY_HOME = {".env", "redis", "spool", "telemetry.sqlite3"}


class Restored(TypedDict):
    home: str
    written: list[str]
    set_aside: list[str]


def restore_backup(file: Path, environment: Environment) -> Restored:
    try:
        dot_env = _checked_dot_env(file)
        changes = {} if dot_env is None else _take_up_places(dot_env, environment)
        with sole_owner_of_home(), tempfile.TemporaryDirectory(prefix=".restore-", dir=settings.home()) as scratch:
            _refuse_a_home_with_data()
            # Nothing is put in place until all is on the disk.
            unpacked = {
                name: _unpack(content, Path(scratch, str(number)), mode)
                for number, (name, content, mode) in enumerate(_read(file))
            }
            if dot_env is not None and changes:
                unpacked[DOT_ENV].write_text(f"{dot_env}\n# Changed by restore.\n{as_dot_env(changes)}", "utf-8")
            return _put_in_place(unpacked)
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise OperationError(Phrase("{path} cannot be restored: {cause}", path=file, cause=error)) from None


def _read(file: Path) -> Iterator[tuple[str, IO[bytes], int]]:
    with tarfile.open(file, "r:gz") as tar:
        for member in tar:
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise OperationError(Phrase("{path} is not a backup of notif-router", path=file))
            if member.isfile() and str(name) != "up.lock" and (content := tar.extractfile(member)):
                yield str(name), content, member.mode & 0o666
        # The checksum is at the end.
        tar.fileobj.read(tarfile.RECORDSIZE * 2)


def _checked_dot_env(file: Path) -> str | None:
    """It reads the whole archive, so one that is damaged is refused before anything is written."""
    found = {name: content.read() if name == DOT_ENV else b"" for name, content, _ in _read(file)}
    top_names = {name.partition("/")[0] for name in found}
    if not top_names & _IN_EVERY_HOME or "config" in top_names:
        raise OperationError(Phrase("{path} is not a backup of notif-router", path=file))
    return decode_file(found[DOT_ENV]) if DOT_ENV in found else None


def _take_up_places(dot_env: str, environment: Environment) -> dict[str, str]:
    """Things must go where `up` will look for them. Gives what must change in the backup's .env for that.

    A path outside this folder is dropped, since on the same machine it would be the old router's.
    """
    old = parse_dot_env(dot_env)
    config, database = old.get("ROUTER_CONFIG", ""), opening.sqlite_path(old.get(URL, ""))
    new = {
        "ROUTER_HOME": settings.setting("ROUTER_HOME") or old.get("ROUTER_HOME", ""),
        "ROUTER_CONFIG": config if _is_here(config) else "",
        URL: old.get(URL, "") if database is None or _is_here(database) else "",
    }
    os.environ.update({name: environment.inherited.get(name) or value for name, value in new.items()})
    return {name: value for name, value in new.items() if old.get(name) and old[name] != value}


def _is_here(path: str) -> bool:
    return Path(os.path.abspath(os.path.expanduser(path))).is_relative_to(Path.cwd())


def _refuse_a_home_with_data() -> None:
    if any(path for pattern in _DATA for path in Path(settings.home()).glob(pattern)):
        raise OperationError(
            Phrase(
                "{home} holds a router's data. Move it aside, or set ROUTER_HOME to a new folder.", home=settings.home()
            )
        )


def _unpack(content: IO[bytes], path: Path, mode: int) -> Path:
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(mode)
    return path


def _put_in_place(unpacked: dict[str, Path]) -> Restored:
    # Those outside come first. If one cannot be written, the home is still free for another try.
    outside = [name for name in unpacked if name.startswith(OUTSIDE)]
    moves = {_place_of(name): unpacked[name] for name in [*outside, *unpacked]}
    in_the_way = [
        place for place, new in moves.items() if place.exists() and not filecmp.cmp(place, new, shallow=False)
    ]
    set_aside = [path for place in in_the_way for path in _set_aside(place)]
    for place, new in moves.items():
        settings.make_private_folder(str(place.parent))
        if not place.exists():
            shutil.move(new, place)
    return Restored(home=settings.home(), written=[str(_place_of(name)) for name in outside], set_aside=set_aside)


def _place_of(name: str) -> Path:
    outside = {
        DOT_ENV: ".env",
        ROUTING_FILE: os.path.expanduser(settings.setting("ROUTER_CONFIG")) or USUAL_FILE,
        DATABASE: opening.sqlite_path(settings.setting(URL)) or opening.default_path(),
    }
    return Path(outside[name]).absolute() if name in outside else Path(settings.home(), name)


def _set_aside(place: Path) -> list[str]:
    """With SQLite's journal, which would otherwise be applied to the restored file."""
    new_name = f"{place}.before-{time.strftime('%Y%m%d-%H%M%S')}"
    ends = [end for end in ("", "-wal", "-shm") if os.path.lexists(f"{place}{end}")]
    return [shutil.move(f"{place}{end}", new_name + end) for end in ends]

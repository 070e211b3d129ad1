"""Keep the private Redis's files whole through a full disk and a power cut."""

import contextlib
import os
import shutil
import time
from pathlib import Path

import redis

from notif_router import limits, settings
from notif_router.store import connection
from notif_router.store.health import disk
from notif_router.support.phrases import Phrase

# Redis tries a failed write again each second.
_TIME_TO_SAVE = 3.0
_PAGE = 64 * limits.KIB
# The reserve is made again once the disk has this many times its size free.
_ROOM_TO_RESERVE = 3


def sync(data: Path) -> None:
    """Called twice a second, which bounds what a power cut can lose."""
    # Redis replaces its files when it rewrites them. The next call finds the new ones.
    with contextlib.suppress(OSError):
        for path in data.glob("**/*.aof"):
            with path.open("rb") as file:
                os.fsync(file.fileno())


def keep_a_reserve(data: Path) -> None:
    """It is given up only at a stop. Sooner, whatever has filled the disk would take that room too."""
    reserve = data / "reserve"
    has_room = (disk.bytes_free(str(data)) or 0) > _ROOM_TO_RESERVE * limits.DISK_RESERVE_BYTES
    if has_room and not reserve.exists():
        with contextlib.suppress(OSError):
            # Random, since a file system that compresses would keep no room for zeros.
            reserve.write_bytes(os.urandom(limits.DISK_RESERVE_BYTES))


def save_before_stopping(data: Path) -> bool:
    """False if Redis holds data that it cannot write. It would stop without a word of that."""
    client, give_up_at = connection.connect(1), time.monotonic() + _TIME_TO_SAVE
    with contextlib.suppress(redis.RedisError):
        while disk.has_unsaved_data(client):
            (data / "reserve").unlink(missing_ok=True)
            if time.monotonic() > give_up_at:
                return False
            time.sleep(0.1)
    return True


def mend_torn_ends(data: Path) -> list[str]:
    """After a power cut a file may end in NULs, which Redis refuses to load. Gives a sentence for each that did."""
    said = []
    for path in data.glob("**/*.aof"):
        size, written = path.stat().st_size, _length_without_nuls(path)
        if written == size:
            continue
        copy = data / f"{path.name}.torn-{time.strftime('%Y%m%d-%H%M%S')}"
        try:
            shutil.copyfile(path, copy)
            # Redis itself drops a last command that is cut short.
            os.truncate(path, written)
        except OSError as error:
            copy.unlink(missing_ok=True)
            raise settings.SettingError(
                Phrase("{path} is torn, and cannot be copied and mended: {error}", path=path, error=error.strerror)
            ) from None
        said.append(
            f"{path} ended in {size - written} NUL bytes, as after a power cut. It was mended, and the writes of its "
            f"last moments may be lost. A copy is kept in {copy}."
        )
    return said


def _length_without_nuls(path: Path) -> int:
    with path.open("rb") as file:
        if file.read(len(b"REDIS")) == b"REDIS" and _ends_its_snapshot(path):
            return path.stat().st_size
        end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(0, end - _PAGE))
            if written := file.read(end - start).rstrip(b"\0"):
                return start + len(written)
            end = start
    return 0


def _ends_its_snapshot(path: Path) -> bool:
    """Redis 6 starts the file with a snapshot. That ends in 0xFF and a checksum, whose last byte may be NUL."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 9))
        return file.read(1) == b"\xff"

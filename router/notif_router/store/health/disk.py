"""The disk under the private Redis. Redis answers before it learns that a write has failed."""

import os
from typing import Any

import redis

from notif_router import limits, settings


def redis_folder() -> str:
    return os.path.join(settings.home(), "redis")


def bytes_free(folder: str) -> int | None:
    """None if there is no such folder, as with a Redis of your own."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return None
    return disk.f_bavail * disk.f_frsize


def is_nearly_full(folder: str) -> bool:
    free = bytes_free(folder)
    return free is not None and free < limits.DISK_NEARLY_FULL_BYTES


def has_unsaved_data(client: Any) -> bool:
    """Redis then refuses every write, and PING too."""
    try:
        client.ping()
    except redis.ResponseError as error:
        return "MISCONF" in str(error)
    return False

"""The Redis that `up` runs for itself: append-only, never evicting, on a socket that only its user can open."""

import contextlib
import os
import shutil
import sys
import time
from pathlib import Path
from typing import cast

import redis

from notif_router import limits, settings
from notif_router.store import connection
from notif_router.store.health import disk
from notif_router.support.phrases import Phrase

_LARGEST_LOG = 5 * limits.MIB


def folder() -> Path:
    return Path(disk.redis_folder())


def log_tail() -> str:
    with contextlib.suppress(OSError):
        return "\n".join((folder() / "redis.log").read_text(errors="replace").splitlines()[-6:])
    return ""


def command() -> list[str]:
    search = os.pathsep.join((os.environ.get("PATH", os.defpath), os.path.dirname(sys.executable)))
    program = shutil.which("redis-server", path=search) or shutil.which("valkey-server", path=search)
    if program is None:
        raise settings.SettingError(
            Phrase(
                "redis-server is not on PATH. Install it (apt install redis-server, brew install redis, or "
                "conda install -c conda-forge redis-server), or set ROUTER_REDIS_URL to a Redis of your own."
            )
        )
    options = {
        "port": 0,
        "unixsocket": settings.private_socket(),
        "unixsocketperm": 600,
        "dir": folder(),
        "logfile": folder() / "redis.log",
        "appendonly": "yes",
        # With "everysec" Redis answers before it writes while the disk is slow, so a kill could lose events.
        # With "no" it always writes first, and the supervisor does the syncing.
        "appendfsync": "no",
        "save": "",
        # Its housekeeping is much of what an idle service costs. A blocking read may end up to 1/hz late.
        "hz": 5,
        "maxmemory": limits.PRIVATE_REDIS_BYTES,
        "maxmemory-policy": "noeviction",
    }
    return [program, *(str(word) for name, value in options.items() for word in (f"--{name}", value))]


def refuse_one_that_is_too_old() -> None:
    """Redis 6 would ignore the files of a later one, as in a restored backup, and start empty."""
    version = cast(dict[str, str], connection.connect().info("server"))["redis_version"]
    if version.startswith("6.") and (folder() / "appendonlydir").exists():
        raise settings.SettingError(
            Phrase("{path} needs Redis 7 or later, and this one is {version}", path=folder(), version=version)
        )


def prepare() -> None:
    """Call with the home folder's lock held: any Redis on the socket is then an orphan of a killed supervisor."""
    settings.make_private_folder(str(folder()))
    with contextlib.suppress(OSError):
        if (folder() / "redis.log").stat().st_size > _LARGEST_LOG:
            (folder() / "redis.log").unlink()
    client = connection.connect()
    for _ in range(100):
        try:
            client.shutdown()
            client.ping()
        except redis.BusyLoadingError:
            pass
        except redis.ConnectionError:
            return
        except redis.RedisError:
            pass
        time.sleep(0.1)
    raise settings.SettingError(
        Phrase("another Redis holds {socket} and will not stop", socket=settings.private_socket())
    )

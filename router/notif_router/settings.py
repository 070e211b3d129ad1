"""Where the router keeps its state, and who is producing. Read from the environment at each use."""

import os
import stat
import sys

from notif_router.support.phrases import Phrase

# A socket's path holds 104 bytes on macOS and 108 on Linux.
_LONGEST_SOCKET_PATH = 100


class SettingError(Exception):
    """A setting cannot be used. The message names it and holds no secret."""


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def home() -> str:
    if chosen := setting("ROUTER_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_state_dir("notif-router")


def make_private_folder(path: str) -> str:
    os.makedirs(path, mode=0o700, exist_ok=True)
    return path


def private_socket() -> str:
    folder = os.path.realpath(home())
    path = os.path.join(folder, "redis.sock")
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        return path
    import hashlib

    # Not TMPDIR: cron, a shell and a service each have their own, and all must find the same socket.
    short = make_private_folder(f"/tmp/notif-router-{os.getuid()}")
    found = os.lstat(short)
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise SettingError(Phrase("{path} is not private to this user. Choose a shorter ROUTER_HOME.", path=short))
    return os.path.join(short, hashlib.sha256(os.fsencode(folder)).hexdigest()[:16] + ".sock")


def redis_url() -> str:
    from urllib.parse import quote

    return setting("ROUTER_REDIS_URL") or "unix://" + quote(os.fsencode(private_socket()))


def default_source() -> str:
    return setting("ROUTER_SOURCE") or _program_name()


def _program_name() -> str:
    folder, _, name = (sys.argv[0] if sys.argv else "").rpartition(os.sep)
    if name == "__main__.py":
        name = folder.rpartition(os.sep)[2]
    return "python" if not name or name.startswith("-") else name.removesuffix(".py")

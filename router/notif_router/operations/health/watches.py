"""Whether the logs that the routing file lists can be read on this machine."""

import os
import shutil
from pathlib import Path

from notif_router.masking import mask_text
from notif_router.routing.schema import Watch
from notif_router.store.health.troubles import Trouble


def why_unreadable(path: Path) -> str | None:
    if not os.path.exists(path):
        return "there is no such file"
    if os.path.isdir(path):
        return "it is a folder, and not a file"
    return None if os.access(path, os.R_OK) else "this user may not read it"


def trouble_of(watch: Watch, cause: str) -> Trouble:
    if watch.docker:
        mend = 'It needs the `docker` command, the right to use it, and that container. Or watch a "file" instead.'
    else:
        mend = "Correct the path in the routing file, or the file's permissions."
    return f"the log of {watch.docker or watch.file} is not being watched: {mask_text(cause)}", mend


def trouble_before_starting(watch: Watch) -> Trouble | None:
    if watch.docker:
        cause = None if shutil.which("docker") else "there is no `docker` command"
    else:
        cause = why_unreadable(Path(watch.file or "").expanduser())
    return trouble_of(watch, cause) if cause else None

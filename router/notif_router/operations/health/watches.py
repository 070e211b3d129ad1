"""Whether the logs that the routing file lists can be read on this machine."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from notif_router.masking import mask_text
from notif_router.model.finding import Finding
from notif_router.routing.schema import Watch
from notif_router.support.phrases import Phrase, same_phrase


def why_unreadable(path: Path) -> str | None:
    if not os.path.exists(path):
        return Phrase("there is no such file")
    if os.path.isdir(path):
        return Phrase("it is a folder, and not a file")
    return None if os.access(path, os.R_OK) else Phrase("this user may not read it")


def trouble_of(watch: Watch, cause: str) -> Finding:
    if watch.docker:
        mend = Phrase(
            'It needs the `docker` command, the right to use it, and that container. Or watch a "file" instead.'
        )
    else:
        mend = Phrase("Correct the path in the routing file, or the file's permissions.")
    name, why = watch.docker or watch.file, same_phrase(mask_text(cause), cause)
    return Finding("watch", Phrase("the log of {name} is not being watched: {cause}", name=name, cause=why), mend)


def trouble_before_starting(watch: Watch) -> Finding | None:
    if watch.docker:
        return None if shutil.which("docker") else trouble_of(watch, Phrase("there is no `docker` command"))
    cause = why_unreadable(Path(watch.file or "").expanduser())
    # A program may not have written its log yet.
    return replace(trouble_of(watch, cause), result="warning") if cause else None

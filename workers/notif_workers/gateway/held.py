"""An alert that waits for a client's retry is kept on disk meanwhile, so that it survives `kill -9`."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from notif_router import settings
from notif_router.llm import reporting
from notif_router.llm.result import CallResult
from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import Envelope, seal
from notif_router.store.ingest.tags import event_tag
from notif_router.support.text import write_atomically


class HeldAlert:
    """`later` runs its work in the sender's thread, in order."""

    def __init__(self, result: CallResult, source: str, facts: dict[str, object], later: Callable[..., object]) -> None:
        self._result, self._source, self._later = result, source, later
        # The same for its copy on disk, so that the two count once.
        self._id = os.urandom(8).hex()
        self._facts = facts
        self._file = _folder() / f"{self._id}.json"

    def hold(self, tries: int) -> None:
        self._later(self._write, tries)

    def send(self, tries: int) -> None:
        self._later(lambda: dispatch([self._sealed(tries)]))
        self.drop()

    def drop(self) -> None:
        self._later(_delete, self._file)

    def _sealed(self, tries: int) -> Envelope:
        arguments = reporting.alert_of(replace(self._result, attempts=tries), self._source, self._facts)
        return seal(arguments, keep={"id": self._id})

    def _write(self, tries: int) -> None:
        # A full disk must not stop the gateway. The alert is still in memory.
        with contextlib.suppress(OSError):
            settings.make_private_folder(settings.home())
            settings.make_private_folder(str(_folder()))
            write_atomically(self._file, self._sealed(tries).payload.decode())


def send_what_was_left() -> None:
    """By a gateway that was killed."""
    for file in sorted(_folder().glob("*.json")):
        with contextlib.suppress(OSError):
            (receipt,) = dispatch([Envelope(file.stem, file.read_bytes(), event_tag("gateway", is_urgent=False))])
            if receipt.status != "rejected":
                file.unlink()


def _folder() -> Path:
    return Path(settings.home(), "gateway-held")


def _delete(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink()

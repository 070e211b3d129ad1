"""Pass a command's output on unchanged, and keep its end."""

import math
import os
import select
import threading
import time
from typing import IO

from notif_router.producer.repair import to_text

_TAIL_BYTES = 256 * 1024
_READ_BYTES = 65536
_LOOK_EVERY = 0.1
# More than a pipe holds.
_READS_AFTER_THE_END = 20


class Copier:
    """With `must_arrive`, a write that fails closes the pipe, so the command learns of it as it would without us."""

    def __init__(self, pipe: IO[bytes] | None, destination: int, *, must_arrive: bool) -> None:
        self.error: OSError | None = None
        self._destination = destination
        self._must_arrive = must_arrive
        self._tail = bytearray()
        self._until = math.inf
        self._thread = threading.Thread(target=self._copy, args=(pipe,), daemon=True)
        self._thread.start()

    def finish(self, until: float) -> None:
        """A daemon that the command started may keep the pipe open for ever, so the wait for more has an end."""
        self._until = until
        self._thread.join()

    @property
    def tail(self) -> str:
        """Masked as a whole, since one line alone may not show that it is part of a secret."""
        return to_text(self._tail.decode(errors="replace").strip(), _TAIL_BYTES)

    def _copy(self, pipe: IO[bytes] | None) -> None:
        late_reads = 0
        while pipe and late_reads < _READS_AFTER_THE_END:
            is_late = time.monotonic() > self._until
            if not select.select([pipe], [], [], _LOOK_EVERY)[0]:
                if is_late:
                    return
                continue
            late_reads += is_late
            chunk = os.read(pipe.fileno(), _READ_BYTES)
            self._keep(chunk)
            self._write(chunk)
            if not chunk or (self.error and self._must_arrive):
                pipe.close()
                return

    def _write(self, chunk: bytes) -> None:
        while chunk:
            try:
                select.select([], [self._destination], [])
                chunk = chunk[os.write(self._destination, chunk) :]
            except BlockingIOError:
                continue
            except OSError as error:
                self.error = error
                return

    def _keep(self, chunk: bytes) -> None:
        tail = self._tail
        tail += chunk
        if len(tail) > _TAIL_BYTES:
            # From the start of a line, so that a secret is not cut off from the name that gives it away.
            del tail[: max(tail.find(b"\n", -_TAIL_BYTES, -1) + 1, len(tail) - _TAIL_BYTES)]

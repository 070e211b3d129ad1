"""A receiver that is a program, a phone or a mail server may answer later than a channel's lease lasts."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from notif_router import limits
from notif_router.model.posts.transport import DeliveryError, Transport
from notif_router.support.late_threads import start_daemon

_RENEW_EVERY = limits.CHANNEL_LEASE_SECONDS / 3


class PatientTransport(Transport):
    def _wait_for(self, requests: Sequence[Callable[[], None]], too_late: DeliveryError) -> list[DeliveryError | None]:
        """Make them all at once. Gives how each has failed. One that passes the deadline is left behind."""
        outcomes: list[Exception | None] = [too_late] * len(requests)

        def make(index: int) -> None:
            try:
                requests[index]()
                outcomes[index] = None
            except Exception as error:
                outcomes[index] = error

        deadline = time.monotonic() + limits.RECEIVER_SECONDS
        for thread in [start_daemon(partial(make, index), "send") for index in range(len(requests))]:
            if thread:
                self._keep_the_lease_during(thread, deadline)
        return list(map(_unless_a_bug, outcomes))

    def _keep_the_lease_during(self, thread: threading.Thread, deadline: float) -> None:
        while (left := deadline - time.monotonic()) > 0:
            thread.join(min(left, _RENEW_EVERY))
            if not thread.is_alive():
                return
            for callback in self._callbacks:
                callback()


def _unless_a_bug(outcome: Exception | None) -> DeliveryError | None:
    if outcome is None or isinstance(outcome, DeliveryError):
        return outcome
    raise outcome

"""A client's own retries of one request make one alert, and none if one of them succeeds."""

import asyncio
from collections import Counter
from dataclasses import dataclass

from notif_workers.gateway.held import HeldAlert

# For each failure in turn: how long the next try may take to come. Clients double their wait, up to 8 s.
_WAITS = (4, 4, 4, 6, 10)
_LONGEST_RETRY_AFTER = 20
# An alert is never held for longer than this.
_LONGEST_HOLD = 30
# A client that retries without end alerts again this often.
_LONGEST_RUN = 300
_MOST_RUNS = 10_000


@dataclass
class _Run:
    """The failed tries of one request."""

    source: str
    began_at: float
    tries: int = 0
    # None once it has been sent.
    alert: HeldAlert | None = None
    timer: asyncio.TimerHandle | None = None


class Retries:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._runs: dict[bytes, _Run] = {}
        self._by_source: Counter[str] = Counter()

    def knows(self, source: str) -> bool:
        return self._by_source[source] > 0

    def began(self, identity: bytes) -> None:
        """The request is being tried again, so its alert waits for the result."""
        if run := self._runs.get(identity):
            self._set_timer(
                identity, run, run.began_at + (_LONGEST_HOLD if run.alert else _LONGEST_RUN), is_trying=True
            )

    def succeeded(self, identity: bytes) -> None:
        if run := self._runs.get(identity):
            _drop(run)
            self._end(identity)

    def failed(
        self, identity: bytes, source: str, alert: HeldAlert, retry_after: float | None, *, at_once: bool
    ) -> None:
        """With `at_once` it is news, whatever was said of the earlier ones."""
        now, run = self._loop.time(), self._runs.get(identity)
        if run and now > run.began_at + _LONGEST_RUN:
            self._end(identity)
            run = None
        if run is None:
            run = self._runs[identity] = _Run(source, now, alert=alert)
            self._by_source[source] += 1
        elif run.alert or at_once:
            _drop(run)
            run.alert = alert
        wait = _WAITS[min(run.tries, len(_WAITS) - 1)] + min(retry_after or 0, _LONGEST_RETRY_AFTER)
        run.tries += 1
        if at_once or now + wait > run.began_at + _LONGEST_HOLD:
            _send(run)
        elif run.alert:
            run.alert.hold(run.tries)
        self._set_timer(identity, run, now + wait)
        if len(self._runs) > _MOST_RUNS:
            self._end(next(iter(self._runs)))

    def send_all(self) -> None:
        for identity in list(self._runs):
            self._end(identity)

    def _set_timer(self, identity: bytes, run: _Run, at: float, *, is_trying: bool = False) -> None:
        if run.timer:
            run.timer.cancel()
        run.timer = self._loop.call_at(at, self._on_timer, identity, is_trying)

    def _on_timer(self, identity: bytes, is_trying: bool) -> None:
        run = self._runs[identity]
        if is_trying and run.alert:
            _send(run)
            self.began(identity)
        else:
            self._end(identity)

    def _end(self, identity: bytes) -> None:
        run = self._runs.pop(identity)
        self._by_source[run.source] -= 1
        if not self._by_source[run.source]:
            del self._by_source[run.source]
        if run.timer:
            run.timer.cancel()
        _send(run)


def _send(run: _Run) -> None:
    alert, run.alert = run.alert, None
    if alert:
        alert.send(run.tries)


def _drop(run: _Run) -> None:
    alert, run.alert = run.alert, None
    if alert:
        alert.drop()

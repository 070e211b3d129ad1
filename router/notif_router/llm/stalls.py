"""A stream that stays open and makes no progress. Keep-alives and empty deltas are none."""

import time

from notif_router.llm.dialects.reply import Reply
from notif_router.llm.result import CallError
from notif_router.support.phrases import Phrase

# A model may think in silence for minutes before it answers, and seldom pauses long once it has begun.
BEFORE_AN_ANSWER, WITHIN_AN_ANSWER = 300.0, 120.0
# A client that leaves after so long without progress has given up. Sooner, it has changed its mind.
GIVEN_UP_AFTER = 30


class Progress:
    def __init__(self, reply: Reply) -> None:
        self.at = time.monotonic()
        self.was_told = self.has_begun = False
        self._reply = reply
        self._steps = 0

    def note(self) -> None:
        """After each chunk."""
        if self._reply.steps != self._steps:
            self.at, self._steps = time.monotonic(), self._reply.steps

    @property
    def idle_for(self) -> float:
        return time.monotonic() - self.at

    @property
    def seconds_left(self) -> float:
        has_begun = self.has_begun or self._reply.pieces or self._reply.tool_calls
        return (WITHIN_AN_ANSWER if has_begun else BEFORE_AN_ANSWER) - self.idle_for

    def stall(self) -> CallError | None:
        """Once, when it is due."""
        if self.was_told or self.seconds_left > 0:
            return None
        self.was_told = True
        message = Phrase("The stream is still open, and has made no progress for {time:duration}.", time=self.idle_for)
        return CallError("timeout", message, None, True)


def gave_up(idle_for: float) -> CallError:
    return CallError(
        "timeout", Phrase("The client gave up after {time:seconds} without a reply.", time=idle_for), None, True
    )

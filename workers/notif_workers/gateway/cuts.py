"""Notice that the same request is cut again and again."""

import time
from collections import Counter, OrderedDict
from typing import NamedTuple

from notif_router.limits import HOUR
from notif_router.llm.faults import THINK_LESS
from notif_router.llm.judge import Verdict
from notif_router.support.phrases import Phrase, joined

_TIMES = 3
_REMEMBERED_FOR = HOUR
_MOST_REMEMBERED = 10_000


class Cuts(NamedTuple):
    source: str
    times: int
    at: float
    tool: str
    tokens: float
    # The largest `max_tokens` that it was sent with.
    cap: int | None
    # No answer had begun, so writing it in parts would not help.
    was_thinking: bool

    @property
    def is_a_loop(self) -> bool:
        return self.times >= _TIMES

    def may_pass_with(self, cap: int | None) -> bool:
        """A larger allowance helps only if the last one was what cut it."""
        was_cut_by_its_cap = self.cap is not None and self.tokens >= self.cap - 1
        return was_cut_by_its_cap and self.cap is not None and (cap is None or cap > self.cap)

    def in_words(self) -> str:
        facts = [Phrase("the same request was cut {count} times", count=self.times)]
        if self.tool:
            facts.append(Phrase("in the call to {tool}", tool=self.tool))
        if self.tokens:
            facts.append(Phrase("at {tokens:number} tokens", tokens=self.tokens))
        return Phrase("{cause}.", cause=joined(*facts, by=", "))


class Loops:
    def __init__(self) -> None:
        self._cuts: OrderedDict[bytes, Cuts] = OrderedDict()
        self._by_source: Counter[str] = Counter()
        self._loops_by_source: Counter[str] = Counter()

    def knows(self, source: str) -> bool:
        return self._by_source[source] > 0

    def has_a_loop(self, source: str) -> bool:
        self._forget_old()
        return self._loops_by_source[source] > 0

    def of(self, identity: bytes) -> Cuts | None:
        return self._cuts.get(identity)

    def add(self, identity: bytes, source: str, verdict: Verdict, cap: int | None) -> Cuts:
        self._forget_old()
        earlier, tokens = self.forget(identity), verdict.facts.get("tokens")
        cuts = self._cuts[identity] = Cuts(
            source,
            earlier.times + 1 if earlier else 1,
            time.monotonic(),
            str(verdict.facts.get("tool") or ""),
            tokens if isinstance(tokens, int | float) else 0,
            cap and max(cap, (earlier and earlier.cap) or 0),
            verdict.error is not None and verdict.error.message.endswith(THINK_LESS),
        )
        self._by_source[source] += 1
        self._loops_by_source[source] += cuts.is_a_loop
        return cuts

    def forget(self, identity: bytes) -> Cuts | None:
        cuts = self._cuts.pop(identity, None)
        if cuts:
            self._by_source[cuts.source] -= 1
            self._loops_by_source[cuts.source] -= cuts.is_a_loop
        return cuts

    def _forget_old(self) -> None:
        while self._cuts:
            identity, oldest = next(iter(self._cuts.items()))
            if len(self._cuts) < _MOST_REMEMBERED and time.monotonic() - oldest.at < _REMEMBERED_FOR:
                return
            self.forget(identity)

"""Tell of a tool loop once, without its arguments or its results. `agent_call`, `guard` and the gateway share this."""

import re
import time
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from notif_router.detectors.tool_loops import Loop, loop_in
from notif_router.limits import HOUR
from notif_router.llm import known_prices
from notif_router.llm.dialects.history import tool_uses_in
from notif_router.masking import MASK
from notif_router.producer import api
from notif_router.support.digests import digest
from notif_router.support.phrases import Phrase, joined

_REMEMBERED_FOR = HOUR
_MOST_REMEMBERED = 10_000
_CHARACTERS_IN_A_TOKEN = 4
# A model that loops may write anything where the name goes.
_A_TOOLS_NAME = re.compile(r"[\w.:/-]{1,80}")

# By source: when it last looped.
_looping: OrderedDict[str, float] = OrderedDict()
# By source and tool: when it was last seen in a loop, with that loop's first call and count.
_told: OrderedDict[tuple[str, str], tuple[float, object]] = OrderedDict()


def loop_of(request: Mapping[str, Any]) -> Loop | None:
    return loop_in(tool_uses_in(request))


def may_loop(source: str) -> bool:
    return time.monotonic() - _looping.get(source, -_REMEMBERED_FOR) < _REMEMBERED_FOR


def is_news(loop: Loop, source: str) -> bool:
    """A loop is news as it begins, or when this process meets it in its middle. A retry of its request is none."""
    was_looping, start = may_loop(source), (loop.first.id, loop.first.turn)
    told_at, earlier_start = _told.pop((source, loop.tool), (-_REMEMBERED_FOR, None))
    is_a_retry = earlier_start == (start, loop.times) and time.monotonic() - told_at < _REMEMBERED_FOR
    _told[source, loop.tool] = time.monotonic(), (start, loop.times)
    _looping.pop(source, None)
    _looping[source] = time.monotonic()
    for memory in (_told, _looping):
        if len(memory) > _MOST_REMEMBERED:
            memory.popitem(last=False)
    return not was_looping or (loop.is_the_first and not is_a_retry)


def in_words(loop: Loop) -> str:
    tool = name_of(loop)
    if loop.has_failed:
        return Phrase("{tool} has failed the same way {count} times", tool=tool, count=loop.times)
    return Phrase("{tool} was called {count} times with the same arguments and result", tool=tool, count=loop.times)


def name_of(loop: Loop) -> str:
    return loop.tool if _A_TOOLS_NAME.fullmatch(loop.tool) else MASK


def alert(loop: Loop, source: str, model: str, row: Mapping[str, Any]) -> None:
    """`row` is what is recorded of the latest request, which the loop's others were like but for their length."""
    usage, fields = row.get("usage") or {}, {"kind": "tool_loop", "tool": name_of(loop), "times": loop.times}
    cost = usage.get("cost") or known_prices.cost_of(model, usage, row)
    message = in_words(loop)
    prompt = usage.get("prompt_tokens") or 0
    tokens = max(prompt, prompt * loop.requests - loop.growth // _CHARACTERS_IN_A_TOKEN)
    if cost:
        fields["cost"] = round(cost * (tokens / prompt if prompt else loop.requests), 6)
        message = joined(message, Phrase("for about {amount:cost} USD so far", amount=fields["cost"]), by=", ")
    elif tokens:
        message = joined(message, Phrase("for about {count:number} tokens so far", count=tokens), by=", ")
    # A program that makes each call in a new process remembers nothing, and the id keeps it to one alert an hour.
    unique = digest(f"{loop.first.id} {loop.first.turn} {name_of(loop)} {time.time() // HOUR}", 6)
    fingerprint = f"tool loop {source} {name_of(loop)}"
    api.emit(
        "llm_error", message, source=source, fields=fields | {"model": model}, event_id=unique, fingerprint=fingerprint
    )

"""The budgets that `agent_call` must stop at. The router names them in its answer to each row, at no further cost."""

import contextlib
import json
import time
from datetime import UTC, datetime

from notif_router.llm.result import CallError, ToldError
from notif_router.producer import dispatch
from notif_router.support.phrases import Phrase


def refusal(source: str, model: str) -> CallError | None:
    if dispatch.collectors:
        return None
    sender = dispatch.sender_of("calls")
    # A process asks before its first call, and before it refuses one, since the budget may have been raised.
    if sender.inlet.stops is None or _spent(sender.inlet.stops, source, model):
        sender.refresh()
    return _spent(sender.inlet.stops, source, model)


def in_words(name: str, until: float) -> str:
    moment = f"{datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M}"
    return Phrase(
        "the budget “{name}” is spent. Calls resume at {time} UTC, or when it is raised.", name=name, time=moment
    )


def _spent(stops: bytes | None, source: str, model: str) -> CallError | None:
    if not stops:
        return None
    from notif_router.routing.matching import compile_test

    caller = {"source": source, "model": model}
    with contextlib.suppress(ValueError, LookupError, TypeError):
        for stop in json.loads(stops):
            is_covered = all(compile_test(wanted)(caller[key]) for key, wanted in stop["match"].items())
            if is_covered and stop["until"] > time.time() and stop["spender"].items() <= caller.items():
                # The budget's own alert has told the team.
                return ToldError("quota", in_words(stop["name"], stop["until"]), 402)
    return None

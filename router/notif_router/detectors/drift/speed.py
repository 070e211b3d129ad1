"""A provider that has become several times slower. A longer answer or a longer prompt is not slowness."""

from statistics import median

from notif_router.detectors.drift import Drift, begins, ends
from notif_router.model.calls import Call
from notif_router.model.drift import Speed
from notif_router.support.phrases import Phrase

_CALLS_NEEDED, _CALLS_KEPT = 10, 50
_TIMES_THE_USUAL, _TIMES_TO_PASS = 4, 2
_LEAST_MILLISECONDS = 8000
_SLOW_CALLS_TOLD, _LONGEST_SPELL_KEPT = 4, 10


def learn(speed: Speed, call: Call) -> Drift | None:
    # Retries and their waits are in the time of such a call.
    if call.latency_ms is None or call.completion_tokens is None or call.attempts > 1:
        return None
    this = call.latency_ms, call.prompt_tokens or 0, call.completion_tokens
    times = _TIMES_TO_PASS if speed.streaks.is_told else _TIMES_THE_USUAL
    may_be_slow = (
        len(speed.calls) >= _CALLS_NEEDED and call.latency_ms >= _LEAST_MILLISECONDS * times / _TIMES_THE_USUAL
    )
    if may_be_slow and call.latency_ms > times * (usual := _usual_for(speed, this)):
        if not begins(speed.streaks, _SLOW_CALLS_TOLD):
            return None
        message = Phrase(
            "Calls now take {time:duration}; one of that size usually takes {usual:duration}",
            time=call.latency_ms / 1000,
            usual=max(1, usual / 1000),
        )
        if usual < 1000:
            message = Phrase(
                "Calls now take {time:duration}; one of that size usually takes under 1 s", **message.values
            )
        return Drift("slow", message)
    speed.calls = [*speed.calls, this][-_CALLS_KEPT:]
    has_passed = ends(speed.streaks, longest_kept=_LONGEST_SPELL_KEPT)
    return Drift("slow", Phrase("Calls are as quick as before"), has_passed=True) if has_passed else None


def _usual_for(speed: Speed, call: tuple[int, int, int]) -> float:
    """Each earlier call, as long as it could have taken at this one's size."""
    _, prompt, output = call
    return median(
        milliseconds * max(1, output / max(its_output, 1), (prompt / max(its_prompt, 1)) ** 0.75)
        for milliseconds, its_prompt, its_output in speed.calls
    )

"""A prompt cache that used to hit, and no longer does."""

from notif_router.detectors.drift import Drift, begins, ends
from notif_router.model.calls import Call
from notif_router.model.drift import Cache
from notif_router.support.phrases import Phrase

# A shorter prompt is not cached, and a cache is cold after a pause.
_SHORTEST_PROMPT, _WARM_FOR = 2048, 240
_CALLS_NEEDED, _CALLS_AVERAGED = 10, 50
_USUAL_SHARE, _SHARE_OF_A_MISS = 0.5, 0.1
_MISSES_TOLD, _LONGEST_SPELL_KEPT = 10, 50


def learn(cache: Cache, call: Call) -> Drift | None:
    is_warm, cache.last_at = call.at - cache.last_at < _WARM_FOR, max(cache.last_at, call.at)
    if not is_warm or (call.prompt_tokens or 0) < _SHORTEST_PROMPT or call.is_estimated:
        return None
    share = min(1, (call.cached_tokens or 0) / (call.prompt_tokens or 1))
    if share < _SHARE_OF_A_MISS and cache.calls >= _CALLS_NEEDED and cache.share >= _USUAL_SHARE:
        if not begins(cache.streaks, _MISSES_TOLD):
            return None
        message = Phrase(
            "The cache has missed {count} calls in a row; it usually serves {share:number}% of a prompt",
            count=cache.streaks.unusual,
            share=100 * cache.share,
        )
        return Drift("cache", message)
    cache.calls += 1
    cache.share += (share - cache.share) / min(cache.calls, _CALLS_AVERAGED)
    has_passed = ends(cache.streaks, longest_kept=_LONGEST_SPELL_KEPT)
    return Drift("cache", Phrase("The cache hits again"), has_passed=True) if has_passed else None

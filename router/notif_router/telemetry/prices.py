"""What a call costs, when its provider does not say: by the routing file, or else by genai-prices' bundled data."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from notif_router.routing.llm_schema import Price
from notif_router.routing.matching import compile_test

CURRENCY = "USD"


class Used(NamedTuple):
    # With the cached tokens, and those written to the cache.
    prompt: int | None
    completion: int
    cached: int
    cache_write: int

    @classmethod
    def of(cls, usage: Mapping[str, Any], prefix: str = "") -> Self:
        prompt, completion, cached, written = (
            usage.get(f"{prefix}{name}_tokens") for name in ("prompt", "completion", "cached", "cache_write")
        )
        cached = min(cached or 0, prompt or 0)
        return cls(prompt, completion or 0, cached, min(written or 0, (prompt or 0) - cached))


def cost_of(used: Used, model: str, host: str | None, at: float, own: Mapping[str, Price]) -> float | None:
    if used.prompt is None:
        return None
    price = _own_price(model, own)
    if price is None:
        return _listed_cost(used, model, host, at)
    cached_input = price.input if price.cached_input is None else price.cached_input
    total = (used.prompt - used.cached) * price.input + used.cached * cached_input + used.completion * price.output
    return round(total / 1e6, 12)


def _own_price(model: str, own: Mapping[str, Price]) -> Price | None:
    """The model's exact name wins, then the longest glob that fits it."""
    fitting = [name for name in own if compile_test(name)(model)]
    if not fitting:
        return None
    return own[max(fitting, key=lambda name: (name == model, "*" not in name and "?" not in name, len(name)))]


def _listed_cost(used: Used, model: str, host: str | None, at: float) -> float | None:
    # It never reaches the network unless it is asked to update its prices.
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=used.prompt,
        output_tokens=used.completion,
        cache_read_tokens=used.cached or None,
        cache_write_tokens=used.cache_write or None,
    )
    for name, provider in _places_to_look(model, host):
        with contextlib.suppress(LookupError, ValueError):
            found = calc_price(usage, name, genai_request_timestamp=datetime.fromtimestamp(at, UTC), **provider)
            return round(float(found.total_price), 12)
    return None


def _places_to_look(model: str, host: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """The provider that was called, then the model's maker."""
    if host:
        yield model, {"provider_api_url": f"https://{host}/v1"}
    maker, slash, name = model.partition("/")
    if slash:
        yield name, {"provider_id": maker}
        yield model, {"provider_id": "openrouter"}
    yield model, {}
    if model.startswith("text-embedding-"):
        yield model, {"provider_id": "openai"}

"""What a call costs, when its provider does not say: by the routing file, or else by genai-prices' bundled data."""

import contextlib
import ipaddress
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from typing import Any, NamedTuple, Self

from notif_router.routing.llm_schema import Price
from notif_router.routing.matching import compile_test

CURRENCY = "USD"

# Nobody can run these themselves, so a private address that serves one is a proxy.
_ONLY_HOSTED = re.compile(
    r"(?:^|[/.])(?:gpt-(?!oss|2\b|j\b|neo)|chatgpt|o[1-9]\b|claude|gemini|grok|sonar|text-embedding-(?:3|ada)"
    r"|deepseek-(?:chat|reasoner|(?:v[\d.]+-)?(?:flash|pro))$|mistral-(?:large|medium)-latest)|^openrouter/",
    re.IGNORECASE,
)
_LOCAL_NAME = re.compile(r"[^.]+|.+\.(?:local|localhost|internal|lan|home\.arpa|ts\.net)")


class Used(NamedTuple):
    # With the cached tokens, those written to the cache, and those of audio.
    prompt: int | None
    completion: int
    cached: int
    cache_write: int
    # The part of `cache_write` that is kept for an hour.
    cache_write_1h: int
    input_audio: int
    output_audio: int
    web_searches: int

    @classmethod
    def of(cls, usage: Mapping[str, Any], prefix: str = "") -> Self:
        """No part is larger than its whole."""

        def tokens(name: str, most: int) -> int:
            return int(min(usage.get(f"{prefix}{name}_tokens") or 0, most))

        prompt, completion = usage.get(f"{prefix}prompt_tokens"), usage.get(f"{prefix}completion_tokens") or 0
        cached = tokens("cached", prompt or 0)
        written = tokens("cache_write", (prompt or 0) - cached)
        audio = tokens("input_audio", (prompt or 0) - cached - written), tokens("output_audio", completion)
        searches = usage.get(f"{prefix}web_searches") or 0
        return cls(prompt, completion, cached, written, tokens("cache_write_1h", written), *audio, searches)


class Served(NamedTuple):
    """Who answered a call, and how."""

    asked: str
    answered_by: str | None = None
    host: str | None = None
    service_tier: str | None = None
    speed: str | None = None

    @classmethod
    def of(cls, asked: str, row: Mapping[str, Any]) -> Self:
        return cls(asked, *map(row.get, cls._fields[1:]))


def cost_of(used: Used, served: Served, at: float, own: Mapping[str, Price]) -> float | None:
    """By the model that answered. The name that was asked for serves where nothing is known of that one."""
    if used.prompt is None:
        return None
    names = list(dict.fromkeys(filter(None, (served.answered_by, served.asked))))
    is_local = _is_private(served.host) and not any(map(_ONLY_HOSTED.search, names))
    for name in names:
        # The file may price "gpt-4o", which answers as "gpt-4o-2024-08-06".
        price = _own_price(name, own) or (_own_price(served.asked, own) if _is_dated(name, served.asked) else None)
        if price:
            return _at_own_price(used, price)
        if not is_local and (listed := _listed_cost(used, name, served, at)) is not None:
            return listed
    return 0.0 if is_local or served.asked.endswith(":free") else None


def newest_listed_price(today: date) -> date:
    """The data has no date of its own, so this is the day on which its latest price began."""
    from genai_prices.data_snapshot import get_snapshot

    models = [model for provider in get_snapshot().providers for model in provider.models]
    prices: list[Any] = [it for model in models if isinstance(model.prices, list) for it in model.prices]
    prices += [variant for model in models for variant in model.price_variants or ()]
    constraints = [price.constraint for price in prices]
    days: list[date] = [getattr(constraint, "start_date", date.min) for constraint in constraints]
    return max(day for day in days if day <= today)


def _is_private(host: str | None) -> bool:
    try:
        return not ipaddress.ip_address((host or "").strip("[]")).is_global
    except ValueError:
        return bool(_LOCAL_NAME.fullmatch((host or "").lower()))


def _is_dated(name: str, base: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(base)}[-@][\d-]{{3,}}", name))


def _own_price(model: str, own: Mapping[str, Price]) -> Price | None:
    """The model's exact name wins, then the longest glob that fits it."""
    fitting = [name for name in own if compile_test(name)(model)]
    if not fitting:
        return None
    return own[max(fitting, key=lambda name: (name == model, "*" not in name and "?" not in name, len(name)))]


def _at_own_price(used: Used, price: Price) -> float:
    cached_input = price.input if price.cached_input is None else price.cached_input
    # Providers that count writes to their cache charge a quarter more for them, or double to keep them for an hour.
    fresh = (used.prompt or 0) - used.cached + 0.25 * used.cache_write + 0.75 * used.cache_write_1h
    return round((fresh * price.input + used.cached * cached_input + used.completion * price.output) / 1e6, 12)


def _listed_cost(used: Used, model: str, served: Served, at: float) -> float | None:
    # It never reaches the network unless it is asked to update its prices.
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=used.prompt,
        output_tokens=used.completion,
        cache_read_tokens=used.cached or None,
        cache_write_tokens=used.cache_write or None,
        cache_write_1h_tokens=used.cache_write_1h or None,
        input_audio_tokens=used.input_audio or None,
        cache_audio_read_tokens=0 if used.input_audio and used.cached else None,
        output_audio_tokens=used.output_audio or None,
        web_searches=used.web_searches or None,
    )
    context = {name: value for name in ("service_tier", "speed") if (value := getattr(served, name))}
    moment = datetime.fromtimestamp(at, UTC)
    for name, provider in _places_to_look(model, served.host):
        with contextlib.suppress(LookupError, ValueError):
            found = calc_price(usage, name, genai_request_timestamp=moment, price_context=context or None, **provider)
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

"""The cost of a call, for its caller. The record worker prices the row itself."""

import contextlib
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from notif_router import settings

if TYPE_CHECKING:
    from notif_router.routing.llm_schema import Price

_ASK_EVERY = 10
_WAIT_FOR_REDIS = 0.2


def cost_of(model: str, usage: Mapping[str, float | None], row: Mapping[str, object]) -> float | None:
    """`row` says who served the call."""
    # Imported at first use: the prices take most of a second to load.
    from notif_router.telemetry import prices

    where = settings.setting("ROUTER_CONFIG"), settings.setting("ROUTER_REDIS_URL"), settings.setting("ROUTER_HOME")
    own = _own_prices(where, int(time.monotonic() // _ASK_EVERY))
    return prices.cost_of(prices.Used.of(usage), prices.Served.of(model, row), time.time(), own)


@lru_cache(maxsize=1)
def _own_prices(_where: tuple[str, ...], _moment: int) -> Mapping[str, "Price"]:
    """From the routing file that this program can see, or else from the one in force."""
    from notif_router.routing import loading

    path = loading.routing_file_path()
    if path != loading.PACKAGED_FILE:
        with contextlib.suppress(loading.RoutingFileError):
            return loading.load(path).table.file.telemetry.prices_per_million
    return {} if settings.setting("ROUTER_URL") else _prices_in_force()


def _prices_in_force() -> Mapping[str, "Price"]:
    try:
        import redis
    except RuntimeError:
        # The main thread has ended.
        return {}
    from notif_router.store import connection
    from notif_router.store.routing.tables import Tables

    with contextlib.suppress(redis.RedisError, settings.SettingError), connection.connect(_WAIT_FOR_REDIS) as client:
        if table := Tables(client).in_force():
            return table.file.telemetry.prices_per_million
    return {}

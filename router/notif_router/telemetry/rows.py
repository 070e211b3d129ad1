"""A call as a row: its columns, and its cost."""

from collections.abc import Mapping
from datetime import UTC, datetime

from notif_router.model.calls import Call
from notif_router.routing.llm_schema import Price
from notif_router.support.text import encodable
from notif_router.telemetry.prices import Served, Used, cost_of

Row = dict[str, object]


def priced(call: Call, prices: Mapping[str, Price]) -> Call:
    """The provider's own figure wins. But 0 beside tokens is how a proxy says that it knows no price."""
    costs, served = {}, Served.of(call.model, vars(call))
    for prefix in ("", "billed_"):
        used = Used.of(vars(call), prefix)
        if not getattr(call, f"{prefix}cost") and (used.prompt or used.completion):
            costs[f"{prefix}cost"] = cost_of(used, served, call.at, prices)
        elif getattr(call, f"{prefix}cost") is None and used.prompt == 0:
            costs[f"{prefix}cost"] = 0
    return call.model_copy(update=costs)


def to_row(call: Call) -> Row:
    # One NUL would fail a whole batch in PostgreSQL.
    row: Row = {name: encodable(value) if isinstance(value, str) else value for name, value in vars(call).items()}
    if call.is_estimated:
        row["total_tokens"] = None
    return row | {"call_id": call.call, "called_at": datetime.fromtimestamp(call.at, UTC)}

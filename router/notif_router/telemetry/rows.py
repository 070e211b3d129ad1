"""A call as a row: its columns, and its cost."""

from collections.abc import Mapping
from datetime import UTC, datetime

from notif_router.model.calls import Call
from notif_router.routing.llm_schema import Price
from notif_router.support.text import encodable
from notif_router.telemetry.prices import Used, cost_of

Row = dict[str, object]


def priced(call: Call, prices: Mapping[str, Price]) -> Call:
    """The provider's own figure wins."""
    costs = {}
    for prefix in ("", "billed_"):
        if getattr(call, f"{prefix}cost") is None:
            costs[f"{prefix}cost"] = cost_of(Used.of(vars(call), prefix), call.model, call.host, call.at, prices)
    return call.model_copy(update=costs)


def to_row(call: Call) -> Row:
    # One NUL would fail a whole batch in PostgreSQL.
    row: Row = {name: encodable(value) if isinstance(value, str) else value for name, value in vars(call).items()}
    return row | {"call_id": call.call, "called_at": datetime.fromtimestamp(call.at, UTC)}

"""A call as a row: its columns, and its cost."""

from collections.abc import Mapping
from datetime import UTC, datetime

from notif_router.model.calls import Call
from notif_router.routing.schema import Price
from notif_router.support.text import encodable

Row = dict[str, object]


def to_row(call: Call, prices: Mapping[str, Price]) -> Row:
    """Cost is the provider's figure, else from the routing file's prices, else null."""
    # One NUL would fail a whole batch in PostgreSQL.
    row: Row = {name: encodable(value) if isinstance(value, str) else value for name, value in vars(call).items()}
    row |= {"call_id": call.call, "called_at": datetime.fromtimestamp(call.at, UTC)}
    price = prices.get(call.model) or next(
        (it for name, it in prices.items() if name.lower() == call.model.lower()), None
    )
    if call.cost is None:
        row["cost"] = _priced(call.prompt_tokens, call.completion_tokens, price)
    if call.billed_cost is None:
        row["billed_cost"] = _priced(call.billed_prompt_tokens, call.billed_completion_tokens, price)
    return row


def _priced(prompt_tokens: int | None, completion_tokens: int | None, price: Price | None) -> float | None:
    if price is None or prompt_tokens is None or completion_tokens is None:
        return None
    return round((prompt_tokens * price.input + completion_tokens * price.output) / 1e6, 12)

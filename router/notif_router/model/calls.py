"""An LLM call as the workers read it: one row of telemetry. Producers write this format without importing it."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from notif_router.model.events import Event, as_text
from notif_router.model.incidents.case import Proportion
from notif_router.model.times import Seconds

# A source and a model.
Caller = tuple[str, str]


class Call(BaseModel):
    model_config = ConfigDict(frozen=True)

    v: Literal[1] = 1
    call: str = Field(pattern=r"^[0-9a-f]{32}$")
    at: Seconds
    source: str
    model: str
    success: bool
    latency_ms: int | None = None
    attempts: int = 1
    accepted: bool | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    cost: float | None = None
    error_kind: str | None = None
    error_message: str | None = None
    status: int | None = None
    # What replies that could not be used, such as truncated ones, were still charged.
    billed_prompt_tokens: int | None = None
    billed_completion_tokens: int | None = None
    billed_cost: float | None = None
    # The table has no column for these. They serve to price the call, and the tokens are part of the prompt's.
    host: str | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    billed_cached_tokens: int | None = None
    billed_cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    input_audio_tokens: int | None = None
    output_audio_tokens: int | None = None
    web_searches: int | None = None
    billed_cache_write_1h_tokens: int | None = None
    billed_input_audio_tokens: int | None = None
    billed_output_audio_tokens: int | None = None
    billed_web_searches: int | None = None
    # The reply's own name for its model, where `model` is the one that was asked for.
    answered_by: str | None = None
    service_tier: str | None = None
    speed: str | None = None
    # Its stream gave no usage, so its tokens are estimated from its size. The table marks that by a null total.
    is_estimated: bool | None = None
    # "gateway" or "agent_call", which can stop a call when a budget is spent.
    via: str | None = None
    # It was refused in the provider's place, so it counts in no budget.
    stopped: bool | None = None
    # The ids of the runs that it was made in, outermost first.
    runs: tuple[Annotated[str, Field(pattern=r"^\w{1,40}$")], ...] | None = None

    @property
    def input_tokens(self) -> int:
        """Like `output_tokens` and `spent`, with what failed replies were billed."""
        return (self.prompt_tokens or 0) + (self.billed_prompt_tokens or 0)

    @property
    def output_tokens(self) -> int:
        return (self.completion_tokens or 0) + (self.billed_completion_tokens or 0)

    @property
    def spent(self) -> float:
        return (self.cost or 0) + (self.billed_cost or 0)

    @property
    def is_unpriced(self) -> bool:
        """Whether the call cost something that is not known. One that was refused and billed nothing is free."""
        was_billed = self.billed_prompt_tokens or self.billed_completion_tokens
        return (self.success and self.cost is None) or bool(was_billed and self.billed_cost is None)


class RecentCalls(NamedTuple):
    proportion: Proportion | None
    # The times of the successes since the last failure, latest first.
    successes: list[float]


def caller_of(event: Event) -> Caller | None:
    model = event.fields.get("model") if event.event == "llm_error" else None
    return None if model is None else (event.source, as_text(model))


# The table of calls, in PostgreSQL's types.
COLUMNS = {
    "call_id": "uuid PRIMARY KEY",
    "called_at": "timestamptz NOT NULL",
    "source": "text NOT NULL",
    "model": "text NOT NULL",
    "success": "boolean NOT NULL",
    "latency_ms": "integer",
    "attempts": "integer",
    "accepted": "boolean",
    "prompt_tokens": "integer",
    "completion_tokens": "integer",
    "total_tokens": "integer",
    "cost": "numeric",
    "error_kind": "text",
    "error_message": "text",
    "status": "integer",
    "billed_prompt_tokens": "integer",
    "billed_completion_tokens": "integer",
    "billed_cost": "numeric",
}

"""The routing file's sections about LLM calls. The docstrings under the keys become the help that editors show."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from notif_router.model.calls import COLUMNS
from notif_router.routing.matching import Match
from notif_router.routing.quiet_hours import Clock
from notif_router.routing.values import Address, ChannelName, Flag, Name, OneOrMore, Section, choose, did_you_mean
from notif_router.support.phrases import Phrase


def _upstream_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,59}", name, re.ASCII):
        raise ValueError(Phrase("an upstream's name is part of a URL. Use letters, digits, dots and dashes."))
    return name


def _base_url(url: str) -> str:
    if re.search(r"[?#]|://[^/]*@", url):
        raise ValueError(Phrase("a base URL has no query and no password. The gateway passes on the caller's key."))
    return url


def _about_calls(match: dict[str, Any]) -> dict[str, Any]:
    for key in match.keys() - {"source", "model"}:
        raise ValueError(Phrase('a budget matches "source" and "model", not "{key}"', key=key))
    return match


def _period(value: object) -> str:
    spellings = {
        "hour": "hour",
        "1h": "hour",
        "day": "day",
        "1d": "day",
        "week": "week",
        "1w": "week",
        "month": "month",
    }
    return choose(value, spellings, Phrase("unknown period."))


def _known_column(name: str) -> str:
    if name not in COLUMNS:
        hint = did_you_mean(name, COLUMNS) or Phrase(" Known: {names}.", names=", ".join(COLUMNS))
        raise ValueError(Phrase("unknown column.{mend}", mend=hint))
    return name


class Price(Section):
    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)
    """For the prompt's tokens that the provider had cached. By default, as `input`."""


class Gateway(Section):
    upstreams: dict[Annotated[str, AfterValidator(_upstream_name)], Annotated[Address, AfterValidator(_base_url)]]
    """A name for each provider, and its base URL. The gateway reaches these and nothing else."""
    stop_loops: Flag = False
    """Answer with an error once the same request was cut three times, or once a tool loop goes on and on."""


class Budget(Section):
    name: Name | None = None
    match: Annotated[Match, AfterValidator(_about_calls)] = Field(default_factory=dict)
    """Which calls count, by source and model. By default, all."""
    by: OneOrMore[Literal["source", "model"]] = ()
    """Each source, or each model, has the whole budget to itself."""
    cost: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """In US dollars."""
    tokens: Annotated[int, Field(ge=1)] | None = None
    calls: Annotated[int, Field(ge=1)] | None = None
    per: Annotated[Literal["hour", "day", "week", "month"], BeforeValidator(_period)]
    stop: Flag = False
    """Once it is spent, the gateway answers 402, and `agent_call` fails with the kind `quota`."""

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if [self.cost, self.tokens, self.calls].count(None) != 2:
            raise ValueError(Phrase('give one of "cost", "tokens" and "calls"'))
        return self


class Report(Section):
    channel: ChannelName
    at: Clock = "08:00"


class Telemetry(Section):
    table: Name = "telemetrie.appels_llm"
    columns: dict[Annotated[str, AfterValidator(_known_column)], Name | None] = Field(default_factory=dict)
    """Our name for a column, and its name in a table that exists already. null leaves it out."""
    report: Report | None = None
    prices_per_million: dict[str, Price] = Field(default_factory=dict)
    """In US dollars, by a model's name or a glob."""

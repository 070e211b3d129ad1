"""The routing file's `jobs`."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from notif_router.routing.values import Duration, Flag, Name, Section
from notif_router.support.cron import parse_cron
from notif_router.support.durations import parse_grace
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip, one_line

# As a producer's name is cleaned.
JobName = Annotated[Name, AfterValidator(lambda name: clip(one_line(name), 100))]
Grace = Annotated[float, BeforeValidator(parse_grace), WithJsonSchema({"type": ["string", "number"]})]


class DeclaredJob(Section):
    """What is set here wins over what the job's runs say."""

    source: Name | None = None
    """Only this source's job of that name. By default, every source's."""
    cron: Annotated[str, AfterValidator(parse_cron)] | None = None
    """When it starts, in the file's time zone."""
    every: Duration | None = None
    """How often a run must end."""
    grace: Grace | None = None
    """How late it may be."""
    max_duration: Duration | None = None
    min_items: Annotated[int, Field(ge=0)] | None = None
    """A run with fewer items is told. 0 says that an empty run is normal."""
    learn: Flag = True
    """false turns off the warnings that are guessed from its earlier runs."""

    @model_validator(mode="after")
    def _has_one_schedule(self) -> Self:
        if self.cron and self.every:
            raise ValueError(Phrase('give either "cron" or "every"'))
        return self

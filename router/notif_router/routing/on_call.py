"""Rotas: the routing file's `on_call`, and whom each stands for at a given time."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from notif_router.limits import DAY
from notif_router.model.rule import WHOLE_CHANNEL
from notif_router.routing.moments import on_the_clock
from notif_router.routing.values import Duration, OneOrMore, Section, listed
from notif_router.support.phrases import Phrase

NEXT = "-next"
_MOST_PEOPLE, _MOST_OVERRIDES = 100, 500


def _username(value: str) -> str:
    name = value.removeprefix("@").lower()
    if not re.fullmatch(r"[a-z0-9._-]{1,64}", name) or f"@{name}" in WHOLE_CHANNEL:
        raise ValueError(Phrase('expected one Mattermost username, such as "alice"'))
    return name


def _moment(value: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        moment = datetime.min  # noqa: DTZ901
    if not 2000 <= moment.year < 3000:
        raise ValueError(Phrase('expected a date or a time, such as "2027-01-04" or "2027-01-04T09:00"'))
    return moment


Username = Annotated[str, AfterValidator(_username)]
Usernames = Annotated[tuple[Username, ...], Field(max_length=_MOST_PEOPLE), *listed({"type": "string"})]
Moment = Annotated[datetime, BeforeValidator(_moment), WithJsonSchema({"type": "string"})]


class Override(Section):
    person: Username
    start: Moment = Field(alias="from")
    end: Moment = Field(alias="to")
    """A date alone is the midnight with which that day begins."""

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.end.replace(tzinfo=None) <= self.start.replace(tzinfo=None):
            raise ValueError(Phrase('"to" must be after "from". For one whole day, give the next day as "to".'))
        return self


class Rota(Section):
    people: Usernames
    """In the order of their shifts."""
    shift: Annotated[Duration, Field(ge=1)] = 7.0 * DAY
    start: Moment
    """When the first person's first shift begins, in the file's time zone."""
    overrides: Annotated[OneOrMore[Override], Field(max_length=_MOST_OVERRIDES)] = ()
    """Who stands in, and when. Where two overlap, the later in the list wins."""

    @model_validator(mode="after")
    def _has_someone(self) -> Self:
        if not self.people:
            raise ValueError(Phrase('name at least one person in "people"'))
        return self

    @property
    def everyone(self) -> list[str]:
        return list(dict.fromkeys([*self.people, *(override.person for override in self.overrides)]))


class Duty(NamedTuple):
    person: str
    next_person: str
    # When the shift or an override next begins or ends.
    until: float


class OnCall:
    """A name here has its @, as in a mention or a channel. One that is no rota's stands for itself."""

    def __init__(self, rotas: Mapping[str, Rota], time_zone: str) -> None:
        self.rotas = rotas
        self._zone = ZoneInfo(time_zone)
        self._by_name = {f"@{name}{ending}": name for ending in (NEXT, "") for name in rotas}

    def is_a_rota(self, name: str) -> bool:
        return name in self._by_name

    def at(self, name: str, now: float) -> str:
        if name not in self._by_name:
            return name
        duty = self.duty(self._by_name[name], now)
        return f"@{duty.person}" if name[1:] in self.rotas else f"@{duty.next_person}"

    def all_at(self, names: Iterable[str], now: float) -> list[str]:
        return list(dict.fromkeys(self.at(name, now) for name in names))

    def ever(self, names: Iterable[str]) -> list[str]:
        """With each rota replaced by all its people."""
        found: list[str] = []
        for name in names:
            rota = self.rotas.get(self._by_name.get(name, ""))
            found += [f"@{person}" for person in rota.everyone] if rota else [name]
        return list(dict.fromkeys(found))

    def duty(self, rota_name: str, now: float) -> Duty:
        rota = self.rotas[rota_name]
        shift = self._shift_at(rota, now)
        person, changes = rota.people[shift % len(rota.people)], [self.start_of(rota, shift + 1)]
        for override in rota.overrides:
            start, end = (on_the_clock(it, self._zone).timestamp() for it in (override.start, override.end))
            changes += [moment for moment in (start, end) if moment > now]
            if start <= now < end:
                person = override.person
        following = (rota.people[(shift + ahead) % len(rota.people)] for ahead in range(1, len(rota.people) + 1))
        return Duty(person, next((other for other in following if other != person), person), min(changes))

    def start_of(self, rota: Rota, shift: int) -> float:
        # Python adds on the wall clock, so a shift still changes at 09:00 after the clocks have.
        return (on_the_clock(rota.start, self._zone) + timedelta(seconds=rota.shift * shift)).timestamp()

    def _shift_at(self, rota: Rota, now: float) -> int:
        """Before the start, the first shift stands in: someone is always on call."""
        elapsed = datetime.fromtimestamp(now, self._zone) - on_the_clock(rota.start, self._zone)
        shift = max(0, int(elapsed.total_seconds() // rota.shift))
        # In an hour that is skipped or repeated, the wall clock can be on the wrong side of a change.
        if self.start_of(rota, shift + 1) <= now:
            return shift + 1
        return max(0, shift - (self.start_of(rota, shift) > now))


NOBODY = OnCall({}, "UTC")

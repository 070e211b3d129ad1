"""Phrases, numbers and times in the reader's language."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from babel import dates, numbers, units

from notif_router.locale import ENGLISH, translations
from notif_router.model.events import Event
from notif_router.model.posts.notice import Code, Line, Span, Text
from notif_router.routing.schema import RoutingFile
from notif_router.support.phrases import Forms, Phrase, decimals_of_a_cost, filled, format_duration, largest_units
from notif_router.support.text import one_line

_MARKED = re.compile(r"(\*\*.+?\*\*|`.+?`|\{\w+\})")


class Words:
    def __init__(self, language: str = ENGLISH, time_zone: str = "UTC") -> None:
        self.language = language
        self.zone = ZoneInfo(time_zone)
        self._catalogue = translations(language)
        self._forms: Forms = {"number": self.number, "cost": self.money}
        self._forms |= dict.fromkeys(("duration", "seconds"), self.duration)

    @classmethod
    def of(cls, file: RoutingFile) -> Self:
        return cls(file.language, file.timezone)

    def __call__(self, template: str, /, **values: object) -> str:
        """`template` may also be a phrase, or one of the `labels`."""
        return self._filled(*self._translated(template, values))

    def counted(self, singular: str, plural: str, count: float, /, **values: object) -> str:
        return self(Phrase.counted(singular, plural, count, **values))

    def show(self, value: object) -> str:
        """Anything but a phrase of ours is given as it is."""
        return self(value) if isinstance(value, Phrase) else str(value)

    def line(self, template: str, /, **values: object) -> Line:
        """With **strong** or `code` parts. A value that is not our own must be given as a `Code`."""
        translated, given = self._translated(template, values)
        spans: list[Span] = []
        for part in _MARKED.split(translated):
            if part.startswith("{") and isinstance(value := given.get(part.strip("{}")), Code):
                spans.append(value)
            elif part.startswith("**"):
                spans.append(Text(self._filled(part.strip("*"), given), "strong"))
            elif part.startswith("`"):
                spans.append(Code(part.strip("`")))
            elif part:
                spans.append(Text(self._filled(part, given)))
        return tuple(spans)

    def labelled(self, label: str, text: str | None) -> str:
        return self("{label}: {text}", label=label, text=text) if label and text else self.show(label or text or "")

    def event(self, event: Event) -> Event:
        """The event as it is shown, which is not for storing or matching."""
        if not isinstance(event.said, Phrase):
            return event
        return event.model_copy(update={"message": self(event.said), "read_cause": self.show(event.read_cause)})

    def number(self, value: float, decimals: int = 0) -> str:
        return numbers.format_decimal(value, "#,##0." + "0" * decimals if decimals else "#,##0", self.language)

    def percent(self, share: float) -> str:
        return self(Phrase("{number}%", number=self.number(100 * share, 1)))

    def money(self, amount: float | None) -> str:
        return "–" if amount is None else self.number(amount, decimals_of_a_cost(amount))

    def duration(self, seconds: float) -> str:
        if self.language == ENGLISH:
            return format_duration(seconds)
        parts = largest_units(seconds)
        return one_line(
            " ".join(
                units.format_unit(amount, f"duration-{unit}", "short", locale=self.language) for amount, unit in parts
            )
        )

    def short_duration(self, seconds: float) -> str:
        """For what may take less than a second."""
        return self.duration(seconds) if seconds >= 10 else f"{self.number(seconds, 1 if seconds >= 1 else 3)} s"

    def date(self, local: datetime) -> str:
        # Babel's English puts the month first, which most of the world misreads.
        return dates.format_date(local, "y-MM-dd" if self.language == ENGLISH else "short", self.language)

    def time(self, moment: float, now: float) -> str:
        """With its date unless that is today's."""
        local = datetime.fromtimestamp(moment, self.zone)
        if local.date() == datetime.fromtimestamp(now, self.zone).date():
            return f"{local:%H:%M:%S %Z}"
        return f"{self.date(local)} {local:%H:%M:%S %Z}"

    def _translated(self, template: str, values: Mapping[str, object]) -> tuple[str, Mapping[str, object]]:
        if not isinstance(template, Phrase):
            return template and self._catalogue.gettext(template), values
        if template.plural and isinstance(count := template.values["count"], int):
            return self._catalogue.ngettext(template.template, template.plural, count), template.values
        return self._translated(template.template, template.values)

    def _filled(self, template: str, values: Mapping[str, object]) -> str:
        return filled(template, values, self._forms, self.show)

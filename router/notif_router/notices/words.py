"""Our own words in the reader's language. A phrase is written in English, and `french` translates it."""

import re
from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from notif_router.model.events import Event
from notif_router.model.posts.notice import Code, Line, Span, Text
from notif_router.notices.diagnoses import in_french
from notif_router.notices.french import FRENCH
from notif_router.notices.own_messages import message_in_french
from notif_router.notices.phrasebook import FRENCH_DIGITS
from notif_router.support.durations import format_duration

# A value, then the words that agree with it.
_COUNTED = re.compile(r"\{(?!s\})(\w+)\}(?:[^{]*\{s\})+")
_MARKED = re.compile(r"(\*\*.+?\*\*|`.+?`|\{\w+\})")


class Words:
    def __init__(self, language: str, time_zone: str) -> None:
        self.language = language
        self.time_zone = time_zone
        self._is_french = language == "fr"
        self._translations = FRENCH if self._is_french else {}
        self._zone = ZoneInfo(time_zone)

    def __call__(self, phrase: str, /, *, context: str = "", **values: object) -> str:
        """A phrase with no translation is given as it is. `context` tells apart two meanings of one English phrase.

        {s} is the ending of a plural. It agrees with the last value before it.
        """
        key = f"{context}: {phrase}" if context else phrase
        translated = self._translations.get(key, phrase)
        if not values:
            return translated
        return self._with_plurals(translated, values).format(**values)

    def line(self, phrase: str, /, **values: object) -> Line:
        """A phrase with **strong** or `code` parts. A value that is not our own must be given as a `Code`."""
        spans: list[Span] = []
        for part in _MARKED.split(self._with_plurals(self(phrase), values)):
            value = values.get(part.strip("{}")) if part.startswith("{") else None
            if isinstance(value, Code):
                spans.append(value)
            elif part.startswith("**"):
                spans.append(Text(part.strip("*").format(**values), "strong"))
            elif part.startswith("`"):
                spans.append(Code(part.strip("`")))
            elif part:
                spans.append(Text(part.format(**values)))
        return tuple(spans)

    def diagnosis(self, sentence: str) -> str:
        """A cause, a mend or a reason that was written out in English, as when a worker stored it."""
        return in_french(sentence) if self._is_french else sentence

    def message(self, text: str) -> str:
        """An event's message or cause. Only one that we wrote ourselves is translated."""
        return message_in_french(text) if self._is_french else text

    def event(self, event: Event) -> Event:
        """The event as it is shown, which is not for storing or matching."""
        message = self.message(event.message)
        if message == event.message:
            return event
        return event.model_copy(update={"message": message, "read_cause": self.message(event.read_cause)})

    def number(self, value: float, decimals: int = 0) -> str:
        text = f"{value:,.{decimals}f}"
        return text.translate(FRENCH_DIGITS) if self._is_french else text

    def percent(self, share: float) -> str:
        return self("{number}%", number=self.number(100 * share, 1))

    def money(self, amount: float | None) -> str:
        """With enough decimals that a small cost is not shown as none."""
        if amount is None:
            return "–"
        if amount >= 1 or amount == 0:
            return self.number(amount, 2)
        return self.number(amount, 4 if amount >= 0.001 else 6)

    def duration(self, seconds: float) -> str:
        return format_duration(seconds, self("d"))

    def time(self, moment: float, now: float) -> str:
        """With its date unless that is today's."""
        local = datetime.fromtimestamp(moment, self._zone)
        if local.date() == datetime.fromtimestamp(now, self._zone).date():
            return local.strftime("%H:%M:%S %Z")
        return local.strftime(self("%Y-%m-%d") + " %H:%M:%S %Z")

    def _with_plurals(self, phrase: str, values: Mapping[str, object]) -> str:
        def agree(counted: re.Match[str]) -> str:
            number = str(values[counted[1]])
            is_singular = number == "1" or (number == "0" and self._is_french)
            return counted[0].replace("{s}", "" if is_singular else "s")

        return _COUNTED.sub(agree, phrase)

"""Durations as people write them."""

import re

from notif_router.limits import DAY, HOUR
from notif_router.support.phrases import Phrase

_LONGEST = 366 * DAY
_UNITS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds seconde secondes",
        60: "m mn min mins minute minutes",
        HOUR: "h hr hrs hour hours heure heures",
        DAY: "d day days j jour jours",
        7 * DAY: "w week weeks semaine semaines",
    }.items()
    for name in names.split()
}
_PART = r"(\d{1,12}(?:\.\d{1,6}|,\d{1,2})?)\s*([a-z]*)\s*"


def parse_duration(value: object) -> float:
    """Seconds in "90s", "5 min", "1h30m" or a bare number. Raises ValueError."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    else:
        seconds = _sum_parts(value.strip().lower() if isinstance(value, str) else "")
    if not 0 < seconds <= _LONGEST:
        raise ValueError(Phrase('expected a duration above zero and under a year, such as "90s", "5m" or "1h30m"'))
    return float(seconds)


def parse_grace(value: object) -> float:
    """A duration, or none at all."""
    return 0.0 if str(value).strip() in ("0", "0.0", "0s", "0m") else parse_duration(value)


def _sum_parts(text: str) -> float:
    if re.sub(_PART, "", text):
        return 0
    total, bare_unit = 0.0, 1.0
    parts = re.findall(_PART, text)
    for index, (number, name) in enumerate(parts, 1):
        unit = _UNITS.get(name) if name or index < len(parts) else bare_unit
        if not unit:
            return 0
        total += float(number.replace(",", ".")) * unit
        # The number left bare in "1h30" counts minutes.
        bare_unit = {HOUR: 60.0, 60: 1.0}.get(int(unit), 0.0)
    return total

"""The pass in a notice's link. It lets whoever has it see one episode of one incident, and answer for it."""

import re
from typing import NamedTuple

from notif_router.limits import DAY
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.support import tokens

_LIFE = 7 * DAY
_FORM = re.compile(
    r"(?P<claim>(?P<until>[0-9a-f]{1,12})-(?P<episode>[0-9a-f.]{1,30})-(?P<details>[01]))-(?P<signature>\w+)"
)


class Pass(NamedTuple):
    episode_id: str
    # False when the notice that carried it had no details.
    shows_details: bool


def issue(thread: Snapshot, key: str, now: float) -> str:
    claim = f"{int(now + _LIFE):x}-{thread.episode_id}-{int(thread.rule.details)}"
    return f"{claim}-{_signatures([key], thread.id, claim)[0]}"


def read(given: str, incident_id: str, keys: list[str], now: float) -> Pass | None:
    """None unless one of the keys signed it for this incident, and it has not expired."""
    parts = _FORM.fullmatch(given)
    if parts is None or not tokens.is_among(parts["signature"], _signatures(keys, incident_id, parts["claim"])):
        return None
    if int(parts["until"], 16) <= now:
        return None
    return Pass(parts["episode"], parts["details"] == "1")


def _signatures(keys: list[str], incident_id: str, claim: str) -> list[str]:
    return tokens.signatures(keys, "pass", incident_id, claim)

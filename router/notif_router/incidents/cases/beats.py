"""The alert of a missed watchdog or heartbeat, and which beat ends its incident."""

from typing import Any, NamedTuple


class LateBeat(NamedTuple):
    """A beat that came while a deadline of the same name stood missed."""

    key: str
    run: str
    action: str
    # Whether its own run had a deadline at the time.
    was_expected: bool
    missed_run: str


def alert_of_miss(of_last_beat: dict[str, Any], event_id: str, now: float) -> dict[str, Any]:
    alert: dict[str, Any] = of_last_beat | {"id": event_id, "at": now, "ongoing": True}
    if alert.get("fields", {}).get("kind") == "missed_heartbeat":
        # What is missing is the scheduled run, even if the last beat came from a run by hand.
        alert.pop("mode", None)
    return alert


def ends_the_miss(beat: LateBeat) -> bool:
    match beat.action:
        case "arm":
            return False
        case "start" | "touch":
            return True
        case "end" if beat.was_expected:
            # A run that was killed never beats again. A later one that has gone through whole shows that the job works.
            return True
    return beat.run == beat.missed_run

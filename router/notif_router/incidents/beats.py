"""Which beat ends the incident of a missed watchdog or heartbeat."""

from typing import NamedTuple


class LateBeat(NamedTuple):
    """A beat that came while a deadline of the same name stood missed."""

    key: str
    run: str
    action: str
    # Whether its own run had a deadline at the time.
    was_expected: bool
    missed_run: str


def ends_the_miss(beat: LateBeat) -> bool:
    if beat.action == "arm":
        return False
    if beat.run == beat.missed_run or beat.action == "start":
        return True
    # A run that was killed never beats again. A later one that has gone through whole shows that the job works.
    return beat.action == "end" and beat.was_expected

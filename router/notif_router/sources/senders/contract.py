"""What a sender's parser is given, and what it answers with."""

from collections.abc import Mapping
from typing import NamedTuple

from notif_router.sources import Arguments, as_string

# A monitor's severity is free text. These are the words that teams use.
_SEVERITIES = {
    word: severity
    for severity, words in {
        "critical": "critical crit page fatal emergency disaster p0 p1 sev0 sev1",
        "error": "error high major p2 sev2",
        "warning": "warning warn medium average minor ticket p3 sev3",
        "info": "info debug information informational notice low none p4 p5 sev4 sev5",
    }.items()
    for word in words.split()
}


class Request(NamedTuple):
    # Already unpacked.
    body: bytes
    content_type: str = ""
    query: Mapping[str, str] = {}
    now: float = 0


class Firing(NamedTuple):
    # Those of `emit`, without the source: the URL says who is speaking.
    arguments: Arguments
    # For an alert that lasts until its recovery: when it began, or 0 if the tool does not say.
    since: float | None = None
    # Keeps apart events that say the same.
    variant: str = ""
    # For a message in prose: the words of its subject, if it is bad news, or if it is good news.
    about: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()


class Recovered(NamedTuple):
    event: str
    fingerprint: str
    message: str = ""
    since: float | None = None


class Ran(NamedTuple):
    """What is said of a run. `model/jobs/report.py` describes `says` and the `details`."""

    job: str
    says: str
    details: Mapping[str, object] = {}
    # The arguments of `emit` for a run that has failed.
    failure: Arguments | None = None


class Ignored(NamedTuple):
    reason: str


Item = Firing | Recovered | Ran | Ignored


def severity_named(word: object) -> str | None:
    return _SEVERITIES.get(as_string(word).lower())


def notice_of_a_test(message: str, now: float) -> Firing:
    """Each press of a test button is posted, and none stays open."""
    return Firing({"event": "webhook_message", "message": message, "severity": "info", "fingerprint": f"test {now}"})

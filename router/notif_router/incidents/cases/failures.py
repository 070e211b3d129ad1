"""The failures of a case, as recoveries see them: each is a set of short digests, one for each of its fields.

Live incidents are listed under recovery keys with those digests, so a recovery need not read those that it cannot end.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from notif_router.limits import FAILURES_OF_A_CASE
from notif_router.model.events import Event, as_text, fingerprint_of_failed_runs, key_of_fingerprint
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.incident import Incident
from notif_router.routing.matching import folded
from notif_router.support.digests import digest
from notif_router.support.text import clip

# In a list, it stands for digests that were not kept.
ANY_DIGEST = "*"
_LONGEST_COMPARED = 2000
_LONGEST_CACHED = 100


def digests_of(fields: Mapping[str, Any]) -> list[str]:
    return [_digest(name, as_text(value)) for name, value in fields.items() if value is not None]


def has_all(failure: str, digests: Iterable[str]) -> bool:
    return all(digest in failure for digest in digests)


def track(case: Case, fields_of_each: list[dict[str, Any]], times: list[float]) -> None:
    if fields_of_each.count(fields_of_each[0]) == len(fields_of_each):
        fields_of_each, times = fields_of_each[:1], [max(times)]
    for index, (fields, at) in enumerate(zip(fields_of_each, times, strict=True)):
        failure = " ".join(digests_of(fields))
        is_full = len(case.failures) >= FAILURES_OF_A_CASE and failure not in case.failures
        if case.untracked or is_full:
            # Only a recovery that matches what they all share can vouch for these.
            shared, latest = case.untracked or (failure, at)
            common = digests_of(_in_common(fields_of_each[index:]))
            case.untracked = " ".join(digest for digest in common if digest in shared), max(latest, *times[index:])
            return
        case.failures[failure] = max(at, case.failures.get(failure, at))


def forget_matching(case: Case, digests: Iterable[str], sent_at: float) -> bool:
    """Take out the failures that have these digests and were sent by that time. Gives whether there were any."""

    def is_matched(failure: str, at: float) -> bool:
        return at <= sent_at and has_all(failure, digests)

    before = case.failures, case.untracked
    case.failures = {failure: at for failure, at in case.failures.items() if not is_matched(failure, at)}
    if case.untracked and is_matched(*case.untracked):
        case.untracked = None
    return (case.failures, case.untracked) != before


def all_of(case: Case) -> list[str]:
    return [*case.failures, case.untracked[0]] if case.untracked else list(case.failures)


def agree_on(case: Case, names: Iterable[str]) -> bool:
    """Whether all its failures had the values that its event shows, for those of the names that are its fields."""
    fields = case.event.fields
    digests = digests_of({name: fields[name] for name in names if name in fields})
    return all(has_all(failure, digests) for failure in all_of(case))


def recovery_keys(event: Event) -> list[str]:
    """A recovery goes by the last of its keys, and a failure is listed under all of its own."""
    keys = [f"source {event.source}\n{folded(event.event)}"]
    if event.is_a_failed_run:
        keys.append(key_of_fingerprint(fingerprint_of_failed_runs(event.job)))
    if event.fingerprint:
        keys.append(key_of_fingerprint(event.fingerprint))
    return keys


def listings_of(incident: Incident) -> dict[tuple[str, str], str | None]:
    """None takes it off that list. A crowded incident holds unlike faults, so the end of one says nothing of it."""
    if incident.crowded:
        return {}
    keys = [(key, incident.id) for case in incident.cases for key in recovery_keys(case.event)]
    if not incident.is_live:
        return dict.fromkeys(keys)
    if len(incident.cases) > 1 or incident.cases[0].untracked:
        return dict.fromkeys(keys, ANY_DIGEST)
    return dict.fromkeys(keys, " ".join(dict.fromkeys(" ".join(incident.cases[0].failures).split())))


def _in_common(fields_of_each: list[dict[str, Any]]) -> dict[str, Any]:
    common = fields_of_each[0]
    for fields in fields_of_each:
        if not common.items() <= fields.items():
            common = {name: value for name, value in common.items() if fields.get(name) == value}
    return common


def _digest(name: str, text: str) -> str:
    if len(text) > _LONGEST_CACHED:
        return _hashed.__wrapped__(name, clip(text, _LONGEST_COMPARED))
    return _hashed(name, text)


@lru_cache(maxsize=4096)
def _hashed(name: str, text: str) -> str:
    return digest(f"{name}={text}", 5)

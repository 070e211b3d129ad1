"""Random timelines keep the promises, and the checker notices when they do not. `make timelines` tries fresh seeds."""

import pytest

from notif_router.incidents.cases import ending, failures, reach
from notif_router.incidents.holds import muting, silencing
from notif_router.model.incidents.case import End
from tests.promises.checker import broken_promises
from tests.promises.timelines import record_of

SEEDS = range(50)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_timeline_keeps_the_promises(seed):
    assert broken_promises(record_of(seed)) == []


def an_acknowledgement_covers_whatever_joins(monkeypatch):
    def answer_for(desk, thread, case):
        acknowledgements = (other.acknowledgement for other in thread.cases if other.acknowledgement)
        return next((reach.Answer(it, (), is_the_same_fault=True) for it in acknowledgements), None)

    monkeypatch.setattr(reach, "answer_for", answer_for)


def what_goes_quiet_is_resolved(monkeypatch):
    def end_case(desk, case, end, real=ending.end_case):
        real(desk, case, End("recovered", end.at) if end.how == "quiet" else end)

    monkeypatch.setattr(ending, "end_case", end_case)


def an_unanswered_critical_closes(monkeypatch):
    monkeypatch.setattr(ending, "quiet_at", lambda _, case: case.stale_at)


def a_recovery_closes_what_it_does_not_match(monkeypatch):
    monkeypatch.setattr(failures, "has_all", lambda *_: True)


def a_snooze_ends_in_silence(monkeypatch):
    monkeypatch.setattr(silencing, "remind", lambda *_: None)


def a_mute_hides_what_is_worse(monkeypatch):
    monkeypatch.setattr(muting, "_how_it_is_worse", lambda *_: None)


@pytest.mark.parametrize(
    ("put_back", "verdict"),
    [
        (an_acknowledgement_covers_whatever_joins, "unnamed in time"),
        (what_goes_quiet_is_resolved, "green without evidence"),
        (an_unanswered_critical_closes, "step of"),
        (a_recovery_closes_what_it_does_not_match, "green without evidence"),
        (a_snooze_ends_in_silence, "unreminded"),
        (a_mute_hides_what_is_worse, "unnamed in time"),
    ],
    ids=lambda it: getattr(it, "__name__", ""),
)
def test_the_checker_notices_a_fault_that_is_put_back(put_back, verdict, monkeypatch):
    put_back(monkeypatch)
    assert any(broken.startswith(verdict) for seed in SEEDS for broken in broken_promises(record_of(seed)))

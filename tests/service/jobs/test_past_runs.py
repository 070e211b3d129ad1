"""The table of runs, in both databases."""

import time

import pytest

from notif_router import limits
from notif_router.model.calls import Call
from notif_router.operations.setup.database import initialise
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.past_runs import PastRun, PastRuns


@pytest.fixture(params=["sqlite", "postgres"])
def table(request, service):
    variables = {}
    if request.param == "postgres":
        postgres = request.getfixturevalue("postgres")
        made = initialise({"ROUTER_DATABASE_URL": postgres.url()}, Telemetry(), role="runs_writer", only_print=False)
        variables = {role["setting"]: postgres.url(role["role"], role["password"]) for role in made["roles"]}
    with PastRuns(variables, Telemetry()) as opened:
        assert opened.is_in_the_main_database()
        yield opened


def test_runs_are_bounded_by_number_and_by_age_and_a_call_counts_once(table, monkeypatch):
    def run(job, name, days_ago, outcome="ok"):
        return PastRun(job, name, name, now - days_ago * limits.DAY, outcome, 1.5, 3, None, 0, 0)

    monkeypatch.setattr(limits, "RUNS_OF_A_JOB", 2)
    now = round(time.time())
    table.save([run("a", "first", 3), run("a", "second", 2), run("a", "third", 1, "stalled"), run("b", "old", 91)])
    table.save([run("a", "third", 1)])
    call = Call(call="0" * 32, at=now, source="app", model="m", success=True, cost=0.25, runs=("third",))
    table.save_calls([call, call])
    table.forget_old(now)
    assert table.latest(["a", "b"], 10) == [run("a", "third", 1), run("a", "second", 2)]
    assert table.spent_in(["second", "third"]) == {"third": (1, 0.25)}

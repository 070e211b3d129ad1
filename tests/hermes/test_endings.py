"""A real Hermes before a provider that fails in each way. Run with `make test-hermes`."""

import json

import pytest

from tests.hermes.reading import hook_events, kinds, log_events
from tests.hermes.real_hermes import PROMPT
from tests.hermes.turns import DONE, TURNS, calls
from tests.support.provider import failure

FAILED = [name for name, turn in TURNS.items() if turn.kind]
RECOVERED = [name for name, turn in TURNS.items() if not turn.kind]


def events_by_place(hermes, console):
    return {
        "console": log_events(console.splitlines()),
        "agent.log": log_events(hermes.log("agent.log").splitlines()),
        "errors.log": log_events(hermes.log("errors.log").splitlines()),
        "hook": hook_events(hermes.hook_bodies()),
    }


@pytest.mark.parametrize("name", FAILED)
def test_a_failed_turn_is_one_event_wherever_hermes_shows_it(name, hermes, provider):
    turn = TURNS[name]
    places = ["console", *turn.logged_in]
    if turn.reaches_the_hook:
        places.append("hook")

    found = events_by_place(hermes, turn.play(hermes, provider))

    assert {place: kinds(events) for place, events in found.items() if events} == {it: [turn.kind] for it in places}
    assert "PLANTED" not in json.dumps(found)


@pytest.mark.parametrize("name", RECOVERED)
def test_a_turn_that_recovers_gives_no_event(name, hermes, provider):
    console = TURNS[name].play(hermes, provider)

    assert "It is done." in console
    assert not any(events_by_place(hermes, console).values())


@pytest.mark.parametrize(
    ("reply", "deliver", "kind"),
    [
        (failure(503, "Overloaded"), "local", "provider_error"),
        (calls("zzqq"), "local", "job_failed"),
        # This platform is not configured, so Hermes gives up before it connects to anything.
        (DONE, "telegram:1", "delivery_failed"),
    ],
)
def test_a_scheduled_job_that_fails_is_one_event(reply, deliver, kind, hermes, provider):
    provider.will(reply)
    hermes.run("cron", "create", "every 1h", PROMPT, "--name", "digest", "--deliver", deliver)

    hermes.run("cron", "run", "digest")

    events = log_events(hermes.log("agent.log").splitlines())
    assert kinds(events) == [kind]
    assert "PLANTED" not in json.dumps(events)

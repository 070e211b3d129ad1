"""A Redis that is short of memory forgets its history. What arrives late is still counted and ended as it should be."""

import pytest

from notif_router import limits
from notif_router.store import keys
from tests.support.waiting import wait_until

TWO_JOBS = """
import contextlib
from notif_router import error_handler
for job in ("broken", "mended"):
    with contextlib.suppress(KeyError), error_handler(job, source="runner", every="1d"):
        raise KeyError(job)
with error_handler("mended", source="runner", every="1d"):
    pass
"""


@pytest.fixture
def running(service, mattermost):
    service.start_redis("--maxmemory", "32mb")
    service.start(mattermost.as_bot, {})
    return service


def fill_until_events_are_refused(service):
    while service.redis.info("memory")["used_memory"] < 26.5 * limits.MIB:
        service.redis.rpush("ballast", b"x" * 100_000)


def make_room_once_history_is_gone(service):
    wait_until(lambda: not service.redis.exists(keys.HISTORY))
    service.redis.delete("ballast")


def counts_and_recoveries(service):
    return {it["title"].split()[0]: (it["count"], bool(it["recovered"])) for it in service.json("incidents")}


def test_a_failure_that_was_spooled_while_the_report_of_its_run_got_in_counts_once(running):
    fill_until_events_are_refused(running)
    running.python(TWO_JOBS)
    as_it_was = {"broken": (1, False), "mended": (1, True)}
    wait_until(lambda: counts_and_recoveries(running) == as_it_was)
    make_room_once_history_is_gone(running)
    running.run("flush")
    running.settle()
    assert counts_and_recoveries(running) == as_it_was
    assert running.status()["accepted"] == 3


def test_a_failure_that_arrives_after_its_recovery_is_told_as_over(running):
    elsewhere = {"ROUTER_HOME": str(running.folder / "other-host")}
    running.python("emit('backup', 'backup failed')", ROUTER_REDIS_URL="unix:///none.sock", **elsewhere)
    running.python("from notif_router import recovered; recovered('backup')")
    running.wait_for(lambda status: status["outcomes"].get("unmatched"))
    fill_until_events_are_refused(running)
    make_room_once_history_is_gone(running)
    running.run("flush", **elsewhere)
    running.settle()
    assert counts_and_recoveries(running) == {"backup": (1, True)}

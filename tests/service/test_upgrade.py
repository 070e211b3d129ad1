"""Release 0110ad4 itself, taken from git's history, beside today's code."""

import sqlite3

import pytest

from notif_router import emit, heartbeat
from notif_router.store import keys
from tests.support.machine import UnavailableError
from tests.support.release import IS_THE_RELEASE, spawn_worker_of, unpack_release
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The variables with which a process runs the release's code."""
    try:
        return unpack_release(tmp_path_factory.mktemp("release"))
    except UnavailableError as error:
        pytest.skip(str(error))


def run_in(release, service, code, **more):
    result = service.python(IS_THE_RELEASE + "from notif_router import *\n" + code, **release, **more)
    assert result.returncode == 0, result.stderr


def rows(service):
    with sqlite3.connect(service.home / "telemetry.sqlite3") as database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'appels_llm'").fetchone():
            return database.execute("SELECT count(*) FROM appels_llm").fetchone()[0]
    return 0


def test_what_the_release_left_behind_is_carried_on(service, mattermost, release):
    service.variables |= mattermost.as_bot
    service.configure({"defaults": {"escalate": {"after": 3, "mention": "@alice"}}})
    service.start_redis()
    old = [spawn_worker_of(release, service, role) for role in ("route", "deliver", "record")]
    service.wait_for(lambda status: len(status["workers"]) == 3)
    assert service.run("silence", "add", "source=noisy", **release).returncode == 0
    run_in(
        release,
        service,
        """
emit("llm_error", "overloaded", source="agent")
emit("llm_error", "overloaded", source="agent")
emit("x", "held", source="noisy")
heartbeat("backup", every=0.1)
log_llm_call(model="m", success=True)
""",
    )
    root, missed = mattermost.wait_for_posts(2)
    wait_until(lambda: rows(service) == 1)
    service.settle()
    mattermost.fail_with(503)
    run_in(release, service, 'emit("x", "in the outbox")')
    service.wait_for(lambda status: status["channels"] and status["channels"][0]["state"] == "retrying")
    service.kill(*old)
    nowhere = f"unix://{service.folder}/none.sock"
    run_in(
        release, service, 'emit("x", "in the spool"); log_llm_call(model="m", success=True)', ROUTER_REDIS_URL=nowhere
    )

    mattermost.recover()
    service.start({}).spawn("worker", "record")
    emit("llm_error", "overloaded", source="agent")
    heartbeat("backup", every="1h")
    (silence,) = service.json("silence", "list")
    assert service.json("silence", "expire", silence["id"])["held"] == 1
    wait_until(lambda: missed.title.startswith("Resolved") and root.count == 3 and rows(service) == 2, 40)
    assert service.settle()["healthy"]
    titles = " ".join(post.title for post in mattermost.posts)
    assert [titles.count(words) for words in ("in the outbox", "in the spool", "Silence ended")] == [1, 1, 1]
    assert [post.mentions for post in mattermost.posts if post.root_id == root.id] == [{"@alice"}]


def test_a_beat_by_hand_from_the_releases_producer_does_not_disarm_a_heartbeat(service, mattermost, release):
    service.start(mattermost.as_webhook)
    heartbeat("backup", every="1h")
    run_in(release, service, 'heartbeat("backup", every=0.1)', ROUTER_MODE="manual")
    assert "No heartbeat" in mattermost.wait_for_posts(1)[0].title


def test_the_releases_producer_is_heard(service, mattermost, release):
    service.start(mattermost.as_bot).spawn("worker", "record")
    run_in(
        release,
        service,
        """
assert emit("llm_error", "on fire", severity="critical").status == "queued"
emit_many([{"event": "workflow_error", "message": "boom"}])
mattermost_post_message("business", "**Report**")
log_llm_call(model="m", success=False, error="overloaded")
heartbeat("backup", every=0.1)
""",
    )
    posts = mattermost.wait_for_posts(4)
    texts = [post.everything for post in posts]
    assert all(any(words in text for text in texts) for words in ("on fire", "boom", "**Report**", "No heartbeat"))
    (missed,) = (post for post in posts if "No heartbeat" in post.title)
    run_in(release, service, 'heartbeat("backup", every="1h")')
    wait_until(lambda: missed.title.startswith("Resolved") and rows(service) == 1)
    assert service.redis.zcard(keys.DEADLINES) == 1

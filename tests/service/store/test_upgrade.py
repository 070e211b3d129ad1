"""Earlier releases themselves, taken from git's history, and then today's code."""

import sqlite3

import pytest
import requests

from notif_router import emit, heartbeat, recovered
from tests.support.machine import or_skip
from tests.support.outage import DOWN, FIRST_STEP, ROUTING, leave_an_outage
from tests.support.release import IS_A_RELEASE, RELEASES, spawn_worker_of, unpack_release
from tests.support.waiting import wait_until


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """The variables with which a process runs the release's code."""
    return or_skip(unpack_release, request.param, tmp_path_factory.mktemp("release"))


def run_in(release, service, code, **more):
    result = service.python(IS_A_RELEASE + "from notif_router import *\n" + code, **release, **more)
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
emit("x", "in the silence", source="noisy")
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
    for words in ("in the outbox", "in the spool", "in the silence"):
        assert sum(words in post.everything for post in mattermost.posts) == 1
    assert [post.mentions for post in mattermost.posts if post.root_id == root.id] == [{"@alice"}]


@pytest.mark.parametrize("way", ["as_bot", "as_webhook"])
def test_the_threads_of_an_outage_keep_their_ids_posts_answers_steps_links_and_buttons(
    service, mattermost, way, tmp_path
):
    def about(words):
        return [post for post in mattermost.posts if words in post.everything]

    def now(*names):
        return {it["source"]: tuple(it[name] for name in names) for it in service.json("incidents")}

    service.variables |= getattr(mattermost, way)
    before = leave_an_outage(service, mattermost, or_skip(unpack_release, "0.2.0", tmp_path))
    posted_before = len(mattermost.posts)
    mattermost.recover()
    service.start({}).start_web()
    service.settle()
    kept = ("id", "group", "state", "by", "count", "severity", "escalated")
    assert now(*kept) == {it["source"]: tuple(it[name] for name in kept) for it in before}
    # The escalated group now takes the step of the route for criticals, which the release did not give it.
    news = mattermost.wait_for_posts(posted_before + 2)[posted_before:]
    assert sorted(("in the outbox" in it.title, "3 affected" in it.title, *it.mentions) for it in news) == [
        (False, True, "@bob"),
        (True, False),
    ]

    # A step that was taken is not taken again, and one that is added is.
    steps = [FIRST_STEP, {"after": "2s", "mention": "@frank"}]
    service.configure(ROUTING | {"routes": [ROUTING["routes"][0] | {"unacknowledged": steps}]})
    wait_until(lambda: len(about("@frank")) == 2)
    assert sum("@bob" in post.mentions for post in mattermost.posts) == 2
    disk = about("No space left")[0]
    assert (disk.id if way == "as_bot" else "") in [post.root_id for post in about("@frank")]
    assert mattermost.click(disk, "ack").ok

    emit("export_failed", "The export was rejected", source="etl")
    emit("workflow_error", DOWN, source="reports")
    wait_until(lambda: about("reports"), 60)
    assert requests.post(about("orders")[0].attachment["title_link"], data={"name": "Zoé"}, timeout=30).ok
    groups = now("group")
    assert groups["reports"] == groups["orders"]
    assert now("by", "count") == {
        **dict.fromkeys(("orders", "billing", "search", "reports"), ("Zoé", 1)),
        "app": ("alice", 2),
        "etl": ("dana", 2),
        "crm": ("erin", 1),
        "noisy": (None, 1),
        "mail": (None, 1),
    }
    recovered("disk_full", source="app", host="db1")
    service.settle()
    assert now("state")["app"] == ("acknowledged",)
    recovered("disk_full", source="app", host="db2")
    wait_until(lambda: about("disk_full in app")[-1].title.startswith("Resolved"))


@pytest.mark.parametrize("release", ["0.1.0"], indirect=True)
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
    assert [(job["name"], job["state"]) for job in service.json("jobs")] == [("backup", "ok")]

    run_in(release, service, 'import time\nwith watchdog("block", idle=0.2): time.sleep(5)')
    (frozen,) = (post for post in mattermost.roots if "block is frozen" in post.title)
    assert service.run("heartbeat", "backup", "--forget", **release).returncode == 0
    wait_until(lambda: frozen.title.startswith("Resolved") and [it["name"] for it in service.json("jobs")] == ["block"])

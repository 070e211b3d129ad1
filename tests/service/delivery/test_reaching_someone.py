"""Steps, links, heartbeats and mentions, with real processes."""

import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests

from notif_router import emit, heartbeat
from notif_router.model.rule import StoredRule
from notif_router.notices import passes
from notif_router.store.lookup.records import Records
from tests.support.browser import open_browser
from tests.support.waiting import wait_until


def test_steps_survive_a_restart_fire_once_and_are_explained(service, mattermost):
    steps = [{"after": 1, "mention": "@bob"}, {"after": 4, "channel": "ops"}]
    service.start(mattermost.as_webhook, {"defaults": {"mention": "@alice", "unacknowledged": steps}})
    emit("x", "down", severity="critical")
    mattermost.wait_for_posts(2)
    service.settle()
    service.kill(service.route, *service.deliver)
    service.start({})
    mattermost.wait_for_posts(3)
    incident_id = service.json("incidents")[0]["id"]
    service.json("ack", incident_id)
    service.settle()

    posts = [(post.channel, post.title.partition(" ")[0], *post.mentions) for post in mattermost.posts]
    assert posts[:3] == [("system-errors", "x", "@alice"), ("system-errors", "Not", "@bob"), ("ops", "Not")]
    assert sorted(posts[3:]) == [("ops", "Acknowledged"), ("system-errors", "Acknowledged")]
    explained = service.run("explain", incident_id).stdout
    for words in (
        "pinged @alice",
        "step taken: @bob ~system-errors",
        "reminder post: posted, pinged @bob",
        "Posts in ops",
    ):
        assert words in explained


def test_a_reloaded_file_gives_a_live_incident_its_steps_at_once(service, mattermost):
    service.start(mattermost.as_webhook, {})
    emit("x", "down", severity="critical")
    mattermost.wait_for_posts(1)
    service.configure({"defaults": {"unacknowledged": [{"after": "1s", "mention": "@bob"}]}})
    assert list(mattermost.wait_for_posts(2)[1].mentions) == ["@bob"]


def start_with_links(service, mattermost, **defaults):
    service.start(mattermost.as_webhook | {"ROUTER_PUBLIC_URL": service.url}, {"defaults": defaults}).start_web()
    emit("x", "PRIVATE <b>words</b>", severity="critical", customer="PRIVATE")
    return mattermost.wait_for_posts(1)[0].attachment["title_link"]


def states(service):
    return [incident["state"] for incident in service.json("incidents")]


def test_a_notices_link_acknowledges_its_incident_from_a_phone(service, mattermost):
    link = start_with_links(service, mattermost)
    with open_browser() as browser:
        browser.set_window_size(390, 800)
        browser.get(link)
        assert "PRIVATE <b>words</b>" in browser.find_element("css selector", "h1").text
        assert states(service) == ["open"]
        browser.find_element("css selector", "[name=name]").send_keys("Zoé")
        browser.find_element("css selector", "button.primary").click()
        wait_until(lambda: "Acknowledged by Zoé" in browser.execute_script("return document.body?.innerText ?? ''"))
        assert browser.get_cookies() == []
    assert "Acknowledged by `Zoé`" in mattermost.wait_for_posts(2)[1].attachment["text"]
    assert urlsplit(link).query not in service.output


def test_a_link_respects_details_expires_and_gives_nothing_else(service, mattermost):
    link = start_with_links(service, mattermost, details=False)
    page, _, given = link.partition("?pass=")
    mine = page.rpartition("/")[2]
    emit("y")
    other = mattermost.wait_for_posts(2)[1].attachment["title_link"].partition("?")[0]
    shown = requests.get(link, timeout=30)
    assert (shown.status_code, "Acknowledge" in shown.text, "PRIVATE" in shown.text) == (200, True, False)

    episode = Records(service.redis).incident(mine).episode_id
    told = SimpleNamespace(id=mine, episode_id=episode, rule=StoredRule(details=False))
    fresh, expired = (passes.issue(told, "admin-token", time.time() - days * 24 * 3600) for days in (6, 8))
    assert requests.get(f"{page}?pass={fresh}", timeout=30).ok
    refused = [f"{other}?pass={given}", f"{page}?pass={expired}", f"{page}?pass={given.replace('-0-', '-1-')}", page]
    elsewhere = [f"{service.url}{path}?pass={given}" for path in ("/", f"/events/{mine}", f"/v1/incidents/{mine}")]
    assert {requests.get(url, timeout=30).status_code for url in refused + elsewhere} == {401}
    actions = [f"{page}/{action}?pass={given}" for action in ("resolve", "silence")]
    assert {requests.post(url, timeout=30).status_code for url in refused + actions} == {401}
    assert states(service) == ["open", "open"]

    service.json("resolve", mine)
    emit("x", "PRIVATE <b>words</b>", severity="critical")
    service.settle()
    assert (requests.post(link, timeout=30).status_code, states(service)) == (409, ["open", "open"])


def test_a_beat_by_hand_neither_disarms_a_heartbeat_nor_starts_one(service, mattermost, monkeypatch):
    service.start(mattermost.as_webhook)
    heartbeat("backup", every=2, grace=0)
    monkeypatch.setenv("ROUTER_MODE", "manual")
    assert heartbeat("backup", every="1d").status == "queued"
    assert service.run("run", "--every", "1s", "--name", "tried", "--", "true", ROUTER_MODE="manual").returncode == 0
    assert "backup" in mattermost.wait_for_posts(1)[0].title
    assert [job["name"] for job in service.json("jobs")] == ["backup"]

    heartbeat("backup", every=1, grace=0)
    wait_until(lambda: any(post.title.startswith("Back again") for post in mattermost.posts))


def test_a_heartbeat_missed_in_a_silence_is_posted_and_closes_after_its_channel_is_renamed(service, mattermost):
    service.start(mattermost.as_bot, {})
    silence = service.json("silence", "add", "event=*")
    heartbeat("backup", every=0.1)
    service.wait_for(lambda status: status["incidents"])
    assert (service.json("incidents")[0]["held_by"], mattermost.posts) == (silence["id"], [])
    service.json("silence", "expire", silence["id"])
    (root,) = mattermost.wait_for_posts(1)

    digest = service.status()["config"]["digest"]
    service.configure({"defaults": {"channel": "ops"}})
    service.wait_for(lambda status: status["config"]["digest"] != digest)
    heartbeat("backup", every="1h")
    wait_until(lambda: root.title.startswith("Resolved"))


def test_a_thread_that_outlives_the_main_one_can_beat(service):
    service.start_redis()
    result = service.python(
        "import threading\nfrom notif_router import heartbeat\n"
        "threading.Thread(target=lambda: (threading.main_thread().join(), print(heartbeat('x').status))).start()"
    )
    assert result.stdout == "queued\n"


def test_doctor_reports_each_mention_that_would_ping_nobody(service, mattermost):
    mattermost.users = {"alice": {"system-errors"}, "bob": {"ops"}}
    mattermost.member_count = 1001
    rule = {"mention": "@alice @bob", "escalate": {"after": 2, "mention": "@channel"}}
    steps = {"unacknowledged": {"after": "5m", "mention": "@bob @alcie", "channel": "ops"}}
    service.start(mattermost.as_bot, {"defaults": rule, "routes": [{"match": {"source": "crm"}} | steps]})
    report = service.json("doctor")
    found = [(it["subject"], it["result"], it["found"]) for it in report["checks"] if "ping nobody" in it["found"]]
    assert [(subject, result, words.split()[0]) for subject, result, words in found] == [
        ("channel system-errors", "failed", "@bob"),
        ("channel system-errors", "warning", "@channel"),
        ("channel ops", "failed", "@alcie"),
    ]
    assert (report["ok"], mattermost.posts) == (False, [])


@pytest.mark.parametrize(
    ("routing", "words"),
    [
        ({"channels": {"a": {"fallback": {"channel": "b"}}, "B": {"fallback": {"channel": "a"}}}}, "cycle: a → b → a"),
        ({"channels": {"a": {"fallback": {"channel": "a"}}}}, "cycle: a → a"),
        ({"defaults": {"unacknowledged": [{"after": "5m"}]}}, 'needs a "mention", a "channel", or both'),
        ({"defaults": {"unacknowledged": {"after": 5, "chanel": "a"}}}, 'Did you mean "channel"?'),
        ({"channels": {"a": {"json_url": "${A}", "apprise_url": "${B}"}}}, "give either"),
        ({"channels": {"a": {"secret": "${A}"}}}, "does not have"),
        ({"channels": {"a": {"apprise_url": []}}}, "is empty"),
        ({"channels": {"a": {"apprise_url": "PLANTED"}}}, "expected a URL of Apprise's"),
    ],
)
def test_check_refuses_and_names_the_cause(service, routing, words):
    service.configure(routing)
    result = service.run("check")
    assert (result.returncode, result.stdout.count(words), "PLANTED" in result.stdout) == (1, 1, False)

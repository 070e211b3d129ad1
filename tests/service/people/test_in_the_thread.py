"""People answer the bot through the Mattermost double. Each test has several incidents, to share its service."""

import json
import re
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
import requests

from notif_router import emit
from notif_router.operations.incidents.explain import explain
from notif_router.operations.incidents.listing import incidents
from notif_router.store import keys
from notif_router.store.outbox.listening import take_turn
from tests.support.mattermost import MOST_SINCE
from tests.support.waiting import wait_until

WORDS = {
    "en": ("ack", "resolve renewed the token", "snooze 4s", "mute", "note see the wiki", "open", "on-call"),
    "fr": (
        "je prends",
        "résolu renewed the token",
        "reporter 4s",
        "sourdine",
        "noter see the wiki",
        "ouverts",
        "garde",
    ),
}
IDLE_POLL = 40


def rota(start):
    return {"duty": {"people": ["alice", "bruno"], "start": start.isoformat()}}


def root_of(mattermost, name, **keywords):
    known = {post.id for post in mattermost.roots}
    emit("workflow_error", f"{name} broke", workflow=name, **keywords)
    return wait_until(lambda: next((it for it in mattermost.roots if it.id not in known and name in it.title), None))


def shows(post, *texts):
    wait_until(lambda: all(text in post.everything for text in texts), 20, lambda: post.everything)


def replies(mattermost, post):
    return [it for it in mattermost.posts if it.root_id == (post.root_id or post.id)]


def reply_to(mattermost, post):
    return wait_until(lambda: replies(mattermost, post), IDLE_POLL)[-1]


def story(service, post):
    its_id = re.search(r"(?:inc|grp)-\w+", post.attachment["footer"])[0]
    return [(it["what"], it["by"]) for it in explain(service.redis, its_id)["story"] if it["by"]]


@pytest.mark.parametrize("language", WORDS)
def test_each_action_from_the_thread(service, mattermost, language):
    ack, resolve, snooze, mute, note, list_open, on_call = (f"@alerts {words}" for words in WORDS[language])
    routes = [{"match": {"workflow": "diary"}, "channel": "perso"}]
    routing = {"language": language, "routes": routes, "on_call": rota(datetime.now(UTC) - timedelta(days=1))}
    service.start(mattermost.as_bot, routing | {"defaults": {"gather": False}})
    mattermost.bots.add("ci")
    names = ("eyes", "tick", "taken", "fixed", "later", "muted", "noted", "talk", "asked", "diary")
    eyes, tick, taken, fixed, later, muted, noted, talk, asked, _ = (root_of(mattermost, it) for it in names)
    assert "👀" in eyes.attachment["text"]

    mattermost.react("ci", "eyes", talk)
    mattermost.react("alice", "thumbsup", talk)
    mattermost.say("alice", "resolve PLANTED talk, or ask @alerts to", under=talk)
    mattermost.say("alice", "@alerts-staging resolve", under=talk)
    mattermost.say("alice", resolve, under=talk, from_webhook="true")
    forged = mattermost.say("alice", "a copy", notif_router_id=talk.props["notif_router_id"])
    mattermost.react("alice", "white_check_mark", forged)
    mattermost.react("alice", "eyes", eyes)
    mattermost.react("alice", "white_check_mark", tick)
    for post, words in ((taken, ack), (fixed, resolve), (later, snooze), (muted, mute), (noted, note)):
        mattermost.say("alice", words, under=post, override_username="mallory")
    mattermost.say("alice", "@alerts what now?", under=asked)
    for post in (eyes, tick, taken, fixed, later, muted, noted):
        shows(post, "`alice`")
    assert "`@alerts snooze 2h`" in reply_to(mattermost, asked).message.replace("\u200b", "").replace(
        "reporter", "snooze"
    )
    assert reply_to(mattermost, later).mentions == {"@alice"}

    mattermost.react("bruno", "eyes", eyes)
    listed, duty = mattermost.say("bruno", list_open), mattermost.say("bruno", on_call)
    shows(eyes, "`bruno`")
    lines = reply_to(mattermost, listed).message
    assert [name for name in names if f"{name} broke" in lines] == [*names[:1], names[2], *names[4:9]]
    assert ("`alice`" in (who := reply_to(mattermost, duty)).message, who.mentions) == (True, set())
    assert story(service, eyes) == [("acknowledged", "alice"), ("acknowledged", "bruno")]
    assert "{" not in reply_to(mattermost, asked).message
    assert (story(service, talk), replies(mattermost, talk), len(replies(mattermost, asked))) == ([], [], 1)
    assert [it["title"].split()[0] for it in incidents(service.redis) if it["muted"]] == ["muted"]
    assert "PLANTED" not in service.output + str([service.redis.dump(key) for key in service.redis.scan_iter()])

    again = root_of(mattermost, "fixed")
    assert "`renewed the token`" in again.attachment["text"]
    mattermost.react("bruno", "white_check_mark", fixed)
    wait_until(lambda: any(it.props["notif_router_id"].startswith("reply-") for it in replies(mattermost, fixed)))
    assert "bruno" not in again.everything
    polls = [it.at for it in mattermost.polls if "idsystem-errors" in it.path]
    assert (polls[-1] - polls[0]) / (len(polls) - 1) >= 2.9
    assert all(
        later - earlier > 19 for earlier, later in pairwise(it.at for it in mattermost.polls if "alice" in it.path)
    )


def test_words_count_once_through_an_outage_a_restart_and_a_flood_of_talk(service, mattermost):
    service.start(mattermost.as_bot, {}, deliver=2)
    for name in ("import", "export"):
        emit("workflow_error", "connect ECONNREFUSED 10.0.0.5:5432", workflow=name, severity="critical")
    group = mattermost.wait_for_posts(1)[0]
    shows(group, "export")
    held = root_of(mattermost, "held")
    assert service.run("silence", "add", "workflow=held").returncode == 0

    service.kill(service.route, *service.deliver)
    service.configure({"defaults": {"channel": "ops"}})
    mattermost.react("alice", "eyes", group)
    mattermost.say("bruno", "@alerts note the token is sk-PLANTED0123456789abcdefghijklmnop @channel", under=held)
    asked = mattermost.say("bruno", "@alerts")
    for number in range(MOST_SINCE):
        mattermost.say("bruno", f"chatter {number}")
    mattermost.fail_with(503)
    polled = len(mattermost.polls) + len(mattermost.requests)
    service.start({}, deliver=2)
    wait_until(lambda: len(mattermost.polls) + len(mattermost.requests) > polled)
    mattermost.recover()
    shows(group, "Acknowledged by `alice`")
    shows(held, "the token is")
    reply_to(mattermost, asked)

    # As after a crash between acting and noting how far the channel was read.
    service.kill(*service.deliver)
    service.redis.delete(keys.LISTENED + "system-errors")
    service.spawn("worker", "deliver")
    mattermost.say("bruno", "@alerts resolve", under=group)
    shows(group, "Resolved by `bruno`")
    assert story(service, group) == [("acknowledged", "alice"), ("resolved", "bruno")]
    assert (story(service, held), len(replies(mattermost, asked))) == ([("noted", "bruno")], 1)
    assert ("PLANTED" in held.everything, held.mentions) == (False, set())


def test_a_rota_skips_whoever_will_not_be_pushed_and_hands_over_once(service, mattermost):
    mattermost.channels |= {"@alice", "@bruno"}
    mattermost.statuses["alice"] = "dnd"
    steps = [{"after": "10m", "channel": "@duty"}, {"after": "20m", "mention": "@duty-next"}]
    routes = [
        {"match": {"workflow": "diary"}, "channel": "perso"},
        {"match": {"severity": "critical"}, "mention": "@duty", "unacknowledged": steps},
    ]
    routing = {"routes": routes, "on_call": rota(datetime.now(UTC) - timedelta(days=1))}
    service.start(mattermost.as_bot, routing)
    service.spawn("worker", "record")
    root_of(mattermost, "diary")
    root = root_of(mattermost, "billing", severity="critical")
    assert (root.mentions, reply_to(mattermost, root).mentions) == ({"@alice"}, {"@bruno"})
    told = service.run("explain", re.search(r"inc-\w+", root.attachment["footer"])[0]).stdout
    assert "not pushed to @alice (do not disturb)" in told
    assert "pinged @alice" not in told

    wait_until(lambda: service.redis.hget(keys.ON_CALL, "duty"))
    routing["on_call"]["duty"]["overrides"] = [{"person": "bruno", "from": "2020-01-01", "to": "2999-01-01"}]
    service.configure(routing)
    (handover,) = wait_until(lambda: [post for post in mattermost.posts if post.channel == "@bruno"])
    assert ("billing broke" in handover.message, "diary" in handover.message) == (True, False)
    assert [it["person"] for it in service.json("on-call")] == ["bruno"]
    assert service.status()["on_call"][0]["person"] == "bruno"

    mattermost.deactivated.add("alice")
    service.configure(routing | {"operators": ["nobody"]})
    assert [it["message"].split(".")[0] for it in service.json("check")["warnings"]] == [
        "the user @alice is deactivated",
        "there is no user @nobody (HTTP 404)",
    ]
    assert {"on_call.duty", "operators"} <= {it["subject"] for it in service.json("doctor")["checks"]}


def test_an_operator_logs_in_once_by_a_link_and_acts_under_their_name(service, mattermost):
    mattermost.channels |= {"@alice", "@bruno"}
    routing = {"operators": ["alice"], "on_call": rota(datetime.now(UTC) - timedelta(days=1))}
    service.start(mattermost.as_bot, routing)
    service.spawn("worker", "record")
    service.start_web()
    asked, refused = (mattermost.say(name, "login", channel=f"@{name}") for name in ("alice", "bruno"))
    root = root_of(mattermost, "billing")
    in_public = mattermost.say("alice", "@alerts login", under=root)
    link = re.search(r"\((http.*)\)", reply_to(mattermost, asked).attachment["text"])[1]
    assert 550 < int(re.search(r"ticket=(\d+)", link)[1]) - time.time() <= 600
    assert not any("ticket" in reply_to(mattermost, it).everything for it in (refused, in_public))

    browser = requests.Session()
    csrf = re.search(r'name="csrf" value="(\w+)"', browser.get(link).text)[1]
    assert requests.get(link, timeout=30).status_code == 401
    browser.post(f"{service.url}/incidents/{incidents(service.redis)[0]['id']}/ack", {"csrf": csrf})
    shows(root, "Acknowledged by `alice`")

    service.configure(routing | {"operators": []})
    wait_until(lambda: service.redis.exists(keys.TAKEN_OFF + "alice"))
    service.configure(routing)
    wait_until(lambda: service.redis.exists(keys.OPERATORS))
    assert browser.get(service.url).status_code == 401


def test_a_link_offers_the_same_actions_and_knows_when_the_fault_is_back(service, mattermost):
    routing = {"defaults": {"escalate": {"after": 2, "mention": "@channel"}}}
    service.start(mattermost.as_webhook | {"ROUTER_PUBLIC_URL": service.url}, routing)
    service.start_web()
    for count in (1, 2):
        emit("workflow_error", "billing broke", workflow="billing", url="https://n8n.example/1")
        post = mattermost.wait_for_posts(count)[-1]
    link = re.search(r"\((http://127[^)]+)\)", post.attachment["text"])[1]
    for action in ("ack", "note", "snooze", "mute", "resolve"):
        page = requests.post(link, {"action": action, "name": "@channel", "reason": f"by {action}"}, timeout=30)
        assert page.ok, page.text
    assert [what for what, _ in story(service, post)] == ["acknowledged", "noted", "snoozed", "muted", "resolved"]

    assert "`by resolve`" in root_of(mattermost, "billing", severity="critical").attachment["text"]
    for page in (requests.get(link, timeout=30), requests.post(link, {"action": "resolve"}, timeout=30)):
        assert "The fault has come back since" in page.text
    assert incidents(service.redis)[0]["state"] == "open"


def test_notes_outlast_redis_and_a_change_of_fingerprint(service, mattermost):
    service.start(mattermost.as_webhook, {})
    service.spawn("worker", "record")
    root_of(mattermost, "billing")
    old_id = incidents(service.redis)[0]["id"]
    assert service.run("note", old_id, "Renewed the bank's token", "--by", "alice").returncode == 0
    wait_until(lambda: not service.redis.exists(keys.UNRECORDED_NOTES, keys.UNRECORDED))

    service.redis.delete(keys.INCIDENTS, keys.THREADS, keys.LIVE, keys.MEMORIES, keys.MEMORY_ORDER)
    service.configure({"defaults": {"group_by": ["workflow"]}})
    wait_until(lambda: service.redis.hlen(keys.MEMORIES) == 2)
    text = root_of(mattermost, "billing").attachment["text"]
    assert incidents(service.redis)[0]["id"] != old_id
    assert re.search(r"Seen 2 times.*Last noted.* by `alice` .*`Renewed the bank's token`", text, re.DOTALL)


def test_a_new_key_ends_one_sources_key_and_no_other_even_without_redis(service, provider):
    service.configure({"gateway": {"upstreams": {"main": provider.url}}})
    _, leaked = service.start_gateway("agent")
    other = service.json("connect", "llm", "--source", "other")["url"]
    assert service.run("connect", "llm", "--source", "agent", "--upstream", "typo", "--new-key").returncode == 2
    assert service.json("connect", "llm", "--source", "agent")["url"] == leaked

    new = json.loads(service.run("connect", "llm", "--source", "agent", "--new-key", "--json").stdout)["url"]

    def is_refused(url):
        return requests.get(url + "/models", timeout=30).status_code == 401

    wait_until(lambda: is_refused(leaked))
    assert [is_refused(new), is_refused(other)] == [False, False]
    assert leaked.rpartition("/")[2] not in service.json("connect", "slack", "--source", "agent")["url"]
    assert "ROUTER_TOKEN" in service.run("connect", "n8n", "--new-key").stderr


def test_a_turn_to_poll_does_not_last_until_a_clock_that_was_set_back_has_caught_up(service):
    service.start_redis()
    service.redis.set(keys.LISTENING + "ops", 1, ex=3600)
    assert [take_turn(service.redis, "ops") for _ in range(2)] == [True, False]

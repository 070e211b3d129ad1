"""Groups and `inhibit`, through the real workers, the command and the console."""

import pytest
import requests

from notif_router import emit
from tests.support.browser import open_browser
from tests.support.cases import cases
from tests.support.waiting import wait_until

DOWN = "connect ECONNREFUSED 10.0.0.5:5432"


def fail(service, *sources):
    for source in sources:
        emit("workflow_error", DOWN, source=source)
    service.wait_for(lambda status: not status["backlog"])
    return service.json("incidents")


@pytest.mark.parametrize(("way", "most"), [("as_bot", 3), ("as_webhook", 4)])
@pytest.mark.parametrize("case", cases("outages"), ids=lambda case: case["id"])
def test_an_outage_is_one_thread_across_a_restart(service, mattermost, case, way, most):
    service.start(getattr(mattermost, way))
    for turn in range(3):
        for sent in case["events"]:
            emit(**sent)
        if turn == 0:
            emit(**case["bystander"])
            wait_until(lambda: any("thumbnails" in post.title for post in mattermost.posts))
            service.settle()
            service.kill(service.route)
            service.route = service.spawn("worker", "route")

    def all_are_named():
        told = " ".join(post.everything for post in mattermost.posts)
        return all(f"`{sent['source']}`" in told for sent in case["events"])

    wait_until(lambda: service.status()["accepted"] == 46 and not service.status()["backlog"] and all_are_named())
    service.settle()
    assert len(mattermost.posts) - 1 <= most
    assert [post.mentions for post in mattermost.posts if post.mentions] == [{"@channel"}]
    groups = sorted((it["group"] or "", it["count"]) for it in service.json("incidents"))
    assert groups == [("", 1)] + [(groups[-1][0], 3)] * 15
    assert service.json("status")["groups"] == 1


def test_the_commands_take_a_groups_id_and_several_ids(service, mattermost):
    service.start(mattermost.as_webhook, {})
    apart = emit("x", "another fault").id
    member, *_ = fail(service, *"abc")
    group = member["group"]
    explained = service.json("explain", group)
    assert sorted(it["source"] for it in explained["members"]) == ["a", "b", "c"]
    assert f"a member of group {group}" in service.run("explain", member["id"]).stdout
    assert f"of group {group}" in service.run("explain", member["first_event"]).stdout
    assert service.run("explain", group).stdout.count(" failed in ") == 3

    assert service.run("ack", group, "inc-000000000000").returncode == 1
    assert {it["state"] for it in service.json("incidents")} == {"open"}
    assert len(service.json("ack", group, apart)) == 2
    assert {it["state"] for it in service.json("incidents")} == {"acknowledged"}
    service.json("silence", "add", group)
    assert service.json("explain", emit_and_route(service, "d"))["outcomes"][0]["outcome"] == "held"
    service.json("resolve", group, apart)
    assert {it["state"] for it in service.json("incidents")} == {"resolved"}
    service.wait_for(lambda status: (status["incidents"], status["groups"]) == (0, 0))


def emit_and_route(service, source):
    sent = emit("workflow_error", DOWN, source=source)
    service.settle()
    return sent.id


def test_the_first_posts_link_acknowledges_the_group_and_the_console_shows_its_members(service, mattermost):
    service.start(mattermost.as_webhook | {"ROUTER_PUBLIC_URL": service.url}, {}).start_web()
    fail(service, "<b>a</b>")
    link = mattermost.wait_for_posts(1)[0].attachment["title_link"]
    fail(service, "b", "c")
    assert "3 affected" in requests.get(link, timeout=10).text
    requests.post(link, data={"name": "Zoé"}, timeout=10)
    assert [it["by"] for it in service.json("incidents")] == ["Zoé"] * 3
    with open_browser() as browser:
        browser.get(service.url)
        browser.find_element("css selector", "[name=token]").send_keys("admin-token\n")
        wait_until(lambda: browser.find_elements("css selector", ".groups a.title"))[0].click()
        titles = wait_until(lambda: [it.text for it in browser.find_elements("css selector", "#members a.title")])
    assert sorted(titles) == [f"Workflow failed in {source}: {DOWN}" for source in ("<b>a</b>", "b", "c")]


def test_inhibit_holds_across_a_restart_and_says_so(service, mattermost):
    rule = {"while": {"event": "db_down"}, "hold": {"event": "workflow_error"}}
    service.start(mattermost.as_webhook, {"inhibit": [rule]})
    cause = emit("db_down", "The database is down").id
    service.settle()
    service.kill(service.route)
    service.route = service.spawn("worker", "route")
    held = next(it for it in fail(service, "a") if it["source"] == "a")
    assert "held by inhibit, while inc-" in service.run("explain", held["id"]).stdout
    assert "held by inhibit" in service.run("status").stdout
    assert 'is held by live incidents that match {"event": "db_down"}' in service.run("route", "workflow_error").stdout
    assert (len(mattermost.posts), service.json("silence", "list")) == (1, [])
    service.json("resolve", cause)
    assert f"Workflow failed in a: {DOWN}" in [post.title for post in mattermost.wait_for_posts(3)]

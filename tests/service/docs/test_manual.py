"""The tutorial and the how-to pages, followed as a reader would follow them."""

import contextlib
import json
import re
import shutil
from datetime import UTC, datetime

import pytest
import requests

from notif_router import emit
from notif_router.routing.loading import PACKAGED_FILE
from tests.service.cli.test_commands import private, wait_until_healthy  # noqa: F401
from tests.service.docs.test_examples import examples, running, shell  # noqa: F401
from tests.support.mattermost import TOKEN
from tests.support.receivers import JsonReceiver
from tests.support.timeline import Timeline
from tests.support.waiting import wait_until

# The imported fixtures are asked for by name.
# ruff: noqa: F811


def merged(present, added):
    if isinstance(present, dict):
        return present | {key: merged(present.get(key), value) for key, value in added.items()}
    if isinstance(present, list):
        named = {it["name"]: it for it in added if "name" in it}
        kept = [merged(it, named.pop(it["name"])) if it.get("name") in named else it for it in present]
        return kept + [it for it in added if it.get("name") in named or "name" not in it]
    return added


def shipped_file_with(page):
    """The reader adds the page's example to the file that `init` wrote."""
    return json.dumps(merged(json.loads(PACKAGED_FILE.read_bytes()), json.loads(examples("json", page)[0])))


def test_tutorial(private, mattermost, shell):
    page = "tutorial.md"
    shell(page, 0)
    shell(page, 1, {"https://chat.example.com/hooks/…": mattermost.webhook_url})
    assert {post.channel for post in mattermost.posts} == {"system-errors", "business"}

    private.launch(*examples("sh", page)[2].split())
    wait_until_healthy(private)
    shell(page, 3)
    assert "No such file or directory" in mattermost.wait_for_posts(3)[-1].title
    shell(page, 4)
    assert "@channel" in mattermost.wait_for_posts(4)[-1].message
    (incident,) = private.json("incidents")
    shell(page, 5, {"inc-0a1b2c3d4e5f": incident["id"]})
    assert "looking at the disk" in mattermost.wait_for_posts(5)[-1].everything


def test_watch_hermes(private, mattermost, shell):
    page = "watch-hermes.md"
    log = private.folder / ".hermes/logs/agent.log"
    log.parent.mkdir(parents=True)
    log.touch()
    private.configure(shipped_file_with(page))
    private.spawn("up", HOME=str(private.folder), **mattermost.as_webhook)
    wait_until(lambda: any(worker["role"] == "record" for worker in private.json("status")["workers"]), 40)
    log.write_text("2026-01-05 10:00:00,000 ERROR agent.conversation_loop: API call failed after 3 retries. HTTP 503\n")
    assert "hermes-perso" in mattermost.wait_for_posts(1, timeout=40)[0].title
    assert "Healthy" in shell(page)


def test_connect_hermes_uses_the_source_that_it_is_given(service):
    printed = service.run("connect", "hermes", "--source", "agent-two").stdout
    assert '"source": "agent-two"' in printed
    assert "/v1/hermes/agent-two\n" in printed


def test_wire_n8n(shell):
    assert "n8n-nodes-base.errorTrigger" in shell("wire-n8n.md")


def test_get_woken_at_night(service, mattermost, shell):
    page = "get-woken-at-night.md"
    with contextlib.closing(JsonReceiver()) as phone:
        shell(page, 0, {"ntfys://ntfy.example/alerts": phone.url.replace("http", "json", 1)})
        service.start(mattermost.as_webhook, shipped_file_with(page))
        assert re.search(r"(?m)^ok +channel phone", shell(page, 1))
        shell(page, 2)
        wait_until(lambda: "Wake up" in str(phone.taken))
        shell(page, 3)
        wait_until(lambda: [incident["state"] for incident in service.json("incidents")] == ["resolved"])


@pytest.mark.parametrize("event", ["llm_error", "workflow_error"])
def test_with_that_page_a_failure_that_repeats_at_night_calls_the_phone(event):
    night = datetime(2026, 1, 5, 2, tzinfo=UTC).timestamp()
    routing = json.loads(shipped_file_with("get-woken-at-night.md"))
    del routing["$schema"]
    timeline = Timeline(routing, start=night)
    for _ in range(3):
        timeline.emit(event)
    assert timeline.at(11 * 60).posts[-2:] == [(0, "system-errors", "escalation"), (600, "phone", "reminder")]


def test_put_a_team_on_call(service, mattermost, shell):
    page = "put-a-team-on-call.md"
    mattermost.channels |= {"@alice", "@bruno"}
    mattermost.users = dict.fromkeys(("alice", "bruno"), ("system-errors", "business"))
    service.start(mattermost.as_webhook, shipped_file_with(page))
    shell(page, 0, {"https://chat.example.com": mattermost.url, "YOUR_TOKEN": TOKEN})
    assert "duty" in shell(page, 1)
    (post,) = mattermost.wait_for_posts(1)
    assert post.mentions == {"@" + service.json("on-call")[0]["person"]}
    mattermost.react("bruno", "eyes", post)
    mattermost.say("bruno", "@alerts resolve it was a drill", under=post)
    wait_until(lambda: "Resolved by `bruno`. Reason: `it was a drill`" in post.everything)


def test_cap_spending(service, mattermost, provider, shell):
    page = "cap-spending.md"
    service.start(mattermost.as_webhook, shipped_file_with(page).replace("https://api.deepseek.com", provider.url))
    service.spawn("worker", "record")
    _, url = service.start_gateway("hermes-perso", "deepseek")
    assert url in shell(page, 0)
    request = {"model": "deepseek-chat", "messages": [{"role": "user", "content": "Hello"}]}
    requests.post(url + "/chat/completions", json=request, timeout=30).raise_for_status()
    wait_until(lambda: "hermes-perso" in shell(page, 1))


def test_bring_in_another_tool(service, mattermost, shell):
    page = "bring-in-another-tool.md"
    service.start(mattermost.as_webhook, shipped_file_with(page)).start_web()
    url = re.search(r"http://\S+/v1/in/[\w/-]+", shell(page, 0))[0]
    alert = {"status": "firing", "labels": {"alertname": "DiskFull"}, "fingerprint": "1"}
    requests.post(url, json={"alerts": [alert]}, timeout=30).raise_for_status()
    assert mattermost.wait_for_posts(1)[0].channel == "ops"
    assert "Healthy" in shell(page, 1)


def test_upgrade_and_back_up(private, mattermost, shell):
    page = "upgrade-and-back-up.md"
    private.run("init")
    up = private.spawn("up", **mattermost.as_webhook)
    wait_until_healthy(private)
    private.run("emit", "llm_error", "kept in the backup")
    mattermost.wait_for_posts(1)
    shell(page, 0)
    up.terminate()
    assert up.wait(30) == 0

    shutil.rmtree(private.home)
    shutil.rmtree(private.folder / "config")
    shell(page, 1)
    private.spawn("up", **mattermost.as_webhook)
    wait_until_healthy(private)
    assert "kept in the backup" in private.run("incidents").stdout


def test_why_nothing_was_posted(service, running, shell):
    page = "why-nothing-was-posted.md"
    receipt = emit("llm_error", "tried by hand", mode="manual")
    service.settle()
    assert "Healthy" in shell(page, 0)
    assert "Suppressed" in shell(page, 1, {"0a1b2c3d4e5f6a7b": receipt.id})
    assert "system-errors" in shell(page, 2)
    assert "channel system-errors" in shell(page, 3)

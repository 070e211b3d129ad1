"""Each figure and list of the console can be trusted. Each test is an operator's job, done in Chromium."""

import json

import requests

from notif_router import emit, heartbeat, log_llm_call
from notif_router.store import keys
from tests.service.web.test_console_in_a_browser import GREEN, console, open_incident, start  # noqa: F401
from tests.support.waiting import wait_until

# The imported fixture is asked for by name.
# ruff: noqa: F811


def outage(port, workflows, **keywords):
    for number in range(workflows):
        emit("workflow_error", f"connect ECONNREFUSED 10.0.{port}.5:{port}", workflow=f"flow-{number}", **keywords)


def spend(source, cost, model="m"):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "cost": cost}
    log_llm_call(model=model, source=source, success=True, latency_ms=1234, usage=usage)


def test_it_is_untried_until_a_channel_has_taken_a_post_and_again_when_its_setting_changes(
    service, console, mattermost
):
    settings = service.folder / ".env"
    settings.write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.url}/hooks/wrong")
    start(service, console, {})
    console.shows("Untried: the default channel").press("Send a test to system-errors").shows("the webhook is unknown")
    assert "Untried, since they have taken no post yet: system-errors, business" in service.run("status").stdout
    settings.write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.webhook_url}")
    console.open("/").press("Send a test to system-errors").shows(GREEN).shows("Send a test to business")
    settings.write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.url}/hooks/wrong")
    wait_until(lambda: not service.status()["has_posted"])


def test_lists_put_first_what_matters_and_lead_to_the_rest(service, console, mattermost):
    duty = {"duty": {"people": ["alice"], "start": "2026-01-05"}}
    start(service, console, mattermost.as_webhook, {"on_call": duty, "defaults": {"gather": True}})
    outage(100, 2, severity="critical")
    service.settle()
    for port in range(101, 112):
        outage(port, 2)
    outage(200, 30)
    emit("workflow_error", "scraped nothing", source="other")
    emit("workflow_error", "not this one", source="other2")
    emit("workflow_error", "the other thing", source="third")
    heartbeat("nightly", every="1s")
    service.wait_for(lambda it: it["incidents"] == 58)

    console.open("/").shows("Jobs in trouble").shows("On call (duty) — alice").shows("And 3 more.")
    assert "10.0.100.5" in console.find(".groups li").text
    assert len(console.browser.find_elements("css selector", "header nav a")) == 7
    assert len(console.open("/groups").browser.find_elements("css selector", ".groups li")) == 13
    assert "30 affected" in console.open("/?q=10.0.200.5").find(".groups").text
    assert "30 affected" in console.open("/recap").find(".faults li").text
    console.shows("Jobs that stopped").shows("And 7 more.")
    console.open("/sources").find("a[href$='source=other']").click()
    assert [it in console.shows("scraped nothing").text for it in ("not this one", "other thing")] == [False, False]


def test_the_llm_page_reads_well_and_follows_one_source(service, console, mattermost):
    budgets = [{"name": "daily", "by": ["source"], "cost": 1, "per": "day"}]
    start(service, console, mattermost.as_webhook, {"budgets": budgets})
    service.spawn("worker", "record")
    for number in range(12):
        spend(f"big-{number}", 1.5)
    spend("near", 0.8)
    spend("tiny", 0.0000002, model="a-very-long-name-" * 6)
    wait_until(lambda: service.json("report")["calls"] == 14 and len(service.status()["budgets"]) == 13)

    console.open("/llm").shows("150.0% · spent").shows("0.0000002").find("summary").click()
    assert console.find("details .badge.warning").text == "80.0% · nearly spent"
    table = console.find(".scroll")
    assert table.get_property("scrollWidth") == table.get_property("clientWidth")
    console.open("/llm?source=near").shows("Latest calls").shows("1,234 ms")
    assert "big-" not in console.text
    report = service.json("report", "--source", "near")
    assert (report["calls"], [it["cost"] for it in report["latest_calls"]], len(report["budgets"])) == (1, [0.8], 1)
    assert "Other spenders are past a limit too" in service.run("status").stdout


def test_the_middle_of_a_trace_is_shown_and_found_and_the_page_follows_the_incident(service, console, mattermost):
    def frames(folder, names):
        return "".join(f'  File "{folder}/{name}.py", line 9, in {name}\n    return step({name})\n' for name in names)

    before, after = (frames("/venv/lib/site-packages/lib", [f"{it}_{n}" for n in range(60)]) for it in ("web", "db"))
    trace = f"Traceback (most recent call last):\n{before}{frames('/app', ['reconcile'])}{after}KeyError: 'iban'"
    start(service, console, mattermost.as_webhook)
    incident = open_incident(service, console, "workflow_error", "first words", error=trace, fingerprint="one")
    assert "in reconcile" in console.text
    assert "in reconcile" in mattermost.posts[0].everything
    emit("workflow_error", "graver words", fingerprint="one", severity="critical")
    wait_until(lambda: "graver words" in console.browser.execute_script("return what.innerText"))
    assert incident in service.get("/v1/incidents?q=db_30").text

    service.kill(service.route)
    service.redis.delete(keys.INCIDENTS, keys.THREADS)
    assert "does not answer" not in console.shows("is no longer kept").text


def test_a_matcher_is_taken_as_typed_and_a_slip_ends_no_other_silence(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    open_incident(service, console, "workflow_error", "l'API d'OpenAI gave exit code=1", source="hermes")
    console.find("[name=reason]").send_keys("looking\n")
    console.open("/silences").on_a_phone().find("[name=matchers]").send_keys("sorce=hermes")
    console.shows('Did you mean "source"?').press("Silence")
    assert service.json("silence", "list") == []
    assert service.run("silence", "add", "sorce=hermes").returncode == 1
    for matcher in ("message=*l'API d'OpenAI*", "message=*exit code=1*"):
        console.fill(matchers=matcher).press("What would it hold").shows("It matches live incidents: 1.")
        assert matcher in console.press("Silence").text

    # A finger's taps are not numbered as a mouse's clicks are, and the second one lands on the next page.
    tap = """const button = document.querySelector("#silences button"), {x, y} = button.getBoundingClientRect();
        window.isOld = true;
        if (arguments[0]) sessionStorage.tap = JSON.stringify({...JSON.parse(sessionStorage.tap), at: Date.now()});
        const tap = {bubbles: true, cancelable: true, detail: 1, clientX: x, clientY: y};
        return button.dispatchEvent(new MouseEvent("click", tap))"""
    assert console.browser.execute_script(tap, False)
    wait_until(lambda: console.browser.execute_script("return !window.isOld && document.readyState == 'complete'"))
    assert not console.browser.execute_script(tap, True)
    assert len(service.json("silence", "list")) == 1

    service.kill(service.server)
    console.press("Log out")
    assert not console.browser.get_cookie("notif_router_session")


def test_the_playground_keeps_what_was_typed_and_names_every_loss(service, console, mattermost):
    routes = [{"name": "fatal", "match": {"message": {"regex": "(?m)^FATAL$"}}, "channel": "ops"}, {"channel": "perso"}]
    start(service, console, mattermost.as_webhook, {"routes": routes})
    emit("workflow_error", "The disk is full", workflow="backup")
    service.settle()
    edited = json.dumps({"defaults": {"threshold": {"count": 5}}, "routes": [{"match": {"sorce": "a"}, "drop": True}]})
    console.open("/playground").fill(message="FATAL\nmore", file=edited).press("Route it").shows("It goes to ~ops")
    assert console.find(".routes li:last-child .badge").text == "not tried"
    console.press("Try it on").shows("Other events that nobody would be told of: 1").shows("backup")
    console.shows('Did you mean "source"?').find("a[lang=fr]").click()
    console.shows("Bac à sable")
    assert [console.find(f"[name={it}]").get_property("value") for it in ("message", "file")] == ["FATAL\nmore", edited]

    (service.folder / "new.json").write_text(edited)
    (lost,) = service.json("check", "new.json", "--history")["history"]["lost"]
    assert (lost["workflow"], lost["severity"], lost["why"]) == ("backup", "error", "below its threshold")


def test_a_failed_action_shows_the_reader_of_a_link_no_path(service, mattermost):
    service.start(mattermost.as_webhook | {"ROUTER_PUBLIC_URL": service.url}).start_web()
    emit("workflow_error", "boom")
    link = mattermost.wait_for_posts(1)[0].attachment["title_link"]
    service.kill(service.route)
    page = requests.post(link, {"action": "ack"}, timeout=30)
    assert (page.status_code, "<code>notif-router status</code>" in page.text) == (409, True)


def test_a_replay_into_a_blocked_channel_gives_the_cause(service, console, mattermost):
    start(service, console, mattermost.as_bot, {"defaults": {"channel": "opps"}})
    emit("other", "boom")
    service.wait_for(lambda status: status["problems"])
    service.configure({"defaults": {"channel": "still-wrong"}})
    service.wait_for(lambda status: status["dead"] == 1)
    emit("other", "another")
    service.wait_for(
        lambda status: [it["name"] for it in status["channels"] if it["state"] == "blocked"] == ["still-wrong"]
    )
    console.open("/dead").press("Replay all").shows("It failed again").shows("still-wrong").shows("outbox")


def test_lesser_faults_do_not_push_a_critical_off_the_first_page(service, console, mattermost):
    start(service, console, mattermost.as_webhook, {"defaults": {"gather": False}})
    emit("db", "primary lost", severity="critical")
    service.settle()
    for number in range(30):
        emit("other", "a lesser one", severity="warning", fingerprint=number)
    service.wait_for(lambda status: status["incidents"] == 31)
    assert "primary lost" in console.open("/").find(".criticals").text

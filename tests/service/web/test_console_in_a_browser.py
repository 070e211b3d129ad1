"""The console tells the truth, and forgives a slip. Each test is an operator's job, done in Chromium."""

import json
import re
from itertools import pairwise

import pytest
import requests

from notif_router import emit, heartbeat, log_llm_call
from notif_router.limits import DAY
from notif_router.store import keys
from notif_workers.web import login
from tests.support.browser import open_browser
from tests.support.console import Console
from tests.support.waiting import wait_until

GREEN = "Alerts are getting through"
PAGES = ("/", "/silences", "/sources", "/recap", "/llm", "/playground", "/dead")


@pytest.fixture
def console(service):
    with open_browser() as browser:
        yield Console(browser, service)


def start(service, console, variables, routing=None):
    web = service.start(variables, routing).start_web()
    console.log_in()
    return web


def open_incident(service, console, *arguments, **keywords):
    receipt = emit(*arguments, **keywords)
    service.settle()
    incident = service.json("explain", receipt.id)["outcomes"][0]["incident"]
    console.open(f"/incidents/{incident}")
    return incident


def test_it_is_not_green_without_a_receiver_and_a_drawn_alert_is_not_called_posted(service, console):
    service.start_redis()
    service.spawn("worker", "route")
    service.spawn("worker", "deliver", "--draw")
    service.start_web()
    console.log_in().shows("no receiver is set")
    assert GREEN not in console.text
    open_incident(service, console, "llm_error", "boom")
    console.shows("drawn in the terminal, and posted nowhere")


def test_it_is_not_green_with_a_dead_post_nor_once_the_service_has_stopped(service, console, mattermost):
    web = start(service, console, mattermost.as_webhook)
    console.press("Send a test to system-errors").shows(GREEN)
    service.python("import notif_router; notif_router.mattermost_post_message('nowhere', 'hello')")
    console.shows("given up on in the last 24 h").no_longer_shows(GREEN)
    service.redis.delete("notif:dead", "notif:dead-order")
    console.shows(GREEN)
    service.kill(web)
    console.shows("does not answer, so this page is out of date").no_longer_shows(GREEN)


def test_calls_that_wait_to_be_recorded_are_not_called_none(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    log_llm_call(model="m", success=True, usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.0000765})
    console.open("/llm").shows("wait to be recorded, and are not shown below: 1")
    assert "No call" not in console.text
    service.spawn("worker", "record")
    console.shows("0.00007").no_longer_shows("wait to be recorded")
    assert "e-05" not in console.browser.page_source


def test_a_page_keeps_refreshing_around_the_focus_and_says_when_a_selection_pauses_it(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    incident = open_incident(service, console, "other", "first fault")
    console.fill(reason="half typed")
    service.run("ack", incident)
    console.shows("acknowledged")
    wait_until(lambda: console.browser.execute_script("return document.querySelector('.primary').disabled"))
    assert console.find("[name=reason]").get_attribute("value") == "half typed"

    console.open("/").browser.execute_script("document.querySelector('.incident a').focus()")
    emit("other", "a second one")
    console.shows("a second one")
    assert "first fault" in console.browser.execute_script("return document.activeElement.innerText")
    console.browser.execute_script("getSelection().selectAllChildren(document.querySelector('.incident a'))")
    emit("other", "and yet more")
    console.shows("Updates are paused").browser.execute_script("getSelection().removeAllRanges()")
    console.shows("and yet more").no_longer_shows("Updates are paused")


def test_an_acknowledgement_that_goes_out_after_an_outage_shows_as_done(service, console, mattermost):
    start(service, console, mattermost.as_bot)
    open_incident(service, console, "other", "boom")
    mattermost.fail_with(503)
    console.press("Acknowledge").shows("HTTP 503")
    mattermost.recover()
    console.shows("— edited")


def test_a_search_finds_any_word_of_an_incident_and_open_is_only_a_word(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    message = "Le résumé a échoué " + "blah " * 30 + "zebra\nsecond line: giraffe"
    emit("llm_error", message, error="Traceback (most recent call last):\n  in okapi\nValueError: no", team="lemurs")
    emit("other", "cannot open the file")
    service.settle()
    for query in ("resume", "RÉSUMÉ", "zebra", "giraffe", "okapi", "lemurs", "LLM call failed", "open"):
        console.open(f"/?q={query}")
        assert len(console.browser.find_elements("css selector", ".incident")) == 1, query


def test_a_slip_does_no_harm_and_a_resolved_incident_can_be_reopened(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    open_incident(service, console, "other", "boom")
    console.on_a_phone()
    assert console.send_twice("Silence") == [200, 200]
    (silence,) = service.json("silence", "list")
    service.run("silence", "expire", silence["id"])

    place = console.button("Acknowledge").rect
    console.press("Acknowledge")
    assert (console.button("Acknowledge").rect["x"], console.button("Acknowledge").is_enabled()) == (place["x"], False)
    console.fill(reason="a bad deploy").press("Resolve").shows("a bad deploy")
    assert (
        "Reason: `a bad deploy`"
        in wait_until(lambda: [it for it in mattermost.posts if "Resolved" in it.title])[0].everything
    )
    console.press("Reopen").shows("reopened")
    assert service.json("incidents")[0]["state"] == "open"
    wait_until(lambda: "Reopened by `console`" in mattermost.posts[-1].everything)


def test_silences_show_on_their_incident_and_end_there(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    incident = open_incident(service, console, "other", "boom", source="crm")
    console.open("/silences").fill(matchers="source crm").press("Silence").shows("Write a matcher as key=value")
    console.fill(matchers="source='cr*'\nevent=other", reason="migration").press("Silence").shows("migration")
    console.open(f"/incidents/{incident}").shows("silenced until")
    emit("other", "boom", source="crm")
    console.shows("held by a silence").shows("Count\n2")

    console.fill(reason="my own").press("Silence").shows("my own").press("End now")
    wait_until(lambda: console.text.count("End now") == 1)
    console.shows("silenced until")
    console.press("End now").no_longer_shows("silenced until")
    console.shows("my own").shows("migration").shows("silence ended")
    assert service.json("silence", "list") == []


def test_a_refused_post_is_listed_with_the_answer_and_a_replay_says_how_it_went(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    mattermost.refused_word = "poison"
    emit("other", "poison", severity="critical")
    console.open("/dead").shows("Mattermost answers, but refuses this post").shows("HTTP 500: Failed to handle")
    assert [entry["still_tried"] for entry in service.json("dead")] == [True]
    assert service.run("replay").stdout.splitlines()[1].startswith("It is not dead, and its channel tries it again")
    emit("other", "a harmless one")
    console.shows("and accepts others (HTTP 500: Failed to handle")
    console.press("Replay all").shows("It failed again")

    emit("other", "another that is fine")
    wait_until(lambda: [entry["still_tried"] for entry in service.json("dead")] == [False], 60)
    mattermost.refused_word = None
    assert console.open("/dead").send_twice("Replay") == [200, 200]
    service.settle()
    assert sum("poison" in post.title for post in mattermost.posts) == 1


def test_after_a_typo_is_mended_a_replay_keeps_counts_and_order_and_nothing_returns(service, console, mattermost):
    start(service, console, mattermost.as_bot, {"defaults": {"channel": "opps", "gather": False}})
    names = ["zulu", "alpha", "mike", "echo", "tango"]
    for name in [*names, *["zulu"] * 6]:
        emit(name, "boom")
    service.wait_for(lambda status: status["outcomes"].get("counted") == 6 and status["problems"])
    service.configure({"defaults": {"channel": "ops", "gather": False}})
    service.wait_for(lambda status: status["dead"] == 5)
    console.open("/dead").press("Replay all")
    posts = mattermost.wait_for_posts(5)
    assert ([post.title.split()[0] for post in posts], posts[0].count) == (names, 7)
    service.run("resolve", *(incident["id"] for incident in service.json("incidents")))
    assert (service.settle()["dead"], len(mattermost.roots), len(mattermost.posts)) == (0, 5, 10)


def test_the_playground_routes_a_real_event_as_it_was_and_says_why(service, console, mattermost):
    route = {"name": "tagged", "match": {"fields.source": "web", "tags": "b"}, "channel": "ops"}
    start(service, console, mattermost.as_webhook, {"defaults": {"channel": "perso"}, "routes": [route]})
    receipt = emit("other", source="crm", fields={"source": "web", "tags": ["a", "b"]})
    service.settle()
    console.open(f"/playground?event={receipt.id}").shows("It goes to ~ops").press("Route it").shows("It goes to ~ops")

    service.run("silence", "add", "source=crm", "--reason", "migration")
    service.configure("{")
    service.wait_for(lambda status: status["config"]["error"])
    console.fill(fields="").press("Route it").shows('it is the one in "defaults"')
    console.shows("a silence would hold it").shows("The routing file is broken")
    console.on_a_phone().fill(fields='{"kind": "a=b",}').press("Route it").shows("not valid JSON: see line 1")
    top = console.browser.execute_script("return document.querySelector('[role=alert]').getBoundingClientRect().top")
    assert 0 <= round(top) < 600


def test_the_playground_tries_a_pasted_file_on_history(service, console, mattermost):
    start(service, console, mattermost.as_webhook, {})
    emit("db_down", "The disk is full", severity="critical")
    service.settle()
    console.open("/playground").fill(file='{"routs": []}').press("Try it on").shows('Did you mean "routes"?')
    dropping = {"routes": [{"name": "noise", "match": {"event": "db_*"}, "drop": True}]}
    console.fill(file=json.dumps(dropping)).press("Try it on").shows("Criticals that nobody would be told of: 1")
    console.shows("The disk is full")


def test_logging_out_ends_the_cookie_and_the_link_and_a_second_tab_breaks_no_form(service, console, mattermost):
    service.start(mattermost.as_webhook).start_web()
    link, browser = login.link(service.variables), console.browser
    browser.get(link)
    first_tab, cookies = browser.current_window_handle, {it["name"]: it["value"] for it in browser.get_cookies()}
    browser.switch_to.new_window()
    browser.get(link)
    browser.switch_to.window(first_tab)
    assert requests.get(service.url, cookies=cookies, timeout=10).status_code == 200

    console.press("Log out").shows("Admin token")
    assert requests.get(service.url, cookies=cookies, timeout=10).status_code == 401
    browser.get(link)
    console.shows("This link has expired")


def test_problems_reasons_errors_and_numbers_are_in_french_there_and_in_the_command(service, console, mattermost):
    service.start(mattermost.as_webhook, {"language": "fr", "defaults": {"channel": "opps"}}).start_web()
    service.python("import notif_router; notif_router.emit_many({'event': 'x'} for _ in range(1200))")
    service.wait_for(lambda status: status["problems"] and status["accepted"] == 1200)
    console.open("/login").find("[name=token]").send_keys("admin-token\n")
    texts = [console.shows("1\u202f200").text, service.run("status").stdout, service.run("route", "x").stdout]
    texts += [console.open("/events/none").text, console.open("/playground").press("Router").text]
    assert "canal opps" in texts[0]
    assert "canal opps" in texts[1]
    ours = "\n".join(texts).replace("HTTP 503 from the provider", "")
    assert re.findall(r".*(?: the | is | not | and ).*", ours) == []


def test_the_edges_of_pages_and_every_page_fits_a_phone_in_both_languages(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    command = console.find(".empty code").text.split()[0]
    assert service.execute(command, "--version", PATH="/usr/bin").returncode == 0
    heartbeat("backup", "1d")
    incident = open_incident(service, console, "llm_error", "boom " + "x" * 200)
    console.open("/jobs").shows("backup").open("/?page=99").shows("boom")
    console.open(f"/incidents/{incident}").browser.execute_script(
        "document.querySelector('main [name=csrf]').value = ''"
    )
    console.press("Resolve").shows("out of date").find("a[lang=fr]").click()
    console.shows("Historique").on_a_phone()

    for language in ("fr", "en"):
        for path in (*PAGES, f"/incidents/{incident}"):
            console.open(f"{path}?lang={language}")
            assert console.browser.execute_script("return document.documentElement.scrollWidth") <= 375, path
        links = [link.rect for link in console.browser.find_elements("css selector", "header nav a")]
        gaps = [b["x"] - a["x"] - a["width"] for a, b in pairwise(links) if a["y"] == b["y"]]
        assert min(gaps) >= 12


def test_the_second_half_of_a_double_click_ends_no_other_silence(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    for name in ("one", "two"):
        service.json("silence", "add", f"source={name}")
    console.open("/silences")
    second_click = (
        "return arguments[0].dispatchEvent(new MouseEvent('click', {detail: 2, bubbles: true, cancelable: true}))"
    )
    assert console.browser.execute_script(second_click, console.button("End now")) is False
    assert len(service.json("silence", "list")) == 2


def test_home_marks_what_was_never_posted_and_tells_of_dead_posts_once_with_a_link(service, console, mattermost):
    def badges():
        script = "return [...document.querySelectorAll('.incident')].map(row => row.querySelector('.bad')?.innerText)"
        return console.open("/").browser.execute_script(script)

    start(service, console, mattermost.as_webhook, {"defaults": {"gather": False}})
    mattermost.refused_word = "poison"
    emit("other", "poison", severity="critical")
    console.shows("not posted yet")
    emit("other", "a harmless one")
    console.shows("given up on in the last 24 h")
    assert badges() == [None, "never posted"]
    assert service.status()["notes"] == []
    console.find(".notice a").click()
    console.shows("Dead deliveries")

    (dead_id,) = service.redis.zrange(keys.DEAD_ORDER, 0, -1)
    service.redis.zincrby(keys.DEAD_ORDER, -2 * DAY, dead_id)
    console.open("/").shows("Given up on more than 24 h ago: 1").no_longer_shows("in the last 24 h")
    mattermost.refused_word = None
    service.run("replay")
    service.settle()
    assert badges() == [None, None]


def test_an_incident_whose_first_post_went_out_is_not_called_unposted(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    open_incident(service, console, "other", "boom", severity="critical")
    mattermost.fail_with(503)
    console.press("Acknowledge").shows("HTTP 503")
    assert "not posted" not in console.text + console.open("/").shows("boom").text


def test_a_matcher_is_refused_in_french_and_shown_as_it_was_typed(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    console.open("/silences?lang=fr")
    for matcher, problem in {
        "status>=many": 'Le critère status est invalide : "min" prend un nombre ou une gravité',
        '{"kind": null}': "Le critère kind est invalide : null ne correspond à rien.",
        '{"kind": "a"': 'Le critère {"kind": "a" est invalide : il faut une virgule',
        "message~(": "Le critère message est invalide : motif invalide",
        "severity=eror": 'Gravité inconnue. Vouliez-vous dire "error" ?',
    }.items():
        console.fill(matchers=matcher).press("Mettre en silence")
        assert " ".join(console.find("[role=alert]").text.split()).startswith(problem)
    console.fill(matchers="source=hermes-*\nstatus>=500").press("Mettre en silence")
    assert console.find("#silences p").text == "source=hermes-* status>=500"
    assert "source=hermes-* · status>=500" in service.run("silence", "list").stdout


def test_a_missed_heartbeat_is_shown_in_french_and_stored_in_english(service, console, mattermost):
    start(service, console, mattermost.as_webhook, {})
    heartbeat("backup", "1s")
    mattermost.wait_for_posts(1)
    (incident,) = service.json("incidents")
    for path in ("/", f"/incidents/{incident['id']}", f"/events/{incident['first_event']}", "/playground"):
        assert "No heartbeat" not in console.open(f"{path}?lang=fr").shows("Aucune exécution depuis 1").text
    assert service.json("explain", incident["id"])["sample"]["message"].startswith("No heartbeat for 1 s")


def test_what_a_replay_said_stays_until_it_is_out_of_date(service, console, mattermost):
    def give_up_on(word):
        mattermost.refused_word = word
        emit(word, "boom", severity="critical")
        emit("harmless", f"after {word[0]}")
        service.wait_for(lambda status: status["dead"] and not status["outbox"])
        mattermost.refused_word = None

    start(service, console, mattermost.as_webhook, {"defaults": {"gather": False}})
    give_up_on("poison")
    console.open("/dead").press("Replay all").browser.execute_async_script("refresh().then(arguments[0])")
    assert "Sent: 1." in console.text
    give_up_on("venom")
    assert "Sent: 1." not in console.shows("venom").text


def test_the_table_of_llm_calls_fits_a_phone(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    service.spawn("worker", "record")
    model = "meta-llama/llama-3.3-70b-instruct-with-a-long-name"
    log_llm_call(model=model, success=True, usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.0000765})
    console.on_a_phone().open("/llm").shows(model)
    overflow = "const box = document.querySelector('.scroll'); return box.scrollWidth - box.clientWidth"
    for language in ("fr", "en"):
        assert console.open(f"/llm?lang={language}").browser.execute_script(overflow) == 0


def test_no_french_sign_can_start_a_line_and_what_was_typed_is_kept(service, console, mattermost):
    start(service, console, mattermost.as_webhook)
    open_incident(service, console, "llm_error", "a ? b : c", source="agent")
    assert "dans agent\u00a0: a" in console.open("/?lang=fr").text
    assert console.open("/silences").fill(matchers="a ? b : c").press("Mettre en silence").find("[role=alert]")
    assert console.find("[name=matchers]").get_attribute("value") == "a ? b : c"
    for path in PAGES:
        console.open(path).browser.execute_script("document.querySelectorAll('pre, code').forEach(it => it.remove())")
        assert re.findall(r".* [:;!?].*", console.text) == [], path

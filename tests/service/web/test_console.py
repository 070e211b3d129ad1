import re

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from selenium.webdriver import Keys

from notif_router import emit, emit_many, log_llm_call, mattermost_post_message
from notif_workers.web import login
from notif_workers.web.console.drawing import with_code
from tests.service.pipeline.test_storms import WORDS
from tests.support.browser import open_browser
from tests.support.waiting import wait_until

HOSTILE = "\"></textarea><img src=x id=planted><script>document.title='PLANTED'</script>"


def test_an_operator_logs_in_finds_an_incident_silences_it_and_uses_the_playground(service, mattermost):
    service.start(mattermost.as_webhook).start_web()
    service.spawn("worker", "record")
    hostile = emit(
        "llm_error", f"needle {HOSTILE}", source=HOSTILE, fields={HOSTILE: HOSTILE, "url": "javascript:alert(1)"}
    )
    emit_many({"event": "other", "message": word} for word in WORDS[:30])
    mattermost_post_message("nowhere", HOSTILE)
    log_llm_call(model=HOSTILE, success=False, error={"kind": HOSTILE})
    service.wait_for(lambda status: status["incidents"] == 31 and not status["telemetry"]["waiting"])

    with open_browser() as browser:

        def find(selector):
            return wait_until(lambda: browser.find_elements("css selector", selector))[0]

        def shows(text):
            wait_until(
                lambda: text in browser.execute_script("return document.body?.innerText ?? ''"), what=lambda: text
            )
            assert not browser.find_elements("css selector", "#planted, main script, main img, a[href^=javascript]")

        browser.get(service.url)
        find("[name=token]").send_keys("admin-token", Keys.ENTER)
        shows("Page 1 of 2")
        find("[type=search]").send_keys("NEEDLE", Keys.ENTER)
        shows("<script>")
        find(".incident a").send_keys(Keys.ENTER)
        find("[name=reason]").send_keys(HOSTILE)
        find("select + button").send_keys(Keys.ENTER)
        shows("silenced until")
        assert service.json("silence", "list")[0]["reason"] == HOSTILE

        for path in ("/", f"/events/{hostile.id}", "/dead", "/llm", f"/playground?event={hostile.id}"):
            browser.get(service.url + path)
            shows("<script>")
        find("[name=fields]").clear()
        find("[name=fields]").send_keys("audience=business")
        find("main button.primary").click()
        shows("It goes to ~business")
        browser.get(service.url + "/?lang=fr")
        shows("Envois abandonnés ces dernières 24 h")
        assert [
            line for line in browser.get_log("browser") if line["level"] == "SEVERE" and "401" not in line["message"]
        ] == []


def test_pages_need_a_login_and_forms_need_their_token(service, mattermost):
    service.start(mattermost.as_webhook).start_web()
    emit("llm_error", "private words")
    service.settle()
    (incident,) = service.get("/v1/incidents?q=private").json()
    for path in ("/", "/dead", "/llm", "/playground", f"/incidents/{incident['id']}", "/login?ticket=9999999999-a-b"):
        response = service.get(path, token="send-token")
        assert (response.status_code, "private words" in response.text) == (401, False)

    browser = requests.Session()
    page = browser.get(login.link(service.variables))
    assert "private words" in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    ack, csrf = f"{service.url}/incidents/{incident['id']}/ack", re.search(r'name="csrf" value="(\w+)"', page.text)[1]
    assert [browser.post(ack, form).status_code for form in ({}, {"csrf": "wrong"}, {"csrf": csrf})] == [403, 403, 200]
    assert browser.get(f"{service.url}/v1/incidents").status_code == 401
    assert service.get("/v1/incidents/inc-none").status_code == 404
    assert service.post(f"/v1/incidents/{incident['id']}/resolve", token="admin-token").json()["state"] == "resolved"
    elsewhere = browser.post(
        f"{service.url}/login", {"token": "admin-token", "next": "//a.example"}, allow_redirects=False
    )
    assert elsewhere.headers["Location"] == "/"

    service.kill(service.server)
    page = browser.get(service.url).text
    assert "Redis cannot be reached" in page
    assert "cannot be listed until Redis is back" in page


@pytest.mark.parametrize("way", ["as_webhook", "as_bot"])
def test_a_button_changes_the_incident_and_an_altered_context_is_refused(service, mattermost, way):
    variables = getattr(mattermost, way) | {"ROUTER_PUBLIC_URL": service.url + "/"}
    service.start(variables, {"channels": {"system-errors": {"buttons": True}}}).start_web()
    emit("llm_error", "one")
    emit("llm_error", "other")
    post, other = mattermost.wait_for_posts(2)
    mine, others = (it.attachment["actions"][0]["integration"]["context"] for it in (post, other))
    assert post.attachment["title_link"].startswith(f"{service.url}/incidents/{mine['incident']}?pass=")
    for altered in ({"action": "resolve"}, {"incident": others["incident"]}, {"signature": ""}, {"episode": "2.0"}):
        assert requests.post(f"{service.url}/buttons", json={"context": mine | altered}, timeout=30).status_code == 403

    for action, words in (("ack", "Acknowledged by"), ("silence", "Silenced by"), ("resolve", "Resolved by")):
        assert mattermost.click(post, action).status_code == 200
        service.settle()
        assert f"{words} `alice`" in post.attachment["text"]
    assert "actions" not in post.attachment
    assert [incident["state"] for incident in service.json("incidents")] == ["open", "resolved"]
    assert "AllowedUntrustedInternalConnections" in service.run("doctor").stdout


def test_metrics(service, mattermost):
    def figures():
        families = text_string_to_metric_families(service.get("/metrics").text)
        return {
            (it.name.removeprefix("notif_router_"), *it.labels.values()): it.value
            for family in families
            for it in family.samples
        }

    service.start(mattermost.as_webhook, {"events": {"lost": {"channel": "nowhere"}}}).start_web()
    emit_many({"event": name} for name in ("llm_error", "llm_error", "lost"))
    service.configure("{")
    service.wait_for(lambda status: len(status["problems"]) == 2 and status["outbox"] == 1)
    expected = {("events_total", "opened"): 2, ("events_total", "counted"): 1, ("delivery_latency_seconds_count",): 1}
    expected |= {(name,): 1 for name in ("outbox_deliveries", "blocked_channels", "routing_file_stale")}
    assert expected.items() <= figures().items()
    service.kill(service.server)
    assert figures()["redis_up",] == 0


def test_a_notice_shows_its_commands_as_code_and_nothing_else_as_markup():
    assert with_code({}, "run `up` <b>") == "Run <code>up</code> &lt;b&gt;"

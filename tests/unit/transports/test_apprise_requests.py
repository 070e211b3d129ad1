"""Our guesses about each service's options, against the request that Apprise builds. No request leaves the process."""

import json
from dataclasses import replace
from urllib.parse import parse_qs

import apprise
import pytest
import requests

from notif_router.model.posts.notice import CodeBlock, Notice, Subject
from notif_router.transports.apprise_url.recipients import recipients_of
from notif_router.transports.apprise_url.transport import AppriseUrl
from notif_router.transports.settings import Setting

LINK = "https://alerts.example/incidents/inc-0a1b2c3d4e5f?pass=" + "x" * 40
OPEN = Notice(
    "nightly_export failed in the reporting service of the warehouse: no space left on device",
    "critical",
    blocks=(CodeBlock("a long trace\n" * 300, 3500),) * 3,
    incident_link=LINK,
    subject=Subject(incident="inc-0a1b2c3d4e5f"),
)
ACKNOWLEDGED = replace(OPEN, state="acknowledged")
RESOLVED = replace(OPEN, state="resolved", ended="recovered")
QUIET = replace(OPEN, state="resolved", ended="quiet")
PUSHOVER = f"pover://{'u' * 30}@{'a' * 30}"


@pytest.fixture
def built(monkeypatch):
    """Gives the bodies of the requests for these notices, each sent as by a worker that has just started."""
    made = []

    def answer(_, request, **__):
        body = request.body.decode() if isinstance(request.body, bytes) else request.body
        fields = json.loads(body) if body.startswith("{") else {name: it for name, (it,) in parse_qs(body).items()}
        made.append(fields | {"url": request.url})
        response = requests.Response()
        response.status_code, response._content = 200, b'{"requestId": "r1"}'
        return response

    def send(url, *notices):
        made.clear()
        for number, notice in enumerate(notices):
            AppriseUrl(Setting(url, "URL")).send(notice, key=f"key{number}")
        return list(made)

    monkeypatch.setattr(requests.Session, "send", answer)
    return send


@pytest.mark.parametrize("url", ["opsgenie://key", "jira://key"])
def test_opsgenie_and_jira_get_p1_for_a_critical_and_close_it_after_a_restart(built, url):
    severities = [replace(OPEN, severity=it) for it in ("info", "warning", "error", "critical")]
    assert [it["priority"] for it in built(url, *severities)] == ["P5", "P3", "P2", "P1"]
    paths = [it["url"].partition("?")[0].rpartition("alerts")[2] for it in built(url, ACKNOWLEDGED, QUIET, RESOLVED)]
    assert paths == ["/r1/acknowledge", "/r1/notes", "/r1/close"]


@pytest.mark.parametrize(
    ("url", "action", "alert", "actions"),
    [
        ("pagerduty://a@b", "event_action", "dedup_key", ["trigger", "resolve"]),
        ("pagerduty://a@b?action=trigger", "event_action", "dedup_key", ["trigger", "resolve"]),
        ("signl4://secret", "X-S4-Status", "X-S4-ExternalID", [None, "acknowledged", "resolved"]),
        ("pagertree://int_xxxxxxxx", "event_type", "id", ["create", "acknowledge", "resolve"]),
        ("splunk://route@key", "message_type", "entity_id", ["CRITICAL", "ACKNOWLEDGEMENT", "INFO", "RECOVERY"]),
    ],
)
def test_a_pager_is_paged_once_and_only_evidence_resolves_its_alert(built, url, action, alert, actions):
    made = built(url, OPEN, ACKNOWLEDGED, QUIET, RESOLVED)
    assert [(it.get(action), it[alert]) for it in made] == [(it, OPEN.subject.incident) for it in actions]


@pytest.mark.parametrize(
    ("url", "name", "values"),
    [
        (PUSHOVER, "priority", ["-2", "0", "1", "2"]),
        (PUSHOVER + "?priority=high", "priority", ["1"] * 4),
        ("gotify://host/token", "priority", [0, 5, 8, 10]),
        ("pagertree://int_xxxxxxxx", "urgency", ["low", "medium", "high", "critical"]),
        ("bark://host/device", "level", ["passive", "active", "timeSensitive", "critical"]),
    ],
)
def test_the_priority_rises_with_the_severity(built, url, name, values):
    notices = [replace(OPEN, severity=it) for it in ("info", "warning", "error", "critical")]
    assert [it[name] for it in built(url, *notices)] == values


@pytest.mark.parametrize(
    ("url", "body", "limit"),
    [
        (PUSHOVER, lambda it: it["message"], 1024),
        ("splunk://route@key", lambda it: it["state_message"], 400),
        ("pagerduty://a@b", lambda it: it["payload"]["summary"], 1024),
        (f"twilio://AC{'a' * 32}:{'b' * 32}@15551234567/15551234568", lambda it: it["Body"], 160),
    ],
)
def test_the_cause_and_the_link_are_inside_the_services_limit(built, url, body, limit):
    (request,) = built(url, OPEN)
    assert (len(body(request)) <= limit, LINK in body(request)) == (True, True)
    assert "no space left on device" in json.dumps(request)


@pytest.mark.parametrize(
    "url",
    [
        "mailto://u:p@mail.example?from=a@b.example&to=x@e.example,y@e.example",
        "ntfy://push.example/one/two?mode=private",
        "tgram://123456:abcdefg_h/111/222",
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/#a/#b",
        f"twilio://AC{'a' * 32}:{'b' * 32}@15551234567/15551234568/15551234569",
    ],
)
def test_each_target_is_a_recipient_of_its_own(url):
    recipients = recipients_of(url, apprise.Apprise.instantiate(url), apprise.AppriseAsset())
    assert [len(it.service) for it in recipients] == [1, 1]
    assert recipients[0].id != recipients[1].id

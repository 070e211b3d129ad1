"""Each sender's parser, on bodies written from that tool's documentation or source."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.model.events import Event
from notif_router.sources.senders import SENDERS
from notif_router.sources.senders.contract import Firing, Ignored, Ran, Recovered, Request

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
ALERT = {
    "status": "firing",
    "labels": {"alertname": "Hot", "zone": "eu"},
    "startsAt": "2026-03-02T13:00:00.000000000+01:00",
}


def parse(kind, body, **request):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    return SENDERS[kind].parse(Request(raw, **{"now": NOON} | request))


def sentry(payload, kind="event"):
    return parse("sentry", b"{}\n" + json.dumps({"type": kind}).encode() + b"\n" + json.dumps(payload).encode())


@pytest.mark.parametrize("kind", ["alertmanager", "grafana"])
def test_each_alert_of_a_notification_has_its_own_status_and_identity(kind):
    other = ALERT | {"labels": {"alertname": "Hot", "zone": "us"}}
    first, second, end = parse(kind, {"status": "firing", "alerts": [ALERT, other, ALERT | {"status": "resolved"}]})
    assert first.arguments["fingerprint"] == end.fingerprint != second.arguments["fingerprint"]
    assert (first.since, end.since, first.arguments["fields"]) == (NOON, NOON, ALERT["labels"])


@pytest.mark.parametrize(("label", "severity"), [("Page", "critical"), ("warning", "warning"), ("odd", None)])
def test_an_alerts_severity_is_read_in_its_label(label, severity):
    (firing,) = parse("alertmanager", {"alerts": [{"labels": {"severity": label}}]})
    assert firing.arguments["severity"] == severity


def test_grafana_links_to_the_panel_and_keeps_its_own_labels_out():
    alert = ALERT | {"labels": {"alertname": "Hot", "__alert_rule_uid__": "x"}, "values": {"B": 44.2}}
    (firing,) = parse(
        "grafana", {"alerts": [alert | {"panelURL": "https://g/panel", "generatorURL": "https://g/rule"}]}
    )
    assert firing.arguments["fields"] == {"alertname": "Hot", "link": "https://g/panel", "values": {"B": 44.2}}


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("grafana", {"alerts": [ALERT | {"labels": {"alertname": "TestAlert", "instance": "Grafana"}}]}),
        ("uptime-kuma", {"heartbeat": None, "monitor": None, "msg": "My Webhook Testing"}),
    ],
)
def test_each_press_of_a_test_button_is_news_that_does_not_stay_open(kind, body):
    (first,), (second,) = parse(kind, body), parse(kind, body, now=NOON + 1)
    assert (first.since, first.arguments["severity"]) == (None, "info")
    assert first.arguments["fingerprint"] != second.arguments["fingerprint"]


def test_uptime_kuma_is_read_as_json_as_a_form_and_as_a_query_and_its_credentials_are_not():
    monitor = {"id": 1, "name": "Shop", "url": "https://", "basic_auth_pass": "PLANTED", "tags": [{"name": "prod"}]}
    body = {"heartbeat": {"status": 0, "msg": "Délai dépassé"}, "monitor": monitor, "msg": "[Shop] Down"}
    text = json.dumps(body, ensure_ascii=False)
    form = f'--b\r\nContent-Disposition: form-data; name="data"\r\n\r\n{text}\r\n--b--\r\n'.encode()
    query = {name: json.dumps(value) for name, value in body.items()}
    (firing,) = parse("uptime-kuma", body)
    assert firing.arguments["fields"] == {"monitor": "Shop", "prod": True}
    assert parse("uptime-kuma", form, content_type="multipart/form-data; boundary=b") == [firing]
    assert parse("uptime-kuma", b"", query=query) == [firing]
    assert [type(parse("uptime-kuma", body | {"heartbeat": {"status": it}})[0]) for it in (1, 3)] == [
        Recovered,
        Ignored,
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"text": "a &lt; b, <https://ci/1|build 1> <!here>"}, "a < b, build 1 (https://ci/1) @here"),
        (b"payload=%7B%22text%22%3A%22caf%C3%A9+ferm%C3%A9%22%7D", "café fermé"),
        ({"attachments": [{"fallback": "short", "title": "Deploy", "text": "failed"}]}, "Deploy — failed"),
        ({"attachments": [{"fallback": "only this"}]}, "only this"),
        (
            {
                "text": "Deploy",
                "blocks": [
                    {"type": "header", "text": {"text": "Deploy"}},
                    {"type": "section", "fields": [{"text": "*Env:* prod"}]},
                    {"type": "context", "elements": [{"type": "mrkdwn", "text": "by CI"}]},
                    {"type": "actions", "elements": [{"type": "button", "text": {"text": "Retry"}}]},
                    {
                        "type": "rich_text",
                        "elements": [{"type": "rich_text_section", "elements": [{"text": "a "}, {"text": "b"}]}],
                    },
                ],
            },
            "Deploy — *Env:* prod\nby CI\na b",
        ),
    ],
)
def test_a_slack_message_is_read_in_each_of_its_forms(body, message):
    assert parse("slack", body)[0].arguments["message"] == message


@pytest.mark.parametrize(
    ("colour", "severity"),
    [("danger", "error"), ("#D63232", "error"), ("#ffa500", "warning"), ("#36a64f", "info"), ("#439FE0", None)],
)
def test_an_attachments_colour_gives_the_severity(colour, severity):
    (firing,) = parse("slack", {"attachments": [{"color": colour, "fields": [{"title": "Host", "value": "db1"}]}]})
    assert (firing.arguments["severity"], firing.arguments["fields"]) == (severity, {"Host": "db1"})


def test_an_envelopes_items_are_found_by_length_or_by_line_and_the_others_are_dropped():
    event = b'{"message":\n"two lines"}'
    body = b'{}\n{"type":"attachment","length":4}\n\xff\n{\n\n{"type":"event","length":%d}\n%s\n' % (len(event), event)
    assert [it.arguments["message"] for it in parse("sentry", body + b'{"type":"session"}\n{}')] == ["two lines"]
    assert isinstance(sentry({}, "transaction")[0], Ignored)
    assert parse("sentry", {"message": "from an old SDK"})[0].arguments["message"] == "from an old SDK"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([{"type": "*net.OpError", "value": "dial tcp: refused"}], "*net.OpError: dial tcp: refused"),
        ([{"type": "SocketException", "value": "Broken pipe"}, {"type": "SqlError", "value": "no"}], "Broken pipe"),
        ([{"type": "Errno::ENOENT", "value": "No such file\nsecond line"}], "Errno::ENOENT: No such file"),
    ],
)
def test_the_root_of_a_chain_is_the_cause_in_any_language(values, cause):
    arguments = sentry({"exception": {"values": values}})[0].arguments
    assert cause in Event(id="1", at=0, source="s", **arguments).cause


def test_a_sentry_message_has_its_level_and_its_tags_but_none_about_the_user():
    event = {"logentry": {"message": "%s rows left", "params": [3]}, "level": "warning"}
    (firing,) = sentry(event | {"tags": [["team", "a"], ["user.email", "PLANTED"]], "request": {"data": "PLANTED"}})
    assert (firing.arguments["event"], firing.arguments["message"]) == ("app_message", "3 rows left")
    assert (firing.arguments["severity"], firing.arguments["fields"]) == ("warning", {"team": "a"})
    assert sentry({"message": "x", "level": "fatal"})[0].arguments["severity"] == "critical"


def test_a_sentry_fingerprint_replaces_the_automatic_one_or_splits_it():
    (own,), (split,), (plain,) = (
        sentry({"message": "x", "fingerprint": it}) for it in (["db"], ["{{ default }}", "eu"], ["{{ default }}"])
    )
    assert ("fingerprint" in own.arguments, "fingerprint" in split.arguments) == (True, False)
    assert split.variant != plain.variant != sentry({"message": "x", "environment": "staging"})[0].variant


@pytest.mark.parametrize(
    ("config", "schedule"),
    [
        ({"schedule": {"type": "crontab", "value": "0 12 * * *"}}, {"cron": "0 12 * * *", "timezone": "UTC"}),
        (
            {"schedule": {"type": "crontab", "value": "@hourly"}, "timezone": "Europe/Paris", "checkin_margin": 5},
            {"cron": "0 * * * *", "timezone": "Europe/Paris", "grace": 300},
        ),
        (
            {"schedule": {"type": "interval", "value": 2, "unit": "hour"}, "max_runtime": 1},
            {"every": 7200, "max_duration": 60},
        ),
    ],
)
def test_a_check_in_gives_its_schedule_with_sentrys_defaults(config, schedule):
    (run,) = sentry({"monitor_slug": "job", "status": "in_progress", "monitor_config": config}, "check_in")
    assert (run.says, run.details["schedule"]) == ("start", {"grace": 60, "max_duration": 1800} | schedule)


_KEYS = "alerts labels annotations status heartbeat monitor msg tags text attachments blocks fields elements type"
_KEYS += " exception values stacktrace frames logentry params message fingerprint monitor_slug monitor_config schedule"
_ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from(["", "x", "resolved", "interval"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=6),
    max_leaves=30,
)


@pytest.mark.parametrize("kind", [*SENDERS, "event", "check_in"])
@given(body=_ANY_JSON)
def test_a_body_of_any_shape_is_read_or_refused_with_a_cause(kind, body):
    try:
        items = parse(kind, body) if kind in SENDERS else sentry(body, kind)
    except ValueError as error:
        items = [Ignored(str(error))]
    assert items
    assert all(isinstance(item, Firing | Recovered | Ran | Ignored) for item in items)


def test_one_call_to_a_logger_may_tell_of_different_faults():
    (item,) = sentry({"logentry": {"message": "Job failed: %(why)s", "params": {"why": "disk full"}}})
    assert (item.arguments["message"], item.arguments.get("fingerprint")) == ("Job failed: disk full", None)


def test_the_members_of_an_exception_group_are_not_each_others_cause():
    values = [{"type": name, "mechanism": {"exception_id": at, "parent_id": 0}} for at, name in ((2, "B"), (1, "A"))]
    (firing,) = sentry({"exception": {"values": [*values, {"type": "Group", "mechanism": {"exception_id": 0}}]}})
    assert [line for line in firing.arguments["error"].splitlines() if "Caused" in line] == ["Caused by: A"]


def test_a_schedule_that_cannot_be_read_is_told_and_loses_no_failed_run():
    config = {"schedule": {"type": "crontab", "value": "0 3 * * *"}, "timezone": "Mars/Base"}
    warning, failure = sentry({"monitor_slug": "job", "status": "error", "monitor_config": config}, "check_in")
    assert (warning.arguments["severity"], failure.failure["message"]) == ("warning", "The run ended with an error")


def test_one_cut_byte_costs_one_character():
    (item,) = SENDERS["json"].parse(Request('{"message": "Échec à é'.encode()[:-1] + b'"}'))
    assert item.arguments["message"] == "Échec à \ufffd"

"""Apprise, JSON and fallbacks, against real servers."""

import base64
import json

import pytest
import standardwebhooks

from notif_router import emit, emit_many, limits
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError
from notif_router.transports.choosing import Transports
from tests.support.receivers import TOPIC
from tests.support.timeline import table
from tests.support.waiting import wait_until

SECRET = "whsec_" + base64.b64encode(b"PLANTED-secret-of-24-bytes").decode()
HOSTILE = "Échec <b>gras</b> @channel\r\nBcc: thief@example.com\r\nX-Priority: 5\n<img src=x> ![i](http://a.example/i)"


def only_channel(settings, **defaults):
    return {"defaults": {"channel": "phone"} | defaults, "channels": {"phone": settings}}


def count_of(items, number, timeout=30):
    wait_until(lambda: len(items()) >= number, timeout, lambda: items())
    return items()


def test_ntfy_gets_alerts_in_order_after_an_outage_each_with_its_priority(service, ntfy):
    service.start({"NTFY": ntfy.url}, only_channel({"apprise_url": "${NTFY}"}, fold=False))
    emit_many({"event": "x", "message": name, "severity": name} for name in ("info", "warning", "error"))
    status = service.wait_for(lambda status: status["channels"] and status["channels"][0]["state"] == "retrying")
    assert status["channels"][0]["cause"] == "ntfy cannot be reached"
    assert service.run("doctor", "--send").returncode == 1
    ntfy.start()
    count_of(lambda: ntfy.messages, 3)
    emit("x", HOSTILE + "é" * 9000, severity="critical")

    messages = count_of(lambda: ntfy.messages, 4)
    assert [message.get("priority", 3) for message in messages] == [2, 3, 4, 5]
    assert messages[3]["title"].endswith("Échec <b>gras</b> @\u200bchannel")
    assert "@channel" not in messages[3]["message"]
    assert "](" not in messages[3]["message"]
    assert not {"content_type", "icon", "attachment"} & messages[3].keys()
    assert service.run("doctor", "--send").returncode == 0
    assert "alerts reach this channel" in ntfy.messages[-1]["message"]
    assert "PLANTED" not in service.output + json.dumps(status) + service.run("route", "x").stdout


@pytest.mark.parametrize("form", ["", "&format=html"])
def test_a_mail_has_no_header_and_no_html_from_an_event(service, smtp, form):
    service.start({"MAIL": smtp.url + form}, only_channel({"apprise_url": "${MAIL}"}, title="{{ message }}"))
    emit("x", HOSTILE, severity="critical", fields={"<i>name</i>": "<script>"})
    (mail,) = count_of(lambda: smtp.messages, 1)
    assert (smtp.recipients, mail["Bcc"], mail.get_all("X-Priority")) == (["ops@example.com"], None, ["1"])
    assert mail["Subject"].startswith("Échec <b>gras</b> @\u200bchannel Bcc:")
    assert "<b>gras" in mail.get_body(("plain",)).get_content()
    html = "".join(part.get_content() for part in mail.walk() if part.get_content_type() == "text/html")
    assert ("&lt;b&gt;gras" in html) == bool(form)
    assert not any(tag in html for tag in ("<b>", "<img", "<script", "<i>"))


def test_one_url_that_fails_neither_holds_up_another_nor_makes_it_post_twice(service, ntfy, smtp):
    service.start({"NTFY": ntfy.url, "MAIL": smtp.url}, only_channel({"apprise_url": ["${NTFY}", "${MAIL}"]}))
    first = emit("x", "one")
    emit("x", "two")
    count_of(lambda: smtp.messages, 2)
    assert "Posts in phone/2: posted" in service.run("explain", first.id).stdout
    ntfy.start()
    service.settle()
    assert (len(ntfy.messages), len(smtp.messages)) == (2, 2)


def test_a_refused_address_costs_the_others_no_copy_and_no_delay_and_gets_its_own_later(service, smtp):
    smtp.refused = {"gone@example.com", "copy@example.com"}
    url = smtp.url + ",gone@example.com&cc=copy@example.com"
    service.start({"MAIL": url}, only_channel({"apprise_url": "${MAIL}"}))
    first = emit("x", "one")
    emit("y", "two")
    count_of(lambda: smtp.messages, 2)
    (problem,) = service.wait_for(lambda status: status["problems"])["problems"]
    assert problem["cause"].startswith("in channel phone, recipient")
    assert "posted, but recipient" in service.run("explain", first.id).stdout

    service.kill(*service.deliver)
    smtp.refused.remove("gone@example.com")
    service.spawn("worker", "deliver")
    service.wait_for(lambda status: not status["channels"], 60)
    assert sorted(smtp.recipients) == ["gone@example.com"] * 2 + ["ops@example.com"] * 2
    assert "example.com" not in service.output


def test_ntfy_gets_one_copy_for_each_topic(service, ntfy):
    service.start({"NTFY": ntfy.start().url + "/other?mode=private"}, only_channel({"apprise_url": "${NTFY}"}))
    emit("x", "one", severity="critical")
    service.settle()
    assert [[it["priority"] for it in ntfy.messages_in(topic)] for topic in (TOPIC, "other")] == [[5], [5]]


def test_a_receiver_that_answers_later_than_a_lease_lasts_gets_one_copy(service, json_receiver, ntfy):
    json_receiver.seconds_to_answer = limits.CHANNEL_LEASE_SECONDS + 1
    # The receiver stands in for a slow ntfy too, which answers 200.
    json_receiver.statuses = [200, 200]
    slow_ntfy = json_receiver.url.replace("http", "ntfy").partition("/webhook")[0] + "/topic"
    channels = {"hook": {"json_url": json_receiver.url}, "phone": {"apprise_url": slow_ntfy}}
    service.start({}, {"defaults": {"channel": ["hook", "phone"]}, "channels": channels}, deliver=3)
    emit("x", "one")
    count_of(lambda: json_receiver.requests, 2)
    service.settle(60)
    assert len(json_receiver.requests) == 2


def test_json_is_signed_keeps_its_id_over_retries_and_follows_the_incident(service, json_receiver):
    routing = only_channel({"json_url": "${HOOK}", "secret": "${SECRET}"})
    service.start({"HOOK": json_receiver.url, "SECRET": SECRET}, routing)
    json_receiver.statuses = [503, 429, 202]
    sent = emit("llm_error", HOSTILE, source="crm", severity="critical")
    (first,) = count_of(lambda: json_receiver.taken, 1)
    for number, action in enumerate(("ack", "resolve"), 2):
        service.json(action, first["incident"])
        count_of(lambda: json_receiver.taken, number)

    verified = [standardwebhooks.Webhook(SECRET).verify(it.body, it.headers) for it in json_receiver.requests]
    assert [body["state"] for body in verified] == ["open"] * 3 + ["acknowledged", "resolved"]
    assert [body["id"] == first["id"] for body in verified] == [True] * 3 + [False] * 2
    facts = [first[key] for key in ("severity", "channel", "event", "source", "count", "event_id")]
    assert facts == ["critical", "phone", "llm_error", "crm", 1, sent.id]
    assert "<b>gras</b> @channel" in first["text"]
    assert "PLANTED" not in service.output + service.run("explain", sent.id).stdout


def failure(settings, variables):
    transport = Transports().for_channel("phone", table(only_channel(settings)), variables)
    with pytest.raises(DeliveryError) as caught:
        transport.send(Notice("title", time="now"), key="key")
    assert "PLANTED" not in caught.value.cause + caught.value.mend
    return caught.value


@pytest.mark.parametrize(("status", "blocked"), [(302, True), (401, True), (404, True), (408, False), (502, False)])
def test_an_answer_that_is_no_2xx_fails(json_receiver, status, blocked):
    json_receiver.statuses = [status] * 2
    as_apprise = json_receiver.url.replace("http", "json")
    assert failure({"json_url": "${URL}"}, {"URL": json_receiver.url}).blocked == blocked
    assert failure({"apprise_url": "${URL}"}, {"URL": as_apprise}).blocked == blocked


@pytest.mark.parametrize(("key", "scheme"), [("json_url", "http"), ("apprise_url", "json")])
def test_a_receiver_that_drips_is_left_at_the_deadline(mattermost, monkeypatch, key, scheme):
    monkeypatch.setattr(limits, "RECEIVER_SECONDS", 0.5)
    mattermost.fail_with("drip")
    assert "within 0.5 s" in failure({key: "${URL}"}, {"URL": f"{scheme}://127.0.0.1:{mattermost.port}/PLANTED"}).cause


@pytest.mark.parametrize(
    ("settings", "value", "words"),
    [
        ({"apprise_url": "${IT}"}, "nosuchservice://PLANTED", "Apprise cannot use the URL in IT"),
        ({"apprise_url": "${UNSET}"}, "", "${UNSET} is not set"),
        ({"json_url": "${IT}"}, "PLANTED", "IT is not an address"),
        ({"json_url": "http://127.0.0.1:1", "secret": "${IT}"}, "whsec_PLANTED!", "IT is not base64"),
    ],
)
def test_a_wrong_setting_blocks_the_channel_and_is_named(settings, value, words):
    error = failure(settings, {"IT": value})
    assert (words in error.cause, error.blocked) == (True, True)


@pytest.mark.parametrize("fault", [503, "hang"])
def test_with_mattermost_down_criticals_reach_the_fallback_once_and_stay_owed(service, mattermost, ntfy, fault):
    fallback = {"fallback": {"channel": "phone", "after": 1}}
    channels = {"system-errors": fallback, "ops": fallback, "phone": {"apprise_url": "${NTFY}"}}
    routing = {"events": {"other": {"channel": "ops"}}, "channels": channels}
    service.start(mattermost.as_bot | {"NTFY": ntfy.start().url}, routing)
    mattermost.fail_with(fault)
    sent = emit("x", "Payments are down", severity="critical")
    emit("other", "So is the shop", severity="critical")
    emit("x", "minor")
    messages = count_of(lambda: ntfy.messages, 2)
    assert sorted(it["message"].partition("\n")[0] for it in messages) == ["Meant for ops.", "Meant for system-errors."]
    assert "as the fallback of system-errors" in service.run("explain", sent.id).stdout

    mattermost.recover()
    service.deliver[0].terminate()
    service.deliver[0].wait()
    service.spawn("worker", "deliver")
    assert (service.settle(60)["accepted"], len(mattermost.posts), len(ntfy.messages)) == (3, 3, 2)


def test_a_critical_that_mattermost_refuses_goes_to_the_fallback(service, mattermost, json_receiver):
    channels = {"system-errors": {"fallback": {"channel": "hook", "after": "1h"}}, "hook": {"json_url": "${HOOK}"}}
    service.start(mattermost.as_webhook | {"HOOK": json_receiver.url}, {"channels": channels})
    mattermost.refused_word = "FORBIDDEN"
    emit_many([{"event": "x", "message": "FORBIDDEN", "severity": "critical"}, {"event": "y"}])
    (copy,) = count_of(lambda: json_receiver.taken, 1)
    assert (copy["meant_for"], service.settle()["dead"]) == ("system-errors", 1)


def test_a_list_of_criticals_loses_no_line_to_the_size_of_a_push_message(service, ntfy):
    ntfy.start()
    service.start({"URL": ntfy.url}, only_channel({"apprise_url": "${URL}"}, severity="critical"))
    emit_many({"event": "x", "message": "é" * 150, "fingerprint": str(number)} for number in range(45))
    service.settle()
    told = " ".join(message["message"] for message in ntfy.messages)
    assert [incident["id"] for incident in service.json("incidents") if incident["id"] not in told] == []

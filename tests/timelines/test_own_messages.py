"""The messages that we write ourselves are shown in the file's language, and are matched in English."""

import json
import re

import pytest

from notif_router.llm.dialects.request import Asked
from notif_router.llm.judge import judge
from notif_router.model.events import Event
from notif_router.model.jobs.report import Schedule
from notif_router.producer.envelope import seal
from notif_router.routing.llm_schema import Budget
from notif_router.support.phrases import Phrase, labelled
from notif_router.telemetry.budgets import Crossing, Meter, alert_of
from tests.support.jobs import JobTimeline
from tests.support.timeline import MINUTE, Timeline

MISSED = (
    JobTimeline()
    .report("export_compta", source="n8n", schedule=Schedule(86400, grace=7200))
    .at(1e5)
    .events[0]
    .model_dump()
)
CUT = judge(200, {}, b'{"choices": [{"message": {"content": "a"}, "finish_reason": "length"}]}', Asked()).error.message


def sent_in(language, record, rule=None, *, bot=False):
    timeline = Timeline({"language": language, "defaults": rule or {}}, bot=bot)
    timeline.emit_in_one_turn([Event(**record | {"at": timeline.now})])
    return timeline


def sealed(event, message, **more):
    return json.loads(seal({"event": event, "message": message, "source": "hermes", **more}).payload)


@pytest.mark.parametrize("rule", [{}, {"title": "{{ cause }}", "text": "{{ message }}"}])
def test_a_post_is_in_french_and_the_incident_is_the_same_as_in_english(rule):
    french, english = (sent_in(language, MISSED, rule) for language in ("fr", "en"))
    assert french.sent[0].title.endswith("Aucune exécution depuis 1 j 2 h (intervalle prévu : 1 j)")
    assert "heartbeat" not in french.sent[0].everything
    assert english.sent[0].title.endswith("No heartbeat for 1 d 2 h; one is expected every 1 d")
    assert (french.incident.id, french.incident.event.message) == (english.incident.id, MISSED["message"])


def test_a_budget_with_a_full_stop_in_its_name_alerts_in_french():
    meter = Meter(Budget(name="Acme Inc. agents", cost=10, per="day"), "UTC")
    record = json.loads(seal(alert_of(meter, Crossing("ledger", "{}", 10, "critical"), 1234.5)).payload)
    (post,) = sent_in("fr", record).sent
    assert "Le budget « Acme Inc. agents » est épuisé : 1\u202f234,50 USD sur 10,00 USD aujourd’hui" in post.everything
    assert [field.label for field in post.notice.fields] == ["Source"]


def test_a_users_message_is_left_alone_though_it_is_one_of_our_sentences():
    assert sent_in("fr", sealed("x", "The call failed.")).sent[0].title.endswith("The call failed.")


def test_a_secret_is_not_kept_among_the_values_of_a_phrase():
    record = sealed("x", labelled(Phrase("exit code {number}", number=1), "password=hunter22"))
    assert "hunter22" not in json.dumps(record)


def test_a_list_of_sources_and_a_summary_are_in_french_too():
    timeline = Timeline({"language": "fr"})
    timeline.silence(MINUTE, source="held")
    for source in ("a", "b", "held"):
        record = sealed("llm_error", CUT, source=source, fingerprint="cut" + "!" * (source == "held"))
        timeline.emit_in_one_turn([Event(**record | {"at": timeline.now})])
    shown = "\n".join(sent.title + sent.text for sent in timeline.wait(60 * MINUTE).sent)
    assert "2 touchés : La réponse a été coupée" in shown
    assert re.findall("The reply|The same", shown) == []


@pytest.mark.parametrize(
    ("language", "message", "kind", "shown"),
    [
        ("en", "Slow down", "rate_limited", ("Rate limit", "What to do: Send fewer calls at once")),
        ("fr", "Insufficient Balance", "quota", ("Crédit ou quota épuisé", "Que faire : Rechargez le compte")),
        ("en", "The model `m-1` has been decommissioned", "bad_request", ("Model retired", "Switch to a model")),
        ("en", "temperature must be below 2", "bad_request", ("Request refused", "Correct the request")),
        ("fr", CUT, "truncated", ("Réponse coupée", "Que faire : La même requête serait de nouveau coupée")),
    ],
)
def test_a_failed_call_is_named_in_words_and_says_what_to_do(language, message, kind, shown):
    record = sealed("llm_error", message, kind=kind, status=200, latency_ms=4321, times_cut=3)
    (post,) = sent_in(language, record).sent
    everything = post.everything.replace("**", "")
    assert [words for words in shown if words not in everything] == []
    assert re.findall(rf"`{kind}`|200|4321|times_cut|{record['id']}", everything) == []


def test_a_title_fits_a_phone_and_a_reply_does_not_repeat_it():
    message = "the export has stopped " * 10
    timeline = sent_in("en", sealed("workflow_error", message, workflow="export"), bot=True)
    timeline.command("resolve", timeline.incident.id)
    first, *_, reply = [sent for sent in timeline.wait(MINUTE).sent if sent.kind != "edit"]
    assert (len(first.title) <= 120, message.strip() in first.text) == (True, True)
    assert reply.title == "Resolved (×1) — export failed in hermes"


def test_a_warning_that_its_critical_has_overtaken_does_not_take_its_place():
    timeline = Timeline(bot=True).at(10)
    budget = {"fingerprint": "budget", "until": timeline.now + 600}
    timeline.emit("llm_budget", "is spent", severity="critical", **budget)
    timeline.emit("llm_budget", "is nearly spent", severity="warning", at=timeline.now - 1, **budget)
    assert timeline.incident.event.message == "is spent"


def test_a_summary_says_which_faults_have_recovered():
    timeline = Timeline()
    timeline.silence(10 * MINUTE, source="app")
    timeline.emit("disk_full", "disk full")
    timeline.recover("disk_full")
    assert timeline.at(11 * MINUTE).sent[-1].text.endswith("· recovered")

"""The cases in hermes_turns.jsonl were recorded from Hermes 0.19.0. The lines in this file follow its source."""

import json

import pytest

from notif_router.routing.schema import LinePattern
from tests.hermes.reading import kinds, log_events
from tests.support.cases import cases

TURNS = {case["id"]: case for case in cases("hermes_turns")}
LOOP = "ERROR agent.conversation_loop: "
CRON = "ERROR cron.scheduler: "
CHAT = "ERROR gateway.platforms.base: [Telegram] "
SUMMARY = "INFO agent.conversation_loop: Turn ended: reason="
GAVE_UP = LOOP + "API call failed after 3 retries. "
FORMS = {
    "as it is": lambda line: line,
    "compose": lambda line: f"agent-1  | {line}",
    "journal": lambda line: f"Jul 01 10:00:00 host hermes[7]: {line}",
    "docker json": lambda line: json.dumps({"log": line + "\n", "time": "2026-07-02T13:21:07Z"}),
}


def as_on_stderr(records):
    """The gateway writes its records to stderr without their time and their session."""
    parts = [record.split(" ") for record in records]
    return [" ".join(word for word in words[2:] if not word.startswith(("[20", "[cron_"))) for words in parts]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("place", ["console", "agent.log", "errors.log"])
@pytest.mark.parametrize("name", TURNS)
def test_a_recorded_turn_gives_its_one_event_or_none(name, place, form):
    expected = TURNS[name]["kinds"][place]
    events = log_events(map(FORMS[form], TURNS[name][place]))
    assert kinds(events) == ([expected] if expected else [])
    assert "PLANTED" not in json.dumps(events)


@pytest.mark.parametrize("name", [name for name, case in TURNS.items() if case["kinds"]["console"]])
def test_a_container_that_shows_both_statuses_and_records_gives_one_event_for_each_turn(name):
    turn = TURNS[name]["console"] + as_on_stderr(TURNS[name]["errors.log"])
    first = [f"2026-07-02T13:00:00Z {line}" for line in turn]
    second = [f"2026-07-02T13:05:00Z {line}" for line in turn]
    assert kinds(log_events(first + second)) == [TURNS[name]["kinds"]["console"]] * 2


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (GAVE_UP + "Connection error. | provider=custom model=m msgs=2 tokens=~9", "network"),
        (GAVE_UP + "Request timed out. | provider=custom model=m msgs=2 tokens=~9", "timeout"),
        (GAVE_UP + "No response for 5 consecutive stale attempts | provider=custom model=m", "timeout"),
        (
            "10:00:00 - agent.conversation_loop - ERROR [s1] - 413 compression failed after 3 attempts.",
            "context_length",
        ),
        ("[subagent-0]❌ Max compression attempts (3) reached for payload-too-large error.", "context_length"),
        ("❌ Billing or credits exhausted — HTTP 402: PLANTED", "quota"),
        ("❌ Provider safety filter blocked this request: HTTP 400: PLANTED", "content_filter"),
        ("❌ TLS certificate verification failed: PLANTED", "network"),
        ("❌ Ollama runtime context is too small for Hermes tool use", "context_length"),
        ("❌ Max retries (2) for incomplete scratchpad. Saving as partial.", "malformed"),
        ("❌ All API retries exhausted with no successful response.", "provider_error"),
        ("⏳ Nous Portal rate limit active — resets in 5m 3s.", "rate_limited"),
        ("💭 Reasoning exhausted the output token budget — no visible response was produced.", "truncated"),
        ("ERROR agent.codex_runtime: codex app-server turn failed", "provider_error"),
        ("WARNING gateway.run: Suppressing hidden-reasoning-only incomplete gateway turn for session s", "empty"),
    ],
)
def test_each_failure_of_the_model(line, kind):
    (event,) = log_events([line])
    assert (event["event"], event["fields"]["kind"], event.get("severity")) == ("llm_error", kind, None)
    assert "PLANTED" not in json.dumps(event)


@pytest.mark.parametrize(
    ("line", "kind", "severity"),
    [
        (SUMMARY + "max_iterations_reached(90/90) model=m", "iteration_limit", "warning"),
        ("⚠️ Tool guardrail halted terminal: repeated_exact_failure_block", "tool_loop", "warning"),
        (SUMMARY + "local_processing_error(PLANTED) model=m", "crashed", None),
        (SUMMARY + "error_near_max_iterations(PLANTED) model=m", "crashed", None),
        ("❌ Error during local message processing after OpenAI-compatible API call #2: PLANTED", "crashed", None),
        ("ERROR gateway.run: Agent error in session agent:main:PLANTED", "crashed", None),
        ("ERROR gateway.run: Background task bg_1 failed", "crashed", None),
        ("ERROR gateway.run: Proxy connection error to PLANTED: refused", "crashed", None),
        (CHAT + "Error handling message: PLANTED", "crashed", None),
        (LOOP + "Turn ended with pending tool result (agent may appear stuck). Turn ended: ", "unfinished", None),
        (CHAT + "Failed to deliver response after 2 retries: PLANTED", "delivery_failed", None),
        (CHAT + "Fallback send also failed: PLANTED", "delivery_failed", None),
        (CHAT + "response_delivery_dropped: non-empty response (9 chars) for PLANTED", "delivery_failed", None),
        (CRON + "Job 'a1': delivery error: PLANTED", "delivery_failed", None),
        (CRON + "Job 'a1': delivery to telegram:PLANTED failed: PLANTED", "delivery_failed", None),
        (CRON + "Job 'a1': no delivery target resolved for deliver=PLANTED", "delivery_failed", None),
        (CRON + "Delivery failed for job a1: PLANTED", "delivery_failed", None),
        (CRON + "Job 'a1': failed to send media /PLANTED.pdf: gone", "delivery_failed", "warning"),
        (CRON + "Job 'digest' (ID: a1): blocked by prompt-injection scanner — PLANTED", "job_failed", None),
        (CRON + "Job 'digest' not dispatched: PLANTED", "job_failed", None),
        (CRON + "Error processing job a1: PLANTED", "job_failed", None),
        (CRON + "Job 'Write to PLANTED about the unpaid invoice' failed: KeyError: PLANTED", "job_failed", None),
        (CRON + "Job 'Write to PLANTED about this:", "job_failed", None),
    ],
)
def test_each_failure_of_hermes_itself(line, kind, severity):
    (event,) = log_events([line])
    assert (event["event"], event["fields"]["kind"], event["severity"]) == ("workflow_error", kind, severity)
    assert "PLANTED" not in json.dumps(event)


@pytest.mark.parametrize(
    "line",
    [
        LOOP + "Empty response after 3 retries — attempting fallback (model=m, provider=p)",
        LOOP + "Outer loop error in API call #3",
        "⚠️ Non-retryable error (HTTP 401) — trying fallback...",
        "❌ Connection to provider failed after 3 attempts. The provider may be experiencing issues",
        "⏳ Nous Portal rate limit active — resets in 5m. Trying fallback...",
        CRON + "Job 'a1': live adapter delivery to telegram:1 failed: down, falling back to standalone",
        "INFO cron.scheduler: Job 'A name with a line break",
        SUMMARY + "interrupted_by_user model=m",
        SUMMARY + "partial_stream_recovery model=m",
        f"INFO gateway.run: inbound message: msg='what is {GAVE_UP}'",
        "Query: why do I get Response truncated due to output length limit?",
        "     ❌ API failed after 3 retries — is what an answer may quote",
    ],
)
def test_a_retry_or_a_quotation_gives_nothing(line):
    assert log_events([line]) == []


def test_the_error_of_another_program_is_no_failure_of_hermes():
    line = "ERROR billing.client: API call failed after 3 retries. This is another program."
    assert [event["event"] for event in log_events([line])] == ["app_error"]


def test_two_turns_that_fail_at_once_count_twice():
    assert len(log_events([GAVE_UP + "HTTP 503: down"] * 2)) == 2


def test_each_session_keeps_its_own_status_and_model():
    attempt = (
        "WARNING [{}] agent.conversation_loop: API call failed (attempt 1/3) error_type=E model={} summary=HTTP {}"
    )
    ending = "ERROR [one] agent.conversation_loop: Context compression failed after 3 attempts."
    (event,) = log_events([attempt.format("one", "small", 400), attempt.format("two", "big", 503), ending])
    assert event["fields"] == {"kind": "context_length", "model": "small", "status": 400, "session": "one"}


def test_a_stale_stream_explains_only_the_failure_that_follows_it():
    (event,) = log_events(TURNS["stale stream"]["errors.log"])
    assert event["fields"]["stale_seconds"] == 1
    later = "2099-01-01 10:00:00,000 "
    lines = [later + LOOP + "API call failed (attempt 3/3) error_type=APIConnectionError", later + GAVE_UP]
    assert kinds(log_events(TURNS["one stale stream"]["errors.log"] + lines)) == ["network"]


def test_a_frozen_job_is_one_event_and_hides_no_other_job():
    lines = [
        CRON + "Job 'digest' idle for 600s (inactivity limit 600s) | iteration=2/9 | tool=none",
        CRON + "Job 'digest' failed: TimeoutError: Cron job 'digest' idle for 600s (limit 600s)",
        "Traceback (most recent call last):",
        "TimeoutError: Cron job 'digest' idle for 600s (limit 600s)",
        CRON + "Job 'backup' failed: RuntimeError: no model",
    ]
    assert [event["fields"]["workflow"] for event in log_events(lines)] == ["digest", "backup"]


@pytest.mark.parametrize("name", ["refusal", "only reasoning"])
def test_the_models_words_do_not_reach_an_operators_pattern(name):
    events = log_events(TURNS[name]["errors.log"], [LinePattern(regex="PLANTED")])
    assert kinds(events) == [TURNS[name]["kinds"]["errors.log"]]

import json

import pytest

from notif_router.routing.schema import LinePattern
from notif_router.sources.logs.events import LogReader
from notif_router.sources.logs.line import read_line
from tests.support.cases import cases
from tests.support.service import REPOSITORY

LINES = (REPOSITORY / "tests/cases/hermes.log").read_text("utf-8").splitlines()
CUT = "⚠️  Response truncated (finish_reason='length') - model hit max output tokens"
# The line at which each one's trace starts.
TRACES = {"py_req": 0, "py_from": 0, "go": 0, "ruby": 0, "php": 0, "rust_bt": 1, "dotnet (composed)": 0}
EVERYTHING = [LinePattern(regex="PLANTED.*|FATAL (?P<message>.*?)(?: in (?P<node>\\w+))?$")]


def events(lines, patterns=(), seconds_apart=0):
    reader = LogReader("agent", patterns)
    raw = [line if isinstance(line, bytes) else line.encode() for line in lines]
    found = [event for place, line in enumerate(raw) for event in reader.read(read_line(line), place * seconds_apart)]
    return found + reader.flush()


FORMS = {
    "as it is": lambda line: line,
    "crlf": lambda line: line + "\r\n",
    "docker json": lambda line: json.dumps({"log": line[31:] + "\n", "stream": "stdout", "time": line[:30]}),
    "compose": lambda line: f"agent-1  | {line}",
    "log file": lambda line: f"{line[:10]} {line[11:19]},000 {line[31:]}",
    "no timestamps": lambda line: line[31:],
    "windows-1252": lambda line: line.encode("cp1252", "replace"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_incidents_log_is_six_truncations_and_one_stall_in_every_form(form):
    found = events(map(FORMS[form], LINES), EVERYTHING)
    assert [event["fields"]["kind"] for event in found] == ["truncated"] * 6 + ["stalled"]
    assert found[-1]["fields"] == {"kind": "stalled", "iteration": "16/90", "tool": "process"}
    assert "PLANTED" not in json.dumps(found)


@pytest.mark.parametrize(
    "line",
    [
        "⚠️  Stream interrupted by network error (finish_reason='length' on partial-stream-stub)",
        "⚠️  Truncated tool call detected — retrying API call (2/4)...",
        "⚠️  Truncated tool call response detected again — refusing to execute incomplete tool arguments.",
        "⚠️  Truncated tool call arguments detected (finish_reason='tool_calls') — refusing to execute.",
        "⚠️  Stream kept dropping mid tool-call after 4 retries — the action was not executed.",
        "⚠️  Response truncated — stream ended before completion",
        "❌ First response truncated - cannot recover",
        "WARNING run_agent: Unrepairable tool_call arguments for patch — replaced (was: " + "PLANTED" * 50_000,
        json.dumps({"log": "Unrepairable tool_call arguments for patch (was: " + "PLANTEDé" * 50_000}),
    ],
    ids=lambda line: line[:40],
)
def test_each_sign_of_truncation(line):
    (event,) = events([line])
    assert (event["event"], event["fingerprint"]) == ("llm_error", "truncations of agent")
    assert "PLANTED" not in json.dumps(event)


def test_without_timestamps_the_time_of_reading_and_the_order_of_lines_decide():
    retried = [CUT, "⚠️  Truncated tool call detected — retrying API call (1/4)...", CUT, "❌ First response truncated"]
    assert (len(events(retried)), len(events(retried, seconds_apart=60))) == (1, 4)


def test_buffered_retries_are_one_failure_in_any_order():
    retries = [f"⚠️  Truncated tool call detected — retrying API call ({number}/4)..." for number in range(1, 5)]
    unrepairable = "WARNING a: Unrepairable tool_call arguments for w (was: x)"
    for lines in ([CUT] * 5 + retries, [CUT, "Response truncated due to output length limit"], [unrepairable, CUT]):
        assert len(events(lines)) == 1
    assert len(events(f"Jul 01 1{hour}:00:00 host hermes[1]: {CUT}" for hour in range(3))) == 3


def test_content_over_several_lines_matches_nothing_and_hides_no_later_record():
    idle = "Agent idle for 5s (timeout 5s) | tool="
    lines = ["WARNING a: Unrepairable tool_call arguments for w (was: f(x)", f"{idle}PLANTED)", f"{idle}PLANTED"]
    lines += [f"agent  | ERROR    {idle}process", f"INFO gateway.run: a user asks why {CUT}"]
    assert [event["fields"]["tool"] for event in events(lines)] == ["w", "process"]


def test_a_frozen_job_is_named():
    line = "ERROR cron.scheduler: Job 'digest' idle for 600s (inactivity limit 600s)"
    line += " | last_activity=PLANTED | iteration=2/9 | tool=none"
    (event,) = events([line])
    assert (event["message"], event["fields"]["workflow"]) == ("Frozen for 600 s, at iteration 2/9", "digest")


def test_an_operators_pattern_gives_its_groups():
    (event,) = events([b"\xff\x1b[31mFATAL disk full in writer\x1b[0m"], EVERYTHING)
    assert (event["event"], event["message"], event["fields"]) == ("workflow_error", "disk full", {"node": "writer"})


@pytest.mark.parametrize(
    "line",
    [
        "WARNING agent.message_sanitization: Sanitized empty tool_call arguments for list_files",
        f"WARNING agent.message_sanitization: Repaired malformed tool_call arguments for w: PLANTED {CUT} → x",
        json.dumps({"cause": f"FATAL {CUT}", "process": "notif-router.route"}),
        f"12:00:00 [warning  ] suppressed cause='FATAL {CUT}' process=notif-router.route",
        "│ FATAL disk full │",
    ],
)
def test_harmless_lines_and_our_own_never_match(line):
    assert events([line], EVERYTHING) == []


def test_a_truncation_names_the_tool_of_the_line_after_it():
    assert [event["fields"].get("tool") for event in events(LINES)[:6]] == ["write_file"] * 6


@pytest.mark.parametrize("case", [it for it in cases("crashes") if it["id"] in TRACES], ids=lambda case: case["id"])
def test_a_trace_is_one_event_with_the_line_above_it(case):
    trace = case["output"].splitlines()[TRACES[case["id"]] :]
    found = events(
        ["ERROR Request failed", *trace, "INFO next", "ERROR Alone"], [LinePattern(regex="ERROR|rror|panic")]
    )
    assert [(event["message"], case["cause"] in event.get("error", "")) for event in found] == [
        ("ERROR Request failed", True),
        ("ERROR Alone", False),
    ]


@pytest.mark.parametrize("prefix", ["", "app-1  | ", "Jul 01 10:00:00 host app[7]: "])
@pytest.mark.parametrize(
    "trace",
    [
        "/app/a.js:3\nthrow new Error(why)\n^\n\nError: no ledger\n    at go (/app/a.js:3:7)\n\nNode.js v20.1.0",
        "[01-Jul-2026 10:00] PHP Fatal error:  Uncaught Exception: no ledger in /a.php:3\nStack trace:\n#0 {main}",
        "IOError (no ledger):\n\napp/models/book.rb:5:in `open'",
    ],
    ids=["node", "php", "rails"],
)
def test_a_trace_is_kept_whatever_stands_before_each_line(trace, prefix):
    lines = [prefix + line for line in ["ERROR Request failed", *trace.split("\n"), "INFO next"]]
    (found,) = events(lines, [LinePattern(regex="ERROR")])
    assert "no ledger" in found["error"]
    assert "next" not in found["error"]


TRACE = ["Traceback (most recent call last):", '  File "app.py", line 3, in pay', "    rates[code]", "KeyError: 'EUR'"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["2026-07-02 13:00:01,123 - app.db - ERROR - the pool is empty"], [("the pool is empty", None, False)]),
        (["CRITICAL:root:the disk is full"], [("root:the disk is full", "critical", False)]),
        (["[13:00:01] [ERROR] the payment failed", *TRACE, "INFO next"], [("the payment failed", None, True)]),
        (["INFO paying", *TRACE], [("", None, True)]),
        (['{"level": "error", "msg": "no rate"}'], [('{"level": "error", "msg": "no rate"}', None, False)]),
        (["INFO retried after ERROR 503", "WARNING slow", "GET /ERROR.html 200", "0 errors"], []),
        (["2026-07-02 13:00:01,123 ERROR tools.terminal_tool: PLANTED", *TRACE, "ERROR asyncio: PLANTED"], []),
        (["Query: PLANTED", *TRACE], []),
        (["2026-07-02 13:00:01,123 ERROR model_tools: PLANTED"], []),
        (["INFO asking", "Query: SELECT 1", "ERROR no table"], [("no table", None, False)]),
        (["2026-07-02 13:00:01,123 ERROR agent.main: no plan"], [("agent.main: no plan", None, False)]),
        (["[2026-07-02 13:00:01,123: ERROR/ForkPoolWorker-2] no rate"], [("no rate", None, False)]),
        (["2026-07-02 13:00:01 [error    ] no rate"], [("no rate", None, False)]),
        (['{"level": "critical", "msg": "x"}'], [('{"level": "critical", "msg": "x"}', "critical", False)]),
        (["Summary: 0 ERROR, 0 FATAL"], []),
    ],
)
def test_without_patterns_an_ordinary_logs_errors_are_told_and_hermess_are_not(lines, expected):
    assert [(it["message"], it.get("severity"), "error" in it) for it in events(lines)] == expected


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("❌ DeepSeek rejected the request and retrying won't help: HTTP 401: invalid api key", "auth"),
        ("❌ custom rejected the request and retrying won't help: HTTP 402: Insufficient Balance", "quota"),
        ("❌ The provider's safety filter refused this request: HTTP 400: PLANTED", "content_filter"),
        ("❌ The provider's security certificate could not be verified: Connection error.", "network"),
        ("❌ Rate limited after 1 attempt — HTTP 429: slow down", "rate_limited"),
        ("🔁 Response dominated by repeated text — stopping the stream mid-loop.", "malformed"),
    ],
)
def test_the_endings_of_hermes_after_0_19(line, kind):
    attempt = ["⚠️  API call failed (attempt 1/3, not retryable): APIError", "   🔌 Provider: custom  Model: flash"]
    (found,) = events([*attempt, line])
    assert (found["fields"]["kind"], "PLANTED" in json.dumps(found)) == (kind, False)
    assert found["fields"].get("model", "flash") == "flash"

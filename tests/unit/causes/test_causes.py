"""Finding the cause in what a program printed."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.causes import reader
from notif_router.incidents.fingerprint.identity import fingerprint
from notif_router.routing.schema import Rule
from tests.support.cases import cases
from tests.support.timeline import event

CRASHES = cases("crashes")
CHATTER = "\x1b[32mINFO\x1b[0m syncing {}\r\nWARNING retrying after an error\n"


def line_of(output):
    found = reader.find_failure(output)
    return found.line if found else reader.last_words(output)


@pytest.mark.parametrize("case", CRASHES, ids=lambda case: case["id"])
def test_the_cause_comes_early_in_the_line_whatever_came_before(case):
    assert 0 <= line_of(case["output"]).find(case["cause"]) < 90
    assert line_of(CHATTER + case["output"]) == line_of(case["output"])


@pytest.mark.parametrize("case", [it for it in CRASHES if reader.find_failure(it["output"])], ids=lambda it: it["id"])
def test_chatter_and_a_handled_error_do_not_split_a_fault(case):
    handled = 'Traceback (most recent call last):\n  File "a.py", line 1, in warm\n    x()\nKeyError: 1\nINFO go on\n'
    outputs = [case["output"], CHATTER.format("pears") + case["output"], handled + case["output"]]
    assert len({fingerprint(event(message="", error=output), Rule()) for output in outputs}) == 1


def test_the_cause_survives_in_the_sample_of_a_long_trace():
    frames = "\tat shop.Api.run(Api.java:12)\n" * 400
    error = f"java.lang.RuntimeException: outer\n{frames}Caused by: java.io.IOException: disk is full\n{frames}"
    sample = event(message="", error="chatter\n" * 900 + error).sample()
    assert ("disk is full" in sample.cause, "disk is full" in sample.error, len(sample.error) < 4000) == (True,) * 3


def test_a_python_traceback_keeps_the_fingerprint_that_format_1_gave_it():
    error = "Traceback (most recent call last):\n  File \"/app/a.py\", line 9, in load\n    x()\nKeyError: 'price'"
    said = "Traceback (most recent call last): a.py load x() KeyError: 'price'"
    assert fingerprint(event(message="boom", error=error), Rule()) == f"llm_error\0app\0boom\0{said}"


PIECES = sorted({line for case in CRASHES for line in case["output"].split("\n")[:12]} | {"The command printed:"})


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=12).map("\n".join))
def test_any_mix_of_lines_is_read(text):
    assert "\n" not in reader.of_error(text).line + reader.of_message(text).line + reader.last_words(text)
    assert len(reader.excerpt(text, 100)) <= 100


@pytest.mark.parametrize(
    "unit", ["a", " ", "a.", "a: ", "a=", '"', "(", "\n", "\n at x", '\n  File "a", line 1', "panic: "]
)
def test_a_long_text_that_nearly_fits_is_read_to_its_end(unit):
    # In a process, so that a pattern which backtracks without end fails the test and does not hang the suite.
    text = json.dumps(unit) + f" * {60_000 // len(unit)}"
    code = f"from notif_router.causes.reader import *; print(len(of_error('x\\n' + {text}).line) <= 2000)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60).stdout == "True\n"


TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in warm\n    x()\nKeyError: 1\n'


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (TRACE + "Cannot open the ledger", "Cannot open the ledger"),
        (TRACE + "ERROR Worker crashed, exiting", "KeyError: 1"),
        (TRACE + "closed the pool of pears", "KeyError: 1"),
        ("rsync: [sender] link_stat failed: No such file\nrsync error: some files were not sent (code 23)", "No such"),
        ("[ERROR] Failed to execute goal: no JDK\n[ERROR]\n[ERROR] Re-run Maven using the -X switch", "no JDK"),
        ("error: RPC failed; curl 18\nfatal: early EOF\nfatal: fetch-pack: invalid index-pack output", "curl 18"),
        ('{"level": "ERROR", "fields": {"message": "no ledger"}}\nbye', "no ledger"),
        ('{"record": {"level": {"name": "ERROR"}, "message": "no ledger"}}\nbye', "no ledger"),
        ("a.rb:1:in `go': no ledger (IOError)\ncannot go on\n\tfrom a.rb:3:in `<main>'", "IOError: no ledger"),
        ("ERROR the bucket is gone\nFatal: unable to complete backup", "bucket is gone"),
        ("ERROR the bucket is gone\nrclone: Failed to sync with 2 errors", "bucket is gone"),
        ("Le dossier est introuvable\nÉchec de la sauvegarde", "introuvable"),
        ("ERROR the bucket is gone\nERROR: Backup failed", "bucket is gone"),
    ],
)
def test_what_follows_a_failure(output, cause):
    assert cause in line_of(output)
    assert "{" not in line_of(output)


def test_chatter_after_a_traceback_does_not_split_a_fault():
    assert len({fingerprint(event(message="", error=f"{TRACE}closed {it}"), Rule()) for it in ("pears", "figs")}) == 1


def test_stdout_has_the_cause_when_stderr_only_grumbles():
    assert reader.output_with_the_cause("the cache is missing", TRACE) == TRACE
    assert reader.output_with_the_cause("fatal: no ledger", TRACE) == "fatal: no ledger"


@pytest.mark.parametrize(
    ("printed", "is_a_failure"),
    [
        ("pg_dump: error: connection refused", True),
        ("2026-07-02T13:00:00.000+0000\tFailed: error connecting to db server", True),
        ("rsync: 0 files failed", False),
        ("error: none", False),
    ],
)
def test_what_a_command_that_exits_with_0_has_printed(printed, is_a_failure):
    assert reader.surely_names_a_failure(printed) is is_a_failure

"""A bug that production survives must fail the test that reaches it."""

import logging
import re
import shutil
import subprocess
import sys

import pytest

from notif_router import emit, emit_many
from notif_router.producer import repair
from notif_router.support.swallow import LOGGER, swallow
from tests.support.service import REPOSITORY

PLANTING_TESTS = """
import sys
from notif_router.support.swallow import swallow

BUG = "from notif_router.support.swallow import swallow\\nwith swallow('testing'): 1 / 0"
WORKER = "from notif_workers.runtime import logs\\nlogs.configure('route')\\n" + BUG

def test_own_process():
    exec(BUG)

def test_producer(service):
    service.python(BUG)

def test_worker(service):
    service.launch(sys.executable, "-c", WORKER).wait()
    assert len(service.logged("internal_error")) == 1

def test_declared(service, swallowed):
    exec(BUG)
    service.python(BUG)
    assert len(swallowed) == 1

def test_foreign():
    with swallow("testing", foreign=True):
        1 / 0
"""


def test_the_check_fails_a_test_that_swallows_a_bug_in_any_process(tmp_path):
    shutil.copy(REPOSITORY / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_planted.py").write_text(PLANTING_TESTS)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tmp_path]
    output = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, timeout=120).stdout
    failed = re.findall(r"ERROR at teardown of (\w+)", output)
    assert failed == ["test_own_process", "test_producer", "test_worker"], output
    assert "5 passed, 3 errors" in output


@pytest.mark.parametrize(("foreign", "level"), [(False, "ERROR"), (True, "DEBUG")])
def test_the_log_names_the_place_and_never_the_exceptions_text(swallowed, caplog, foreign, level):
    caplog.set_level(logging.DEBUG, LOGGER)
    with swallow("testing", foreign=foreign):
        raise ValueError("PLANTED") from KeyError("PLANTED")
    (record,) = caplog.records
    assert record.levelname == level
    assert "met ValueError while testing" in caplog.text
    assert __file__ in caplog.text
    assert "PLANTED" not in caplog.text + repr(vars(record))


def test_ctrl_c_is_never_swallowed():
    with pytest.raises(KeyboardInterrupt), swallow("testing", catch=BaseException):
        raise KeyboardInterrupt


def test_a_bug_of_ours_is_not_taken_for_a_fault_of_the_hosts_value(alerts, swallowed, monkeypatch):
    monkeypatch.setattr(repair, "may_name_a_secret", None)
    event = {"event": "x", "headers": [("Accept", "*/*")]}
    assert emit(**event).status == emit_many(iter([event]))[0].status == "rejected"
    assert len(swallowed) == 2

"""What `run`, `watch` and `error_handler` make of real output."""

import signal
import subprocess
import sys

import pytest

from notif_router.incidents.fingerprint.identity import fingerprint
from notif_router.model.events import Event
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.routing.schema import Rule
from tests.support.cases import cases
from tests.support.service import COMMAND
from tests.support.waiting import wait_until

ERROR = [{"regex": "ERROR (?P<message>.*)"}]


def titles(told):
    """One for each incident that the events would make."""
    events = [Event.model_validate(event) for event in told()[0]]
    incidents = {fingerprint(event, Rule()): event for event in events}
    return [headline(event, Rule(), Words("en", "UTC")) for event in incidents.values()]


def assert_titles(told, expected):
    found = titles(told)
    assert len(found) == len(expected), found
    assert [words for words, title in zip(expected, found, strict=True) if words not in title] == [], found


@pytest.mark.parametrize("case", [*cases("failure_outputs"), *cases("cron_outputs")], ids=lambda case: case["id"])
def test_each_cause_is_one_incident_and_is_in_its_title(service, told, case):
    for output in case.get("outputs", ()):
        script = f"cat {'>&2' if case['stream'] == 'stderr' else ''}; exit {case['exit']}"
        service.run("run", "--", "sh", "-c", script, input=output)
    for snippet in case.get("snippets", ()):
        service.python(f"from notif_router import error_handler\nwith error_handler('job'): exec({snippet!r})")
    if "log" in case:
        service.configure({"watch": [{"file": "app.log", "source": "app", "patterns": case["patterns"]}]})
        service.run("watch", "-", "--source", "app", input=case["log"])
        assert len(told()[0]) == len(case["titles"])
    assert_titles(told, case["titles"])


@pytest.mark.parametrize(
    ("printed", "severities"),
    [("mysqldump: Got error: 1045: Access denied", ["warning"]), ("12 files checked, 0 errors", []), ("", [])],
)
def test_an_error_that_a_pipeline_hides_is_a_warning(service, told, printed, severities):
    assert service.run("run", "--", "sh", "-c", "(cat >&2; exit 1) | cat", input=printed).returncode == 0
    assert [event["severity"] for event in told()[0]] == severities


def test_real_crashes_of_node_and_python(service, told):
    crashes = {
        "reading 'total'": ("node", "-e", "console.error('loading'); undefined.total"),
        "Cannot find module 'pad'": ("node", "-e", "require('pad')"),
        "key was revoked": ("node", "-e", "throw new Error('gave up', {cause: new Error('key was revoked')})"),
        "KeyError: 'price'": (sys.executable, "-c", "{}['price']"),
        "No such file": (sys.executable, "-c", "try: open('/no')\nexcept OSError as e: raise RuntimeError('x') from e"),
    }
    for command in [*crashes.values()] * 2:
        assert service.run("run", "--name", "job", "--", *command).returncode == 1
    assert_titles(told, list(crashes))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("with error_handler('job'): 1 / 0", ["division by zero"]),
        ("emit('workflow_error', 'no invoices'); raise SystemExit('Error: giving up now')", ["no invoices"]),
        ("emit('llm_error', 'HTTP 503'); {}['price']", ["HTTP 503", "price"]),
        ("emit('llm_error', 'HTTP 503'); raise SystemExit('tar: No space left')", ["HTTP 503", "No space left"]),
        ("emit('invoice_paid', 'paid'); raise SystemExit(3)", ["paid", "exit code 3"]),
    ],
)
def test_run_adds_no_alert_to_one_that_its_program_has_made(service, told, code, expected):
    service.run("run", "--", sys.executable, "-c", f"from notif_router import emit, error_handler\n{code}")
    assert_titles(told, expected)


@pytest.mark.parametrize("trap", ["", "trap 'exit 1' TERM;"])
def test_a_stop_that_was_asked_for_is_no_failure(service, told, trap):
    process = service.spawn("run", "--", "sh", "-c", trap + "echo ready >&2; while :; do sleep 0.1; done")
    wait_until(lambda: "ready" in service.output)
    process.send_signal(signal.SIGTERM)
    assert (process.wait(10) != 0, titles(told)) == (True, [])


def test_run_passes_stdout_on_whole_and_fails_when_it_cannot_be_written(service, told):
    command = [COMMAND, "run", "--", "head", "-c", "3000000", "/dev/zero"]
    assert subprocess.run(command, env=service.environment(), capture_output=True).stdout == bytes(3_000_000)
    with open("/dev/full", "wb") as full:
        assert subprocess.run([COMMAND, "run", "echo", "x"], env=service.environment(), stdout=full).returncode == 1
    assert_titles(told, ["No space left on device"])


def test_a_followed_file_with_carriage_returns_keeps_a_trace_with_its_line(service, told):
    service.configure({"watch": [{"file": "app.log", "patterns": ERROR}]})
    trace = "Traceback (most recent call last):\n  File \"a.py\", line 1, in pay\n    x()\nKeyError: 'cart'\n"
    (service.folder / "app.log").write_bytes(f"10%\rERROR one\rERROR two\r\nERROR three\n{trace}".encode())
    service.spawn("watch", "app.log")
    wait_until(lambda: len(titles(told)) == 3)
    assert_titles(told, ["one", "two", "three — KeyError: 'cart'"])


def test_a_template_that_fails_is_shown_and_a_number_takes_its_format(service, mattermost):
    rule = {"title": "Paid {{ '%.2f' | format(fields.amount) }}", "text": "{{ fields.customer }}"}
    service.start(mattermost.as_webhook, {"events": {"paid": rule}})
    for amount in ("12.5", "12.50"):
        assert "Paid 12.50" in service.run("route", "paid", "-f", f"amount={amount}").stdout
    sent = service.json("emit", "paid", "-f", "amount=12.5")
    service.settle()
    for arguments in (("route", "paid"), ("explain", sent["id"]), ("explain", service.json("incidents")[0]["id"])):
        assert "template of text fails" in service.run(*arguments).stdout

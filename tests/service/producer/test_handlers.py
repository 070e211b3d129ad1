import asyncio
import contextlib
import logging
import signal
import sys

import click
import pytest
import typer
from rq import Queue, Retry, SimpleWorker
from typer.testing import CliRunner

from notif_router import LoggingHandler, error_handler, rq_exception_handler
from tests.support.waiting import wait_until


def fail(error):
    raise error


def test_each_form_reports_once_and_re_raises_the_original(alerts):
    error, handler = ValueError("boom"), error_handler("report", source="cron", fields={"customer": 7})

    async def in_a_block():
        async with handler:
            fail(error)

    @handler
    async def coroutine():
        fail(error)

    @handler
    def generator():
        yield fail(error)

    @handler
    async def async_generator():
        yield fail(error)

    async def read():
        return [item async for item in async_generator()]

    forms = [lambda: handler(fail)(error), lambda: list(generator())]
    forms += [lambda start=start: asyncio.run(start()) for start in (in_a_block, coroutine, read)]
    for form in forms:
        with pytest.raises(ValueError, match="boom") as caught:
            form()
        assert caught.value is error
    fields = {"customer": 7, "workflow": "report", "error_type": "ValueError"}
    assert [(alert.event, alert.source, alert.fields) for alert in alerts] == [("workflow_error", "cron", fields)] * 5
    assert "in fail" in alerts[0].error


def test_nested_handlers_report_once_even_when_the_error_is_wrapped(alerts):
    @error_handler("outer")
    def run():
        try:
            error_handler("inner")(fail)(KeyError("a"))
        except KeyError as error:
            raise RuntimeError("wrapped") from error

    with pytest.raises(RuntimeError):
        run()
    assert [alert.fields["workflow"] for alert in alerts] == ["inner"]


@pytest.mark.parametrize(
    ("error", "reports"),
    [
        (KeyboardInterrupt(), 0),
        (asyncio.CancelledError(), 0),
        (SystemExit(0), 0),
        (SystemExit(), 0),
        (SystemExit(3), 1),
        (click.exceptions.Exit(), 0),
        (click.Abort(), 0),
        (click.exceptions.Exit(3), 1),
    ],
)
def test_what_is_no_failure_is_quiet(alerts, error, reports):
    with pytest.raises(type(error)), error_handler("job"):
        fail(error)
    assert len(alerts) == reports


@pytest.mark.parametrize(
    ("error", "exit_code", "reports"), [(typer.Exit(), 0, 0), (typer.Abort(), 1, 0), (typer.Exit(1), 1, 1)]
)
def test_a_typer_command_is_reported_only_when_it_exits_with_an_error(alerts, error, exit_code, reports):
    """`make test` runs this with a Typer that has its own copy of click, and `make test-lowest` with an earlier one."""
    app = typer.Typer()

    @app.command()
    @error_handler("job")
    def job():
        fail(error)

    assert CliRunner().invoke(app).exit_code == exit_code
    assert len(alerts) == reports


def test_e6_a_manual_run_is_quiet_and_so_are_the_handlers_inside_it(alerts, monkeypatch):
    with contextlib.suppress(KeyError), error_handler("outer", mode="manual"), error_handler("inner"):
        fail(KeyError())
    monkeypatch.setenv("ROUTER_MODE", "manual")
    for mode in (None, "production"):
        with contextlib.suppress(KeyError), error_handler(f"mode {mode}", mode=mode):
            fail(KeyError())
    assert [alert.fields["workflow"] for alert in alerts] == ["mode production"]


def test_e5_the_handler_swallows_the_failure_of_its_own_notification(monkeypatch, swallowed):
    monkeypatch.setattr("notif_router.producer.handlers.dispatch", lambda *_, **__: fail(OSError()))
    with pytest.raises(KeyError) as caught, error_handler("job"):
        fail(KeyError())
    assert caught.value.__context__ is None
    assert len(swallowed) == 1


def test_the_logging_handler_skips_our_loggers_and_what_was_reported(alerts):
    handler = LoggingHandler(source="app")
    logging.root.addHandler(handler)
    try:
        logging.getLogger("billing").warning("minor")
        logging.getLogger("billing").critical("lost %d rows", 3)
        logging.getLogger("notif_router.anything").error("ours")
        try:
            error_handler("job")(fail)(KeyError())
        except KeyError:
            logging.getLogger("billing").exception("again")
    finally:
        logging.root.removeHandler(handler)
    assert [(it.fields["workflow"], it.severity) for it in alerts] == [("billing", "critical"), ("job", None)]
    assert alerts[0].message == "lost 3 rows"


def test_a_users_rq_job_is_reported_once_when_its_retries_run_out(service, told):
    queue = Queue("theirs", connection=service.redis)
    queue.enqueue("math.sqrt", -1, retry=Retry(2))
    SimpleWorker([queue], connection=service.redis, exception_handlers=[rq_exception_handler]).work(burst=True)
    ((event,), _) = told()
    assert (event["fields"]["workflow"], event["fields"]["queue"]) == ("math.sqrt", "theirs")


# RQ forks for each job, so this worker has a process of its own.
FORKING_WORKER = """
import os, redis, rq
from notif_router import rq_killed_handler
client = redis.Redis.from_url(os.environ["ROUTER_REDIS_URL"])
rq.Worker(["theirs"], connection=client, work_horse_killed_handler=rq_killed_handler).work(burst=True)
"""


@pytest.mark.parametrize(("retry", "tries"), [(None, 1), (Retry(1), 2)])
def test_a_users_rq_job_that_is_killed_is_reported_once_on_its_last_try(service, told, retry, tries):
    queue = Queue("theirs", connection=service.redis)
    job = queue.enqueue("os.system", "echo tried; kill -9 $PPID", retry=retry)
    assert service.python(FORKING_WORKER).stdout.splitlines().count("tried") == tries
    ((event,), _) = told()
    assert (event["fields"]["workflow"], event["fields"]["job_id"]) == ("os.system", job.id)
    assert "was killed" in event["message"]


def test_run_passes_on_output_and_status_and_alerts_on_failure(service, told):
    script = "cat; echo noise >&2; echo disk full >&2; exit 3"
    failed = service.run("run", "--name", "backup", "--", "sh", "-c", script, "PLANTED", input="piped")
    assert (failed.returncode, failed.stdout, failed.stderr) == (3, "piped", "noise\ndisk full\n")
    assert service.run("run", "true", "--json").returncode == 0
    assert service.run("run", "--", "no-such-program").returncode == 127
    assert service.run("run", "--", "sh", "-c", "kill -9 $$").returncode == 137
    assert service.run("run", "--", sys.executable, "-c", "1/0").returncode == 1

    events, _ = told()
    assert [event["fields"]["exit_code"] for event in events] == [3, 127, 137, 1]
    assert (events[0]["message"], events[0]["fields"]["workflow"]) == ("exit code 3: disk full", "backup")
    assert "ZeroDivisionError" in events[3]["error"]
    assert "PLANTED" not in str(events)


def test_run_hands_sigterm_to_its_command(service):
    process = service.spawn("run", "--", "sh", "-c", "trap 'exit 0' TERM; echo ready >&2; while :; do sleep 0.1; done")
    wait_until(lambda: "ready" in service.output)
    process.send_signal(signal.SIGTERM)
    assert process.wait(10) == 0

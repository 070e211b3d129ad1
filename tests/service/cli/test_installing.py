"""What has broken with an older release of a dependency. `make test-lowest` runs these at the lowest versions."""

from datetime import UTC, datetime, timedelta

import click
import pytest
import requests
from click.testing import CliRunner
from rq import Queue
from rq.serializers import JSONSerializer

from notif_router.store.outbox.jobs import QUEUE_NAME, Wake, Wakes
from notif_workers.cli import cli
from tests.support.service import free_port
from tests.support.waiting import wait_until


def paths_of(command, path=()):
    yield path
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from paths_of(command.get_command(None, name), (*path, name))


@pytest.mark.parametrize("path", list(paths_of(cli)), ids=" ".join)
def test_every_command_gives_its_help(path):
    result = CliRunner().invoke(cli, [*path, "--help"], catch_exceptions=False)
    assert result.exit_code == 0
    assert result.output.startswith("Usage:")


def test_several_channels_are_woken_at_once_and_the_failing_one_comes_last(service):
    service.start_redis()
    Wakes(service.redis).send([Wake("failing", is_failing=True), Wake("healthy", is_failing=False)])
    queue = Queue(QUEUE_NAME, connection=service.redis, serializer=JSONSerializer)
    assert [job.args[0] for job in queue.jobs] == ["healthy", "failing"]


def test_the_log_is_written_as_text_on_a_terminal(service):
    result = service.python(
        "import sys, structlog\n"
        "from notif_workers.runtime import logs\n"
        "sys.stderr.isatty = lambda: True\n"
        "logs.configure('route')\n"
        "structlog.get_logger().info('started')"
    )
    assert result.returncode == 0, result.stderr
    assert "started" in result.stderr
    assert not result.stderr.startswith("{")


def test_an_alert_is_drawn_in_the_terminal_when_no_receiver_is_set(service):
    service.spawn("up", ROUTER_REDIS_URL="")
    service.run("emit", "llm_error", "the provider is away", ROUTER_REDIS_URL="")
    wait_until(lambda: "the provider is away" in service.output, 40, lambda: service.output)
    assert "~system-errors" in service.output


def test_every_process_starts_and_a_budget_alerts_whatever_the_mode_of_producers(service, mattermost):
    routing = {
        "gateway": {"upstreams": {"main": f"http://127.0.0.1:{free_port()}/v1"}},
        "watch": [{"file": "app.log"}],
        "budgets": [{"name": "tiny", "calls": 1, "per": "day"}],
    }
    (service.folder / "app.log").touch()
    service.start(mattermost.as_webhook | {"ROUTER_MODE": "manual"}, routing)
    service.start_web()
    service.spawn("worker", "record")
    service.spawn("worker", "watch")
    _, url = service.start_gateway()
    for _ in range(2):
        assert requests.post(f"{url}/chat/completions", json={"model": "m"}, timeout=10).status_code == 502
    wait_until(lambda: any("tiny" in post.title for post in mattermost.posts), 30, lambda: service.output)
    assert "Traceback" not in service.output


def test_the_end_of_a_silence_is_read_and_printed_in_the_zone_of_the_file(service, mattermost):
    service.start(mattermost.as_webhook, {"timezone": "Asia/Tokyo"})
    day = datetime.now(UTC).date() + timedelta(days=3)
    assert "18:00" in service.run("silence", "add", "source=x", "--until", f"{day}T18:00", TZ="America/Lima").stdout
    assert f"{day}T09:00" in service.run("silence", "list", "--json").stdout

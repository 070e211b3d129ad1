"""What has broken with an older release of a dependency. `make test-lowest` runs these at the lowest versions."""

import click
import pytest
from click.testing import CliRunner
from rq import Queue
from rq.serializers import JSONSerializer

from notif_router.store.jobs import QUEUE_NAME, Wake, Wakes
from notif_workers.cli import cli
from tests.support.waiting import wait_until


def paths_of(command, path=()):
    yield path
    if isinstance(command, click.Group):
        for name, inner in command.commands.items():
            yield from paths_of(inner, (*path, name))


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

"""A tour on the real workers and a throw-away Redis. It posts nowhere, and ends by itself."""

import contextlib
import json
import os
import secrets
import socket
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from notif_router import Receipt, agent_call, emit, emit_many, generate_in_parts, notify_business
from notif_router.limits import HOUR
from notif_router.notices.words import Words
from notif_router.operations import OperationError
from notif_router.operations.explain import explain
from notif_router.operations.status import status
from notif_router.routing.loading import PACKAGED_FILE
from notif_router.store import connection
from notif_workers.cli.views import stories
from notif_workers.demo.model import SECTIONS, running_model
from notif_workers.runtime import service
from notif_workers.runtime.lifecycle import Stop
from notif_workers.web import address, login

_PATIENCE = 30


def demo(*, console: bool) -> None:
    # A port of its own, since a real router may be running here.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"127.0.0.1:{probe.getsockname()[1]}"
    if console and not address.is_installed():
        raise OperationError(address.NEEDS_THE_EXTRA)
    for name in [name for name in os.environ if name.startswith("ROUTER_")]:
        del os.environ[name]
    stop = Stop()
    # In a folder of its own, so that the workers find no .env with a real webhook.
    with tempfile.TemporaryDirectory(prefix="notif-router-demo-") as folder, contextlib.chdir(folder):
        Path("routing.json").write_bytes(PACKAGED_FILE.read_bytes())
        os.environ.update(ROUTER_HOME=folder, ROUTER_CONFIG="routing.json", ROUTER_LISTEN=listen)
        os.environ["ROUTER_ADMIN_TOKEN"] = secrets.token_urlsafe(24)
        with (
            service.running_redis(os.environ, stop),
            service.running_workers(os.environ, draws=True, quiet=True) as workers,
        ):
            _Tour(stop).run()
            if console:
                workers += service.start_web(os.environ)
                click.echo(f"\nThe console is open on this data until Ctrl-C: {login.link(os.environ)}")
                stop.sleep(HOUR)


class _Tour:
    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._client = connection.connect()
        self._steps = 0

    def run(self) -> None:
        click.echo("A tour of notif-router. What would be posted to Mattermost is drawn here.")
        self._until(lambda: bool(status(self._client)["healthy"]))

        self._step("An agent's LLM call fails. One call to emit() tells the team, and the key is masked.")
        failure = {"source": "hermes-perso", "model": "deepseek-flash", "kind": "auth", "status": 401}
        first = emit_many([{"event": "llm_error", "message": "Invalid key sk-demo0123456789abcdef", **failure}])[0]
        self._until_delivered()

        self._step("It fails 1,000 times more. That is one incident: it escalates once, and floods nothing.")
        emit_many([{"event": "llm_error", "message": "Invalid key sk-demo0123456789abcdef", **failure}] * 1000)
        self._until_delivered()

        self._step("A workflow raises. The real cause is in the first line.")
        try:
            json.loads("<html>Bad gateway</html>")
        except ValueError as error:
            emit("workflow_error", source="reports", workflow="weekly_report", error=error)
        self._until_delivered()

        self._truncation()

        self._step("Business news takes another route, to its own channel.")
        notify_business("invoice_paid", "Invoice F-042 was paid", source="billing", amount="1,200 €")
        self._until_delivered()

        self._step("The notifier itself fails. That is logged and never posted, so it cannot loop.")
        self._explain(emit("workflow_error", "connection refused", source="n8n", workflow="notify_system"))

        self._step("Any event can be explained.")
        self._explain(first)
        click.echo("\nThat is all. `notif-router init`, then `notif-router up`, sets up the real thing.")

    def _truncation(self) -> None:
        with running_model() as url:
            options: dict[str, Any] = {"model": "demo-model", "base_url": url, "api_key": "", "source": "hermes-tt"}
            self._step("An agent asks for 12 sections in one reply. It is cut: one request, one alert, no retry.")
            agent_call("Write the whole course: " + ", ".join(SECTIONS), **options)
            self._until_delivered()

            self._step("The same document, in parts. A part that is still too long is split, and nobody is alerted.")
            document = generate_in_parts("A course", SECTIONS, **options)
            sections, words = len({part.index for part in document.parts}), len((document.content or "").split())
            click.echo(f"{sections} sections and {words:,} words came out whole, in {len(document.parts)} parts.")

    def _step(self, text: str) -> None:
        self._steps += 1
        click.secho(f"\n{self._steps}. {text}", bold=True)

    def _explain(self, receipt: Receipt) -> None:
        self._until_delivered()
        click.echo(f"$ notif-router explain {receipt.id}")
        stories.explanation(explain(self._client, receipt.id), Words("en", "UTC"))

    def _until_delivered(self) -> None:
        self._until(lambda: (report := status(self._client))["backlog"] + report["outbox"] == 0)

    def _until(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not is_done():
            if self._stop.requested:
                raise click.Abort
            if time.monotonic() > deadline:
                raise OperationError(f"the demo's workers did not answer within {_PATIENCE} s")
            time.sleep(0.05)

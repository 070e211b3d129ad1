"""What the demo does and says, step by step."""

import contextlib
import os
import socket
import time
from collections.abc import Callable
from typing import Any, cast

import click
import requests

from notif_router import Receipt, emit, emit_many, generate_in_parts, heartbeat, recovered
from notif_router.notices.words import Words
from notif_router.operations import OperationError
from notif_router.operations.health.status import status
from notif_router.operations.incidents.explain import explain
from notif_router.operations.incidents.listing import groups, incidents_named
from notif_router.operations.incidents.stories import IncidentStory
from notif_router.operations.language import for_a_person
from notif_router.operations.reports.jobs import jobs
from notif_router.store import connection
from notif_router.support.phrases import Phrase
from notif_workers.cli.views import jobs as job_views
from notif_workers.cli.views import stories
from notif_workers.demo.model import SECTIONS
from notif_workers.gateway import address as gateway_address
from notif_workers.runtime.lifecycle import Stop

UPSTREAM = "demo"
_PATIENCE = 30
_TRIES_OF_THE_AGENT = 4
_AGENTS = ("hermes-perso", "hermes-sales", "n8n-reports")
_OUTAGE = {"event": "llm_error", "model": "deepseek-flash", "kind": "provider_error", "status": 503}


def _gateway_listens() -> bool:
    with contextlib.suppress(OSError), socket.create_connection(gateway_address.listen_address(os.environ)):
        return True
    return False


class Tour:
    def __init__(self, stop: Stop, model_url: str) -> None:
        self._stop = stop
        self._model_url = model_url
        self._client = connection.connect()
        self._steps = 0

    def run(self) -> None:
        click.echo("A tour of notif-router. What would be posted to Mattermost or to a phone is drawn here.")
        self._until(lambda: bool(status(self._client)["healthy"]))
        self._cut_tool_call()
        self._document_in_parts()
        self._outage()
        self._unanswered_critical()
        self._silent_job()

        self._step("The notifier itself fails. That is logged and never posted, so it cannot loop.")
        self._explain(emit("workflow_error", "connection refused", source="n8n", workflow="notify_system"))
        click.echo("\nThat is all. `notif-router init`, then `notif-router up`, sets up the real thing.")

    def _cut_tool_call(self) -> None:
        self._step("An agent's tool call is cut, inside an HTTP 200. It tries again and again. The gateway sees it.")
        if not gateway_address.is_installed():
            click.echo(f"This step is left out: {gateway_address.NEEDS_THE_EXTRA}")
            return
        self._until(_gateway_listens)
        url = gateway_address.url_for(os.environ, UPSTREAM, "hermes-tt") + "/chat/completions"
        request: dict[str, Any] = {
            "model": "demo-model",
            "messages": [{"role": "user", "content": "Write the whole course to course.md"}],
            "tools": [{"type": "function", "function": {"name": "write_file"}}],
        }
        replies = [requests.post(url, json=request, timeout=_PATIENCE) for _ in range(_TRIES_OF_THE_AGENT)]
        self._until(lambda: status(self._client)["accepted"] > 0)
        self._until_delivered()
        click.echo(f"The gateway answers the last try itself: {replies[-1].json()['error']['message']}")

    def _document_in_parts(self) -> None:
        self._step("The same document, in parts. A part that is still too long is split, and nobody is alerted.")
        document = generate_in_parts("A course", SECTIONS, model="demo-model", base_url=self._model_url, api_key="")
        sections = len({part.index for part in document.parts})
        words = len((document.content or "").split())
        click.echo(f"{sections} sections and {words:,} words came out whole, in {len(document.parts)} parts.")

    def _outage(self) -> None:
        self._step("The provider goes down, and three programs fail 1,000 times. That is one thread.")
        failures = [_OUTAGE | {"message": "HTTP 503: the service is overloaded", "source": name} for name in _AGENTS]
        emit_many(failures[:1])
        self._until_delivered()
        emit_many(failures * 333)
        self._until_delivered()
        (group,) = groups(self._client, Words("en", "UTC"), skip=0, most=1)
        click.echo(f"That reply went out midway. The thread has counted {group['count']:,} failures.")

    def _unanswered_critical(self) -> None:
        self._step("A backup fails and nobody answers. After 3 s here, a step calls a second receiver: a phone.")
        failure = emit("workflow_error", "No space left on device", source="backup", severity="critical")
        self._until_delivered()
        (incident,) = incidents_named(self._client, failure.id)
        self._until(
            lambda: any(
                it["what"] == "step taken" for it in cast(IncidentStory, explain(self._client, incident))["story"]
            )
        )
        self._until_delivered()

        self._step("The next backup works, and says so. Any event can then be explained.")
        recovered("workflow_error", "The backup was saved", source="backup")
        self._explain(failure)

    def _silent_job(self) -> None:
        self._step("An import that should run every second here stops, with no error. Every job's runs are known.")
        accepted = status(self._client)["accepted"]
        heartbeat("import_orders", every="1s", items=42)
        self._until(lambda: status(self._client)["accepted"] > accepted)
        self._until_delivered()
        click.echo("$ notif-router jobs")
        words = Words("en", "UTC")
        job_views.jobs(for_a_person(jobs(self._client), words), words)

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
                raise OperationError(Phrase("the demo's workers did not answer within {seconds} s", seconds=_PATIENCE))
            time.sleep(0.05)

"""The real workers on a throw-away Redis, with a stand-in model. Nothing leaves the machine."""

import contextlib
import json
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any

import click

from notif_router.limits import HOUR
from notif_router.operations import OperationError
from notif_router.routing.loading import PACKAGED_FILE
from notif_workers.demo import loopback, model
from notif_workers.demo.tour import UPSTREAM, Tour
from notif_workers.gateway import address as gateway_address
from notif_workers.runtime import service
from notif_workers.runtime.lifecycle import Stop
from notif_workers.web import address, login


def demo(*, console: bool) -> None:
    if console and not address.is_installed():
        raise OperationError(address.NEEDS_THE_EXTRA)
    stop = Stop()
    with contextlib.ExitStack() as stack:
        # In a folder of its own, so that the workers find no .env with a real webhook.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="notif-router-demo-"))
        stack.enter_context(contextlib.chdir(folder))
        model_url = stack.enter_context(loopback.serving(model.completion))
        _replace_settings(folder)
        Path("routing.json").write_text(json.dumps(_routing(model_url)), "utf-8")

        stack.enter_context(service.running_redis(os.environ, stop))
        workers = stack.enter_context(service.running_workers(os.environ, draws=True, quiet=True))
        if gateway_address.is_installed():
            workers += service.start_gateway(os.environ, quiet=True)
        Tour(stop, model_url).run()
        if console:
            workers += service.start_web(os.environ)
            click.echo(f"\nThe console is open on this data until Ctrl-C: {login.link(os.environ)}")
            stop.sleep(HOUR)


def _replace_settings(folder: str) -> None:
    for name in [name for name in os.environ if name.startswith("ROUTER_")]:
        del os.environ[name]
    os.environ.update(
        ROUTER_HOME=folder,
        ROUTER_CONFIG="routing.json",
        ROUTER_LISTEN=loopback.free_address(),
        ROUTER_GATEWAY_LISTEN=loopback.free_address(),
        ROUTER_TOKEN=secrets.token_urlsafe(24),
        ROUTER_ADMIN_TOKEN=secrets.token_urlsafe(24),
        no_proxy="127.0.0.1",
    )


def _routing(model_url: str) -> dict[str, Any]:
    """The shipped file, with a gateway and a step to a phone."""
    routing: dict[str, Any] = json.loads(PACKAGED_FILE.read_bytes())
    if gateway_address.is_installed():
        routing["gateway"] = {"upstreams": {UPSTREAM: model_url}, "stop_loops": True}
    step = {"after": "3s", "channel": "phone"}
    routing["routes"].append({"name": "backups", "match": {"source": "backup"}, "unacknowledged": [step]})
    return routing

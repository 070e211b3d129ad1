"""A real Alertmanager, started beside a Service."""

import contextlib
import json
import shutil

import requests

from tests.support.service import free_port
from tests.support.waiting import wait_until


def start_alertmanager(service, config, port=None):
    """Gives its process and its URL."""
    address = f"127.0.0.1:{port or free_port()}"
    (service.folder / "alertmanager.yml").write_text(json.dumps(config))
    program = shutil.which("prometheus-alertmanager") or "alertmanager"
    options = ("--config.file=alertmanager.yml", "--storage.path=alertmanager", "--cluster.listen-address=")
    process = service.launch(program, *options, f"--web.listen-address={address}")

    def is_ready():
        with contextlib.suppress(requests.ConnectionError):
            return requests.get(f"http://{address}/-/ready", timeout=10).ok

    wait_until(is_ready)
    return process, f"http://{address}"

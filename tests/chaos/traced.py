"""As each fault begins, n8n's traces tell of one run that failed and one that did not."""

import contextlib
import threading
import time

import requests

from tests.support.traces import n8n_runs
from tests.support.waiting import wait_until


class Traced:
    def __init__(self, service, mattermost):
        self._service, self._mattermost = service, mattermost
        service.start_web()
        self._url = service.json("connect", "otlp", "--source", "tracer")["url"] + "/v1/traces"
        self._names = []

    def as_it_begins(self, name):
        self._names.append(name)
        threading.Thread(target=self._send, args=(name,), daemon=True).start()

    def _send(self, name):
        for workflow, status in ((f"after trace_{name}", "error"), (f"fine_{name}", "success")):
            body = n8n_runs([(workflow, time.time() - 1, time.time(), {"Fetch": 1})], status)
            requests.post(self._url, body, timeout=60).raise_for_status()

    def wait_until_told(self):
        """A failed span waits a while for n8n's error workflow."""
        with contextlib.suppress(AssertionError):
            wait_until(lambda: not self.verdict()["traces_wrong"], 60)

    def verdict(self):
        states = {job["name"]: job["state"] for job in self._service.json("jobs")}
        titles = [post.title for post in self._mattermost.roots if post.channel == "ops"]
        found = [
            (states.get(f"fine_{name}"), states.get(failed), sum(it.startswith(f"{failed} ") for it in titles))
            for name in self._names
            for failed in [f"after trace_{name}"]
        ]
        return {"traces_wrong": [it for it in found if it != ("ok", "failed", 1)]}

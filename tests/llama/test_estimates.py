"""A real llama-server behind the gateway. Run with `make test-llama`."""

import contextlib
import json
import os

import pytest
import requests

from tests.support.service import REPOSITORY, free_port
from tests.support.waiting import wait_until

PROMPTS = {
    "prose": "Sum up this page.\n" + (REPOSITORY / "docs/tutorial.md").read_text()[:2500],
    "code": "Explain this code.\n" + (REPOSITORY / "router/notif_router/support/durations.py").read_text(),
    "JSON": "What is this file for?\n" + (REPOSITORY / "config/routage_notifs.json").read_text(),
}


def test_the_estimate_for_a_stream_is_within_a_third_of_the_servers_own_count(service, told):
    def is_ready():
        with contextlib.suppress(requests.ConnectionError):
            return requests.get(f"{upstream}/health", timeout=10).ok

    folder, port = os.environ["LLAMA_FOLDER"], str(free_port())
    upstream, options = f"http://127.0.0.1:{port}", ("--host", "127.0.0.1", "--port", port, "-c", "4096", "--offline")
    service.launch(f"{folder}/bin/llama-server", "-m", f"{folder}/model.gguf", "-np", "1", *options)
    wait_until(is_ready, 120, lambda: service.output[-2000:])
    service.configure({"gateway": {"upstreams": {"main": upstream}}})
    url = service.start_gateway()[1] + "/v1/chat/completions"

    for number, (name, prompt) in enumerate(PROMPTS.items()):
        request = {
            "model": "smollm2",
            "messages": [{"role": "user", "content": prompt}],
            "stream": True,
            "max_tokens": 80,
        }
        # Without `usage`, the last event still has the server's own counts.
        events = requests.post(url, json=request | {"temperature": 0}, timeout=300).text.split("data: ")
        counts = json.loads(events[-2])["timings"]
        row = wait_until(lambda number=number: told()[1][number:])[0]
        estimated = [row.get(f"{part}_tokens") or row[f"billed_{part}_tokens"] for part in ("prompt", "completion")]
        real = [counts["prompt_n"] + counts["cache_n"], counts["predicted_n"]]
        print(name, estimated, real)
        assert (row["is_estimated"], estimated) == (True, pytest.approx(real, rel=1 / 3)), name

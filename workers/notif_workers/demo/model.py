"""A stand-in for a model, on loopback, that writes what it is asked for and is cut at a token limit."""

import contextlib
import itertools
import json
import re
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

OUTPUT_LIMIT = 1000
SECTIONS = [f"Lesson {number}" for number in range(1, 13)]
# The seventh is too long for one reply even on its own.
_WORDS = {title: 1400 if title == "Lesson 7" else 350 for title in SECTIONS}


def completion(request: dict[str, Any]) -> dict[str, Any]:
    """A word counts as a token."""
    asked = request["messages"][-1]["content"]
    section, share = re.search(r"Write section \d+: (.*)", asked), re.search(r"into (\d+) equal parts", asked)
    wanted = (_WORDS[section[1]] if section else sum(_WORDS.values())) // (int(share[1]) if share else 1)
    filler = itertools.cycle("each short part is checked and saved before the next begins.".split())  # noqa: SIM905
    words = list(itertools.islice(filler, min(wanted, OUTPUT_LIMIT)))
    choice = {"message": {"content": " ".join(words)}, "finish_reason": "length" if wanted > len(words) else "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": len(asked.split()), "completion_tokens": len(words)}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.dumps(completion(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        return


@contextlib.contextmanager
def running_model() -> Iterator[str]:
    """Gives its base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()

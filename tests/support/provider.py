"""An OpenAI-compatible provider on real HTTP that answers from a script."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 24, "completion_tokens": 9, "total_tokens": 33}


def reply(body, status=200, headers=None, then=None):
    """`then` is "drip" (keep-alive bytes for ever), "flood", "cut" (reset in the middle) or "hold" (stay open)."""
    return {
        "body": json.dumps(body) if isinstance(body, dict | list) else body,
        "status": status,
        "headers": headers or {},
        "then": then,
    }


def answer(text="Done.", finish_reason="stop", usage=USAGE, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return reply({"id": "c", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage})


def failure(status, message="It failed.", headers=None, **error):
    return reply({"error": {"message": message, **error}}, status, headers)


def stream(*events, then=None):
    def framed(event):
        is_text = isinstance(event, str) and event != "[DONE]"
        event = {"choices": [{"index": 0, "delta": {"content": event}}]} if is_text else event
        return f"data: {event if event == '[DONE]' else json.dumps(event, ensure_ascii=False)}\n\n"

    return reply("".join(map(framed, events)), headers={"content-type": "text/event-stream"}, then=then)


class Provider:
    def __init__(self):
        self.requests = []
        self.raw = []
        self.bytes_so_far = 0
        self.closed = threading.Event()
        self.hang_ups = 0
        self._script = [answer()]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(128)
        self._server.provider = self
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def will(self, *script):
        """Each is a reply, or a function of the request's body. The last is repeated."""
        self._script = list(script)

    def next_reply(self, request):
        self.requests.append(request)
        step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        return step(request) if callable(step) else step

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        provider = self.server.provider
        raw = self._body()
        provider.raw.append((self.command, self.path, self.headers, raw))
        body = json.loads(raw) if raw.startswith(b"{") else {}
        planned = provider.next_reply(body | {"path": self.path, "authorization": self.headers["Authorization"]})
        headers = {"content-type": "application/json", "transfer-encoding": "chunked"} | planned["headers"]
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {planned['status']} -\r\n{head}\r\n".encode())
        body = planned["body"]
        # A generator is sent piece by piece, and may wait between them.
        for piece in [body] if isinstance(body, str | bytes) else body:
            self._chunk(piece.encode() if isinstance(piece, str) else piece)
        self.close_connection = bool(then := planned.get("then"))
        if not then:
            self.wfile.write(b"0\r\n\r\n")
        elif then != "cut":
            with contextlib.suppress(OSError):
                for _ in range(1000):
                    if provider.closed.wait(0 if then == "flood" else 0.05):
                        return
                    self._chunk({"flood": b" " * 2**17, "drip": b"\n", "hold": b""}[then])
            provider.hang_ups += 1

    do_GET = do_POST

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
            self.server.provider.bytes_so_far = len(body)
        self.rfile.readline()
        return bytes(body)

    def _chunk(self, data):
        if data:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass

"""Receivers other than Mattermost, on loopback: a real ntfy, a real SMTP server, and an HTTP server for JSON."""

import contextlib
import email
import email.policy
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests
from aiosmtpd.controller import Controller

from tests.support.mattermost import Request
from tests.support.service import free_port
from tests.support.waiting import wait_until

TOPIC = "PLANTED-topic"


class Ntfy:
    def __init__(self, service):
        self._service = service
        self._address = f"127.0.0.1:{free_port()}"
        self.url = f"ntfy://{self._address}/{TOPIC}"

    def start(self):
        config = self._service.folder / "ntfy.yml"
        config.write_text(f"listen-http: {self._address}\nlog-level: error\nvisitor-request-limit-burst: 1000\n")
        self._service.launch("ntfy", "serve", "--config", config)
        wait_until(self._answers, what=lambda: self._service.output)
        return self

    def _answers(self):
        with contextlib.suppress(requests.ConnectionError):
            return requests.get(f"http://{self._address}/v1/health", timeout=10).ok

    @property
    def messages(self):
        return self.messages_in(TOPIC)

    def messages_in(self, topic):
        reply = requests.get(f"http://{self._address}/{topic}/json?poll=1", timeout=10)
        return [json.loads(line) for line in reply.content.splitlines()]


class Smtp:
    def __init__(self):
        self.messages = []
        self.recipients = []
        self.refused = set()
        self._server = Controller(self, hostname="127.0.0.1", port=free_port())
        self._server.start()
        self.url = f"mailto://127.0.0.1:{self._server.port}?from=router@example.com&to=ops@example.com"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def close(self):
        self._server.stop()


class JsonReceiver:
    def __init__(self):
        self.requests = []
        self.taken = []
        # The statuses of the next answers. After them, 204.
        self.statuses = []
        self.seconds_to_answer = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/webhook/PLANTED-path"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server.receiver, self.rfile.read(int(self.headers["Content-Length"]))
        receiver.requests.append(Request("POST", self.path, dict(self.headers), body))
        status = receiver.statuses.pop(0) if receiver.statuses else 204
        if status < 300:
            receiver.taken.append(json.loads(body))
        time.sleep(receiver.seconds_to_answer)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass

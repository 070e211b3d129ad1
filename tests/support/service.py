"""A real redis-server and real worker processes, in a folder of their own."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import redis
import requests
import trustme

from notif_router.operations.health.status import status
from tests.support.forked import Forked, can_fork
from tests.support.waiting import wait_until

BIN = Path(sys.executable).parent
COMMAND = str(BIN / "notif-router")
REPOSITORY = Path(__file__).parents[2]
# Every event is its own post, as fast as Mattermost takes them.
UNFOLDED = {"defaults": {"fold": False}, "channels": {"system-errors": {"max_posts_per_minute": None}}}
# What `swallow` reported in the processes of any Service, as worker's JSON or on a producer's stderr.
INTERNAL_ERRORS = []
_INTERNAL_ERROR = re.compile(r"notif-router met \w+ while .*(?:\n  File .*)*")


def address_of(url):
    parts = urlsplit(url)
    return parts.hostname, parts.port


def free_port():
    """Below the range that the kernel hands to outgoing connections, which could take it before we listen."""
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port := random.SystemRandom().randrange(12_000, 32_000)))
            return port


class Service:
    def __init__(self, folder, *, forks=False):
        self._forks = forks
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.socket = self.folder / "r.sock"
        self.routing_file = self.folder / "config" / "routage_notifs.json"
        self.variables = {"ROUTER_HOME": str(self.home), "ROUTER_REDIS_URL": f"unix://{self.socket}"}
        self.url = f"http://127.0.0.1:{free_port()}"
        self.variables |= {
            "ROUTER_LISTEN": self.url,
            "ROUTER_GATEWAY_LISTEN": f"127.0.0.1:{free_port()}",
            "ROUTER_TOKEN": "send-token,old-token",
            "ROUTER_ADMIN_TOKEN": "admin-token",
        }
        self.redis = redis.Redis(unix_socket_path=str(self.socket), protocol=2, retry=None)
        self.redis_program = shutil.which("redis-server", path=self.environment()["PATH"]) or "valkey-server"
        self._tls = self._over_tls() if os.environ.get("TEST_REDIS_TLS") else ()
        self.server = self.route = None
        self.deliver = []
        self._processes = []
        self._log = self.folder / "output.log"

    def _over_tls(self):
        """The product then reaches Redis by TLS with a password. Gives the server's options."""
        authority, port = trustme.CA(), free_port()
        authority.cert_pem.write_to_path(ca := self.folder / "redis-ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key := self.folder / "redis.pem")
        self.variables["ROUTER_REDIS_URL"] = f"rediss://:s3cret@127.0.0.1:{port}?ssl_ca_certs={ca}"
        self.redis = redis.Redis(unix_socket_path=str(self.socket), password="s3cret", protocol=2, retry=None)
        files = ("--tls-cert-file", key, "--tls-key-file", key, "--tls-auth-clients", "no")
        return "--bind", "127.0.0.1", "--tls-port", str(port), "--requirepass", "s3cret", *files

    def configure(self, routing):
        """Saved by rename, as careful editors do."""
        self.routing_file.parent.mkdir(exist_ok=True)
        draft = self.routing_file.with_suffix(".tmp")
        draft.write_text(routing if isinstance(routing, str) else json.dumps(routing))
        draft.replace(self.routing_file)

    def start(self, variables, routing=None, *, deliver=1):
        self.variables |= variables
        if routing is not None:
            self.configure(routing)
        if self.server is None or self.server.poll() is not None:
            self.start_redis()
        self.route = self.spawn("worker", "route")
        self.deliver = [self.spawn("worker", "deliver") for _ in range(deliver)]
        wanted = {process.pid for process in (self.route, *self.deliver)}
        self.wait_for(lambda report: wanted <= {it["pid"] for it in report["workers"]} and report["config"]["path"])
        return self

    def start_web(self, **more):
        process = self.spawn("web", **more)
        wait_until(self._web_answers, 30, lambda: self.output)
        return process

    def start_gateway(self, source="agent", upstream="main"):
        """Gives the process, and the URL that stands in for that upstream."""
        process = self.spawn("gateway")
        url = self.json("connect", "llm", "--source", source, "--upstream", upstream)["url"]
        wait_until(lambda: self._gateway_answers(url), 30, lambda: self.output)
        return process, url

    def _gateway_answers(self, url):
        with contextlib.suppress(requests.ConnectionError, requests.Timeout):
            return requests.get(url + "-wrong", timeout=10).status_code == 401

    def _web_answers(self):
        with contextlib.suppress(requests.ConnectionError, requests.Timeout):
            return requests.get(self.url + "/healthz", timeout=10).ok

    def post(self, path, body=None, *, token="send-token", headers=None, **options):
        headers = {"Authorization": f"Bearer {token}"} | (headers or {})
        return requests.post(self.url + path, json=body, headers=headers, timeout=30, **options)

    def get(self, path, *, token="admin-token"):
        return requests.get(self.url + path, headers={"Authorization": f"Bearer {token}"}, timeout=30)

    def start_redis(self, *options):
        fixed = ("--port", "0", "--unixsocket", self.socket, "--dir", self.folder, "--save", "")
        self.server = self.launch(
            self.redis_program, *fixed, *self._tls, "--appendonly", "yes", "--appendfsync", "no", *options
        )
        # After a storm it has a long file to load.
        wait_until(self._redis_answers, 120, lambda: self.output[-2000:])

    def _redis_answers(self):
        with contextlib.suppress(redis.RedisError):
            return self.redis.ping()

    def environment(self, **more):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ROUTER_")}
        return (
            inherited
            | {"PATH": os.pathsep.join(filter(None, (inherited.get("TEST_REDIS_PATH"), str(BIN), inherited["PATH"])))}
            | self.variables
            | more
        )

    def launch(self, *command, **more):
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment(**more), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process

    def spawn(self, *arguments, **more):
        if not self._can_fork(arguments, more):
            return self.launch(COMMAND, *arguments, **more)
        return self._fork(arguments, more, (os.devnull, self._log, self._log))

    def _can_fork(self, arguments, more):
        return self._forks and can_fork(arguments, self.environment(**more))

    def _fork(self, arguments, more, streams):
        self._processes.append(process := Forked((COMMAND, *arguments), self.folder, self.environment(**more), streams))
        return process

    def execute(self, *command, input=None, **more):
        environment = self.environment(**more)
        result = subprocess.run(
            command, cwd=self.folder, env=environment, input=input, capture_output=True, text=True, timeout=120
        )
        INTERNAL_ERRORS.extend(_INTERNAL_ERROR.findall(result.stderr))
        return result

    def run(self, *arguments, input=None, **more):
        if not self._can_fork(arguments, more):
            return self.execute(COMMAND, *arguments, input=input, **more)
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            streams[0].write_text(input or "")
            status = self._fork(arguments, more, streams).wait(120)
            result = subprocess.CompletedProcess(arguments, status, *(path.read_text() for path in streams[1:]))
        INTERNAL_ERRORS.extend(_INTERNAL_ERROR.findall(result.stderr))
        return result

    def json(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def python(self, code, **more):
        return self.execute(sys.executable, "-c", "from notif_router import emit\n" + code, **more)

    def status(self):
        return status(self.redis)

    def wait_for(self, condition, timeout=30):
        """Gives the first status that passes."""
        return wait_until(
            lambda: condition(report := self.status()) and report, timeout, lambda: (self.status(), self.output[-3000:])
        )

    def settle(self, timeout=30):
        return self.wait_for(
            lambda it: it["redis"]["reachable"] and not (it["backlog"] or it["outbox"] or it["spooled"]), timeout
        )

    @property
    def output(self):
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    def logged(self, event):
        lines = [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == event]

    def kill(self, *processes):
        """SIGKILL for these and their children, all stopped first so that none can react."""
        family = []
        for process in processes:
            if process.poll() is None:
                family += [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.send_signal(number)
        for process in processes:
            process.wait()

    def close(self):
        self.kill(*self._processes)
        self.redis.close()
        INTERNAL_ERRORS.extend(_INTERNAL_ERROR.findall(self.output))

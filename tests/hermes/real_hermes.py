"""Runs a real Hermes in a folder of its own, and gives what it printed, logged and sent to its hook."""

import json
import os
import subprocess
from pathlib import Path

MODEL = "deepseek-flash"
PROMPT = "PLANTED-1234 is the name of the client"


class Hermes:
    def __init__(self, folder, provider_url, proxy_url):
        self.home = folder / "hermes"
        self.home.mkdir()
        self._hook_file = self.home / "hooks.jsonl"
        self._hook_file.touch()
        self._provider_url = provider_url
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "HERMES_HOME": str(self.home),
            "HERMES_ACCEPT_HOOKS": "1",
            "HERMES_STREAM_RETRIES": "0",
            "DO_NOT_TRACK": "1",
            "LANG": "C.UTF-8",
            "HTTP_PROXY": proxy_url,
            "HTTPS_PROXY": proxy_url,
            "NO_PROXY": "127.0.0.1",
        }
        self.configure()

    def configure(self, **more):
        model = {
            "default": MODEL,
            "provider": "custom",
            "base_url": self._provider_url,
            "api_key": "PLANTED-key",
            "context_length": 128_000,
        }
        # A shell hook is given the body that later versions post to a webhook.
        record = f"sh -c 'cat >> {self._hook_file}; echo >> {self._hook_file}'"
        settings = {
            "model": model,
            "agent": {"api_max_retries": 2},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "hooks": {"api_request_error": [{"command": record}]},
        }
        (self.home / "config.yaml").write_text(json.dumps(settings | more))

    def run(self, *arguments, program="hermes", **variables):
        """Gives both of its outputs together, as a container's log does."""
        result = subprocess.run(
            [Path(os.environ["HERMES_FOLDER"], "bin", program), *arguments],
            cwd=self.home.parent,
            env=self._environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=180,
        )
        return result.stdout

    def chat(self, **variables):
        return self.run("chat", "-t", "file", "-q", PROMPT, **variables)

    def log(self, name):
        return (self.home / "logs" / name).read_text("utf-8")

    def hook_bodies(self):
        return [json.loads(line) for line in self._hook_file.read_text("utf-8").split("\n") if line]

"""A real PostgreSQL in a folder of its own, with passwords checked."""

import contextlib
import glob
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg

from tests.support.service import BIN, free_port
from tests.support.waiting import wait_until

# PostgreSQL refuses to run as root.
_AS = {"user": "nobody"} if os.geteuid() == 0 else {}


def _program(name):
    folders = [*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), str(BIN), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(folders))


class Postgres:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="nr-pg-", dir="/tmp"))
        (self._folder / "password").write_text("admin-secret")
        if _AS:
            shutil.chown(self._folder, **_AS)
        self.port = free_port()
        options = (
            "-U",
            "admin",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "--no-sync",
            "--no-locale",
        )
        subprocess.run([_program("initdb"), "data", *options], cwd=self._folder, check=True, capture_output=True, **_AS)
        self.start()

    def url(self, role="admin", password="admin-secret", database="postgres"):
        return f"postgresql://{role}:{password}@127.0.0.1:{self.port}/{database}"

    def start(self):
        options = ("-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F")
        self._process = subprocess.Popen(
            [_program("postgres"), *options], cwd=self._folder, stderr=subprocess.DEVNULL, **_AS
        )
        wait_until(self._answers, 60)

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError):
            return self.query("SELECT 1")

    def query(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def crash(self):
        if self._process.poll() is None:
            children = psutil.Process(self._process.pid).children()
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
            psutil.wait_procs(children, timeout=5)

    def close(self):
        self.crash()
        shutil.rmtree(self._folder, ignore_errors=True)

import json
import logging
import os
import shutil
import ssl
import tempfile

import pytest
import trustme
from hypothesis import HealthCheck, settings

from notif_router import limits
from notif_router.store import keys
from notif_router.support import swallow
from notif_router.testing import capture
from tests.support.mattermost import Mattermost
from tests.support.postgres import Postgres
from tests.support.provider import Provider
from tests.support.receivers import JsonReceiver, Ntfy, Smtp
from tests.support.service import INTERNAL_ERRORS, Service

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_swallowed_bugs(request):
    """Fail a test during which `swallow` hid a bug of ours, in this process or in one that a Service started."""
    records = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = records.append
    logger = logging.getLogger(swallow.LOGGER)
    logger.addHandler(handler)
    INTERNAL_ERRORS.clear()
    yield records
    logger.removeHandler(handler)
    bugs = [record.getMessage() for record in records] + INTERNAL_ERRORS
    if bugs and "swallowed" not in request.fixturenames:
        pytest.fail("A bug was swallowed:\n" + "\n".join(dict.fromkeys(bugs)), pytrace=False)


@pytest.fixture
def swallowed(_no_swallowed_bugs):
    """For a test that plants a bug. Lifts the check in every process, and gives this process's log records."""
    return _no_swallowed_bugs


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("ROUTER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ROUTER_HOME", str(tmp_path / "home"))


@pytest.fixture
def mattermost():
    double = Mattermost()
    yield double
    double.close()


@pytest.fixture
def service(monkeypatch):
    """Not yet started. `emit()` in the test's own process goes to it."""
    # pytest's own folders are too long for a socket's path.
    service = Service(tempfile.mkdtemp(prefix="nr-", dir="/tmp"), forks=True)
    for name, value in service.variables.items():
        monkeypatch.setenv(name, value)
    yield service
    service.close()
    shutil.rmtree(service.folder, ignore_errors=True)


@pytest.fixture
def mattermost_over_tls(tmp_path):
    """A double, and the file of the private authority that signed its certificate."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    double = Mattermost(tls=context)
    yield double, ca_file
    double.close()


@pytest.fixture
def provider(monkeypatch):
    double = Provider()
    monkeypatch.setenv("OPENAI_BASE_URL", double.url)
    monkeypatch.setenv("OPENAI_API_KEY", "PLANTED-key")
    yield double
    double.close()


@pytest.fixture
def ntfy(service):
    """Not yet started."""
    return Ntfy(service)


@pytest.fixture
def smtp():
    server = Smtp()
    yield server
    server.close()


@pytest.fixture
def json_receiver():
    receiver = JsonReceiver()
    yield receiver
    receiver.close()


@pytest.fixture
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def alerts():
    with capture() as events:
        yield events


@pytest.fixture
def told(service):
    """Gives the events and the rows that this process has put in a real Redis."""
    service.start_redis()
    service.redis.set(keys.FORMAT, limits.STORE_FORMAT)

    def read():
        streams = (service.redis.xrange(stream) for stream in (keys.EVENTS, keys.CALLS))
        return [[json.loads(*fields.values()) for _, fields in entries] for entries in streams]

    return read

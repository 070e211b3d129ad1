"""Each test here runs twice: on the store in memory, and on a real Redis."""

import itertools
import shutil
import tempfile

import pytest
import redis

from tests.support.redis_store import InRedis, clock_of_the_timeline
from tests.support.service import Service
from tests.support.timeline import Timeline


@pytest.fixture(scope="session")
def databases():
    """One for each of a test's timelines."""
    service = Service(tempfile.mkdtemp(prefix="nr-", dir="/tmp"))
    service.start_redis("--appendonly", "no")
    options = service.redis.get_connection_kwargs()
    clients = [redis.Redis(unix_socket_path=options["path"], password=options["password"], db=n) for n in range(16)]
    yield itertools.cycle(clients)
    service.close()
    shutil.rmtree(service.folder)


@pytest.fixture(autouse=True, params=["memory", "redis"])
def _store(request, monkeypatch):
    if request.param == "memory":
        yield
        return
    databases = request.getfixturevalue("databases")
    monkeypatch.setattr(Timeline, "new_store", lambda _: InRedis(next(databases)))
    with clock_of_the_timeline():
        yield

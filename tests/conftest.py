import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.support.mattermost import Mattermost
from tests.support.service import Service

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
    service = Service(tempfile.mkdtemp(prefix="nr-", dir="/tmp"))
    for name, value in service.variables.items():
        monkeypatch.setenv(name, value)
    yield service
    service.close()
    shutil.rmtree(service.folder, ignore_errors=True)

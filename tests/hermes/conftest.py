import socket

import pytest

from tests.hermes.real_hermes import Hermes


@pytest.fixture
def hermes(tmp_path, provider):
    # Whatever else Hermes would fetch goes to this port, which refuses it because it never listens.
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        yield Hermes(tmp_path, provider.url, f"http://127.0.0.1:{refusing.getsockname()[1]}")

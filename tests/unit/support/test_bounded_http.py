"""The deadline holds at each stage of a request, and the environment's proxy is obeyed."""

import signal
import socket
import threading

import pytest

from notif_router.support.bounded_http import BoundedSession, NetworkError
from tests.support.waiting import wait_until


def post(url, session=None, *, deadline=20, **options):
    return (session or BoundedSession(url, **options)).request("POST", url, body=b'{"text": "hi"}', deadline=deadline)


def failure(url, **options):
    with pytest.raises(NetworkError) as raised:
        post(url, **options)
    return raised.value


@pytest.fixture
def connections(monkeypatch):
    """The addresses that were looked up."""
    asked, look_up = [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given: asked.append(given[:2]) or look_up(*given))
    return asked


def test_a_connection_is_kept_and_is_replaced_once_cut(mattermost, connections):
    url = mattermost.webhook_url
    session = BoundedSession(url)
    assert ([post(url, session).body for _ in range(3)], len(connections)) == ([b"ok"] * 3, 1)
    mattermost.fail_with("drip", times=1)
    error = failure(url, session=session, deadline=1)
    assert (error.is_timeout, error.may_have_arrived) == (True, True)
    assert (post(url, session).body, len(connections)) == (b"ok", 2)


def test_a_name_lookup_that_hangs_ends_at_the_deadline_and_nothing_is_sent_later(mattermost, monkeypatch):
    answered, look_up = threading.Event(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given: answered.wait(60) and look_up(*given))
    error = failure(mattermost.webhook_url, deadline=0.2)
    assert (error.is_timeout, error.may_have_arrived) == (True, False)
    answered.set()
    wait_until(lambda: "notif-router-connect" not in [thread.name for thread in threading.enumerate()])
    assert mattermost.requests == []


def test_a_handshake_that_hangs_ends_at_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        error = failure(f"https://127.0.0.1:{silent.getsockname()[1]}/", deadline=0.2)
    assert (error.is_timeout, error.may_have_arrived, error.is_tls) == (True, False, False)


def test_a_reply_that_drips_over_tls_ends_at_the_deadline(mattermost_over_tls):
    mattermost, ca_file = mattermost_over_tls
    mattermost.fail_with("drip")
    error = failure(mattermost.webhook_url, deadline=2, ca_file=ca_file)
    assert (error.is_timeout, error.is_tls) == (True, False)


def test_the_deadline_holds_in_a_forked_child(service, mattermost):
    mattermost.fail_with("drip", only="slow")
    code = f"""
import os
from notif_router.support.bounded_http import BoundedSession, NetworkError
BoundedSession({mattermost.url!r}).request("GET", {mattermost.url!r}, deadline=20)
if not os.fork():
    try:
        BoundedSession({mattermost.url!r}).request("GET", "{mattermost.url}/slow", deadline=0.5)
    except NetworkError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert service.python(code).stdout == "no complete answer came within 0.5 s\n"


def test_the_environments_proxy_is_used_and_named_when_it_fails(mattermost, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
        monkeypatch.setenv("http_proxy", mattermost.url.replace("//", "//user:secret@"))
        post(closed + "/hooks/id")
        (request,) = mattermost.requests
        assert (request.path, request.headers["proxy-authorization"]) == (
            closed + "/hooks/id",
            "Basic dXNlcjpzZWNyZXQ=",
        )
        monkeypatch.setenv("http_proxy", closed)
        assert str(failure(mattermost.webhook_url)) == "the proxy could not be used"


@pytest.mark.parametrize("raised", [TimeoutError, ValueError])
def test_what_the_host_raises_from_a_signal_handler_is_not_taken_for_the_network(mattermost, raised):
    def handler(*_):
        raise raised("the job's own limit")

    def signal_once_asked():
        mattermost.wait_for_requests(1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    mattermost.fail_with("drip")
    earlier = signal.signal(signal.SIGUSR1, handler)
    threading.Thread(target=signal_once_asked).start()
    try:
        with pytest.raises(raised, match="own limit"):
            post(mattermost.webhook_url)
    finally:
        signal.signal(signal.SIGUSR1, earlier)

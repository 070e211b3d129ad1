"""A full disk, a power cut, a clock set back, clients that say nothing, and processes that keep ending."""

import contextlib
import json
import resource
import shutil
import signal
import socket
import time

import psutil
import pytest
import requests

from notif_router import emit, limits, log_llm_call
from notif_router.routing import templates
from notif_router.store import keys
from tests.service.cli.test_commands import private, wait_until_healthy  # noqa: F401
from tests.support.machine import ShiftedClock, SmallDisk, or_skip, tear
from tests.support.service import BIN, REPOSITORY, UNFOLDED, address_of, free_port
from tests.support.waiting import wait_until

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

EVENT_HEAD = b"POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer send-token\r\nContent-Length: 14\r\n\r\n"
EVENT_BODY = b'{"event": "x"}'


@pytest.fixture
def small_disk(service):
    with contextlib.closing(or_skip(SmallDisk, service.home, 24)) as disk:
        yield disk


def assert_closed(connection):
    with contextlib.suppress(ConnectionResetError):
        assert connection.recv(1) == b""


def problems_of(service):
    return " ".join(problem["cause"] for problem in service.json("status")["problems"])


@pytest.mark.parametrize("first_use", ["emit('x')", "notif_router.heartbeat('x')"])
def test_a_child_forked_during_another_threads_first_call_can_emit(service, told, first_use):
    script = f"""
import os, signal, sys, threading, notif_router
threading.Thread(target=lambda: {first_use}).start()
while MODULE not in sys.modules:
    pass
if os.fork() == 0:
    signal.alarm(20)
    os._exit(emit("from the child").status != "queued")
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    for module in ("notif_router.producer.envelope", "notif_router.producer.sender", "redis", "redis.client"):
        assert service.python(script.replace("MODULE", repr(module))).returncode == 0, module


def test_with_nothing_writable_no_empty_spool_file_is_left(service, small_disk):
    small_disk.fill()
    assert service.python("print({emit('x').status for _ in range(20)})").stdout == "{'rejected'}\n"
    assert list(service.home.glob("spool/*")) == []


@pytest.mark.parametrize("send", ["notif_router.emit_many(events)", "[emit(**it) for it in events]"])
def test_on_a_full_disk_no_event_is_called_queued_and_then_lost(private, small_disk, mattermost, send):  # noqa: F811
    private.configure(UNFOLDED)
    up = private.spawn("up", **mattermost.as_webhook)
    wait_until_healthy(private)
    small_disk.fill()
    script = "import notif_router\nevents = [dict(event='x', message='m' * 500)] * 600\n"
    script += f"for it in {send}: print(it.id, it.status)"
    receipts = dict(line.split() for line in private.python(script).stdout.splitlines())
    assert "rejected" in receipts.values()
    assert "cannot write to its disk" in problems_of(private)

    private.kill(up)
    small_disk.free()
    private.spawn("up", **mattermost.as_webhook)
    kept = [key for key, status in receipts.items() if status != "rejected"]
    wait_until_healthy(private)
    wait_until(lambda: all(key in str([post.everything for post in mattermost.posts]) for key in kept), 40)


@pytest.mark.parametrize("has_its_reserve", [True, False])
def test_a_stop_on_a_full_disk_saves_what_redis_holds_or_says_that_it_is_lost(private, small_disk, has_its_reserve):  # noqa: F811
    up = private.spawn("up")
    wait_until_healthy(private)
    if not has_its_reserve:
        (private.home / "redis/reserve").unlink()
    small_disk.fill()
    private.python("emit('x', 'm' * 50_000)")
    up.send_signal(signal.SIGINT)
    assert (up.wait(60), "That data is lost" in private.output) == ((0, False) if has_its_reserve else (1, True))


def test_a_file_torn_by_a_power_cut_is_copied_and_mended(private, mattermost):  # noqa: F811
    up = private.spawn("up", **mattermost.as_webhook)
    wait_until_healthy(private)
    private.run("emit", "before")
    mattermost.wait_for_posts(1)
    private.kill(up)
    tear(private.home / "redis")

    private.spawn("up", **mattermost.as_webhook)
    assert wait_until_healthy(private)["incidents"] == 1
    (copy,) = private.home.glob("redis/*.torn-*")
    assert (copy.read_bytes().endswith(bytes(4096)), str(copy) in private.output) == (True, True)


def test_with_the_clock_set_back_a_failing_channel_a_lease_and_a_step_do_not_wait_for_it(service, mattermost):
    clock = or_skip(ShiftedClock, service)
    service.start(mattermost.as_bot, {"defaults": {"unacknowledged": [{"after": "12s", "mention": "@bob"}]}})
    mattermost.fail_with(503)
    service.python("emit('first', severity='critical')")
    mattermost.wait_for_requests(3)
    service.kill(service.route, *service.deliver)
    clock.set_back(3600)
    assert "no route worker" in problems_of(service)

    mattermost.recover()
    service.start({}).python("emit('second')")
    posts = mattermost.wait_for_posts(3, timeout=40)
    assert {"@bob"} in [post.mentions for post in posts]


@pytest.mark.parametrize("server", ["web", "gateway"])
def test_idle_connections_and_huge_headers_shut_nobody_out(service, provider, told, server):
    service.configure({"gateway": {"upstreams": {"main": provider.url}}})
    service.start_web()
    url = service.url + "/healthz" if server == "web" else service.start_gateway()[1] + "-wrong"
    address = address_of(url)
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(600)]
        assert requests.get(url, timeout=10).status_code in (200, 401)
        idle[-1].sendall(b"GET / HTTP/1.1\r\n")
        for connection in (idle[0], idle[-1]):
            assert_closed(connection)

    for earlier_requests in (0, 1):
        with socket.create_connection(address, 30) as connection:
            for _ in range(earlier_requests):
                connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
                assert connection.recv(4096).startswith(b"HTTP/1.1")
            with pytest.raises(ConnectionError):
                connection.sendall(b"GET / HTTP/1.1\r\nX: " + b"a" * 40 * limits.MIB)


@pytest.mark.parametrize("server", ["web", "gateway"])
def test_every_client_of_a_burst_is_answered(service, provider, told, server):
    service.configure({"gateway": {"upstreams": {"main": provider.url}}})
    process, url = (service.start_web(), service.url) if server == "web" else service.start_gateway()
    address = address_of(url)
    with contextlib.ExitStack() as stack:
        # The server then finds all of them waiting, and accepts each before it reads any.
        process.send_signal(signal.SIGSTOP)
        stack.callback(process.send_signal, signal.SIGCONT)
        clients = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(700)]
        for client in clients:
            client.sendall(EVENT_HEAD + EVENT_BODY)
        process.send_signal(signal.SIGCONT)
        answers = {client.recv(12) for client in clients}
    assert answers == {b"HTTP/1.1 202" if server == "web" else b"HTTP/1.1 401"}


@pytest.fixture
def many_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4000), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_past_the_size_of_a_burst_the_oldest_connection_is_closed_at_once(service, many_files):
    service.start_web()
    address = address_of(service.url)
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(2100)]
        # It is accepted last, so by its answer the server has seen all the others.
        assert requests.get(service.url + "/healthz", timeout=10).status_code == 200
        idle[0].setblocking(False)
        assert_closed(idle[0])


def test_in_a_crowd_of_stalled_requests_only_the_oldest_are_cut_off(service):
    service.start_web()
    address = address_of(service.url)
    with contextlib.ExitStack() as stack:
        stalled = []
        for _ in range(450):
            stalled.append(stack.enter_context(socket.create_connection(address, 30)))
            stalled[-1].sendall(EVENT_HEAD)
        assert_closed(stalled[0])
        stalled[-1].sendall(EVENT_BODY)
        assert stalled[-1].recv(12) == b"HTTP/1.1 202"


def test_a_time_in_milliseconds_is_read_as_such(service, mattermost):
    service.start(mattermost.as_webhook).start_web()
    record = {"v": 1, "id": "abc", "at": 1_783_000_000_000, "event": "x", "source": "js"}
    service.redis.xadd(keys.EVENTS, {"event": json.dumps(record)})
    mattermost.wait_for_posts(1)
    assert service.json("explain", "abc")["at"] == "2026-07-02T13:46:40Z"
    assert [service.get(path).status_code for path in ("/", "/events/abc", "/sources", "/recap")] == [200] * 4


@pytest.mark.parametrize(
    "expression",
    [
        "[" * 30 + "message" + "]~''" * 30,
        "[" * 25 + r"'\\'" + "]~''" * 25,
        "[" * 17 + "message" + "]|tojson" * 17,
        "[" * 17 + "message" + "]|string" * 17,
        "message|sort(attribute=error)",
    ],
)
def test_a_short_template_cannot_grow_without_bound(expression):
    with pytest.raises(templates.TemplateError, match="too long"):
        templates.render("{{ (" + expression + ")|length }}", {"message": "\\" * 3000, "error": "0," * 1000 + "0"})


def test_a_template_still_joins_with_a_tilde():
    assert "".join(templates.render("{{ source ~ ': ' ~ count }}", {"source": "db", "count": 3})) == "db: 3"


def test_no_control_character_of_an_event_reaches_the_terminal(service, mattermost):
    service.start(mattermost.as_webhook)
    hostile = "a\x9b2J\u202eb\u2066c\u200f"
    receipt = emit(hostile, hostile, source=hostile, fields={hostile: hostile})
    service.settle()
    service.run("silence", "add", f"source={hostile}", "--reason", hostile)
    commands = (
        ["explain", receipt.id],
        ["explain", hostile],
        ["incidents"],
        ["status"],
        ["recap"],
        ["silence", "list"],
        ["route", hostile, hostile],
    )
    for command in commands:
        result = service.run(*command)
        assert not set(result.stdout + result.stderr) & set(hostile) - set("a2Jbc"), command


@pytest.mark.parametrize(
    "rights",
    [
        ("~notif:*", "+@all"),
        ("~*", "+@all", "-@scripting"),
        *(("~*", "+@all", f"-{it}") for it in ("xtrim", "blmove", "persist")),
    ],
)
def test_doctor_fails_a_redis_that_does_not_allow_the_whole_path(service, mattermost, rights):
    service.start_redis()
    service.redis.execute_command("ACL", "SETUSER", "narrow", "on", ">secret", *rights)
    service.redis.execute_command("ACL", "SETUSER", "right", "on", ">secret", "~notif:*", "~rq:*", "+@all", "-@admin")
    results = [
        service.run("doctor", ROUTER_REDIS_URL=f"unix://{user}:secret@{service.socket}", **mattermost.as_webhook)
        for user in ("right", "narrow")
    ]
    assert ([result.returncode for result in results], "~rq:*" in results[1].stdout) == ([0, 1], True)
    assert (mattermost.posts, service.redis.exists(keys.PROBE)) == ([], 0)


def test_doctor_goes_through_the_route_worker_and_fails_a_full_shared_cache(service, mattermost):
    service.start(mattermost.as_webhook)
    assert "a request went through Redis and the route worker" in service.run("doctor").stdout
    assert (service.status()["accepted"], service.redis.keys("rq:*probe*")) == (0, [])
    service.redis.config_set("maxmemory", "20mb", "maxmemory-policy", "allkeys-lru")
    for number in range(160):
        service.redis.set(f"cache:{number}", b"x" * 100_000)
    result = service.run("doctor")
    assert (result.returncode, "% full" in result.stdout) == (1, True)


def test_a_watch_that_can_read_nothing_is_a_problem(private, mattermost):  # noqa: F811
    (folder := private.folder / "bin").mkdir()
    (folder / "redis-server").symlink_to(private.redis_program)
    private.variables |= {"PATH": str(folder)} | mattermost.as_webhook
    private.configure({"watch": [{"docker": "hermes"}, {"file": "agent.log"}]})
    private.spawn("up")
    wait_until(lambda: "docker cannot be run" in problems_of(private) and "no such file" in problems_of(private), 40)
    assert "there is no `docker` command" in private.run("doctor").stdout
    assert '"docker"' not in private.run("connect", "hermes").stdout

    private.configure({"watch": [{"file": "agent.log"}]})
    (private.folder / "agent.log").touch()
    wait_until_healthy(private)


@pytest.mark.parametrize(("encoding", "stored"), [("LATIN1", "é ?"), ("SQL_ASCII", "é →")])
def test_a_postgresql_of_another_encoding_takes_every_row(service, mattermost, postgres, encoding, stored):
    postgres.query(f"CREATE DATABASE old ENCODING '{encoding}' TEMPLATE template0")
    service.variables["ROUTER_DATABASE_URL"] = postgres.url(database="old")
    assert service.json("db", "init")["created"]
    service.start(mattermost.as_webhook).spawn("worker", "record")
    log_llm_call(model="é →", success=True)
    emit("x", "é →")
    wait_until(
        lambda: (
            service.settle()["incidents"] and not service.redis.exists(keys.UNRECORDED) + service.redis.xlen(keys.CALLS)
        )
    )
    assert service.json("report")["groups"][0]["model"] == stored
    assert service.json("recap")["top"][0]["title"].endswith(stored)


def test_a_process_that_keeps_restarting_under_up_shows_until_it_stays_up(private, mattermost):  # noqa: F811
    up = psutil.Process(private.spawn("up", **mattermost.as_webhook).pid)
    wait_until_healthy(private)

    def kill_the_recorder_again():
        for child in up.children():
            with contextlib.suppress(psutil.Error):
                if child.name() == "notif-record":
                    child.kill()
        return "the record process keeps restarting" in problems_of(private)

    wait_until(kill_the_recorder_again, 60)
    wait_until_healthy(private)


def test_a_worker_that_keeps_crashing_shows_whatever_restarts_it(service, mattermost):
    service.start(mattermost.as_webhook)
    crashing = "from notif_workers.runtime.lifecycle import Lifecycle\nLifecycle('record').run(lambda: 1 / 0)"
    assert [service.python(crashing).returncode for _ in range(2)] == [1, 1]
    assert "keeps crashing (ZeroDivisionError)" in problems_of(service)


def test_up_frees_the_leases_of_a_worker_that_was_killed(private, mattermost):  # noqa: F811
    up = psutil.Process(private.spawn("up", **mattermost.as_bot).pid)
    wait_until_healthy(private)
    fault = mattermost.fail_with("save-then-hang", times=1, only="pending_post_id")
    private.run("emit", "first")
    wait_until(lambda: not fault.times)
    redis = type(private.redis)(unix_socket_path=str(private.home / "redis.sock"), protocol=2)
    holder, held_until = redis.hmget(keys.CHANNEL + "system-errors", "holder", "until")
    next(child for child in up.children() if f"-{child.pid}-" in holder.decode()).kill()
    wait_until(lambda: redis.hget(keys.CHANNEL + "system-errors", "holder") != holder)
    assert time.time() < float(held_until)
    wait_until(lambda: not private.json("status")["outbox"])
    assert len(mattermost.posts) == 1


def test_connect_prints_the_port_that_honcho_has_given(private, mattermost):  # noqa: F811
    del private.variables["ROUTER_LISTEN"]
    port = free_port()
    shutil.copy(REPOSITORY / "Procfile", private.folder)
    private.launch(BIN / "honcho", "start", PORT=str(port), **mattermost.as_webhook)
    wait_until_healthy(private, workers=4)
    url = private.json("connect", "json", "--source", "tool")["url"]
    assert f":{port}/" in url
    wait_until(lambda: requests.post(url, json={}, timeout=10).ok)


def test_a_listed_log_is_a_problem_until_it_is_really_read(service, mattermost):
    (service.folder / "logs").mkdir()
    (docker := service.folder / "docker").write_text("#!/bin/sh\necho 'no route to the daemon'\nexit 1\n")
    docker.chmod(0o755)
    service.start(mattermost.as_webhook, {"watch": [{"file": "logs"}, {"docker": "hermes"}]})
    assert "no watch process is running" in problems_of(service)
    service.spawn("worker", "watch", PATH=str(service.folder))
    wait_until(lambda: all(it in problems_of(service) for it in ("it is a folder", "docker logs ended with status 1")))
    assert "no watch process is running" not in problems_of(service)

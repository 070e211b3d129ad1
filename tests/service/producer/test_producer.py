"""The producer in its host, and the spool."""

import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from notif_router import emit, emit_many, limits
from notif_router.store import keys
from tests.service.delivery.test_delivery import numbers
from tests.support.service import UNFOLDED
from tests.support.waiting import wait_until

EMIT_THREE = "print(*{emit('x', f'n={n};').status for n in range(3)})"


def backlog(service):
    return [json.loads(fields[b"event"]) for _, fields in service.redis.xrange(keys.EVENTS)]


def test_importing_and_emitting_leave_the_host_alone(service):
    service.start_redis()
    result = service.python(
        "import sys\n"
        "assert 'redis' not in sys.modules\n"
        "assert emit('x').status == emit('y').status == 'queued'\n"
        "assert not {'pydantic', 'rq', 'requests', 'structlog'} & set(sys.modules)\n"
        "import logging\n"
        "assert (logging.root.handlers, logging.root.level) == ([], logging.WARNING)"
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.count("no worker has ever run") == 1


def test_threads_share_the_producer(service):
    service.start_redis()
    with ThreadPoolExecutor(16) as pool:
        receipts = list(pool.map(lambda number: emit("x", number), range(1000)))
    wait_until(lambda: not service.status()["spooled"])
    assert {event["id"]: int(event["message"]) for event in backlog(service)} == {
        receipt.id: number for number, receipt in enumerate(receipts)
    }


@pytest.mark.parametrize("redis_is_up", [True, False])
def test_forked_children_and_their_parent_all_get_through(service, redis_is_up):
    if redis_is_up:
        service.start_redis()
    result = service.python(
        "import os\n"
        "emit('x')\n"
        "children = [os.fork() for _ in range(2)]\n"
        "assert 'rejected' not in [emit('x').status for _ in range(100)]\n"
        "for child in filter(None, children[children[0] == 0:]): os.waitpid(child, 0) if children[1] else None\n"
    )
    assert result.returncode == 0, result.stderr
    if not redis_is_up:
        service.start_redis()
    service.run("flush")
    assert len({event["id"] for event in backlog(service)}) == 401


def test_a_restart_of_redis_between_two_events_goes_unnoticed(service):
    service.start_redis()
    emit("x")
    service.kill(service.server)
    service.start_redis()
    assert emit("x").status == "queued"


def test_events_emitted_before_the_first_start_arrive(service, mattermost):
    result = service.python(EMIT_THREE)
    assert result.stdout == "spooled\n"
    assert result.stderr.count("events are waiting in") == 1
    assert (service.home / "spool").stat().st_mode & 0o777 == service.home.stat().st_mode & 0o777 == 0o700
    service.start(mattermost.as_webhook, UNFOLDED).settle()
    assert numbers(mattermost.posts) == [0, 1, 2]
    assert list((service.home / "spool").iterdir()) == []


def test_only_the_first_call_waits_for_a_redis_that_hangs(service):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = service.python(
            "import redis, threading\n"
            "senders, send = [], redis.Connection.send_packed_command\n"
            "def counted(*args, **kwargs):\n"
            "    senders.append(threading.current_thread().name)\n"
            "    return send(*args, **kwargs)\n"
            "redis.Connection.send_packed_command = counted\n"
            "print(*{emit('x').status for _ in range(1000)}, senders.count('MainThread'))",
            ROUTER_REDIS_URL=f"redis://127.0.0.1:{silent.getsockname()[1]}",
        )
    assert result.stdout == "spooled 1\n"
    assert service.status()["spooled"] == 1000


def test_a_write_that_timed_out_and_landed_counts_once(service, mattermost):
    service.start(mattermost.as_webhook, UNFOLDED)
    emit("x", "n=0;")
    service.server.send_signal(signal.SIGSTOP)
    assert emit("x", "n=1;").status == "spooled"
    service.server.send_signal(signal.SIGCONT)
    assert service.settle()["accepted"] == 2
    assert numbers(mattermost.posts) == [0, 1]
    assert service.redis.hget(keys.COUNTS, "duplicates") != b"0"


def test_a_producer_drains_its_own_spool_and_a_later_one_drains_what_is_left(service):
    assert emit("x", "own").status == "spooled"
    service.start_redis()
    wait_until(lambda: emit("x").status == "queued")
    assert backlog(service)[0]["message"] == "own"

    service.python(EMIT_THREE, ROUTER_REDIS_URL="unix:///nonexistent/redis.sock")
    service.python("emit('x', 'later')")
    assert {"n=0;", "n=1;", "n=2;", "later"} <= {event["message"] for event in backlog(service)}


def test_a_torn_last_line_costs_only_itself_and_flush_keeps_what_redis_has_not_taken(service):
    service.python(EMIT_THREE)
    (file,) = (service.home / "spool").iterdir()
    os.truncate(file, file.stat().st_size - 10)
    assert (service.run("flush").returncode, file.exists()) == (1, True)
    service.start_redis()
    assert service.json("flush") == {"sent": 2, "torn": 1, "left": 0, "reason": None}
    assert [event["message"] for event in backlog(service)] == ["n=0;", "n=1;"]


def test_a_disk_that_takes_no_more_gives_rejected_and_keeps_the_rest(service):
    result = service.python(
        "import resource\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "for size in (10, 2000, 10): print(emit('x', 'a' * size))"
    )
    assert ["spooled" in line for line in result.stdout.splitlines()] == [True, False, True]
    assert "cannot be written" in result.stdout
    assert service.status()["spooled"] == 2


def test_a_home_that_cannot_be_made_and_a_full_spool_give_rejected(service, monkeypatch):
    monkeypatch.setattr(limits, "SPOOL_BYTES", 10_000)
    receipts = emit_many([{"event": "x", "message": "a" * 4000}] * 3)
    assert [receipt.status for receipt in receipts] == ["spooled", "spooled", "rejected"]
    assert "is full" in receipts[2].reason
    assert "cannot be written" in service.python("print(emit('x').reason)", ROUTER_HOME="/dev/null/home").stdout


def test_the_spool_is_synced_to_the_disk_and_the_caller_does_not_wait_for_that(service, monkeypatch):
    synced, fsync = {}, os.fsync

    def note(descriptor):
        fsync(descriptor)
        synced[os.fstat(descriptor).st_ino] = os.fstat(descriptor).st_size, threading.current_thread()

    monkeypatch.setattr(os, "fsync", note)
    monkeypatch.setenv("ROUTER_REDIS_URL", "unix:///nowhere/redis.sock")
    assert {emit("llm_error", f"number {n}").status for n in range(3)} == {"spooled"}
    (file,) = (service.home / "spool").iterdir()
    wait_until(lambda: synced.get(file.stat().st_ino, (0,))[0] == file.stat().st_size)
    wait_until(lambda: file.parent.stat().st_ino in synced)
    assert threading.current_thread() not in [thread for _, thread in synced.values()]


def test_a_bad_redis_url_spools_and_names_the_setting(service):
    result = service.python("print(emit('x'))", ROUTER_REDIS_URL="localhost:6379:s3cret")
    assert "spooled" in result.stdout
    assert "ROUTER_REDIS_URL cannot be read" in result.stdout
    assert "s3cret" not in result.stdout + result.stderr


def test_a_small_redis_fills_until_producers_spool_then_everything_arrives(service, mattermost):
    service.start_redis("--maxmemory", "4mb")
    result = service.python("print(*dict.fromkeys(emit('x', f'n={n}; ' + 'pad ' * 1000).status for n in range(1200)))")
    assert result.stdout == "queued spooled\n"
    assert service.start(mattermost.as_webhook, UNFOLDED).settle(timeout=90)["accepted"] == 1200
    assert sorted(numbers(mattermost.posts)) == list(range(1200))


AFTER_THE_MAIN_THREAD = pytest.mark.parametrize(
    "late",
    ["atexit.register(work)", "threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()"],
    ids=["atexit", "thread"],
)


@AFTER_THE_MAIN_THREAD
@pytest.mark.parametrize(
    "first", ["emit('x').status == 'spooled'", "notif_router.agent_call('hi', model='m').success"], ids=["emit", "call"]
)
def test_a_first_use_after_the_main_thread_has_ended_is_spooled(service, provider, told, late, first):
    result = service.python(f"import atexit, threading, notif_router\ndef work(): print({first})\n{late}")
    assert (result.returncode, result.stdout) == (0, "True\n")
    assert all("are waiting in" in line for line in result.stderr.splitlines())
    # Older releases of redis-py can be imported this late, so a call's row may be in Redis already.
    in_redis = sum(map(len, told()))
    assert in_redis + service.json("flush")["sent"] == sum(map(len, told())) == 1


@AFTER_THE_MAIN_THREAD
def test_a_program_that_imported_redis_in_time_still_reaches_it_afterwards(service, told, late):
    work = "def work(): print(emit('x').status, notif_router.heartbeat('job').status)"
    result = service.python(f"import atexit, threading, notif_router, redis\n{work}\n{late}")
    assert (result.stdout, result.stderr) == ("queued queued\n", "")

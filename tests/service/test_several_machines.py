"""Workers come and go, and Sentinel replaces the primary, while events flow."""

import contextlib
import itertools
import threading

import redis

from notif_router import emit
from notif_router.store import connection
from tests.service.test_delivery import numbers
from tests.support.service import UNFOLDED, free_port
from tests.support.waiting import wait_until


@contextlib.contextmanager
def load():
    """Gives the receipts so far. At most 50 events a second, and 6,000 in all."""
    receipts, done = [], threading.Event()

    def produce():
        while not done.wait(0.02) and len(receipts) < 6000:
            receipts.append(emit("x", f"n={len(receipts)};"))

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        yield receipts
    finally:
        done.set()
        thread.join()


def flows_on(mattermost):
    mattermost.wait_for_posts(len(mattermost.posts) + 20, timeout=60)


def test_workers_are_added_and_removed_under_load(service, mattermost):
    first = [service.start(mattermost.as_webhook, UNFOLDED).route, *service.deliver]
    with load() as receipts:
        service.start({}, deliver=2)
        for worker in (*first, service.deliver[0]):
            flows_on(mattermost)
            worker.terminate()
            assert worker.wait(10) == 0
        flows_on(mattermost)
    service.settle()
    assert sorted(numbers(mattermost.posts)) == list(range(len(receipts)))


def test_a_sentinel_failover_under_load_loses_only_what_the_replica_had_not_got(service, mattermost, monkeypatch):
    primary_port, replica_port, *sentinel_ports = ports = [free_port() for _ in range(5)]
    clients = {port: redis.Redis(port=port, host="127.0.0.1", protocol=2, retry=None) for port in ports}

    def server(port, *options):
        common = ("--bind", "127.0.0.1", "--save", "", "--dbfilename", f"{port}.rdb", "--repl-diskless-sync-delay", "0")
        return service.launch(service.redis_program, "--port", str(port), *common, *options)

    def eventually(condition):
        def attempt():
            with contextlib.suppress(redis.RedisError, KeyError):
                return condition()

        wait_until(attempt, 60)

    primary = server(primary_port)
    server(replica_port, "--replicaof", "127.0.0.1", str(primary_port))
    eventually(lambda: clients[replica_port].info()["master_link_status"] == "up")
    for port in sentinel_ports:
        lines = [f"port {port}", "bind 127.0.0.1", f"sentinel monitor main 127.0.0.1 {primary_port} 2"]
        lines += ["sentinel down-after-milliseconds main 2000", "sentinel failover-timeout main 5000"]
        (file := service.folder / f"{port}.conf").write_text("\n".join(lines))
        service.launch(service.redis_program, file, "--sentinel")
    eventually(lambda: all(clients[port].info()["master0"]["sentinels"] == 3 for port in sentinel_ports))

    url = f"redis+sentinel://{','.join(f'127.0.0.1:{port}' for port in sentinel_ports)}/main"
    monkeypatch.setenv("ROUTER_REDIS_URL", url)
    service.redis, service.server = connection.connect(), primary
    service.start(mattermost.as_bot | {"ROUTER_REDIS_URL": url}, UNFOLDED, deliver=2)
    with load() as receipts:
        flows_on(mattermost)
        recorded = len(mattermost.posts) - 1
        replicated, offset = len(receipts), clients[primary_port].info()["master_repl_offset"]
        eventually(lambda: clients[replica_port].info()["slave_repl_offset"] >= offset)
        service.kill(primary)
        in_doubt, posts_in_doubt = range(replicated, len(receipts) + 1), len(mattermost.posts) + 1 - recorded
        eventually(lambda: clients[replica_port].info()["role"] == "master")
        flows_on(mattermost)
    service.settle(60)
    assert set(range(len(receipts))) - set(numbers(mattermost.posts)) <= set(in_doubt)
    # Only a post whose record the replica had not got may be made twice.
    assert len(mattermost.posts) - len(set(numbers(mattermost.posts))) <= posts_in_doubt
    assert [status for status, _ in itertools.groupby(it.status for it in receipts)][:2] == ["queued", "spooled"]

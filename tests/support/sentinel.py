"""A primary, a replica and three sentinels on loopback. Links are cut by taking a user's rights away."""

import contextlib

import redis

from tests.support.service import free_port
from tests.support.waiting import wait_until


def eventually(condition):
    def attempt():
        with contextlib.suppress(redis.RedisError, KeyError):
            return condition()

    wait_until(attempt, 60)


def _client(port):
    return redis.Redis(port=port, host="127.0.0.1", protocol=2, retry=None)


class Sentinels:
    def __init__(self, service):
        self._service = service
        primary_port, replica_port, *sentinel_ports = (free_port() for _ in range(5))
        self.primary, self.replica = _client(primary_port), _client(replica_port)
        self.primary_process = self._server(primary_port)
        self._server(replica_port, f"replicaof 127.0.0.1 {primary_port}", "masteruser replica", "masterauth secret")
        eventually(lambda: self.replica.info()["master_link_status"] == "up")
        for port in sentinel_ports:
            lines = [f"sentinel monitor main 127.0.0.1 {primary_port} 2"]
            lines += ["sentinel down-after-milliseconds main 3000", "sentinel failover-timeout main 5000"]
            lines += ["sentinel auth-user main sentinel", "sentinel auth-pass main secret"]
            self._launch(port, lines, "--sentinel")
        for sentinel in map(_client, sentinel_ports):
            eventually(lambda it=sentinel: [it.info()["master0"][key] for key in ("sentinels", "slaves")] == [3, 1])
        self.url = f"redis+sentinel://{','.join(f'127.0.0.1:{port}' for port in sentinel_ports)}/main"

    def _server(self, port, *more):
        users = [f"user {name} on >secret ~* &* +@all" for name in ("replica", "sentinel")]
        return self._launch(port, ['save ""', f"dbfilename {port}.rdb", "repl-diskless-sync-delay 0", *users, *more])

    def _launch(self, port, lines, *options):
        file = self._service.folder / f"{port}.conf"
        file.write_text("\n".join((f"port {port}", "bind 127.0.0.1", *lines)))
        return self._service.launch(self._service.redis_program, file, *options)

    def wait_for_replica(self):
        """Until it has all that the primary holds now."""
        offset = self.primary.info()["master_repl_offset"]
        eventually(lambda: self.replica.info()["slave_repl_offset"] >= offset)

    def cut_replica_off(self):
        self.primary.execute_command("ACL", "SETUSER", "replica", "-@all")
        self.primary.client_kill_filter(_type="replica")

    def cut_sentinels_off(self):
        """The primary runs on, and its clients still reach it."""
        self.primary.execute_command("ACL", "SETUSER", "sentinel", "-@all")

    def wait_for_failover(self):
        eventually(lambda: self.replica.info()["role"] == "master")

"""The middle of an outage, as a release leaves it in Redis.

`python -m tests.support.outage FOLDER [VERSION]` saves it as a sample for tests/stored/.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from notif_router.store import keys
from tests.support.mattermost import Mattermost
from tests.support.release import spawn_worker_of, unpack_release
from tests.support.service import Service
from tests.support.waiting import wait_until

DOWN = "connect ECONNREFUSED 10.0.0.5:5432"
FIRST_STEP = {"after": "1s", "mention": "@bob"}
ROUTING = {
    "defaults": {"escalate": {"after": 3, "mention": "@alice"}},
    "routes": [{"match": {"severity": "critical"}, "mention": "@carol", "unacknowledged": [FIRST_STEP]}],
    "channels": {"system-errors": {"buttons": True, "max_posts_per_minute": None}},
}


def leave_an_outage(service, mattermost, release):
    """Gives the incidents as that release reports them. Its workers are killed, and Mattermost is down."""

    def run(*arguments):
        result = service.run(*arguments, "--json", **release)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def emit(code):
        result = service.python("from notif_router import *\n" + code, **release)
        assert result.returncode == 0, result.stderr

    def id_of(event):
        return wait_until(lambda: next((it["id"] for it in run("incidents") if it["event"] == event), None))

    def has_posted(words):
        return any(words in post.everything for post in mattermost.posts)

    service.variables["ROUTER_PUBLIC_URL"] = service.url
    service.configure(ROUTING)
    service.start_redis()
    workers = [spawn_worker_of(release, service, role) for role in ("route", "deliver")]
    run_by_all = f"for source in ('orders', 'billing', 'search'): emit('workflow_error', {DOWN!r}, source=source)"
    wait_until(lambda: len(run("status")["workers"]) == 2)
    run("silence", "add", "source=noisy", "--for", "30d")
    emit(f"""
{run_by_all}
emit("disk_full", "No space left", source="app", severity="critical", host="db1")
emit("disk_full", "No space left", source="app", severity="critical", host="db2")
emit("export_failed", "The export was rejected", source="etl")
emit("sync_failed", "The sync was refused", source="crm")
emit("chatter", "It is held", source="noisy")
""")
    wait_until(lambda: all(map(has_posted, ("search", "@alice", "@bob", "export", "sync"))), 60)
    run("ack", id_of("export_failed"), "--by", "dana")
    run("resolve", id_of("sync_failed"), "--by", "erin")
    wait_until(lambda: has_posted("dana") and has_posted("erin") and not run("status")["outbox"])
    mattermost.fail_with(503)
    emit('emit("queue_full", "It waits in the outbox", source="mail")')
    id_of("queue_full")
    incidents = run("incidents")
    service.kill(*workers)
    return incidents


def commands_that_rebuild(client):
    """Without the times at which keys expire, and without what belongs to running workers."""
    for key in sorted(client.keys(keys.PREFIX + "*")):
        match client.type(key):
            case b"string":
                rows = [("SET", client.get(key))]
            case b"hash":
                rows = [("HSET", *item) for item in sorted(client.hgetall(key).items())]
            case b"zset":
                rows = [("ZADD", repr(at), member) for member, at in client.zrange(key, 0, -1, withscores=True)]
            case b"set":
                rows = [("SADD", member) for member in sorted(client.smembers(key))]
            case b"list":
                rows = [("RPUSH", item) for item in client.lrange(key, 0, -1)]
            case b"stream":
                rows = [("XADD", at, *next(iter(fields.items()))) for at, fields in client.xrange(key)]
        if not any(word in key for word in (b"lease", b"worker", b"lock")):
            for command, *values in rows:
                yield [it.decode() if isinstance(it, bytes) else it for it in (command, key, *values)]


def load_sample(client, folder):
    for command in (folder / "redis.jsonl").read_text("utf-8").splitlines():
        client.execute_command(*json.loads(command))


def _save_sample(folder, version=None):
    with tempfile.TemporaryDirectory(prefix="nr-", dir="/tmp") as scratch:
        with contextlib.closing(Service(scratch)) as service, contextlib.closing(Mattermost()) as mattermost:
            service.variables |= mattermost.as_bot
            release = unpack_release(version, service.folder / "release") if version else {}
            incidents = leave_an_outage(service, mattermost, release)
            lines = [json.dumps(command, ensure_ascii=False) for command in commands_that_rebuild(service.redis)]
        folder.mkdir()
        (folder / "redis.jsonl").write_text("\n".join(lines).replace(scratch, "/etc/notif-router") + "\n", "utf-8")
        (folder / "incidents.json").write_text(json.dumps(incidents, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    _save_sample(Path(sys.argv[1]), *sys.argv[2:])

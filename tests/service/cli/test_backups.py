"""`backup` beside a real `up`, and `restore` on what stands for a new machine."""

import contextlib
import json
import sqlite3
import sys
import tarfile

import pytest
import redis
from dotenv import dotenv_values

from tests.service.cli.test_commands import private, wait_until_healthy  # noqa: F401
from tests.support.machine import or_skip
from tests.support.release import IS_A_RELEASE, unpack_release
from tests.support.service import Service
from tests.support.waiting import wait_until

# The imported fixtures are asked for by name.
# ruff: noqa: F811

STORM = """
import time
from notif_router import emit, log_llm_call
with open("receipts", "w", buffering=1) as receipts:
    for number in range(200_000):
        event = emit("storm", f"n={number}", source="storm")
        print(event.status, event.id, log_llm_call(model="m", success=True).id, file=receipts)
        time.sleep(0.001)
"""


@pytest.fixture
def elsewhere(private):
    """Another folder and home, with no settings."""
    (private.folder / "new").mkdir()
    with contextlib.closing(Service(private.folder / "new")) as service:
        for name in ("ROUTER_REDIS_URL", "ROUTER_TOKEN", "ROUTER_ADMIN_TOKEN"):
            del service.variables[name]
        yield service


def receipts_of(service):
    path = service.folder / "receipts"
    return [line.split() for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def calls_in(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return [it.replace("-", "") for (it,) in database.execute("SELECT call_id FROM appels_llm")]


def test_a_backup_taken_in_a_storm_has_all_that_was_queued_before_it(private, elsewhere, mattermost):
    routing = '// Our own words.\n{"defaults": {"channel": "ops"}}'
    private.configure(routing)
    (private.folder / ".env").write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.webhook_url}\n")
    up = private.spawn("up")
    wait_until_healthy(private)
    mattermost.fail_with(503)
    private.run("emit", "x", "in the outbox")
    storm = private.launch(sys.executable, "-c", STORM)
    client = redis.Redis(unix_socket_path=str(private.home / "redis.sock"), protocol=2)
    wait_until(lambda: len(receipts_of(private)) > 1500, 60)
    client.bgrewriteaof()

    before = receipts_of(private)
    backup = private.json("backup", "all.tar.gz")
    assert storm.poll() is None
    assert (private.folder / "all.tar.gz").stat().st_mode & 0o777 == 0o600
    assert backup["left_out"] == ["what only the environment sets: ROUTER_GATEWAY_LISTEN, ROUTER_LISTEN"]
    private.kill(storm, up)
    mattermost.recover()

    elsewhere.configure("{}")
    (kept,) = elsewhere.json("restore", "../all.tar.gz")["set_aside"]
    assert (elsewhere.routing_file.read_text(), (elsewhere.folder / kept).read_text()) == (routing, "{}")
    elsewhere.spawn("up")
    wait_until(lambda: any("in the outbox" in post.title for post in mattermost.posts), 60, lambda: elsewhere.output)
    wait_until(lambda: not ((status := elsewhere.json("status"))["backlog"] or status["spooled"]), 60)
    (incident,) = [it for it in elsewhere.json("incidents") if it["event"] == "storm"]
    assert len(before) <= incident["count"] <= len(receipts_of(private)) + 1
    assert elsewhere.run("explain", before[-1][1]).returncode == 0
    wait_until(lambda: {call for *_, call in before} <= set(calls_in(elsewhere.home / "telemetry.sqlite3")), 60)
    assert "send-token" in elsewhere.run("connect", "python").stdout


@pytest.mark.parametrize("how", ["backup", "tar"])
def test_what_the_last_release_stored_is_restored(private, elsewhere, mattermost, tmp_path, how):
    """Its own manual said to make a .tar.gz of the home."""
    release = or_skip(unpack_release, "0.2.0", tmp_path / "release")
    program = IS_A_RELEASE + "from notif_workers.cli import main; main()"
    up = private.launch(sys.executable, "-c", program, "up", **release, **mattermost.as_bot)
    private.python('emit("llm_error", "overloaded", source="agent")', **release)
    (root,) = mattermost.wait_for_posts(1, timeout=60)
    up.terminate()
    assert up.wait(60) == 0
    private.python('emit("llm_error", "overloaded", source="agent")', **release)

    if how == "tar":
        private.execute("tar", "-czf", "old.tar.gz", "-C", private.home, ".")
    else:
        private.json("backup", "old.tar.gz")
    elsewhere.json("restore", "../old.tar.gz")
    elsewhere.spawn("up", **mattermost.as_bot)
    wait_until(lambda: root.count == 2, 60, lambda: elsewhere.output)
    assert mattermost.roots == [root]


def test_things_go_where_the_restored_settings_say(private, elsewhere):
    for service in (private, elsewhere):
        del service.variables["ROUTER_HOME"]
    settings = "ROUTER_HOME=state\nROUTER_CONFIG=rules.json\nROUTER_DATABASE_URL=sqlite:///calls.db\n"
    (private.folder / ".env").write_text(settings)
    (private.folder / "rules.json").write_text('{"language": "fr"}')
    with contextlib.closing(sqlite3.connect(private.folder / "calls.db")) as database:
        database.executescript("CREATE TABLE appels_llm (call_id); INSERT INTO appels_llm VALUES ('one')")
    assert private.run("emit", "x").stdout.startswith("spooled")
    assert "Inclus" in private.run("backup", "all.tar.gz").stdout

    assert elsewhere.json("restore", "../all.tar.gz")["home"] == str(elsewhere.folder / "state")
    assert json.loads((elsewhere.folder / "rules.json").read_text()) == {"language": "fr"}
    assert calls_in(elsewhere.folder / "calls.db") == ["one"]
    assert elsewhere.json("status")["spooled"] == 1


def test_a_token_is_restored_as_it_was_whatever_it_holds(private, elsewhere):
    token = 'a${HOME}"b\\c#d$'
    private.run("emit", "x")
    private.run("backup", "all.tar.gz", ROUTER_TOKEN=token)
    elsewhere.run("restore", "../all.tar.gz")
    assert dotenv_values(elsewhere.home / ".env")["ROUTER_TOKEN"] == token


def test_it_says_what_it_left_out_and_takes_the_routing_in_force(service, mattermost):
    service.start(mattermost.as_webhook, {"timezone": "Europe/Paris"}).home.mkdir(exist_ok=True)
    service.routing_file.unlink()
    printed = service.run("backup", "all.tar.gz", ROUTER_DATABASE_URL="postgresql://me:PLANTED@db/main").stdout
    assert all(f"Left out: {it}" in printed for it in ("your own Redis", "your PostgreSQL", "a .env")), printed
    assert "PLANTED" not in printed
    with tarfile.open(service.folder / "all.tar.gz") as tar:
        assert json.load(tar.extractfile("outside/routing.json")) == {"timezone": "Europe/Paris"}


def test_what_is_refused_changes_nothing(private, elsewhere):
    def refusal(service, *arguments):
        result = service.run(*arguments)
        assert (result.returncode, "Traceback" in result.stderr) == (1, False)
        return result.stderr

    assert "nothing to back up" in refusal(elsewhere, "backup", "all.tar.gz")
    up = private.spawn("up")
    wait_until_healthy(private)
    assert "No such file" in refusal(private, "backup", "nowhere/all.tar.gz")
    private.json("backup", "all.tar.gz")
    assert "already running" in refusal(private, "restore", "all.tar.gz")
    up.terminate()
    up.wait(30)
    assert "holds a router's data" in refusal(private, "restore", "all.tar.gz")

    whole, bad = (private.folder / "all.tar.gz").read_bytes(), elsewhere.folder / "bad.tar.gz"
    for content in (b"", b"text", whole[: len(whole) // 2], whole[:-8] + bytes(8)):
        bad.write_bytes(content)
        assert "cannot be restored" in refusal(elsewhere, "restore", bad.name)
    for name in ("notes.txt", "spool/../../outside"):
        with tarfile.open(bad, "w:gz") as tar:
            tar.addfile(tarfile.TarInfo(name))
        assert "is not a backup" in refusal(elsewhere, "restore", bad.name)
    assert not elsewhere.home.exists()


def test_from_another_folder_it_finds_what_up_uses_and_a_trial_restore_touches_none_of_it(private, elsewhere):
    routing = '{"channels": {"pager": {"json_url": "${PAGER_URL}"}}}'
    private.configure(routing)
    (private.folder / ".env").write_text(f"ROUTER_HOME={private.home}\nROUTER_CONFIG={private.routing_file}\n")
    up = private.spawn("up")
    wait_until_healthy(private)
    up.terminate()
    up.wait(30)
    private.configure(broken := routing[:-1])

    (missed,) = elsewhere.run("backup", "all.tar.gz", ROUTER_HOME=str(private.home)).stdout.split("Left out: ")[1:]
    assert all(name in missed for name in ("PAGER_URL", "ROUTER_TOKEN", "ROUTER_ADMIN_TOKEN"))
    private.configure("{}")
    elsewhere.json("restore", "all.tar.gz")
    assert (private.routing_file.read_text(), elsewhere.routing_file.read_text()) == ("{}", broken)
    assert elsewhere.routing_file.stat().st_mode == private.routing_file.stat().st_mode
    del elsewhere.variables["ROUTER_HOME"]
    assert str(elsewhere.home) in elsewhere.run("status").stdout
    assert "is no backup" in private.run("backup", ".env").stderr

"""The command as a newcomer meets it."""

import contextlib
import json
import re
import shutil
import signal

import psutil
import pytest

from tests.support.service import REPOSITORY
from tests.support.waiting import wait_until


@pytest.fixture
def private(service):
    """A service that brings its own Redis."""
    del service.variables["ROUTER_REDIS_URL"]
    return service


def wait_until_healthy(service, workers=4):
    def is_up():
        status = service.json("status")
        return status["healthy"] and len(status["workers"]) == workers and status

    return wait_until(is_up, 40, lambda: service.output)


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_up_draws_alerts_restarts_what_dies_and_leaves_nothing_behind(private, mattermost):
    for name in ("router", "workers", "redis"):
        (private.folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    up = private.spawn("up")
    wait_until_healthy(private)
    assert "No Mattermost setting" in private.output
    assert "routage_notifs.json (the packaged copy" in private.output
    assert (private.home / "redis.sock").stat().st_mode & 0o777 == 0o600
    assert "already running" in private.run("up").stderr

    for child in psutil.Process(up.pid).children():
        child.kill()
    private.run("emit", "llm_error", "-", "--source", "cron", input="read from a pipe")
    wait_until(lambda: "LLM call failed in cron: read from a pipe" in private.output, 40)

    (private.folder / ".env").write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.webhook_url}\n")
    private.run("emit", "llm_error", "read from a pipe", "--source", "cron")
    assert mattermost.wait_for_posts(1)[0].count == 2
    wait_until(lambda: "No Mattermost setting" not in private.run("status").stdout)

    children = psutil.Process(up.pid).children()
    up.send_signal(signal.SIGINT)
    assert (up.wait(10), len(children), list(filter(is_running, children))) == (0, 5, [])


def test_killing_up_alone_leaves_no_worker_and_a_long_home_still_works(private):
    private.variables["ROUTER_HOME"] = str(private.folder / ("long name " * 12).strip())
    up = private.spawn("up")
    wait_until_healthy(private)
    children = psutil.Process(up.pid).children()
    up.kill()
    wait_until(lambda: not any(map(is_running, children)))


def test_the_procfile_runs_under_honcho(private, mattermost):
    shutil.copy(REPOSITORY / "Procfile", private.folder)
    (private.folder / ".env").write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.webhook_url}\n")
    private.launch("honcho", "start")
    wait_until_healthy(private, workers=4)
    private.run("emit", "workflow_error", "boom")
    assert mattermost.wait_for_posts(1)[0].channel == "system-errors"
    assert "1 workers" in private.execute("rq", "info", "-u", f"unix://{private.home}/redis.sock").stdout


def test_demo_ends_by_itself_and_posts_nowhere(private, mattermost):
    (private.folder / ".env").write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.webhook_url}\n")
    result = private.run("demo", **mattermost.as_bot)
    assert result.returncode == 0, result.stderr
    assert "Keeps happening" in result.stdout
    assert result.stdout.count("LLM call failed in hermes-tt") >= 1
    assert "the same request was cut 3 times, in the call to write_file" in result.stdout
    assert "3 affected" in result.stdout
    assert "Not acknowledged — Workflow failed in backup" in result.stdout.partition("~phone")[2]
    assert "12 sections and 5,286 words came out whole, in 13 parts" in result.stdout
    assert mattermost.requests == []


def test_a_deliver_worker_refuses_to_start_without_a_setting(service):
    result = service.run("worker", "deliver")
    assert result.returncode == 1
    assert "ROUTER_MATTERMOST_WEBHOOK_URL" in result.stderr


def test_check_and_route_need_no_service(service):
    service.configure((REPOSITORY / "tests/example_routing.json").read_text())
    assert service.json("check")["tests"] == 1
    assert service.json("route", "llm_error", "-f", "kind=quota")["channels"] == ["ops", "system-errors"]
    assert service.json("route", "llm_error", "-f", "source=hermes-perso")["channels"] == ["perso"]
    assert "Facture réglée 007" in service.run("route", "invoice_paid", "-f", "number=007").stdout
    assert service.run("route", "x", "-f", "no-equals").returncode == 2
    assert service.run("check", "missing.json").returncode == 1


def test_without_redis_commands_say_so(service):
    status = service.run("status", "--json")
    assert (status.returncode, json.loads(status.stdout)["workers"]) == (1, [])
    assert "Is `notif-router up` running?" in service.run("incidents").stderr
    receipt = service.json("emit", "llm_error")
    assert receipt["status"] == service.json("explain", receipt["id"])["state"] == "spooled"


def test_doctor_posts_only_with_send_and_explains_what_it_finds(service, mattermost):
    service.start_redis("--maxmemory-policy", "allkeys-lru", "--appendonly", "no")
    locked = {"ROUTER_MATTERMOST_WEBHOOK_URL": mattermost.add_hook("system-errors", locked=True)}
    quiet = service.run("doctor", **locked)
    assert (quiet.returncode, mattermost.posts) == (0, [])
    assert "evicts keys" in quiet.stdout
    assert "does not persist" in quiet.stdout

    sent = service.run("doctor", "--send", **locked)
    assert (sent.returncode, [post.channel for post in mattermost.posts]) == (1, ["system-errors"])
    assert "channel business: the webhook is locked to another channel" in sent.stdout

    mattermost.not_joined.add("business")
    assert "not a member of business" in service.run("doctor", **mattermost.as_bot).stdout
    dead = service.run("doctor", ROUTER_MATTERMOST_WEBHOOK_URL=mattermost.url + "/hooks/gone")
    assert (dead.returncode, "was deleted" in dead.stdout) == (1, True)


def test_help_groups_the_commands_by_job(service):
    printed = service.run("--help").stdout
    handling = printed.partition("Handle incidents:\n")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^  (\w+)", handling) == ["incidents", "ack", "resolve", "reopen", "note", "silence", "on"]


def test_check_answers_in_the_language_of_the_file(service):
    (service.folder / "new.json").write_text('{"language": "fr", "routes": [{"drop": true}]}')
    warning, verdict, channels = service.run("check", "new.json").stdout.splitlines()
    assert warning.startswith("avertissement : ")
    assert "drops" not in warning
    assert verdict == "new.json est valide : 0 événement, 1 route, 0 test réussi."
    assert channels == "Canaux : system-errors"

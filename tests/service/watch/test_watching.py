"""Logs, watchdogs and heartbeats, with real processes."""

import signal
import sys

from tests.support.service import BIN, REPOSITORY
from tests.support.timeline import HOUR, Timeline
from tests.support.waiting import wait_until

FATAL = [{"regex": "FATAL (?P<message>.*)"}]


def append(path, *words):
    with path.open("a") as file:
        file.write("".join(f"FATAL {word}\n" for word in words))


def test_the_incidents_log_gives_one_truncation_incident_that_escalates_and_one_stall(service, mattermost):
    service.start(mattermost.as_bot)
    result = service.run(
        "watch", "-", "--source", "hermes-perso", input=(REPOSITORY / "tests/cases/hermes.log").read_text()
    )
    assert result.returncode == 0
    service.settle()
    found = sorted((it["event"], it["count"], it["escalated"]) for it in service.json("incidents"))
    assert found == [("llm_error", 6, True), ("workflow_error", 1, False)]
    assert [post.mentions for post in mattermost.posts if post.mentions] == [{"@channel"}]
    stored = b"".join(path.read_bytes() for path in service.folder.glob("**/*.aof")).decode(errors="replace")
    assert "PLANTED" not in stored + result.stderr + "".join(post.everything for post in mattermost.posts)


def test_a_file_is_followed_through_rotation_truncation_and_a_restart(service, told):
    log, seen = service.folder / "app.log", []
    service.configure({"watch": [{"file": "app.log", "patterns": FATAL}]})

    def expect(*words):
        seen.extend(words)
        wait_until(lambda: [event["message"] for event in told()[0]] == seen, what=told)

    append(log, "first")
    watcher = service.spawn("watch", "app.log")
    expect("first")
    log.rename(service.folder / "app.log.1")
    append(service.folder / "app.log.1", "late")
    append(log, "rotated")
    expect("late", "rotated")
    log.write_text("FATAL truncated, and longer than before\n" + "x" * 300_000 + "\nFATAL no end")
    expect("truncated, and longer than before", "no end")

    watcher.terminate()
    watcher.wait()
    log.open("a").write("\nFATAL while away\n")
    log.rename(service.folder / "app.log.1")
    append(log, "rotated while away")
    service.spawn("watch", "app.log")
    expect("while away", "rotated while away")


def test_up_starts_the_listed_watches_and_skips_what_is_old(service, mattermost):
    service.start_redis()
    append(service.folder / "app.log", "old")
    service.configure({"watch": [{"file": "app.log", "source": "shop", "patterns": FATAL}]})
    service.spawn("up", **mattermost.as_webhook)
    service.wait_for(lambda status: status["healthy"])
    append(service.folder / "app.log", "new")
    assert [post.title for post in mattermost.wait_for_posts(1)] == ["Workflow failed in shop: new"]


def test_a_recreated_container_is_followed_without_replaying(service, told):
    """`docker` is a script here: it prints the whole of a file, as if --since did nothing, and ends."""
    docker, log = service.folder / "docker", service.folder / "container.log"
    docker.write_text(f'#!/bin/sh\necho "$@" >> calls\ncat {log} 2>/dev/null || echo "Error: No such container" >&2\n')
    docker.chmod(0o755)
    service.configure({"watch": [{"docker": "agent", "patterns": FATAL}]})
    service.spawn("watch", PATH=f"{service.folder}:{BIN}:/usr/bin:/bin")
    wait_until(lambda: service.logged("container_unreadable"))
    log.write_text("2026-07-02T13:00:00.5Z FATAL one\n")
    wait_until(lambda: told()[0])
    log.write_text("2026-07-02T13:00:00.5Z FATAL one\n2026-07-02T13:00:01.000000000Z FATAL two\n")
    wait_until(lambda: "--since 2026-07-02T13:00:01.000000000Z agent" in (service.folder / "calls").read_text())
    assert [(event["source"], event["message"]) for event in told()[0]] == [("agent", "one"), ("agent", "two")]


def test_a_frozen_process_is_reported_with_its_last_step_and_closes_when_it_goes_on(service, mattermost):
    service.start(mattermost.as_bot)
    code = (
        "import os, signal, time; from notif_router import watchdog\n"
        "with watchdog('report', idle='2s') as dog:\n"
        "    dog.beat('calling the tool'); os.kill(os.getpid(), signal.SIGSTOP)\n"
        "    while True: dog.beat('writing'); time.sleep(0.1)"
    )
    process = service.launch(sys.executable, "-c", code)
    (root,) = mattermost.wait_for_posts(1)
    assert root.title == "report is frozen in python: No sign of life for 2 s; last step: calling the tool"
    process.send_signal(signal.SIGCONT)
    assert "heard from again" in mattermost.wait_for_posts(2)[1].everything
    assert service.json("incidents")[0]["state"] == "resolved"


def test_a_missed_deadline_never_closes_by_going_quiet():
    timeline = Timeline({"defaults": {"threshold": {"count": 3}}})
    timeline.emit("workflow_error", ongoing=True)
    assert timeline.at(1000 * HOUR).incident.state == "open"


def test_a_cron_job_that_stops_running_is_reported_until_it_is_forgotten(service, mattermost):
    service.start(mattermost.as_webhook)
    service.run("run", "--name", "backup", "--every", "2s", "--", "true")
    assert "No heartbeat" in mattermost.wait_for_posts(1)[0].title
    assert service.run("heartbeat", "backup", "--forget").returncode == 0
    wait_until(lambda: service.json("incidents")[0]["state"] == "resolved")
    assert service.json("jobs") == []


def test_a_listed_watch_written_with_a_tilde_lends_its_source_and_patterns(service, told):
    append(service.folder / "app.log", "boom")
    service.configure({"watch": [{"file": "~/app.log", "source": "shop", "patterns": FATAL}]})
    service.spawn("watch", str(service.folder / "app.log"), HOME=str(service.folder))
    wait_until(lambda: told()[0])
    assert [(event["source"], event["message"]) for event in told()[0]] == [("shop", "boom")]

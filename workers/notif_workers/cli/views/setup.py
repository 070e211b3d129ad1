"""What the commands that send, start or check a file answer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from notif_workers.cli.views.terminal import Report, counted, say

if TYPE_CHECKING:
    from notif_router.notices.words import Words


def receipt(data: Report) -> None:
    say(f"{data['status']} {data['id']}" + (f" ({data['reason']})" if data["reason"] else ""))


def flushed(data: Report) -> None:
    torn = f" Skipped {counted(data['torn'], 'torn line')}." if data["torn"] else ""
    left = f" Still in the spool: {data['left']}, because {data['reason']}." if data["left"] else ""
    say(f"Sent {counted(data['sent'], 'event')}.{torn}{left}")


def starter_files(data: Report) -> None:
    for path in data["written"]:
        say(f"Wrote {path}")
    for path in data["kept"]:
        say(f"Kept  {path}, which exists already")
    say("Next: set ROUTER_MATTERMOST_WEBHOOK_URL in .env, run `notif-router doctor --send`, then `notif-router up`.")


def checked(data: Report, words: Words) -> None:
    for error in data["errors"]:
        say(words.diagnosis(error["text"]), "red")
    for warning in data["warnings"]:
        say(words("warning: {text}", text=words.diagnosis(warning["text"])), "yellow")
    if data["ok"]:
        counts = {"events": len(data["events"]), "routes": len(data["routes"]), "tests": data["tests"]}
        phrase = "{file} is valid: {events} event{s}, {routes} route{s}, {tests} test{s} passed."
        say(words(phrase, file=data["file"], **counts), "green")
        say(words("Channels: {names}", names=", ".join(data["channels"])))


def lint_findings(data: Report) -> None:
    for finding in data["findings"]:
        place = " › ".join(filter(None, (finding["workflow"], finding["node"])))
        say(f"{finding['file']}  {place}{place and ': '}{finding['message']} [{finding['rule']}]")
    summary = f"{counted(data['workflows'], 'workflow')}, {counted(len(data['findings']), 'finding')}."
    say(summary, "green" if data["ok"] else "red")

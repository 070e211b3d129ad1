"""Write the files that a new installation starts from. Nothing that exists is overwritten."""

import os
from pathlib import Path
from typing import TypedDict

from notif_router.operations import OperationError
from notif_router.routing import loading
from notif_router.routing.json_schema import json_schema_text
from notif_router.support.phrases import Phrase

_ENV = """\
# Settings of notif-router. They hold secrets: keep this file out of version control.

# Either an incoming webhook that is not locked to one channel:
ROUTER_MATTERMOST_WEBHOOK_URL=

# or a bot, which adds threads and live counts and leaves no duplicates. It wins over the webhook.
# ROUTER_MATTERMOST_URL=https://mattermost.example.com
# ROUTER_MATTERMOST_TOKEN=
# ROUTER_MATTERMOST_TEAM=

# An outside monitor, called each minute while all is well:
# ROUTER_HEARTBEAT_URL=
"""


class StarterFiles(TypedDict):
    written: list[str]
    kept: list[str]


def write_starter_files() -> StarterFiles:
    routing_file = loading.routing_file_path()
    if routing_file == loading.PACKAGED_FILE:
        routing_file = loading.USUAL_FILE
    report: StarterFiles = {"written": [], "kept": []}
    for path, text, mode in (
        (routing_file, loading.PACKAGED_FILE.read_text(encoding="utf-8"), 0o644),
        (routing_file.with_name("routage_notifs.schema.json"), json_schema_text() + "\n", 0o644),
        (Path(".env"), _ENV, 0o600),
    ):
        if os.path.lexists(path):
            report["kept"].append(str(path))
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode, exist_ok=False)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise OperationError(Phrase("{path} cannot be written: {cause}", path=path, cause=error.strerror)) from None
        report["written"].append(str(path))
    return report

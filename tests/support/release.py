"""Release 0110ad4 itself, taken from git's history."""

import subprocess
import sys

from tests.support.machine import UnavailableError
from tests.support.service import REPOSITORY

RELEASE = "0110ad42d216f0bd5ae11b683eeb2bc489f56dc4"
IS_THE_RELEASE = "import notif_router.mattermost.render\n"


def unpack_release(folder):
    """Gives the variables with which a process runs the release's code."""
    archive = subprocess.run(["git", "archive", RELEASE, "router", "workers"], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise UnavailableError("this checkout has no git history, and the release is taken from it")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONPATH": f"{folder}/router:{folder}/workers"}


def spawn_worker_of(release, service, role):
    program = IS_THE_RELEASE + "from notif_workers.cli import main; main()"
    return service.launch(sys.executable, "-c", program, "worker", role, **release)

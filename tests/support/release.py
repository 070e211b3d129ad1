"""Earlier releases themselves, taken from git's history."""

import compileall
import subprocess
import sys

from tests.support.machine import UnavailableError
from tests.support.service import REPOSITORY

RELEASES = {"0.1.0": "0110ad42d216f0bd5ae11b683eeb2bc489f56dc4", "0.2.0": "33afb2fe242c1830e15a579bc229d68e3742a726"}
IS_A_RELEASE = "import notif_router, os; assert notif_router.__file__.startswith(os.environ['RELEASE_FOLDER'])\n"


def unpack_release(version, folder):
    """Gives the variables with which a process runs the release's code."""
    command = ["git", "archive", RELEASES[version], "router", "workers"]
    archive = subprocess.run(command, cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise UnavailableError("this checkout has no git history, and the release is taken from it")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    # Otherwise, where Python may not write bytecode, each of its processes compiles it again.
    compileall.compile_dir(folder, quiet=2)
    return {"PYTHONPATH": f"{folder}/router:{folder}/workers", "RELEASE_FOLDER": str(folder)}


def spawn_worker_of(release, service, role):
    """With no variables, it is one of today's."""
    program = IS_A_RELEASE * bool(release) + "from notif_workers.cli import main; main()"
    return service.launch(sys.executable, "-c", program, "worker", role, **release)

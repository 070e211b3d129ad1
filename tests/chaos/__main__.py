"""`make chaos`, or `make chaos SEEDS="4 5" EVENTS=1000000`."""

import contextlib
import json
import os
import sys
import tempfile

from tests.chaos import campaign
from tests.chaos.faults import ALL_FAULTS, Machine
from tests.chaos.verdict import failures
from tests.support.machine import ShiftedClock, SmallDisk, UnavailableError
from tests.support.mattermost import Mattermost
from tests.support.postgres import Postgres
from tests.support.release import unpack_release
from tests.support.service import Service

EVENTS = int(os.environ.get("EVENTS") or 100_000)
_SHORTEST_STORM, _MOST_PER_SECOND = 400, 2000


def run(seed):
    with contextlib.ExitStack() as stack:
        service = Service(stack.enter_context(tempfile.TemporaryDirectory(prefix="nr-", dir="/tmp")))
        disk = stack.enter_context(contextlib.closing(SmallDisk(service.home / "redis", 400)))
        parts = [stack.enter_context(contextlib.closing(part)) for part in (service, Mattermost(), Postgres())]
        os.environ.update(service.variables)
        release = unpack_release("0.2.0", service.folder / "release")
        more = {"machine": Machine(disk, ShiftedClock(service)), "release": release}
        seconds = max(_SHORTEST_STORM, EVENTS // _MOST_PER_SECOND)
        return campaign.run(*parts, seed=seed, events=EVENTS, seconds=seconds, faults=ALL_FAULTS, **more)


has_failed = False
for seed in map(int, sys.argv[1:]):
    try:
        verdict = run(seed)
    except UnavailableError as error:
        sys.exit(f"The campaign cannot run here: {error}.")
    failed = failures(verdict)
    has_failed |= bool(failed)
    print(f"seed {seed}: {'FAILED ' + ', '.join(failed) if failed else 'passed'} {json.dumps(verdict)}", flush=True)
sys.exit(has_failed)

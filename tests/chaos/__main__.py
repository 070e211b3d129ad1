"""`make chaos`, or `make chaos SEEDS="4 5"`."""

import contextlib
import json
import os
import sys
import tempfile

from tests.chaos import campaign
from tests.support.mattermost import Mattermost
from tests.support.postgres import Postgres
from tests.support.service import Service

has_failed = False
for seed in map(int, sys.argv[1:]):
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="nr-", dir="/tmp"))
        parts = [stack.enter_context(contextlib.closing(part)) for part in (Service(folder), Mattermost(), Postgres())]
        os.environ.update(parts[0].variables)
        verdict = campaign.run(*parts, seed=seed, events=100_000, seconds=160, faults=campaign.ALL_FAULTS)
    failures = campaign.failures(verdict)
    has_failed |= bool(failures)
    print(f"seed {seed}: {'FAILED ' + ', '.join(failures) if failures else 'passed'} {json.dumps(verdict)}", flush=True)
sys.exit(has_failed)

"""`make timelines`: judge 2,000 random timelines with fresh seeds. `make timelines SEED=17 COUNT=1` repeats one."""

import multiprocessing
import os
import random
import sys

from tests.promises.checker import broken_promises
from tests.promises.timelines import record_of


def judge(seed):
    return seed, broken_promises(record_of(seed))


if __name__ == "__main__":
    first = int(os.environ.get("SEED") or random.SystemRandom().randrange(10**9))
    count, failed = int(os.environ.get("COUNT") or 2000), 0
    with multiprocessing.Pool() as pool:
        for seed, broken in pool.imap(judge, range(first, first + count), chunksize=10):
            failed += bool(broken)
            if broken:
                print(f"seed {seed}: {'; '.join(broken[:3])}", flush=True)
    print(f"{count - failed} of {count} timelines kept the promises, from seed {first}")
    sys.exit(bool(failed))

"""Jobs as the commands and the console read them, and the runs that wait for the SQL database."""

from typing import Any, NamedTuple

from notif_router.model.jobs.job import Job, Run, Standing
from notif_router.store import codec, keys
from notif_router.store.routing.turns import Entry, first_unread


class UnrecordedRuns(NamedTuple):
    entries: list[Entry]
    runs: list[Run]


def standings(client: Any) -> list[Standing]:
    return list(filter(None, (codec.decode_or_none(Standing, it) for it in client.hvals(keys.JOB_STANDINGS))))


def jobs(client: Any, job_keys: list[str]) -> dict[str, Job]:
    stored = zip(job_keys, client.hmget(keys.JOBS, job_keys) if job_keys else [], strict=True)
    return {key: job for key, it in stored if (job := codec.decode_or_none(Job, it))}


def unrecorded_runs(client: Any, most: int) -> UnrecordedRuns:
    read = client.xrange(keys.UNRECORDED_RUNS, count=most)
    entries = [Entry(keys.UNRECORDED_RUNS, position, b"run", fields[b"run"]) for position, fields in read]
    return UnrecordedRuns(entries, list(filter(None, (codec.decode_or_none(Run, it.payload) for it in entries))))


def finish_recording(client: Any, unrecorded: UnrecordedRuns) -> None:
    for stream, position in first_unread(unrecorded.entries).items():
        client.xtrim(stream, minid=position, approximate=False)

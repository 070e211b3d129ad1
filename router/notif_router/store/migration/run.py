"""Convert each record in place. One says which format it has, so a migration that was killed just starts again.

Each write is made under the route lease, and a thread is written together with all its incidents.
"""

import json
import os
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import redis

from notif_router import limits
from notif_router.incidents.cases.failures import listings_of
from notif_router.incidents.turn import Changes
from notif_router.jobs import turn as jobs
from notif_router.model.incidents.thread import Thread
from notif_router.store import codec, keys
from notif_router.store.connection import FormatError
from notif_router.store.health import presence
from notif_router.store.jobs.looks import Look, Looks
from notif_router.store.lookup.records import Records
from notif_router.store.migration import format_1
from notif_router.store.migration.format_1 import Converter, Old
from notif_router.store.migration.missed import jobs_of_the_missed
from notif_router.store.routing.commit import Decisions, commit
from notif_router.store.routing.reader import RedisReader
from notif_router.store.routing.tables import Tables
from notif_router.store.routing.turns import Batch, Turns
from notif_router.store.scripts import Argument, LeaseLostError, run, section
from notif_router.support.phrases import Phrase

T = TypeVar("T")

_PAGE = 500
_WRITERS = ("route", "deliver", "record")
_MEMBERS = keys.PREFIX + "members:"
_OBSOLETE_KEYS = [keys.PREFIX + name for name in ("resolved-groups", "all-listed", "known-channels", "troubles")]
_OBSOLETE_KEYS += [keys.PREFIX + name for name in ("deadlines-seen", "late-beats", "missed")]
# A damaged record stays as it is. Whoever reads it next sets it aside.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError)

OLD_WORKERS_RUN = Phrase(
    "workers of an earlier release still use this Redis. Stop them all, so that it can be upgraded."
)
ANOTHER_MIGRATES = Phrase("another process is upgrading the data in this Redis. Try again in a moment.")


def refuse_a_later_format(client: redis.Redis) -> None:
    found: Any = client.get(keys.FORMAT)
    if int(found or 0) > limits.STORE_FORMAT:
        raise FormatError(
            Phrase(
                "Redis holds format {found}, and this release reads format {known}. Upgrade notif-router.",
                found=int(found),
                known=limits.STORE_FORMAT,
            )
        )


def migrate(client: redis.Redis) -> str | None:
    """Marks an empty Redis with our format. Gives what it must wait for, or None when done. Raises FormatError."""
    refuse_a_later_format(client)
    stored_format, is_unfinished = run(client, "migration/claim_format", 0)
    if stored_format < limits.STORE_FORMAT:
        # A worker of this release announces itself only afterwards.
        if any(it.is_a_worker and it.role in _WRITERS for it in presence.alive(client)):
            return OLD_WORKERS_RUN
        _, is_unfinished = run(client, "migration/claim_format", 1)
    try:
        if is_unfinished:
            _Migration(client).run()
    except LeaseLostError:
        return ANOTHER_MIGRATES
    return None


class _Migration:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client
        # The name is that of a worker, so that `up` can free the lease of one that it saw die.
        self._turns = Turns(client, f"migration-{socket.gethostname()}-{os.getpid()}-0")
        table = Tables(client).in_force()
        self._converter = Converter(Records(client).holds(), table.file.timezone if table else "UTC")

    def run(self) -> None:
        self._lease()
        ids = [key.decode() for key in self._client.hkeys(keys.INCIDENTS)]
        for group_id in (key for key in ids if key.startswith("grp-")):
            self._convert_group(group_id)
        for page in _pages(key for key in ids if not key.startswith("grp-")):
            self._save([[old, old] for old in self._old(keys.INCIDENTS, page).values()])
        self._convert_hash(keys.DELIVERIES, self._converter.delivery)
        self._convert_hash(keys.DEAD, self._converter.delivery)
        self._convert_hash(keys.HOLDS, format_1.hold)
        self._convert_hash(keys.RECOVERIES, format_1.recoveries)
        self._convert_past_episodes()
        self._convert_the_missed()
        self._write(deleted=[*_OBSOLETE_KEYS, keys.MIGRATING])
        self._turns.release()

    def _convert_group(self, group_id: str) -> None:
        ids = [key.decode() for key in self._client.zrange(_MEMBERS + group_id, 0, -1)]
        for group in self._old(keys.INCIDENTS, [group_id]).values():
            records = (old for page in _pages(ids) for old in self._old(keys.INCIDENTS, page).values())
            if members := [old for old in records if format_1.follows(old, group)]:
                self._save([[group, *members]])
        self._write(groups=[group_id], deleted=[_MEMBERS + group_id])
        if not self._client.hexists(keys.THREADS, group_id):
            self._client.zrem(keys.LIVE_GROUPS, group_id)

    def _save(self, old_threads: Sequence[Sequence[Old]]) -> None:
        """Each is the record that channels were told of, then the incidents that it stands for."""
        threads = list(filter(None, (_or_none(self._converter.thread, *old) for old in old_threads)))
        told = RedisReader(self._client).progress([thread.delivery_id(thread.channel) for thread in threads])
        batch, changes = self._lease(), Changes()
        # Another process may have converted some while this one had no lease.
        stored = self._client.hmget(keys.THREADS, [thread.id for thread in threads]) if threads else []
        for thread in (thread for thread, is_there in zip(threads, stored, strict=True) if not is_there):
            if thread.delivery_id(thread.channel) in told:
                self._converter.announce_the_untold(thread, self._newcomers_told(thread))
            changes.threads.append(thread)
            changes.incidents += thread.incidents
            changes.timers |= dict.fromkeys(thread.incident_ids)
            changes.timers[thread.id] = None if thread.is_over else 0
        for incident in changes.incidents:
            changes.listed |= listings_of(incident)
            changes.reworded.add(incident.id)
        commit(self._client, batch, "", Decisions(changes))

    def _newcomers_told(self, thread: Thread) -> int:
        stored = self._client.hget(keys.PROGRESS, thread.delivery_id(thread.channel)) if len(thread.cases) > 1 else None
        return int(json.loads(stored or "{}").get("told", {}).get("newcomers", 0))

    def _convert_hash(self, key: str, convert: Callable[[Old], object]) -> None:
        for page in _pages(field.decode() for field in self._client.hkeys(key)):
            records = {field: _or_none(convert, old) for field, old in self._old(key, page).items()}
            self._write(fields=[(key, field, codec.encode(record)) for field, record in records.items() if record])

    def _convert_past_episodes(self) -> None:
        for page in _pages(enumerate(self._client.lrange(keys.PAST_EPISODES, 0, -1))):
            olds = {index: old for index, stored in page if (old := _parsed(stored))}
            episodes = {index: _or_none(self._converter.past_episode, old) for index, old in olds.items()}
            self._write(episodes=[(index, codec.encode(episode)) for index, episode in episodes.items() if episode])

    def _convert_the_missed(self) -> None:
        changes = jobs_of_the_missed(self._client)
        Looks(self._client).commit(self._lease().token, "", Look(jobs.Situation(0, 0), [], [], []), changes)

    def _old(self, key: str, fields: Sequence[str]) -> dict[str, Old]:
        """Those that are still of format 1."""
        stored = zip(fields, self._client.hmget(key, fields), strict=True)
        return {field: old for field, record in stored if (old := _parsed(record))}

    def _write(
        self,
        *,
        fields: Sequence[Sequence[Argument]] = (),
        episodes: Sequence[Sequence[Argument]] = (),
        groups: Sequence[str] = (),
        deleted: Sequence[str] = (),
    ) -> None:
        run(
            self._client,
            "migration/migrate_fields",
            self._lease().token,
            *section("fields", "key field record", fields),
            *section("episodes", "index record", episodes),
            *section("groups", "id", [(key,) for key in groups]),
            *section("deleted", "key", [(key,) for key in deleted]),
        )

    def _lease(self) -> Batch:
        """Raises LeaseLostError, also once another process has finished the work."""
        batch = self._turns.begin(0)
        if batch is None:
            raise LeaseLostError
        if not self._client.exists(keys.MIGRATING):
            self._turns.release()
            raise LeaseLostError
        return batch


def _parsed(stored: bytes | None) -> Old | None:
    if stored is None or stored.startswith(codec.OPENING):
        return None
    old = _or_none(json.loads, stored)
    return old if isinstance(old, dict) else None


def _or_none(convert: Callable[..., T], *arguments: object) -> T | None:
    try:
        return convert(*arguments)
    except _DAMAGE:
        return None


def _pages(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while page := list(islice(rest, _PAGE)):
        yield page

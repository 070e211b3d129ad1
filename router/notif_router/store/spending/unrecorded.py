"""The incidents whose latest state the SQL database does not have yet."""

from typing import Any, NamedTuple

import redis

from notif_router.model.incidents.incident import Incident
from notif_router.store import codec, keys
from notif_router.store.lookup.records import Records
from notif_router.store.scripts import run, section


class Unrecorded(NamedTuple):
    # Of one episode, a later state comes later.
    incidents: list[Incident]
    changed_at: dict[str, float]
    past_episodes: list[bytes]

    @property
    def is_empty(self) -> bool:
        return not (self.changed_at or self.past_episodes)


def read_unrecorded(client: Any, most: int) -> Unrecorded:
    changed_at = {key.decode(): at for key, at in client.zrange(keys.UNRECORDED, 0, most - 1, withscores=True)}
    stored = client.lrange(keys.PAST_EPISODES, 0, most - 1)
    past = filter(None, (codec.decode_or_none(Incident, record) for record in stored))
    return Unrecorded([*past, *Records(client).incidents_by_id(changed_at).values()], changed_at, stored)


def finish_recording(client: redis.Redis, recorded: Unrecorded) -> None:
    incidents = section("incidents", "id changed_at", [(key, repr(at)) for key, at in recorded.changed_at.items()])
    run(
        client,
        "spending/finish_recording",
        *incidents,
        *section("episodes", "record", [(it,) for it in recorded.past_episodes]),
    )


def mark_all_unrecorded(client: redis.Redis) -> None:
    """For a database that is new."""
    client.zunionstore(keys.UNRECORDED, [keys.UNRECORDED, keys.LIVE, keys.RESOLVED], aggregate="MAX")

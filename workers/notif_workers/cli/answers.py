"""For the commands that ask Redis, and answer in the routing file's language."""

import contextlib
import time
from collections.abc import Callable

import redis

from notif_router import settings
from notif_router.limits import STORE_FORMAT
from notif_router.notices.words import Words
from notif_router.operations import OperationError
from notif_router.operations.language import for_a_person, for_a_program, words_for
from notif_router.routing.loading import RoutingFileError
from notif_router.store import connection, keys
from notif_router.support.phrases import Phrase, joined
from notif_workers.cli.common import T, report, wants_json

# Long enough for a worker that was killed to count as gone, and for its lease to end.
_WAIT_FOR_MIGRATION = 8


def answer(data: T, view: Callable[[T, Words], None], *, ok: bool = True, words: Words | None = None) -> None:
    chosen = words or words_for(connection.connect())
    shown = for_a_program(data, chosen) if wants_json() else for_a_person(data, chosen)
    report(shown, lambda it: view(it, chosen), ok=ok)


def migrated_client() -> redis.Redis:
    """A command may be the first thing that runs after an upgrade."""
    opened, give_up_at = connection.connect(), time.monotonic() + _WAIT_FOR_MIGRATION
    # The command itself says what is wrong with Redis.
    with contextlib.suppress(redis.RedisError):
        if opened.mget(keys.FORMAT, keys.MIGRATING) in ([None, None], [b"%d" % STORE_FORMAT, None]):
            return opened
        from notif_router.store.migration.run import migrate

        while waits_for := migrate(opened):
            if time.monotonic() > give_up_at:
                raise connection.FormatError(waits_for)
            time.sleep(0.25)
    return opened


def message_for(error: Exception) -> str | None:
    """None for an error that was not foreseen."""
    if isinstance(error, redis.RedisError):
        question = Phrase("Is `notif-router up` running?")
        return words_for(None).show(joined(connection.describe_at_its_address(error), question, by=". "))
    if isinstance(error, settings.SettingError | OperationError | RoutingFileError | connection.FormatError):
        return words_for(None).show(str(error))
    return None

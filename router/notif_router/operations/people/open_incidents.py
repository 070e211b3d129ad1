"""The live incidents, as a short list for a post."""

from collections.abc import Sequence

import redis

from notif_router.incidents.threads.snapshot import snapshot_of
from notif_router.model.events import RANK
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.incidents.thread import Thread
from notif_router.notices.affected import title_of
from notif_router.notices.words import Words
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.transports.markdown import code_span

_MOST_LISTED = 15
_LONGEST_TITLE = 140


def as_markdown(client: redis.Redis, threads: Sequence[Thread], words: Words) -> list[str]:
    """What most needs someone comes first."""
    now, holds = connection.now(client), {hold.id: hold for hold in Records(client).holds()}
    snapshots = sorted((snapshot_of(thread, holds, now) for thread in threads), key=_need)
    lines = [_line(thread, words, now) for thread in snapshots[:_MOST_LISTED]]
    if more := len(snapshots) - len(lines):
        lines.append("- " + words("… and {count} more", count=more))
    return lines


def _need(thread: Snapshot) -> tuple[bool, int, float]:
    is_answered = thread.state != "open" or thread.standing.is_held
    return is_answered, -RANK[thread.severity], -thread.last_seen


def _line(thread: Snapshot, words: Words, now: float) -> str:
    if thread.acknowledgement:
        state = words("acknowledged") + words(" by {name}", name=code_span(thread.acknowledgement.by))
    else:
        state = words("held") if thread.standing.is_held else words("nobody has taken it")
    age = words("for {age}", age=words.duration(max(1, now - thread.first_seen)))
    title = code_span(title_of(thread, words), _LONGEST_TITLE)
    return f"- **{words(thread.severity)}** {title} ×{thread.count}, {age}, {state} · {thread.id}"

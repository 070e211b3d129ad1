"""The one write of a turn: outcomes, incidents, holds and deliveries, with the removal of what was read."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import redis

from notif_router.incidents.turn import Changes
from notif_router.limits import FORMAT
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.outcome import Outcome
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.delivery import Delivery, Single
from notif_router.model.posts.summary import Summary
from notif_router.store import codec
from notif_router.store.lookup.search import more_words, search_text
from notif_router.store.outbox.jobs import Wake, wakes_of
from notif_router.store.routing.turns import Batch, first_unread
from notif_router.store.scripts import Argument, run, section
from notif_router.support.phrases import to_stored

# A score must be finite. This stands for a timer that never fires.
_NEVER = 1e15
_WORTH_SHORTENING = 2048


class SetAside(NamedTuple):
    """An entry that could not be routed. It is kept as dead, for `replay`."""

    id: str
    payload: bytes
    reason: str


class Decisions(NamedTuple):
    changes: Changes
    deliveries: Sequence[Delivery] = ()
    # Deliveries that are dead from the start, each with the reason.
    undeliverable: Sequence[tuple[Delivery, str]] = ()
    # The events as they were read, by id.
    payloads: Mapping[str, bytes] = {}
    set_aside: Sequence[SetAside] = ()
    # By source: the time of its last event.
    heard_at: Mapping[str, float] = {}


def commit(client: redis.Redis, batch: Batch, table_digest: str, decisions: Decisions) -> list[Wake]:
    """Gives the channels to wake. Raises LeaseLostError."""
    changes = decisions.changes
    outcomes = changes.outcomes | {entry.id: [Outcome("dead", reason=entry.reason)] for entry in decisions.set_aside}
    opening = b'{"v":%d,"at":%.3f,"table":"%s",' % (FORMAT, batch.situation.now, table_digest.encode())
    incidents = [_incident_row(incident, changes) for incident in changes.incidents]
    threads = [_thread_row(thread, batch.situation.now) for thread in changes.threads]
    candidates = [(key, codec.encode_candidates(latest)) for key, latest in changes.candidates.items()]
    listed = [(*entry, digests) for entry, digests in changes.listed.items() if digests is not None]
    held = [(*entry, -rank) for entry, rank in changes.held.items() if rank is not None]
    recoveries = [(key, codec.encode(latest)) for key, latest in changes.recoveries.items()]
    unfinished = [(event.model_dump_json(),) for event in changes.unfinished]
    holds = [(hold.id, codec.encode(hold)) for hold in changes.holds.values() if hold]
    ended_holds = [(hold_id,) for hold_id, hold in changes.holds.items() if hold is None]
    timers = changes.timers
    unfolded = [(hour // 24, f"{hour} {is_failure:d}", count) for (hour, is_failure), count in changes.unfolded.items()]
    deliveries = [_delivery_row(delivery, batch.shorten_from) for delivery in decisions.deliveries]
    dead = [*decisions.set_aside, *((it.id, codec.encode(it), reason) for it, reason in decisions.undeliverable)]
    reply = run(
        client,
        "routing/commit_turn",
        batch.token,
        *section("streams", "stream first_unread", first_unread(batch.entries).items()),
        *section("history", "id record", _history(outcomes, decisions.payloads, opening)),
        *section("replies", "id record", [(key, _reply(it, opening)) for key, it in changes.replies.items()]),
        *section("failed_runs", "id", [(key,) for key in changes.failed_runs]),
        *section("fire_all_timers", "all", [(1,)] * changes.fires_all_timers),
        *section("cleared_timers", "id", [(key,) for key, due in timers.items() if due is None]),
        *section("timers", "id due", [(key, min(due, _NEVER)) for key, due in timers.items() if due is not None]),
        *section("incidents", "id incident is_live at text", incidents),
        *section("threads", "id thread is_live is_group at", threads),
        *section("past_episodes", "record", [(codec.encode(it),) for it in changes.past_episodes]),
        *section("sources", "source at", decisions.heard_at.items()),
        *section("candidates", "key candidates", candidates),
        *section("listed", "key incident digests", listed),
        *section("unlisted", "key incident", [entry for entry, digests in changes.listed.items() if digests is None]),
        *section("recoveries", "key latest", recoveries),
        *section("change_logs", "key log", [(key, codec.encode(log)) for key, log in changes.change_logs.items()]),
        *section("unfolded", "day field increase", unfolded),
        *section("long_texts", "id words", [(key, more_words(text)) for key, text in changes.long_texts.items()]),
        *section("memories", "id memory", [(key, codec.encode(it)) for key, it in changes.memories.items()]),
        *section("noted", "id", [(key,) for key in changes.noted]),
        *section("unfinished", "event", unfinished),
        *section("reserve", "share increase", changes.reserve.items()),
        *section("holds", "id hold", holds),
        *section("held", "hold thread rank", held),
        *section("released", "hold thread", [entry for entry, rank in changes.held.items() if rank is None]),
        *section("ended_holds", "id", ended_holds),
        *section("deliveries", "channel id lane is_critical source delivery shortened shorten_from", deliveries),
        *section("dead", "id payload reason", [(key, it, codec.encode_said(why)) for key, it, why in dead]),
        *section("counts", "name increase", _counts(outcomes, changes).items()),
    )
    return wakes_of(reply)


def _history(
    outcomes: Mapping[str, list[Outcome]], payloads: Mapping[str, bytes], opening: bytes
) -> list[tuple[str, bytes]]:
    """A record is one line of JSON, then the event. It is joined from bytes to keep up with a storm."""
    rows = []
    for event_id, its_outcomes in outcomes.items():
        listed, payload = b",".join(map(_encoded, its_outcomes)), payloads.get(event_id, b"")
        rows.append((event_id, b'%s"outcomes":[%s]}\n%s' % (opening, listed, payload)))
    return rows


def _reply(refusal: str | None, opening: bytes) -> bytes:
    return b'%s"refusal":%s}\n' % (opening, json.dumps(refusal and to_stored(refusal)).encode())


@lru_cache(maxsize=1024)
def _encoded(outcome: Outcome) -> bytes:
    return json.dumps({name: to_stored(it) for name, it in outcome._asdict().items() if it is not None}).encode()


def _incident_row(incident: Incident, changes: Changes) -> tuple[Argument, ...]:
    text = search_text(incident) if incident.id in changes.reworded else ""
    if incident.is_live:
        return incident.id, codec.encode(incident), 1, incident.last_seen, text
    return incident.id, codec.encode(incident), 0, incident.ended_at, text


def _thread_row(thread: Thread, now: float) -> tuple[Argument, ...]:
    is_live = thread.is_live
    return thread.id, codec.encode(thread), int(is_live), int(thread.is_group), thread.touched_at if is_live else now


def _delivery_row(delivery: Delivery, shorten_from: int | None) -> tuple[Argument, ...]:
    """Only the script knows how long the outbox is, so a large event goes to it in both forms."""
    subject, whole, shortened = delivery.subject, codec.encode(delivery), b""
    is_large = shorten_from is not None and len(whole) > _WORTH_SHORTENING
    if is_large and isinstance(subject, Single) and subject.event.post_to is None:
        shortened = codec.encode(replace(delivery, subject=subject.shortened()))
    source = "" if isinstance(subject, Summary) else subject.event.source
    place = delivery.channel, delivery.id, int(delivery.lane), int(delivery.lane.is_critical)
    return *place, source, whole, shortened, shorten_from or 0


def _counts(outcomes: Mapping[str, list[Outcome]], changes: Changes) -> dict[str, int]:
    by_outcome = Counter(outcome.outcome for its_outcomes in outcomes.values() for outcome in its_outcomes)
    counts = {f"outcome:{name}": number for name, number in by_outcome.items()}
    return counts | {"routed": len(outcomes), "duplicates": changes.duplicates, "crowded": changes.crowded}

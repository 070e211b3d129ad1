"""The functions that programs call. None of them raises."""

from __future__ import annotations

from notif_router.producer.dispatch import dispatch
from notif_router.producer.receipt import Receipt, UnusableEventError, new_id
from notif_router.support.late_imports import late_imports
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

# Not from `typing`, which alone would cost more to import than this package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any, Literal

    from notif_router.producer.envelope import Envelope

_BATCH_SIZE = 500
_sealers: dict[str, Callable[[Any], Envelope]] = {}


def emit(
    event: str = "",
    message: object = "",
    *,
    source: str | None = None,
    severity: str | None = None,
    event_id: object = None,
    fingerprint: object = None,
    mode: str | None = None,
    error: BaseException | str | None = None,
    fields: Mapping[str, object] | None = None,
    **more_fields: object,
) -> Receipt:
    """Hand an event to the router. Never raises: the receipt says what became of it.

    `error` is an exception or text. The same `source`, `event` and `event_id` count once.
    `fingerprint` replaces the automatic grouping into incidents. `mode="manual"` is never posted.
    Any other keyword is a field, which routes can match on and posts show.
    """
    arguments = {
        "event": event,
        "message": message,
        "source": source,
        "severity": severity,
        "event_id": event_id,
        "fingerprint": fingerprint,
        "mode": mode,
        "error": error,
        "fields": fields,
        **more_fields,
    }
    return _send([_seal(arguments)])[0]


def recovered(
    event: str = "",
    message: object = "",
    *,
    source: str | None = None,
    fingerprint: object = None,
    fields: Mapping[str, object] | None = None,
    **more_fields: object,
) -> Receipt:
    """Say that a failure is over. Never raises: the receipt says what became of it.

    With a `fingerprint`, it closes the incidents that have it. Without one, it closes this source's live
    incidents of that event which have all the given fields. `message` is shown in the closing post.
    """
    arguments = {"event": event, "message": message, "source": source, "fingerprint": fingerprint, "fields": fields}
    return _send([_seal(arguments | more_fields, kind="recovery")])[0]


async def emit_async(event: str = "", message: object = "", **keywords: object) -> Receipt:
    """`emit` for asyncio. The wait for Redis happens in a thread, not in the event loop."""
    import asyncio

    sealed = [_seal({**keywords, "event": event, "message": message})]
    try:
        # Shielded, so that an alert raised by a task that is being cancelled still goes out.
        return (await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, _send, sealed)))[0]
    except RuntimeError:
        # There is no asyncio loop, or its executor has shut down.
        return _send(sealed)[0]


def emit_many(events: Iterable[Mapping[str, object]]) -> list[Receipt]:
    """Send dicts of `emit`'s arguments in few round trips. Gives one receipt each, in order."""
    receipts: list[Receipt] = []
    batch: list[Envelope | Receipt] = []
    for sealed in _seal_each(events):
        batch.append(sealed)
        if len(batch) == _BATCH_SIZE:
            receipts += _send(batch)
            batch = []
    return receipts + _send(batch)


def notify_system(event: str = "", message: object = "", **keywords: object) -> Receipt:
    """`emit`, with the field `audience` set to `system`."""
    return _send([_seal({**keywords, "event": event, "message": message, "audience": "system"})])[0]


def notify_business(event: str = "", message: object = "", **keywords: object) -> Receipt:
    """`emit`, with the field `audience` set to `business`."""
    return _send([_seal({**keywords, "event": event, "message": message, "audience": "business"})])[0]


def mattermost_post_message(channel: str, text: str) -> Receipt:
    """Post Markdown to a channel that the routing file names. Mentions and images are made inert."""
    return _send([_seal((channel, text), kind="message")])[0]


def _seal_each(events: Any) -> Iterator[Envelope | Receipt]:
    """If the caller's iterator fails, the events before the failure are kept, and one rejection follows them."""
    if isinstance(events, dict | str | bytes):
        events = [events]
    # Only the iterator can raise here, since `_seal` never does.
    with swallow("reading a list of events", foreign=True) as reading:
        for arguments in events:
            yield _seal(arguments)
    if reading.error is not None:
        yield _rejected(f"the list of events could not be read ({type(reading.error).__name__})")


def _seal(given: Any, *, kind: Literal["event", "message", "recovery"] = "event") -> Envelope | Receipt:
    with swallow("reading an event") as reading:
        seal = _sealers.get(kind) or _import_sealers()[kind]
        try:
            return seal(given)
        except UnusableEventError as error:
            return _rejected(str(error))
    return _rejected(Phrase("the event could not be read ({error})", error=type(reading.error).__name__))


def _import_sealers() -> dict[str, Callable[[Any], Envelope]]:
    """At first use, so that a program which never emits pays nothing for json and re."""
    with late_imports:
        from notif_router.producer.envelope import seal_in_its_run, seal_message, seal_recovery

    _sealers.update(event=seal_in_its_run, recovery=seal_recovery, message=lambda given: seal_message(*given))
    return _sealers


def _send(batch: list[Envelope | Receipt]) -> list[Receipt]:
    """Send the envelopes. An item that is already a receipt keeps its place among theirs."""
    envelopes = [item for item in batch if not isinstance(item, Receipt)]
    sent = iter(_dispatch_or_reject(envelopes))
    return [item if isinstance(item, Receipt) else next(sent) for item in batch]


def _dispatch_or_reject(envelopes: list[Envelope]) -> list[Receipt]:
    if not envelopes:
        return []
    with swallow("sending events") as sending:
        return dispatch(envelopes)
    reason = f"the event could not be sent ({type(sending.error).__name__})"
    return [Receipt(envelope.id, "rejected", reason) for envelope in envelopes]


def _rejected(reason: str) -> Receipt:
    return Receipt(new_id(), "rejected", reason)

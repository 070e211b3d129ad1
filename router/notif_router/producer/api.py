"""The functions that programs call. None of them raises."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import Envelope, UnusableEventError, new_id, seal
from notif_router.producer.receipt import Receipt
from notif_router.producer.repair import to_text

_BATCH = 500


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
    try:
        for arguments in [events] if isinstance(events, Mapping | str | bytes) else events:
            batch.append(_seal(arguments))
            if len(batch) == _BATCH:
                receipts += _send(batch)
                batch = []
    except Exception as error:
        batch.append(_rejected(f"the list of events could not be read ({to_text(error, 200)})"))
    return receipts + _send(batch)


def notify_system(event: str = "", message: object = "", **keywords: object) -> Receipt:
    """`emit`, with the field `audience` set to `system`."""
    return _send([_seal({**keywords, "event": event, "message": message, "audience": "system"})])[0]


def notify_business(event: str = "", message: object = "", **keywords: object) -> Receipt:
    """`emit`, with the field `audience` set to `business`."""
    return _send([_seal({**keywords, "event": event, "message": message, "audience": "business"})])[0]


def mattermost_post_message(channel: str, text: str) -> Receipt:
    """Post Markdown to a channel that the routing file names. Mentions and images are made inert."""
    name = "" if channel is None else to_text(channel, 200).strip()
    body = "" if text is None else to_text(text)
    if not name or not body.strip():
        return _rejected("the text is empty" if name else "no channel is named")
    return _send([_seal({"event": "message", "message": body}, post_to=name)])[0]


def _seal(arguments: object, post_to: str | None = None) -> Envelope | Receipt:
    try:
        if not isinstance(arguments, Mapping):
            return _rejected(f"expected a dict of emit's arguments, not {type(arguments).__name__}")
        return seal(arguments, post_to)
    except UnusableEventError as error:
        return _rejected(str(error))
    except Exception as error:
        return _rejected(f"the event could not be read ({type(error).__name__})")


def _send(batch: list[Envelope | Receipt]) -> list[Receipt]:
    envelopes = [item for item in batch if isinstance(item, Envelope)]
    try:
        sent = iter(dispatch(envelopes) if envelopes else ())
    except Exception as error:
        reason = f"the event could not be sent ({type(error).__name__})"
        sent = (Receipt(envelope.id, "rejected", reason) for envelope in envelopes)
    return [item if isinstance(item, Receipt) else next(sent) for item in batch]


def _rejected(reason: str) -> Receipt:
    return Receipt(new_id(), "rejected", reason)

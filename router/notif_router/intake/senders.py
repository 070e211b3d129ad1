"""Take in what another tool's parser has made of its request. It speaks for its own source, and for no other."""

import time
from collections.abc import Sequence
from urllib.parse import quote, unquote

from notif_router import limits
from notif_router.intake import records
from notif_router.producer.envelope import Envelope, seal, seal_recovery
from notif_router.producer.receipt import UnusableEventError
from notif_router.producer.runs.reports import seal_report
from notif_router.sources.senders.contract import Firing, Ignored, Item, Ran, Recovered
from notif_router.support.digests import digest
from notif_router.support.phrases import Phrase


def take(items: Sequence[Item], source: str) -> dict[str, object]:
    """Raises ValueError, in which case nothing was stored, and NotTakenError."""
    events, reports = seal_items(items, source)
    receipts = records.store("events", events) if events else []
    if reports:
        records.store("runs", reports)
    ignored = [item.reason for item in items if isinstance(item, Ignored)]
    return {"events": receipts, "beats": len(reports), "ignored": ignored}


def seal_items(items: Sequence[Item], source: str) -> tuple[list[Envelope], list[Envelope]]:
    """The events, and the reports of runs. Raises ValueError."""
    alerts = [item for item in items if isinstance(item, Firing | Recovered)]
    if len(alerts) > limits.EVENTS_IN_A_REQUEST:
        raise ValueError(Phrase("a request holds {count} alerts at most", count=limits.EVENTS_IN_A_REQUEST))
    try:
        events = [_seal_event(item, source) for item in alerts]
    except UnusableEventError as error:
        raise ValueError(str(error)) from None
    reports = []
    for run in (item for item in items if isinstance(item, Ran)):
        details, failure = records.cleaned(run.details), _seal_failure(run, source)
        reports.append(seal_report(run.job, source, run.says, failure, **details))
        if failure and "told_as" not in details:
            events.append(failure)
    return events, reports


def source_in_url(source: str) -> str:
    """Sentry's SDKs, and proxies, do not all keep a percent sign as it is. So a tilde stands for it."""
    return quote(source, safe="").replace("~", "%7E").replace("%", "~")


def source_from_url(segment: str) -> str:
    return unquote(segment.replace("~", "%"))


def _seal_event(item: Firing | Recovered, source: str) -> Envelope:
    keep: dict[str, object] = {}
    if item.since is not None:
        keep["firing_since"] = item.since
    if isinstance(item, Recovered):
        arguments = {"event": item.event, "message": item.message, "fingerprint": _own(source, item.fingerprint)}
        return seal_recovery(arguments | {"source": source}, keep=keep)
    if item.since is not None:
        keep["ongoing"] = True
    if item.variant:
        keep["variant"] = _own(source, item.variant)
    for name, words in (("about", item.about), ("ends", item.ends)):
        if words:
            # As digests, since one of the words may be a secret.
            keep[name] = [_own(source, word) for word in words]
    fingerprint = item.arguments.get("fingerprint")
    return seal(
        item.arguments | {"source": source, "fingerprint": fingerprint and _own(source, fingerprint)}, keep=keep
    )


def _seal_failure(run: Ran, source: str) -> Envelope | None:
    if run.failure is None:
        return None
    keep = records.marks_of_a_failed_run(run.job, source, run.details.get("shown_as") or run.details.get("run"))
    if isinstance(ended_at := run.details.get("at"), float):
        keep["at"] = min(ended_at, time.time())
    return seal(run.failure | {"source": source}, keep=keep)


def _own(source: str, fingerprint: str) -> str:
    """So that one source's key can neither add to another's incident nor close it."""
    return digest(f"{source}\0{fingerprint}")

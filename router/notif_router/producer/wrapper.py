"""Tell the `notif-router run` around this program that a failure was reported, so that it makes one alert."""

from __future__ import annotations

import contextlib
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from notif_router.producer.envelope import Envelope
    from notif_router.producer.receipt import Receipt

# A file that `run` has made. The last failure that was reported is kept in it.
REPORT_FILE = "ROUTER_RUN_REPORT"


def note_failures(path: str, envelopes: list[Envelope], receipts: list[Receipt]) -> None:
    for envelope, receipt in zip(reversed(envelopes), reversed(receipts), strict=True):
        if receipt.status != "rejected" and is_failure(envelope):
            # The file is never created here, since a daemon may outlive its `run`.
            with contextlib.suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_TRUNC), "wb") as file:
                file.write(envelope.payload)
            return


def is_failure(envelope: Envelope) -> bool:
    event = json.loads(envelope.payload)
    if event.get("mode") == "manual" or event.get("recovered"):
        return False
    if "severity" in event:
        return event["severity"] in ("error", "critical")
    return "error" in event or "error" in event["event"].lower() or "fail" in event["event"].lower()

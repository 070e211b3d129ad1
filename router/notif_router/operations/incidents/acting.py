"""Acknowledge, resolve and reopen incidents."""

from collections.abc import Sequence
from typing import Literal

import redis

from notif_router.limits import LONGEST_NOTE
from notif_router.model.incidents.command import Command
from notif_router.operations import OperationError
from notif_router.operations.incidents.commands import RefusedCommandError, carry_out
from notif_router.operations.incidents.listing import IncidentReport, describe_named, incidents_named
from notif_router.producer.receipt import new_id
from notif_router.producer.repair import to_text
from notif_router.support.phrases import Phrase, joined


def act(
    client: redis.Redis,
    action: Literal["ack", "resolve", "reopen", "note"],
    wanted: Sequence[str],
    by: str,
    reason: str = "",
) -> list[IncidentReport]:
    """Nothing is done if an id is unknown. One that is refused does not keep the others from being acted on."""
    if action == "note" and not reason.strip():
        raise OperationError(Phrase("A note needs a text."))
    ids = list(dict.fromkeys(key for one in wanted for key in incidents_named(client, one)))
    refusals = []
    for incident_id in ids:
        try:
            carry_out(client, Command(new_id(), action, incident_id, by, reason=to_text(reason.strip(), LONGEST_NOTE)))
        except RefusedCommandError as error:
            refusals.append(str(error))
    if refusals:
        said = joined(*refusals, by="; ")
        if done := len(ids) - len(refusals):
            said = joined(said, Phrase("It was done for the {count} other ids.", count=done), by=". ")
        raise OperationError(said)
    return describe_named(client, ids)

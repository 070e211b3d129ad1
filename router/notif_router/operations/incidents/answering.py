"""What a person says under a post, in its thread or on the page behind its link. It reaches that episode alone."""

from dataclasses import replace
from typing import Literal, NamedTuple

import redis

from notif_router.limits import DAY, LONGEST_NOTE
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.hold import NO_END, SILENCE, Silence
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.operations.incidents.commands import RefusedCommandError, carry_out
from notif_router.operations.incidents.listing import snapshot_behind
from notif_router.producer.repair import to_text
from notif_router.store.lookup.records import Records
from notif_router.support.phrases import Phrase

Action = Literal["ack", "resolve", "snooze", "mute", "note"]


class Answer(NamedTuple):
    # The same answer counts once.
    id: str
    action: Action
    by: str
    text: str = ""
    # For a snooze, or a mute with an end.
    seconds: float | None = None
    said_at: float = 0
    # In Mattermost: the author's mention, and the channel.
    mention: str = ""
    channel: str = ""


def answer_post(client: redis.Redis, incident_id: str, episode_id: str, answer: Answer) -> None:
    """Raises RefusedCommandError with what to tell the author, and OperationError if nothing has answered."""
    thread = snapshot_behind(client, incident_id, episode_id)
    if thread is None:
        raise RefusedCommandError(why_it_is_gone(client, incident_id))
    text = to_text(answer.text.strip(), LONGEST_NOTE)
    is_repeated = Records(client).history(answer.id) is not None
    if not is_repeated and (refusal := _refusal(thread, answer, text)):
        raise RefusedCommandError(refusal)
    command = Command(answer.id, "note", thread.id, answer.by, reason=text)
    command = replace(command, episode_id=thread.episode_id, said_at=answer.said_at)
    match answer.action:
        case "snooze" | "mute":
            silence = Silence(answer.by, text, {}, thread.id, answer.action, answer.mention, answer.channel)
            command = replace(command, command="silence", target=SILENCE + answer.id[:8], silence=silence)
            carry_out(client, replace(command, seconds=answer.seconds or NO_END))
        case _:
            carry_out(client, replace(command, command=answer.action))


def why_it_is_gone(client: redis.Redis, incident_id: str) -> str:
    """For a post whose own episode is no longer known."""
    records = Records(client)
    group = records.threads_by_id([incident_id]).get(incident_id)
    incidents = records.incidents_by_id(group.incident_ids if group else [incident_id])
    if any(incident.is_live for incident in incidents.values()):
        return Phrase("This was about an earlier time. The fault has come back since, so answer its latest post.")
    return Phrase("This incident is over.")


def _refusal(thread: Snapshot, answer: Answer, text: str) -> str | None:
    if answer.action == "note" and not text:
        return Phrase("A note needs a text.")
    if answer.seconds is not None and not 0 < answer.seconds <= 366 * DAY:
        return Phrase("That time is past, or more than a year away.")
    needs_it_live = answer.action in ("ack", "snooze") or (answer.action == "resolve" and not text)
    return Phrase("This incident is over.") if needs_it_live and thread.is_over else None

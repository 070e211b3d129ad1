"""A ping that Mattermost will not push to a phone."""

import redis

from notif_router.delivery.channel import Call
from notif_router.model.incidents.command import Command
from notif_router.model.rule import WHOLE_CHANNEL
from notif_router.store.outbox.listening import note_not_pushed
from notif_router.store.routing.commands import send_command
from notif_router.support.digests import digest
from notif_router.support.phrases import joined, labelled
from notif_router.transports.mattermost.listening import Listener


def follow_up(client: redis.Redis, listener: Listener, call: Call) -> None:
    """If nobody that it called will be told, the next step comes forward. Raises DeliveryError."""
    people = [name for name in call.names if name not in WHOLE_CHANNEL]
    reasons = {name: why for name in people if (why := listener.why_not_pushed(name[1:]))}
    if reasons and call.post_id:
        note_not_pushed(client, call.post_id, reasons)
    if len(reasons) < len(call.names):
        return
    thread, why = call.thread, joined(*(labelled(name, why) for name, why in reasons.items()), by=", ")
    # A post that fails is tried again and again, and must move only one step.
    about = f"{thread.delivery_id(call.outbox)} {call.post_id}"
    its_id = digest(about)
    command = Command(
        its_id, "unheard", thread.id, "", reason=why, episode_id=thread.episode_id, revision=thread.revision
    )
    send_command(client, command)

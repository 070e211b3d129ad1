"""Carry out a click on a button in Mattermost, and say how its post should now look."""

from collections.abc import Mapping

import redis

from notif_router.limits import HOUR
from notif_router.model.delivery import Delivery, Lane
from notif_router.model.progress import Progress
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls, is_about
from notif_router.operations import Report, silences
from notif_router.operations.incidents import act, thread_of
from notif_router.operations.language import words_in_force
from notif_router.producer.envelope import label
from notif_router.routing.schema import Channel
from notif_router.store import connection
from notif_router.store.records import Records
from notif_router.transports.mattermost.bot import props_of
from notif_router.transports.mattermost.post import post_of


def click(client: redis.Redis, variables: Mapping[str, str], context: Mapping[str, str], user: object) -> Report:
    """`context` has been checked against its signature. Gives Mattermost's kind of reply."""
    records, words, by = Records(client), words_in_force(client), label(user, 60) or "Mattermost"
    incident = records.incident(context["incident"])
    if incident is None or not is_about(context, incident):
        return {"ephemeral_text": words("This incident is over.")}
    # The post that was clicked stands for the group that has taken it over.
    incident = thread_of(client, incident)
    if incident.is_live and context["action"] == "silence":
        if not incident.silenced_by:
            silences.add(client, {}, incident=incident.id, seconds=HOUR, author=by, reason="")
    elif incident.is_live:
        act(client, "ack" if context["action"] == "ack" else "resolve", [incident.id], by)

    incident, now = records.incident(incident.id) or incident, connection.now(client)
    channel = incident.destination.channel
    delivery = Delivery(incident.delivery_id(channel), channel, Lane.EDIT, now, incident)
    told = (records.delivery(delivery.id)[0] or Progress()).told
    composer = Composer(words, Controls.of(Channel(buttons=True), variables), now, has_threads=told.root_id is not None)
    post = post_of(composer.notice(delivery, "edit", told))
    # This is the only way to change a webhook's post.
    return {"update": {"message": "", "props": props_of(post, told.root_key or "")}, "skip_slack_parsing": True}

"""Carry out a click on a button in Mattermost, and say how its post should now look."""

from collections.abc import Mapping
from typing import Any

import redis

from notif_router.limits import HOUR
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.delivery import Delivery, Lane
from notif_router.model.posts.progress import Progress
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls
from notif_router.notices.words import Words
from notif_router.operations.incidents import silences
from notif_router.operations.incidents.acting import act
from notif_router.operations.incidents.answering import why_it_is_gone
from notif_router.operations.incidents.listing import snapshot_behind
from notif_router.operations.language import words_for
from notif_router.producer.envelope import label
from notif_router.routing.schema import Channel
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.transports.mattermost.bot import props_of
from notif_router.transports.mattermost.post import post_of


def click(
    client: redis.Redis, variables: Mapping[str, str], context: Mapping[str, str], user: object, post_id: object
) -> dict[str, Any]:
    """`context` has been checked against its signature. Gives Mattermost's kind of reply."""
    words, by = words_for(client), label(user, 60) or "Mattermost"
    thread = snapshot_behind(client, context["incident"], context["episode"])
    if thread is None:
        return {"ephemeral_text": words(why_it_is_gone(client, context["incident"]))}
    # Only the post that is clicked can be changed by webhook, so the thread's other posts keep their buttons.
    was_over = not thread.is_live
    was_theirs = thread.acknowledgement is not None and thread.acknowledgement.by == by
    if thread.is_live and context["action"] == "silence":
        if not thread.silenced_by:
            silences.add(client, {}, incident=thread.id, seconds=HOUR, author=by, reason="")
    elif thread.is_live or (context["action"] == "ack" and not thread.is_over):
        act(client, "ack" if context["action"] == "ack" else "resolve", [thread.id], by)

    thread = snapshot_behind(client, context["incident"], context["episode"]) or thread
    reply = _updated_post(client, variables, thread, context, words, post_id)
    if was_over:
        reply["ephemeral_text"] = words("This incident is over.")
    elif was_theirs and context["action"] == "ack":
        reply["ephemeral_text"] = words("This incident was acknowledged already.")
    return reply


def _updated_post(
    client: redis.Redis,
    variables: Mapping[str, str],
    thread: Snapshot,
    context: Mapping[str, str],
    words: Words,
    post_id: object,
) -> dict[str, Any]:
    now, channel = connection.now(client), thread.channel
    delivery = Delivery(thread.delivery_id(channel), channel, Lane.EDIT, now, thread)
    progress = Records(client).delivery(delivery.id)[0] or Progress()
    told, message = progress.told, context.get("message", _message_of_the_root(progress))
    if told.root_id and post_id != told.root_id:
        # The button was on a reply, or in another channel. The bot edits its first posts by itself.
        return {"ephemeral_text": words("Done.")}
    controls = Controls.of(Channel(buttons=True), variables)
    composer = Composer(words, controls, now, has_threads=told.root_id is not None, message=message)
    post = post_of(composer.notice(delivery, "edit", told))
    return {"update": {"message": message, "props": props_of(post, told.root_key or "")}, "skip_slack_parsing": True}


def _message_of_the_root(progress: Progress) -> str:
    """Its mentions. An edit notifies nobody again."""
    posted = (it for it in progress.attempts if it.post_id == progress.told.root_id and it.pinged)
    return next((" ".join(attempt.pinged) for attempt in posted), "")

"""Post through an incoming webhook."""

import re
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError, Transport
from notif_router.support.bounded_http import Reply
from notif_router.support.phrases import Phrase
from notif_router.transports.markdown import BREAK
from notif_router.transports.mattermost.post import Post, post_of
from notif_router.transports.mattermost.server import Server, error_id, tidy_url

# No channel's name can hold a space.
_IMPOSSIBLE_CHANNEL = "notif-router doctor probe"


class Webhook(Transport):
    name = "Mattermost"
    checks_the_server = True

    def __init__(self, url: str, *, channel: str | None, setting: str, ca_file: str | None = None) -> None:
        """`channel` is None for a hook of the channel's own: such hooks are often locked."""
        self._url = tidy_url(url, setting)
        self._channel = channel
        self._setting = setting
        hook_id = urlsplit(self._url).path.rpartition("/")[2]
        if not hook_id:
            mend = Phrase("Copy the whole address of the incoming webhook. It ends with /hooks/ and an id.")
            raise DeliveryError(
                Phrase("{setting} is a server's address, not a webhook's", setting=setting), mend, blocked=True
            )
        self._server = Server(self._url, secret=hook_id, setting=setting, ca_file=ca_file)

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> None:
        reply = self._server.request("POST", self._url, self._payload(post_of(notice, minimal=minimal)))
        if not _is_ok(reply):
            raise self._failure(reply)

    def check(self) -> str:
        # Mattermost looks the hook up before the channel, so only a live hook can answer "no such channel".
        reply = self._server.request("POST", self._url, {"text": "probe", "channel": _IMPOSSIBLE_CHANNEL})
        if not (_is_ok(reply) or (reply.status in (403, 404) and "webhook" in error_id(reply))):
            raise self._failure(reply)
        if self._channel is None:
            return Phrase("its own webhook is live")
        return Phrase("the webhook is live; only --send shows whether the channel exists and the hook is not locked")

    def _payload(self, post: Post) -> dict[str, Any]:
        payload: dict[str, Any] = {"username": "notif-router"}
        if self._channel:
            payload["channel"] = self._channel
        if post.message:
            payload["text"] = _safe_from_slack_rewriting(post.message, in_attachment=False)
        if post.is_urgent:
            payload["priority"] = {"priority": "urgent"}
        if post.props:
            payload["props"] = post.props
        if attachment := post.attachment:
            safe = partial(_safe_from_slack_rewriting, in_attachment=True)
            fields = [field | {"value": safe(field["value"])} for field in attachment["fields"]]
            texts = {name: safe(attachment[name]) for name in ("title", "text", "fallback")}
            payload["attachments"] = [attachment | texts | {"fields": fields}]
        return payload

    def _failure(self, reply: Reply) -> DeliveryError:
        error = self._at_face_value(reply)
        if reply.status in (400, 404) and error_id(reply):
            return self._server.unless_its_database_is_down(error, reply)
        return error

    def _at_face_value(self, reply: Reply) -> DeliveryError:
        """Recent servers give most errors the same id, so the status must tell them apart."""
        setting, channel, reported = self._setting, self._channel or Phrase("its channel"), error_id(reply)
        if reply.status == 501:
            mend = Phrase("Enable Incoming Webhooks in Mattermost's System Console, under Integrations.")
            return DeliveryError(Phrase("incoming webhooks are switched off (HTTP 501)"), mend, blocked=True)
        if reply.status == 400 and reported and "decode" not in reported and "parse" not in reported:
            user = Phrase(", or there is no user {name}", name=channel) if channel.startswith("@") else ""
            return DeliveryError(
                Phrase("the webhook is unknown or was deleted{or_else} (HTTP 400)", or_else=user),
                Phrase("Make a new incoming webhook, and put its address in {setting}.", setting=setting),
                blocked=True,
                may_be_the_post=True,
                answer=self._server.answer_in(reply),
            )
        if reply.status == 404 and reported:
            return DeliveryError(
                Phrase("the channel {name} was not found in the webhook's team (HTTP 404)", name=channel),
                Phrase("Create or unarchive the channel. The routing file must use the name in its URL."),
                blocked=True,
            )
        if reply.status == 403 and reported:
            return DeliveryError(
                Phrase(
                    "the webhook is locked to another channel, or its owner cannot read {channel} (HTTP 403)",
                    channel=channel,
                ),
                Phrase(
                    'Untick "Lock to this channel" on the webhook and add its owner to the channel, '
                    'or give the channel its own "webhook_url" in the routing file.'
                ),
                blocked=True,
            )
        return self._server.failure(reply)


def _is_ok(reply: Reply) -> bool:
    return reply.status == 200 and reply.body.strip() == b"ok"


def _safe_from_slack_rewriting(text: str, *, in_attachment: bool) -> str:
    """A webhook turns <!channel> into a mention and <a|b> into a link, even in code and across lines."""
    if "<" not in text:
        return text
    text = re.sub(r"<(?=[!@])", "<" + BREAK, text)
    parts = [text] if in_attachment else text.split("\n")
    return "\n".join(map(_without_enclosed_pipes, parts))


def _without_enclosed_pipes(text: str) -> str:
    start, end = text.find("<"), text.rfind(">")
    if not 0 <= start < end:
        return text
    return text[:start] + text[start:end].replace("|", "¦") + text[end:]

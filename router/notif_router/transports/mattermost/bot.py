"""Post, reply and edit as a bot, through the REST API v4."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from notif_router.model.finding import Finding
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import RootGoneError, Transport
from notif_router.support.phrases import Phrase
from notif_router.transports.mattermost.api import Api, says_no
from notif_router.transports.mattermost.post import Post, post_of
from notif_router.transports.mattermost.server import error_id, json_body

KEY_PROP = "notif_router_id"
_MOST_NOTIFIED = 1000


class Bot(Transport):
    name = "Mattermost"
    checks_the_server = True

    def __init__(self, api: Api) -> None:
        self.api = api
        self.threads = self
        api.callbacks = self._callbacks

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> str:
        post = post_of(notice, minimal=minimal)
        payload: dict[str, Any] = {
            "channel_id": self.api.channel_id(),
            "root_id": root_id or "",
            "message": post.message,
            "props": props_of(post, key),
            "pending_post_id": key,
        }
        # Mattermost refuses a priority on a reply.
        priority = {"metadata": {"priority": {"priority": "urgent"}}} if post.is_urgent and not root_id else {}
        reply = self.api.request("POST", "/posts", payload | priority)
        if priority and ("priority" in error_id(reply) or reply.status == 501):
            reply = self.api.request("POST", "/posts", payload)
        # A server that is without its database gives these two answers too.
        if root_id and "root_id" in error_id(reply):
            self._require_post(root_id)
            raise self.api.server.database_is_down(reply)
        if error_id(reply) == "api.context.invalid_param.app_error":
            raise self.api.server.database_is_down(reply)
        return str(self.api.expect(reply, "id")["id"])

    def edit(self, post_id: str, notice: Notice, *, key: str) -> bool:
        # `message` is left out: it holds the mentions, and sending it is what a time limit forbids.
        props = props_of(post_of(notice), key) | self._props_of_the_server
        reply = self.api.request("PUT", f"/posts/{post_id}/patch", {"props": props})
        if reply.status not in (400, 403, 404) or not error_id(reply):
            return bool(self.api.expect(reply, "id"))
        # A deleted post and a missing permission get the same answer.
        self._require_post(post_id)
        if "deleted" in error_id(reply) or "archived" in error_id(reply):
            raise self.api.failure(reply)
        if reply.status == 403:
            # A bot that has left its channel can still read it. The edit is owed until the bot is back.
            self.check()
        return False

    @property
    def own_name(self) -> str:
        return str(self.api.me.get("username"))

    @property
    def _props_of_the_server(self) -> dict[str, str]:
        """A patch replaces all of a post's props, those that the server gave it included."""
        return {"from_bot": "true"} if self.api.me.get("is_bot") else {}

    def _require_post(self, post_id: str) -> None:
        """Raises RootGoneError only if it was really deleted."""
        looked_up = self.api.request("GET", f"/posts/{post_id}")
        if looked_up.status == 404 and error_id(looked_up):
            raise RootGoneError
        if looked_up.status == 500 and error_id(looked_up):
            raise self.api.server.database_is_down(looked_up)
        self.api.expect(looked_up, "id")

    def find(self, key: str, since: float) -> list[str]:
        made = [post for post in self.api.posts_since(since) if (post.get("props") or {}).get(KEY_PROP) == key]
        return list(dict.fromkeys(post["id"] for post in sorted(made, key=lambda post: post["create_at"])))

    def delete(self, post_id: str) -> None:
        reply = self.api.request("DELETE", f"/posts/{post_id}")
        if reply.status != 200 and not (reply.status in (403, 404) and error_id(reply)):
            raise self.api.failure(reply)

    def check(self) -> str:
        me = self.api.get("/users/me", "id")
        reply = self.api.request("GET", f"/channels/{self.api.channel_id()}/members/{me['id']}")
        # Finding a public channel does not prove that the bot may post in it.
        if reply.status in (403, 404) and error_id(reply) not in ("", "api.context.404.app_error"):
            raise self.api.not_a_member(reply)
        return Phrase("the bot @{name} can reach it", name=me.get("username"))

    def check_mentions(self, mentions: Sequence[str]) -> list[Finding]:
        problems = [self._why_unheard(name.removeprefix("@")) for name in mentions]
        return list(dict.fromkeys(filter(None, problems)))

    def _why_unheard(self, name: str) -> Finding | None:
        """Mattermost posts such a mention without a word, and notifies nobody."""
        if name in ("channel", "all", "here"):
            return self._why_the_channel_is_unheard(name)
        user = self.api.user_named(name)
        if user is None:
            if self._is_a_group(name):
                return None
            return Finding(
                "Mattermost",
                Phrase("@{name} would ping nobody: there is no such user", name=name),
                Phrase("Correct the name in the routing file."),
            )
        if user.get("delete_at"):
            return Finding(
                "Mattermost",
                Phrase("@{name} would ping nobody: the user is deactivated", name=name),
                Phrase("Mention someone else."),
            )
        if says_no(self.api.request("GET", f"/channels/{self.api.channel_id()}/members/{user['id']}")):
            cause = Phrase(
                "@{name} would ping nobody: the user is not a member of {channel}", name=name, channel=self.api.channel
            )
            return Finding("Mattermost", cause, Phrase("Add them to the channel, or mention someone else."))
        return None

    def _why_the_channel_is_unheard(self, name: str) -> Finding | None:
        stats = json_body(self.api.request("GET", f"/channels/{self.api.channel_id()}/stats"))
        members = stats.get("member_count", 0) if isinstance(stats, dict) else 0
        if members <= _MOST_NOTIFIED:
            return None
        # A bot cannot read the server's own limit.
        cause = Phrase(
            "@{name} would ping nobody: the channel has {count} members, and the usual limit is {most}",
            name=name,
            count=members,
            most=_MOST_NOTIFIED,
        )
        return Finding(
            "Mattermost", cause, Phrase("Mention people by name, or raise MaxNotificationsPerChannel."), "warning"
        )

    def _is_a_group(self, name: str) -> bool:
        groups = json_body(self.api.request("GET", f"/groups?q={quote(name, safe='')}&filter_allow_reference=true"))
        return isinstance(groups, list) and any(group.get("name") == name for group in groups)


def props_of(post: Post, key: str) -> dict[str, Any]:
    # `pending_post_id` is not stored, so the key is put where a later search can find it.
    props = post.props | {KEY_PROP: key}
    if post.attachment:
        props["attachments"] = [post.attachment]
    return props

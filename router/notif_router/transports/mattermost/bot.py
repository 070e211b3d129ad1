"""Post, reply and edit as a bot, through the REST API v4."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from notif_router.model.finding import Finding
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError, RootGoneError, Transport
from notif_router.support.bounded_http import Reply
from notif_router.support.phrases import Phrase
from notif_router.transports.mattermost.post import Post, post_of
from notif_router.transports.mattermost.server import Server, error_id, json_body, tidy_url

_KEY_PROP = "notif_router_id"
_CLOCK_SKEW = 600
_PAGE = 200
_MOST_PAGES = 25
_MOST_NOTIFIED = 1000


class Bot(Transport):
    name = "Mattermost"
    checks_the_server = True

    def __init__(
        self, url: str, token: str, *, team: str, channel: str, settings: tuple[str, str], ca_file: str | None
    ) -> None:
        """`settings` name where the address and the token came from, for error messages."""
        url_setting, self._token_setting = settings
        token = token.strip("\"'").removeprefix("Bearer ").strip()
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise DeliveryError(
                Phrase("{setting} is not a token", setting=self._token_setting), Phrase("Copy it again."), blocked=True
            )
        self._api = tidy_url(url, url_setting).removesuffix("/api/v4") + "/api/v4"
        self._headers = {"Authorization": f"Bearer {token}"}
        self._team = team
        self._channel = channel
        self._channel_id: str | None = None
        self._server = Server(self._api, secret=token, setting=url_setting, ca_file=ca_file)
        self.threads = self

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> str:
        post = post_of(notice, minimal=minimal)
        payload: dict[str, Any] = {
            "channel_id": self._find_channel(),
            "root_id": root_id or "",
            "message": post.message,
            "props": props_of(post, key),
            "pending_post_id": key,
        }
        # Mattermost refuses a priority on a reply.
        priority = {"metadata": {"priority": {"priority": "urgent"}}} if post.is_urgent and not root_id else {}
        reply = self._request("POST", "/posts", payload | priority)
        if priority and ("priority" in error_id(reply) or reply.status == 501):
            reply = self._request("POST", "/posts", payload)
        # A server that is without its database gives these two answers too.
        if root_id and "root_id" in error_id(reply):
            self._require_post(root_id)
            raise self._server.database_is_down(reply)
        if error_id(reply) == "api.context.invalid_param.app_error":
            raise self._server.database_is_down(reply)
        return str(self._expect(reply, "id")["id"])

    def edit(self, post_id: str, notice: Notice, *, key: str) -> bool:
        # `message` is left out: it holds the mentions, and sending it is what a time limit forbids.
        props = props_of(post_of(notice), key) | self._props_of_the_server
        reply = self._request("PUT", f"/posts/{post_id}/patch", {"props": props})
        if reply.status not in (400, 403, 404) or not error_id(reply):
            return bool(self._expect(reply, "id"))
        # A deleted post and a missing permission get the same answer.
        self._require_post(post_id)
        if "deleted" in error_id(reply) or "archived" in error_id(reply):
            raise self._failure(reply)
        if reply.status == 403:
            # A bot that has left its channel can still read it. The edit is owed until the bot is back.
            self.check()
        return False

    @cached_property
    def _props_of_the_server(self) -> dict[str, str]:
        """A patch replaces all of a post's props, those that the server gave it included."""
        return {"from_bot": "true"} if self._get("/users/me", "id").get("is_bot") else {}

    def _require_post(self, post_id: str) -> None:
        """Raises RootGoneError only if it was really deleted."""
        looked_up = self._request("GET", f"/posts/{post_id}")
        if looked_up.status == 404 and error_id(looked_up):
            raise RootGoneError
        if looked_up.status == 500 and error_id(looked_up):
            raise self._server.database_is_down(looked_up)
        self._expect(looked_up, "id")

    def find(self, key: str, since: float) -> list[str]:
        made = [post for post in self._posts_since(since) if (post.get("props") or {}).get(_KEY_PROP) == key]
        return list(dict.fromkeys(post["id"] for post in sorted(made, key=lambda post: post["create_at"])))

    def delete(self, post_id: str) -> None:
        reply = self._request("DELETE", f"/posts/{post_id}")
        if reply.status != 200 and not (reply.status in (403, 404) and error_id(reply)):
            raise self._failure(reply)

    def check(self) -> str:
        me = self._get("/users/me", "id")
        reply = self._request("GET", f"/channels/{self._find_channel()}/members/{me['id']}")
        # Finding a public channel does not prove that the bot may post in it.
        if reply.status in (403, 404) and error_id(reply) not in ("", "api.context.404.app_error"):
            raise self._not_a_member(reply)
        return Phrase("the bot @{name} can reach it", name=me.get("username"))

    def check_mentions(self, mentions: Sequence[str]) -> list[Finding]:
        problems = [self._why_unheard(name.removeprefix("@")) for name in mentions]
        return list(dict.fromkeys(filter(None, problems)))

    def _why_unheard(self, name: str) -> Finding | None:
        """Mattermost posts such a mention without a word, and notifies nobody."""
        if name in ("channel", "all", "here"):
            return self._why_the_channel_is_unheard(name)
        reply = self._request("GET", f"/users/username/{quote(name, safe='')}")
        if _says_no(reply):
            if self._is_a_group(name):
                return None
            return Finding(
                "Mattermost",
                Phrase("@{name} would ping nobody: there is no such user", name=name),
                Phrase("Correct the name in the routing file."),
            )
        user = self._expect(reply, "id")
        if user.get("delete_at"):
            return Finding(
                "Mattermost",
                Phrase("@{name} would ping nobody: the user is deactivated", name=name),
                Phrase("Mention someone else."),
            )
        if _says_no(self._request("GET", f"/channels/{self._find_channel()}/members/{user['id']}")):
            cause = Phrase(
                "@{name} would ping nobody: the user is not a member of {channel}", name=name, channel=self._channel
            )
            return Finding("Mattermost", cause, Phrase("Add them to the channel, or mention someone else."))
        return None

    def _why_the_channel_is_unheard(self, name: str) -> Finding | None:
        stats = json_body(self._request("GET", f"/channels/{self._find_channel()}/stats"))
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
        groups = json_body(self._request("GET", f"/groups?q={quote(name, safe='')}&filter_allow_reference=true"))
        return isinstance(groups, list) and any(group.get("name") == name for group in groups)

    def _posts_since(self, since: float) -> Iterator[dict[str, Any]]:
        # By page, because the `since` query picks 1,000 rows before it sorts, and so proves no absence.
        for page in range(_MOST_PAGES):
            listing = self._get(f"/channels/{self._find_channel()}/posts?page={page}&per_page={_PAGE}", "order")
            posts = [listing["posts"][post_id] for post_id in listing["order"] or ()]
            yield from (post for post in posts if not post.get("delete_at"))
            if len(posts) < _PAGE or posts[-1]["create_at"] / 1000 < since - _CLOCK_SKEW:
                return

    def _find_channel(self) -> str:
        if self._channel.startswith("@"):
            # At each post, since Mattermost takes a message for a user who has been deactivated.
            user = self._active_user()
            self._channel_id = self._channel_id or str(self._direct_channel(user)["id"])
        self._channel_id = self._channel_id or str(self._team_channel()["id"])
        return self._channel_id

    def _team_channel(self) -> dict[str, Any]:
        team = self._team.lower() or self._only_team()
        reply = self._request("GET", f"/teams/name/{quote(team, safe='')}/channels/name/{self._channel}")
        if reply.status == 404 and error_id(reply).startswith("app.channel"):
            cause = Phrase(
                "the channel {name} was not found in the team {team} (HTTP 404)", name=self._channel, team=team
            )
            mend = Phrase("Create or unarchive it and invite the bot. The routing file must use the name in its URL.")
            raise self._server.unless_its_database_is_down(DeliveryError(cause, mend, blocked=True), reply)
        if reply.status == 404 and error_id(reply):
            mend = Phrase("Set ROUTER_MATTERMOST_TEAM, or the channel's \"team\", to the name in the team's URL.")
            error = DeliveryError(Phrase("the team {team} was not found (HTTP 404)", team=team), mend, blocked=True)
            raise self._server.unless_its_database_is_down(error, reply)
        return self._expect(reply, "id")

    def _only_team(self) -> str:
        reply = self._request("GET", "/users/me/teams")
        teams = json_body(reply)
        if reply.status == 200 and isinstance(teams, list) and len(teams) == 1:
            return str(teams[0]["name"])
        if reply.status not in (200, 404):
            raise self._failure(reply)
        mend = Phrase("Set ROUTER_MATTERMOST_TEAM to the name in the team's URL, and add the bot to that team.")
        raise DeliveryError(Phrase("no team is set, and the bot is not in exactly one"), mend, blocked=True)

    def _active_user(self) -> dict[str, Any]:
        reply = self._request("GET", f"/users/username/{self._channel[1:]}")
        if reply.status == 404 and error_id(reply):
            mend = Phrase("Correct the name in the routing file.")
            raise DeliveryError(Phrase("there is no user {name} (HTTP 404)", name=self._channel), mend, blocked=True)
        user = self._expect(reply, "id")
        if user.get("delete_at"):
            mend = Phrase("Correct the name in the routing file.")
            raise DeliveryError(Phrase("the user {name} is deactivated", name=self._channel), mend, blocked=True)
        return user

    def _direct_channel(self, user: dict[str, Any]) -> dict[str, Any]:
        members = [self._get("/users/me", "id")["id"], user["id"]]
        return self._expect(self._request("POST", "/channels/direct", members), "id")

    def _request(self, method: str, path: str, payload: object = None) -> Reply:
        for callback in self._callbacks:
            callback()
        return self._server.request(method, self._api + path, payload, self._headers)

    def _get(self, path: str, needed: str) -> dict[str, Any]:
        return self._expect(self._request("GET", path), needed)

    def _expect(self, reply: Reply, needed: str) -> dict[str, Any]:
        body = json_body(reply)
        if reply.status in (200, 201) and isinstance(body, dict) and needed in body:
            return body
        raise self._failure(reply)

    def _failure(self, reply: Reply) -> DeliveryError:
        reported = error_id(reply)
        if reply.status == 401:
            mend = Phrase(
                "Put a valid token in {setting} in .env, and check that the bot is enabled.",
                setting=self._token_setting,
            )
            error = DeliveryError(Phrase("the token was refused (HTTP 401)"), mend, blocked=True)
            return self._server.unless_its_database_is_down(error, reply)
        if "deleted" in reported:
            # The channel may be made again under the same name, with another id.
            self._channel_id = None
            mend = Phrase("Unarchive it, or route to another channel.")
            return DeliveryError(
                Phrase("the channel {name} is archived (HTTP 400)", name=self._channel), mend, blocked=True
            )
        if reply.status == 403 and reported:
            self._channel_id = None
            return self._not_a_member(reply)
        return self._server.failure(reply)

    def _not_a_member(self, reply: Reply) -> DeliveryError:
        return DeliveryError(
            Phrase("the bot is not a member of {channel} (HTTP {status})", channel=self._channel, status=reply.status),
            Phrase("Add the bot to the team, then invite it to the channel."),
            blocked=True,
        )


def _says_no(reply: Reply) -> bool:
    """As opposed to a server that does not have the route."""
    return reply.status in (400, 404) and error_id(reply) not in ("", "api.context.404.app_error")


def props_of(post: Post, key: str) -> dict[str, Any]:
    # `pending_post_id` is not stored, so the key is put where a later search can find it.
    props = post.props | {_KEY_PROP: key}
    if post.attachment:
        props["attachments"] = [post.attachment]
    return props

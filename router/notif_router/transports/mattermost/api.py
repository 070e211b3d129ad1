"""The REST API v4, as a bot calls it about one channel. Each method raises DeliveryError."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

from notif_router.model.posts.transport import DeliveryError
from notif_router.support.bounded_http import Reply
from notif_router.support.phrases import Phrase
from notif_router.transports.mattermost.server import Server, error_id, json_body, tidy_url

_CLOCK_SKEW = 600
_PAGE = 200
_MOST_PAGES = 25


class Api:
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
        self.channel = channel
        self._known_id: str | None = None
        self.server = Server(self._api, secret=token, setting=url_setting, ca_file=ca_file)
        # Called before each request.
        self.callbacks: list[Callable[[], None]] = []

    @cached_property
    def me(self) -> dict[str, Any]:
        reply = self.request("GET", "/users/me")
        if reply.status == 500 and error_id(reply):
            raise self.server.database_is_down(reply)
        return self.expect(reply, "id")

    def user_named(self, name: str) -> dict[str, Any] | None:
        reply = self.request("GET", f"/users/username/{quote(name, safe='')}")
        return None if says_no(reply) else self.expect(reply, "id")

    def posts_since(self, since: float) -> Iterator[dict[str, Any]]:
        # By page, because the `since` query picks 1,000 rows before it sorts, and so proves no absence.
        for page in range(_MOST_PAGES):
            listing = self.get(f"/channels/{self.channel_id()}/posts?page={page}&per_page={_PAGE}", "order")
            posts = [listing["posts"][post_id] for post_id in listing["order"] or ()]
            yield from (post for post in posts if not post.get("delete_at"))
            if len(posts) < _PAGE or posts[-1]["create_at"] / 1000 < since - _CLOCK_SKEW:
                return

    def channel_id(self) -> str:
        if self.channel.startswith("@"):
            # At each post, since Mattermost takes a message for a user who has been deactivated.
            user = self._active_user()
            self._known_id = self._known_id or str(self._direct_channel(user)["id"])
        self._known_id = self._known_id or str(self._team_channel()["id"])
        return self._known_id

    def _team_channel(self) -> dict[str, Any]:
        team = self._team.lower() or self._only_team()
        reply = self.request("GET", f"/teams/name/{quote(team, safe='')}/channels/name/{self.channel}")
        if reply.status == 404 and error_id(reply).startswith("app.channel"):
            cause = Phrase(
                "the channel {name} was not found in the team {team} (HTTP 404)", name=self.channel, team=team
            )
            mend = Phrase("Create or unarchive it and invite the bot. The routing file must use the name in its URL.")
            raise self.server.unless_its_database_is_down(DeliveryError(cause, mend, blocked=True), reply)
        if reply.status == 404 and error_id(reply):
            mend = Phrase("Set ROUTER_MATTERMOST_TEAM, or the channel's \"team\", to the name in the team's URL.")
            error = DeliveryError(Phrase("the team {team} was not found (HTTP 404)", team=team), mend, blocked=True)
            raise self.server.unless_its_database_is_down(error, reply)
        return self.expect(reply, "id")

    def _only_team(self) -> str:
        reply = self.request("GET", "/users/me/teams")
        teams = json_body(reply)
        if reply.status == 200 and isinstance(teams, list) and len(teams) == 1:
            return str(teams[0]["name"])
        if reply.status not in (200, 404):
            raise self.failure(reply)
        mend = Phrase("Set ROUTER_MATTERMOST_TEAM to the name in the team's URL, and add the bot to that team.")
        raise DeliveryError(Phrase("no team is set, and the bot is not in exactly one"), mend, blocked=True)

    def _active_user(self) -> dict[str, Any]:
        reply = self.request("GET", f"/users/username/{self.channel[1:]}")
        if reply.status == 404 and error_id(reply):
            mend = Phrase("Correct the name in the routing file.")
            raise DeliveryError(Phrase("there is no user {name} (HTTP 404)", name=self.channel), mend, blocked=True)
        user = self.expect(reply, "id")
        if user.get("delete_at"):
            mend = Phrase("Correct the name in the routing file.")
            raise DeliveryError(Phrase("the user {name} is deactivated", name=self.channel), mend, blocked=True)
        return user

    def _direct_channel(self, user: dict[str, Any]) -> dict[str, Any]:
        members = [self.me["id"], user["id"]]
        return self.expect(self.request("POST", "/channels/direct", members), "id")

    def request(self, method: str, path: str, payload: object = None) -> Reply:
        for callback in self.callbacks:
            callback()
        return self.server.request(method, self._api + path, payload, self._headers)

    def get(self, path: str, needed: str) -> dict[str, Any]:
        return self.expect(self.request("GET", path), needed)

    def expect(self, reply: Reply, needed: str) -> dict[str, Any]:
        body = json_body(reply)
        if reply.status in (200, 201) and isinstance(body, dict) and needed in body:
            return body
        raise self.failure(reply)

    def failure(self, reply: Reply) -> DeliveryError:
        reported = error_id(reply)
        if reply.status == 401:
            mend = Phrase(
                "Put a valid token in {setting} in .env, and check that the bot is enabled.",
                setting=self._token_setting,
            )
            error = DeliveryError(Phrase("the token was refused (HTTP 401)"), mend, blocked=True)
            return self.server.unless_its_database_is_down(error, reply)
        if "deleted" in reported:
            # The channel may be made again under the same name, with another id.
            self._known_id = None
            mend = Phrase("Unarchive it, or route to another channel.")
            return DeliveryError(
                Phrase("the channel {name} is archived (HTTP 400)", name=self.channel), mend, blocked=True
            )
        if reply.status == 403 and reported:
            self._known_id = None
            return self.not_a_member(reply)
        return self.server.failure(reply)

    def not_a_member(self, reply: Reply) -> DeliveryError:
        return DeliveryError(
            Phrase("the bot is not a member of {channel} (HTTP {status})", channel=self.channel, status=reply.status),
            Phrase("Add the bot to the team, then invite it to the channel."),
            blocked=True,
        )


def says_no(reply: Reply) -> bool:
    """As opposed to a server that does not have the route."""
    return reply.status in (400, 404) and error_id(reply) not in ("", "api.context.404.app_error")

"""Read what people have said to the bot in one channel, and ask who they are. Each method raises DeliveryError."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from notif_router.model.posts.heard import Heard, OurPost
from notif_router.support.digests import digest
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase
from notif_router.transports.mattermost.api import Api, says_no
from notif_router.transports.mattermost.bot import KEY_PROP
from notif_router.transports.mattermost.server import json_body

Post = dict[str, Any]

_REACTIONS = {"eyes": "ack", "white_check_mark": "resolve", "heavy_check_mark": "resolve"}
# An answer with so many posts may have gaps.
_MOST_POSTS = 1000
_NOT_PUSHED = {"dnd": Phrase("do not disturb"), "ooo": Phrase("out of office")}


class Reading(NamedTuple):
    # Oldest first.
    heard: list[Heard]
    until: float
    # Those of our own posts that it holds.
    keys: set[str]


class Listener:
    def __init__(self, api: Api) -> None:
        self._api = api

    def read(self, since: float, live_roots: Callable[[], list[str]]) -> Reading:
        """One request, unless the channel has been very busy."""
        listing = self._api.get(f"/channels/{self._api.channel_id()}/posts?since={int(since * 1000)}", "order")
        rows = list(as_dict(listing.get("posts")).values())
        if len(listing["order"] or ()) >= _MOST_POSTS:
            rows += [*self._api.posts_since(since), *self._posts_by_id(live_roots())]
        posts = {post["id"]: post for post in rows if not post.get("delete_at")}
        heard = [it for post in posts.values() for it in self._heard_in(post, posts, since)]
        until = max((post.get("update_at", 0) / 1000 for post in rows), default=0)
        keys = {ours.key for ours in map(self._as_ours, posts.values()) if ours}
        return Reading(sorted(heard, key=lambda it: it.at), until, keys)

    def person(self, user_id: str) -> str | None:
        """Their username. None for a bot, and for an account that is gone."""
        reply = self._api.request("GET", f"/users/{quote(user_id, safe='')}")
        user = {} if says_no(reply) else self._api.expect(reply, "id")
        return None if user.get("is_bot") else user.get("username")

    def why_not_pushed(self, name: str) -> str | None:
        """None where it will be, or where that cannot be known, as for a group."""
        user = self._api.user_named(name)
        if user is None:
            return None
        if user.get("delete_at"):
            return Phrase("deactivated")
        return _NOT_PUSHED.get(self._api.get(f"/users/{user['id']}/status", "status")["status"])

    def _heard_in(self, post: Post, posts: dict[str, Post], since: float) -> Iterator[Heard]:
        root_id, ours = post.get("root_id") or post["id"], self._as_ours(post)
        for reaction in (as_dict(post.get("metadata")).get("reactions") or ()) if ours else ():
            at, word = reaction.get("create_at", 0) / 1000, _REACTIONS.get(reaction.get("emoji_name"))
            if word and at > since and reaction["user_id"] != self._api.me["id"]:
                its_id = _digest(post["id"], reaction["user_id"], word, at)
                yield Heard(its_id, at, reaction["user_id"], word, root_id, ours, is_a_reaction=True)
        at = post["create_at"] / 1000
        if at > since and (text := self._words_to_us(post)) is not None:
            root = posts.get(root_id) or next(iter(self._posts_by_id([root_id])), None)
            yield Heard(_digest(post["id"]), at, post["user_id"], text, root_id, self._as_ours(root) if root else None)

    def _words_to_us(self, post: Post) -> str | None:
        props = as_dict(post.get("props"))
        is_from_a_program = any(str(props.get(name)).lower() == "true" for name in ("from_webhook", "from_bot"))
        if is_from_a_program or post.get("type") or post["user_id"] == self._api.me["id"]:
            return None
        message = post.get("message", "").strip()
        name = re.match(rf"(?i)@{re.escape(self._api.me['username'])}(?![\w-]|\.\w)[\s:,.]*", message)
        if name:
            return str(message[name.end() :])
        return message if self._api.channel.startswith("@") else None

    def _as_ours(self, post: Post) -> OurPost | None:
        """Anyone can put our key on a post, but not our user's id."""
        key = as_dict(post.get("props")).get(KEY_PROP)
        if post["user_id"] != self._api.me["id"] or not isinstance(key, str):
            return None
        return OurPost(post["id"], key, post["create_at"] / 1000)

    def _posts_by_id(self, ids: list[str]) -> list[Post]:
        if not ids:
            return []
        reply = self._api.request("POST", "/posts/ids", ids[:_MOST_POSTS])
        posts = json_body(reply)
        if isinstance(posts, list):
            return posts
        if says_no(reply):
            return []
        raise self._api.failure(reply)


def _digest(*parts: object) -> str:
    return digest(repr(parts))

"""A Mattermost double on real HTTP. It follows the source of 11.6 and what a real 5.36 did, and fails on cue."""

import contextlib
import json
import re
import secrets
import socket
import struct
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import requests

from tests.support import mattermost_text
from tests.support.waiting import wait_until

HOOK = "hook0123456789abcdefghijkl"
TOKEN = "token123456789abcdefghijkl"
TEAM = "acme"
BOT_ID = "bot00000000000000000000000"
LONGEST_POST = 16_383
# That of older servers.
LONGEST_PROPS = 8000
LARGEST_BODY = 300_512
MOST_SINCE = 1000
WEB_APP = (200, "text/html", "<!doctype html><title>Mattermost</title>")


@dataclass
class Post:
    channel: str
    message: str
    props: dict
    root_id: str = ""
    priority: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(13))
    at: float = field(default_factory=time.time)
    edits: list = field(default_factory=list)
    # The post as it stood before each of them.
    before_edits: list = field(default_factory=list, repr=False)
    deleted: bool = False
    user_id: str = BOT_ID
    reactions: list = field(default_factory=list)
    # A reply, a reaction and an edit each move it.
    updated_at: float = field(default_factory=time.time)

    @property
    def attachment(self):
        return (self.props.get("attachments") or [{}])[0]

    @property
    def title(self):
        return self.attachment.get("title", "")

    @property
    def fields(self):
        return {item["title"]: item["value"] for item in self.attachment.get("fields") or ()}

    @property
    def count(self):
        return int(self.fields.get("Count", 1))

    @property
    def everything(self):
        return self.message + json.dumps(self.props, ensure_ascii=False)

    @property
    def scanned(self):
        return [self.message, self.attachment.get("text", ""), *self.fields.values()]

    @property
    def mentions(self):
        return set().union(*map(mattermost_text.mentions, self.scanned))

    def as_json(self):
        return {
            "id": self.id,
            "channel_id": f"id{self.channel}",
            "user_id": self.user_id,
            "root_id": self.root_id,
            "message": self.message,
            "props": self.props,
            "create_at": int(self.at * 1000),
            "update_at": int(self.updated_at * 1000),
            "delete_at": int(self.updated_at * 1000) if self.deleted else 0,
            "type": "",
            "metadata": {"reactions": self.reactions} if self.reactions else {},
        }


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    at: float = field(default_factory=time.time)


@dataclass
class Fault:
    """`how` is a status, or "reset", "hang", "drip", "html", "save-then-hang" or "hang-then-save".

    With "hang-then-save-504", the post is saved and its sender is told that it failed.
    """

    how: int | str
    times: float
    only: str
    headers: dict


class Refusal(Exception):
    def __init__(self, status, error_id, message="The request failed."):
        self.reply = status, "application/json", {"id": error_id, "message": message, "status_code": status}


def _without_a_database(request, path):
    """As seen on a real server."""
    if path.startswith("/hooks/"):
        return Refusal(400, "web.incoming_webhook.invalid.app_error")
    if "/teams/name/" in path:
        return Refusal(404, "app.team.get_by_name.app_error")
    if request.method == "POST" and path.endswith("/posts"):
        is_reply = json.loads(request.body).get("root_id")
        return Refusal(
            400, "api.post.create_post.root_id.app_error" if is_reply else "api.context.invalid_param.app_error"
        )
    if request.method == "PUT":
        return Refusal(403, "api.context.permissions.app_error")
    return Refusal(500, "app.post.get.app_error")


def _has_props_too_long(props):
    text = json.dumps(props, ensure_ascii=False, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&")) > LONGEST_PROPS


class Mattermost:
    def __init__(self, *, sub_path="", tls=None):
        self.channels = {"system-errors", "business", "ops", "perso", "town-square"}
        self.not_joined = set()
        # Each user's channels.
        self.users = {}
        self.member_count = 5
        # By username. `bots` are other programs' accounts.
        self.statuses, self.bots = {}, set()
        self.hooks = {HOOK: {"channel": "town-square", "locked": False}}
        self.tokens = {TOKEN}
        self.hooks_enabled = self.priority_enabled = True
        self.pending_seconds = 30
        self.refused_word = None
        self.archived, self.deactivated = set(), set()
        self.database_is_down = self.edits_are_too_late = False
        # Whether its ping says how the database is, which a proxy may not let through.
        self.has_ping = True
        # The roots of the threads that every member follows, and how many replies have notified them all since.
        self.followed_by_all = {}
        # Polls go on all the time, so they are kept apart, and a fault that is counted is not spent on one.
        self.requests, self.polls = [], []
        self.released = threading.Event()
        self._posts, self._faults, self._pending = [], [], {}
        self._sub_path = sub_path
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(2048)
        self._server.double = self
        self._server.handle_error = lambda *_: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}{sub_path}"
        self.webhook_url = f"{self.url}/hooks/{HOOK}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def as_webhook(self):
        return {"ROUTER_MATTERMOST_WEBHOOK_URL": self.webhook_url}

    @property
    def as_bot(self):
        return {"ROUTER_MATTERMOST_URL": self.url, "ROUTER_MATTERMOST_TOKEN": TOKEN, "ROUTER_MATTERMOST_TEAM": TEAM}

    @property
    def posts(self):
        """Ours."""
        return [post for post in self._posts if not post.deleted and post.user_id == BOT_ID]

    @property
    def roots(self):
        return [post for post in self.posts if not post.root_id]

    def add_hook(self, channel, *, locked=False):
        hook = secrets.token_hex(13)
        self.hooks[hook] = {"channel": channel, "locked": locked}
        return f"{self.url}/hooks/{hook}"

    def archive(self, channel):
        self.archived.add(channel)
        self.hooks = {key: hook for key, hook in self.hooks.items() if hook["channel"] != channel}

    def fail_with(self, how, *, times=float("inf"), only="", headers=None):
        """`only` is text that the request's path or body must hold."""
        self._faults.append(fault := Fault(how, times, only, headers or {}))
        return fault

    def recover(self):
        self._faults.clear()

    def wait_for_posts(self, count, timeout=20):
        wait_until(lambda: len(self.posts) >= count, timeout, lambda: f"{len(self.posts)} of {count} posts")
        return self.posts

    def wait_for_requests(self, count, timeout=20):
        wait_until(lambda: len(self.requests) >= count, timeout, lambda: f"{len(self.requests)} of {count} requests")
        return list(self.requests)

    def next_fault(self, request):
        with self._lock:
            is_a_poll = "since=" in request.path
            (self.polls if is_a_poll else self.requests).append(request)
            for fault in self._faults:
                if is_a_poll and fault.times < float("inf"):
                    continue
                if fault.times > 0 and fault.only in request.path + request.body.decode(errors="replace"):
                    fault.times -= 1
                    return fault
        return None

    def answer(self, request):
        """A status, a content type, a body, and perhaps headers."""
        if not request.path.startswith(self._sub_path + "/"):
            return 302, "text/html", "", {"Location": self._sub_path + request.path}
        path = request.path.removeprefix(self._sub_path)
        if "//" in path:
            return 301, "text/html", "", {"Location": self._sub_path + re.sub("/+", "/", path)}
        try:
            with self._lock:
                if path.startswith("/api/v4/system/ping") and self.has_ping:
                    state = "UNHEALTHY" if self.database_is_down else "OK"
                    return 500 if self.database_is_down else 200, "application/json", {"database_status": state}
                if self.database_is_down:
                    raise _without_a_database(request, path)
                if path.startswith("/api/v4/"):
                    status, body = self._api(request, urlsplit(path.removeprefix("/api/v4")))
                    return status, "application/json", body
                if request.method == "GET":
                    return WEB_APP
                if hook := re.fullmatch("/hooks/([A-Za-z0-9]+)", path):
                    return self._webhook(hook[1], request)
        except Refusal as refusal:
            return refusal.reply
        return 404, "text/plain", "404 page not found"

    def _webhook(self, hook_id, request):
        def refusal(status):
            message = f"Failed to handle the payload of media type application/json for incoming webhook {hook_id}."
            return Refusal(status, "web.incoming_webhook.general.app_error", message)

        body = request.body[:LARGEST_BODY]
        if request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
            body = parse_qs(body.decode()).get("payload", [""])[0]
        try:
            payload = json.loads(body)
        except ValueError:
            raise Refusal(400, "web.incoming_webhook.decode.app_error") from None
        if not self.hooks_enabled:
            raise refusal(501)
        hook = self.hooks.get(hook_id)
        if not (payload.get("text") or payload.get("attachments")) or hook is None:
            raise refusal(400)
        channel = payload.get("channel", "").removeprefix("#") or hook["channel"]
        if channel not in self.channels:
            raise refusal(404)
        if hook["locked"] and channel != hook["channel"]:
            raise refusal(403)
        if self._cannot_save(payload):
            raise refusal(500)

        for attachment in payload.get("attachments") or ():
            for holder, key in [(attachment, "text"), *((item, "value") for item in attachment.get("fields") or ())]:
                holder[key] = mattermost_text.rewrite_slack(holder.get(key, ""), in_attachment=True)
        text = mattermost_text.rewrite_slack(payload.get("text", ""), in_attachment=False)
        props = {key: value for key, value in payload.get("props", {}).items() if key != "attachments"}
        parts = [text[start : start + LONGEST_POST] for start in range(0, len(text), LONGEST_POST)] or [""]
        self._posts += [Post(channel, part, props) for part in parts[:-1]]
        props, priority = (
            props | {"attachments": payload.get("attachments")},
            payload.get("priority", {}).get("priority"),
        )
        if _has_props_too_long(props):
            raise refusal(400)
        self._posts.append(Post(channel, parts[-1], props, priority=priority))
        return 200, "text/plain", "ok"

    def _cannot_save(self, payload):
        text = json.dumps(payload, ensure_ascii=False)
        return "\\u0000" in text.replace("\\\\", "") or (self.refused_word and self.refused_word in text)

    def _api(self, request, url):
        if request.headers.get("authorization", "").partition(" ")[2] not in self.tokens:
            raise Refusal(401, "api.context.session_expired.app_error")
        if len(request.body) > LARGEST_BODY:
            raise Refusal(413, "api.context.request_body_too_large.app_error")
        match request.method, url.path.strip("/").split("/"):
            case "GET", ["users", "me"]:
                return 200, {"id": BOT_ID, "username": "alerts", "is_bot": True}
            case "GET", ["users", "me", "teams"]:
                return 200, [{"id": "idteam", "name": TEAM}]
            case "GET", ["users", "username", name] if f"@{name}" in self.channels or name in self.users:
                return 200, {"id": f"@{name}", "delete_at": int(name in self.deactivated)}
            case "GET", ["users", "username", _]:
                raise Refusal(404, "app.user.missing_account.const")
            case "GET", ["users", user_id, "status"]:
                return 200, {"user_id": user_id, "status": self.statuses.get(user_id[1:], "away")}
            case "GET", ["users", user_id]:
                name = unquote(user_id)[1:]
                return 200, {"id": f"@{name}", "username": name, "is_bot": name in self.bots}
            case "POST", ["posts", "ids"]:
                return 200, [post.as_json() for post in self._posts if post.id in json.loads(request.body)]
            case "GET", ["channels", _, "stats"]:
                return 200, {"member_count": self.member_count}
            case "GET", ["channels", channel_id, "members", user_id] if user_id != BOT_ID:
                if channel_id.removeprefix("id") not in self.users.get(user_id[1:], ()):
                    raise Refusal(404, "app.channel.get_member.missing.app_error")
                return 200, {"channel_id": channel_id}
            case "POST", ["channels", "direct"]:
                return 201, {"id": "id" + json.loads(request.body)[1]}
            case "GET", ["teams", "name", team, "channels", "name", name]:
                if team.lower() != TEAM:
                    raise Refusal(404, "app.team.get_by_name.missing.app_error")
                if name.lower() not in self.channels:
                    raise Refusal(404, "app.channel.get_by_name.missing.app_error")
                return 200, {"id": f"id{name.lower()}", "name": name.lower()}
            case "GET", ["channels", channel_id, "members", _]:
                return 200, {"channel_id": "id" + self._joined(channel_id)}
            case "GET", ["channels", channel_id, "posts"]:
                return 200, self._listing(channel_id.removeprefix("id"), parse_qs(url.query))
            case "POST", ["posts"]:
                return 201, self._create(json.loads(request.body)).as_json()
            case "GET", ["posts", post_id]:
                return 200, self._post(post_id, 404, "app.post.get.app_error").as_json()
            case "PUT", ["posts", post_id, "patch"]:
                post, patch = self._post(post_id, 403, "api.context.permissions.app_error"), json.loads(request.body)
                self._joined("id" + post.channel)
                if self.edits_are_too_late:
                    raise Refusal(400, "api.post.update_post.permissions_time_limit.app_error")
                if post.channel in self.archived:
                    raise Refusal(400, "api.post.patch_post.can_not_update_post_in_deleted.error")
                post.before_edits.append(replace(post))
                post.message, post.props = patch.get("message", post.message), patch.get("props", post.props)
                post.edits.append(time.time())
                post.updated_at = time.time()
                return 200, post.as_json()
            case "DELETE", ["posts", post_id]:
                self._delete(self._post(post_id, 403, "api.context.permissions.app_error"))
                return 200, {"status": "OK"}
        raise Refusal(404, "api.context.404.app_error")

    def click(self, post, action, **altered):
        """As the server does it: a plain POST of the button's context, and then the update that comes back."""
        (button,) = (it["integration"] for it in post.attachment["actions"] if it["id"] == action)
        body = {"user_name": "alice", "post_id": post.id, "context": button["context"] | altered}
        response = requests.post(button["url"], json=body, timeout=30)
        if response.status_code == 200 and (update := response.json().get("update")):
            post.message, post.props = update.get("message", ""), update.get("props", post.props)
        return response

    def say(self, user, message, *, under=None, channel="system-errors", **props):
        post = Post(under.channel if under else channel, message, props, user_id=f"@{user}")
        with self._lock:
            if under:
                post.root_id = under.root_id or under.id
                self._post(post.root_id, 400, "").updated_at = time.time()
            self._posts.append(post)
        return post

    def react(self, user, emoji, post):
        with self._lock:
            post.updated_at = time.time()
            reaction = {"user_id": f"@{user}", "post_id": post.id, "emoji_name": emoji}
            post.reactions.append(reaction | {"create_at": int(post.updated_at * 1000)})

    def delete(self, post):
        with self._lock:
            self._delete(post)

    def _delete(self, root):
        for post in self._posts:
            post.deleted |= root.id in (post.id, post.root_id)

    def _joined(self, channel_id):
        channel = channel_id.removeprefix("id")
        if channel not in self.channels - self.not_joined:
            raise Refusal(403, "api.context.permissions.app_error")
        return channel

    def _post(self, post_id, *refusal):
        for post in self._posts:
            if post.id == post_id and not post.deleted:
                return post
        raise Refusal(*refusal)

    def _listing(self, channel, query):
        if "since" in query:
            here = [post for post in self._posts if post.channel == channel]
            # They are picked before they are sorted, and unchanged roots come along.
            changed = [post for post in here if int(post.updated_at * 1000) > int(query["since"][0])][-MOST_SINCE:]
            ids = {key for post in changed for key in (post.id, post.root_id)}
            return {"order": [it.id for it in changed], "posts": {it.id: it.as_json() for it in here if it.id in ids}}
        size = min(200, int(query.get("per_page", [60])[0]))
        start = int(query.get("page", [0])[0]) * size
        page = [post for post in reversed(self._posts) if post.channel == channel and not post.deleted][
            start : start + size
        ]
        return {"order": [post.id for post in page], "posts": {post.id: post.as_json() for post in page}}

    def _create(self, payload):
        channel, root_id = self._joined(payload.get("channel_id", "")), payload.get("root_id") or ""
        priority = (payload.get("metadata") or {}).get("priority", {}).get("priority")
        if priority and not self.priority_enabled:
            raise Refusal(403, "api.post.post_priority.priority_post_not_allowed_for_user.request_error")
        if priority and root_id:
            raise Refusal(400, "api.post.post_priority.priority_post_only_allowed_for_root_post.request_error")
        earlier = self._pending.get(payload.get("pending_post_id") or None)
        if earlier and time.time() - earlier.at < self.pending_seconds:
            return self._post(earlier.id, 500, "api.post.deduplicate_create_post.failed_to_get")
        if root_id and self._post(root_id, 400, "api.post.create_post.root_id.app_error").root_id:
            raise Refusal(400, "api.post.create_post.root_id.app_error")
        if len(payload.get("message", "")) > LONGEST_POST:
            raise Refusal(400, "model.post.is_valid.message_length.app_error")
        if channel in self.archived:
            raise Refusal(400, "api.post.create_post.can_not_post_to_deleted.error")
        if _has_props_too_long(payload.get("props") or {}):
            raise Refusal(400, "model.post.is_valid.props.app_error", "Invalid props.")
        if self._cannot_save(payload):
            raise Refusal(500, "app.post.save.app_error")
        props = (payload.get("props") or {}) | {"from_bot": "true"}
        post = Post(channel, payload.get("message", ""), props, root_id, priority)
        self._posts.append(post)
        if root_id:
            self._post(root_id, 400, "").updated_at = time.time()
        if root_id in self.followed_by_all:
            self.followed_by_all[root_id] += 1
        elif root_id and "@channel" in post.message:
            self.followed_by_all[root_id] = 0
        self._pending[payload.get("pending_post_id") or ""] = post
        return post


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        double = self.server.double
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # Not self.path, in which the standard library has already merged leading slashes.
        path = self.requestline.split()[1]
        request = Request(self.command, path, {name.lower(): value for name, value in self.headers.items()}, body)
        fault = double.next_fault(request)
        match fault and fault.how:
            case None:
                self._reply(*double.answer(request))
            case 429:
                self._reply(429, "text/plain", "limit exceeded\n", {"Retry-After": "1"} | fault.headers)
            case 500:
                self._reply(*Refusal(500, "").reply)
            case int(status):
                self._reply(status, "text/html", f"<h1>{status}</h1>", fault.headers)
            case "html":
                self._reply(*WEB_APP)
            case "reset":
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.close_connection = True
            case "drip":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Padding: ")
                with contextlib.suppress(OSError):
                    while not double.released.wait(0.1):
                        self.wfile.write(b".")
                self.close_connection = True
            case how:
                reply = double.answer(request) if how == "save-then-hang" else None
                double.released.wait(90)
                if how.startswith("hang-then-save"):
                    reply = double.answer(request)
                self._reply(*(reply if reply and not how.endswith("504") else (504, "text/html", "")))

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def _reply(self, status, content_type, body, headers=None):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        lines = {"Content-Type": content_type, "Content-Length": len(content), "X-Version-Id": "11.6.0"}
        head = "".join(f"{name}: {value}\r\n" for name, value in (lines | (headers or {})).items())
        self.wfile.write(f"HTTP/1.1 {status} -\r\n{head}\r\n".encode() + content)

    def log_message(self, *_):
        pass

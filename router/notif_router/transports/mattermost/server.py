"""What the webhook and the bot share: one request, and what its failure means."""

import json
import re
from collections.abc import Mapping
from typing import Any

from notif_router import limits
from notif_router.masking import MASK, mask_text
from notif_router.model.posts.transport import DeliveryError
from notif_router.support.bounded_http import BoundedSession, NetworkError, Reply, seconds_to_wait
from notif_router.support.display import printable
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip, one_line
from notif_router.transports.settings import whole_address

# With the request that has failed, it must fit in the channel's lease.
_SECONDS_FOR_A_PING = 2.0


class Server:
    def __init__(self, url: str, *, secret: str, setting: str, ca_file: str | None) -> None:
        self._session = BoundedSession(url, ca_file=ca_file)
        self._url = url
        self._secret = secret
        self._setting = setting

    def request(self, method: str, url: str, payload: object = None, headers: Mapping[str, str] | None = None) -> Reply:
        body = None if payload is None else json.dumps(payload, ensure_ascii=False).encode()
        sent = {"Content-Type": "application/json", "User-Agent": "notif-router", **(headers or {})}
        try:
            return self._session.request(method, url, body=body, headers=sent, deadline=limits.REQUEST_SECONDS)
        except NetworkError as error:
            mend = Phrase("Check that Mattermost is up, and the host and port in {setting}.", setting=self._setting)
            if error.is_tls:
                mend = Phrase(
                    'For a private authority, set "ca_file" on the channel, or REQUESTS_CA_BUNDLE. '
                    "Otherwise check the scheme, host and port in {setting}.",
                    setting=self._setting,
                )
            raise DeliveryError(
                str(error), mend, blocked=error.is_tls, may_have_arrived=error.may_have_arrived
            ) from None

    def failure(self, reply: Reply) -> DeliveryError:
        """The meaning of a reply that no rule of the caller's explains."""
        status, cause = reply.status, self.answer_in(reply)
        if status == 429:
            mend = Phrase("It is tried again by itself. If it lasts, raise Mattermost's rate limit.")
            return DeliveryError(
                Phrase("rate limited (HTTP 429)"),
                mend,
                retry_after=seconds_to_wait(reply.headers.get("Retry-After", "")),
            )
        if status == 500 and error_id(reply) and self._state_of_its_database() == "UNHEALTHY":
            return self.database_is_down(reply)
        if status >= 500 or status == 408:
            return DeliveryError(
                # Mattermost answers 500 both when it fails and when it will never take this post.
                Phrase("Mattermost did not take the request ({answer})", answer=cause)
                if status == 500
                else Phrase("the server failed ({answer})", answer=cause),
                Phrase("It is tried again by itself. If it lasts, read the log of Mattermost or of its proxy."),
                may_be_the_post=status == 500 and "deduplicate" not in error_id(reply),
                may_have_arrived=True,
                answer=cause,
                retry_after=seconds_to_wait(reply.headers.get("Retry-After", "")),
            )
        if 300 <= status < 400:
            return self._redirected(reply)
        if error_id(reply):
            mend = Phrase("Mattermost's own log has the detail.")
        else:
            cause = Phrase("the answer is not Mattermost's ({answer})", answer=cause)
            mend = Phrase(
                "Check the scheme, port and sub-path in {setting}, and any proxy or log-in page on the way.",
                setting=self._setting,
            )
        return DeliveryError(cause, mend, blocked=True, may_be_the_post=status in (400, 403, 406, 413, 422))

    def unless_its_database_is_down(self, error: DeliveryError, reply: Reply) -> DeliveryError:
        """Without its database, Mattermost answers as if a hook, a token, a team or a channel did not exist."""
        if ".missing" in error_id(reply):
            return error
        state = self._state_of_its_database()
        if state == "UNHEALTHY":
            return self.database_is_down(reply)
        if state == "OK" or reply.status == 401:
            return error
        return DeliveryError(
            Phrase("{cause}, or else Mattermost's database is down", cause=error.cause),
            Phrase(
                "It is tried again by itself. If Mattermost works for its users, check the channel and {setting}.",
                setting=self._setting,
            ),
            blocked=True,
            may_be_the_post=error.may_be_the_post,
            answer=error.answer,
        )

    def database_is_down(self, reply: Reply) -> DeliveryError:
        mend = Phrase("It is tried again by itself. If it lasts, read the log of Mattermost or of its proxy.")
        return DeliveryError(Phrase("Mattermost cannot reach its database (HTTP {status})", status=reply.status), mend)

    def _state_of_its_database(self) -> str | None:
        url = re.split("/hooks/|/api/v4", self._url)[0] + "/api/v4/system/ping?get_server_status=true"
        try:
            answer = json_body(self._session.request("GET", url, body=None, headers={}, deadline=_SECONDS_FOR_A_PING))
        except NetworkError:
            return None
        return answer.get("database_status") if isinstance(answer, dict) else None

    def answer_in(self, reply: Reply) -> str:
        said = self._without_secrets(str(error_body(reply).get("message", "")))
        return f"HTTP {reply.status}: {said}" if said else f"HTTP {reply.status}"

    def _redirected(self, reply: Reply) -> DeliveryError:
        where = re.split(r"[?#]|/hooks/|/api/v4", reply.headers.get("Location", ""))[0]
        return DeliveryError(
            Phrase(
                "the server redirects to {address} (HTTP {status})",
                address=self._without_secrets(where) or "another address",
                status=reply.status,
            ),
            Phrase("Put the final address in {setting}, with https:// and any sub-path.", setting=self._setting),
            blocked=True,
        )

    def _without_secrets(self, text: str) -> str:
        return clip(one_line(printable(mask_text(text.replace(self._secret, MASK)))), 200)


def json_body(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except (ValueError, RecursionError):
        return None


def error_body(reply: Reply) -> dict[str, Any]:
    body = json_body(reply)
    return body if isinstance(body, dict) and reply.status >= 400 else {}


def error_id(reply: Reply) -> str:
    """Empty when the reply is not one of Mattermost's own errors."""
    return str(error_body(reply).get("id") or "")


def tidy_url(url: str, setting: str) -> str:
    """Without stray quotes and doubled or trailing slashes, each of which misses Mattermost's routes."""
    parts = whole_address(url, setting)
    return parts._replace(path=re.sub("/+", "/", parts.path).rstrip("/"), fragment="").geturl()

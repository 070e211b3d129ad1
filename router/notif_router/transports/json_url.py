"""Send each notice as JSON, signed as the Standard Webhooks specification says."""

import base64
import hashlib
import hmac
import json
import time
from dataclasses import asdict
from functools import partial
from http import HTTPStatus
from typing import Any

from notif_router import limits
from notif_router.model.posts.delivery import channel_of
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError
from notif_router.support.bounded_http import BoundedSession, NetworkError, Reply, seconds_to_wait
from notif_router.support.phrases import Phrase
from notif_router.transports import plain_text
from notif_router.transports.patient import PatientTransport
from notif_router.transports.settings import ChannelSettings, Setting, whole_address

_SECRET_PREFIX = "whsec_"
_LONGEST_REPLY = 4096
_MAY_BE_THE_CONTENT = (400, 403, 406, 413, 422)


class JsonUrl(PatientTransport):
    name = Phrase("the JSON receiver")
    hears_every_closing = True

    def __init__(self, url: Setting, settings: ChannelSettings) -> None:
        secret = settings.own("secret")
        self._url = whole_address(url.value, url.name).geturl()
        self._setting = url.name
        self._key = _key_of(secret) if secret else None
        self._channel = channel_of(settings.name)
        self._session = BoundedSession(self._url, ca_file=settings.ca_file())

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> None:
        # It is the same at each attempt, so the receiver can drop a duplicate.
        message_id = "msg_" + hashlib.sha256(key.encode()).hexdigest()[:32]
        body = json.dumps(self._body(notice, message_id, minimal=minimal), ensure_ascii=False).encode()
        cause = Phrase(
            "no complete answer came from {name} within {seconds} s",
            name=self.name,
            seconds=f"{limits.RECEIVER_SECONDS:g}",
        )
        too_late = DeliveryError(
            cause, Phrase("Check that the receiver is up, and the address in {setting}.", setting=self._setting)
        )
        if error := self._wait_for([partial(self._post, message_id, body)], too_late)[0]:
            raise error

    def _post(self, message_id: str, body: bytes) -> None:
        headers, deadline = self._headers(message_id, body), limits.RECEIVER_SECONDS
        try:
            reply = self._session.request(
                "POST", self._url, body=body, headers=headers, deadline=deadline, max_bytes=_LONGEST_REPLY
            )
        except NetworkError as error:
            mend = Phrase("Check that the receiver is up, and the address in {setting}.", setting=self._setting)
            if error.is_tls:
                mend = Phrase(
                    'Check the address in {setting}. For a private authority, set "ca_file" on the channel.',
                    setting=self._setting,
                )
            raise DeliveryError(str(error), mend, blocked=error.is_tls) from None
        if not _is_success(reply):
            raise self._failure(reply)

    def check(self) -> str:
        signed = Phrase("signed") if self._key else Phrase('not signed, since it has no "secret"')
        return Phrase("its JSON is {reason}; only --send shows whether the address answers", reason=signed)

    def _body(self, notice: Notice, message_id: str, *, minimal: bool) -> dict[str, Any]:
        title, subject = plain_text.title_of(notice), notice.subject
        return {
            "id": message_id,
            "title": title,
            "text": title if minimal else plain_text.text_of(notice),
            "severity": notice.severity,
            "state": notice.state,
            "ended": notice.ended,
            "channel": self._channel,
            **asdict(subject),
            "mentions": notice.mentions,
            "fields": {} if minimal else plain_text.fields_of(notice),
            "link": notice.incident_link,
        }

    def _headers(self, message_id: str, body: bytes) -> dict[str, str]:
        timestamp = str(int(time.time()))
        headers = {"Content-Type": "application/json", "User-Agent": "notif-router"}
        headers |= {"webhook-id": message_id, "webhook-timestamp": timestamp}
        if self._key:
            signature = hmac.digest(self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
        return headers

    def _failure(self, reply: Reply) -> DeliveryError:
        """Nothing of the answer but its status is quoted, since a receiver may echo the address."""
        status = reply.status
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in (
            HTTPStatus.REQUEST_TIMEOUT,
            HTTPStatus.TOO_MANY_REQUESTS,
        ):
            return DeliveryError(
                Phrase("the receiver could not take it (HTTP {status})", status=status),
                Phrase("It is tried again by itself. If it lasts, read the receiver's log."),
                may_be_the_post=status == HTTPStatus.INTERNAL_SERVER_ERROR,
                retry_after=seconds_to_wait(reply.headers.get("Retry-After", "")),
            )
        if status < HTTPStatus.BAD_REQUEST:
            mend = Phrase("Put the final address in {setting}.", setting=self._setting)
            return DeliveryError(Phrase("the receiver redirects (HTTP {status})", status=status), mend, blocked=True)
        mend = Phrase(
            'Check the address in {setting}, the "secret", and that the receiver is switched on.', setting=self._setting
        )
        may_be_the_post = status in _MAY_BE_THE_CONTENT
        return DeliveryError(
            Phrase("the receiver refused it (HTTP {status})", status=status),
            mend,
            blocked=True,
            may_be_the_post=may_be_the_post,
        )


def _is_success(reply: Reply) -> bool:
    return HTTPStatus.OK <= reply.status < HTTPStatus.MULTIPLE_CHOICES


def _key_of(secret: Setting) -> bytes:
    """The specification's secrets are base64, after a prefix that may be left out."""
    encoded = secret.value.removeprefix(_SECRET_PREFIX).rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if key:
        return key
    if secret.value.startswith(_SECRET_PREFIX):
        mend = Phrase("Make one with: echo {prefix}$(openssl rand -base64 32)", prefix=_SECRET_PREFIX)
        raise DeliveryError(
            Phrase("{setting} is not base64 after {prefix}", setting=secret.name, prefix=_SECRET_PREFIX),
            mend,
            blocked=True,
        )
    return secret.value.encode()

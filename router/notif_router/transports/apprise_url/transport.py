"""One request for each recipient, and what its failure means."""

import os
import re
import threading
from functools import partial

import apprise

from notif_router import limits, settings
from notif_router.model.posts.channel import Leftover, Message
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError, SomeMissedError
from notif_router.support.phrases import Phrase
from notif_router.transports.apprise_url import options
from notif_router.transports.apprise_url.body import title_and_body
from notif_router.transports.apprise_url.recipients import Recipient, recipients_of
from notif_router.transports.patient import PatientTransport
from notif_router.transports.settings import Setting

_MOST_HANGING = 100
_BETWEEN_URLS = re.compile(r"[,\s]+(?=[a-z0-9]+://)")
# Apprise's log lines quote topics and addresses, so only the status is taken from them.
_STATUS = re.compile(r"error=([345]\d\d)")
# A mail server names the addresses that it refuses only when it has taken the mail for the others.
_A_COPY_WAS_REFUSED = re.compile(r"SMTP recipient \S+ was refused")


class AppriseUrl(PatientTransport):
    def __init__(self, url: Setting) -> None:
        self._setting = url.name
        self._mend = Phrase("Check that the service is up, and the URL in {setting}.", setting=url.name)
        self._asset = apprise.AppriseAsset(
            async_mode=False,
            app_id="notif-router",
            # No default picture, which the receiver would fetch from the internet.
            image_url_mask="",
            image_url_logo="",
            http_redirects=False,
            # Apprise closes an alert of Opsgenie or Jira by an id that it has kept.
            storage_path=os.path.join(settings.home(), "apprise"),
            storage_mode=apprise.PersistentStoreMode.FLUSH,
        )
        urls = _BETWEEN_URLS.split(url.value.strip("\"'"))
        self._recipients = {recipient.id: recipient for one in urls for recipient in self._recipients_of(one)}
        self._may_start = threading.Semaphore(_MOST_HANGING)
        services = [recipient.service for recipient in self._recipients.values()]
        self.name = ", ".join(dict.fromkeys(str(service.service_name) for service in services))
        self.hears_every_closing = all(map(options.is_a_pager, services))

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> None:
        messages = [
            _message(notice, it, key, minimal=minimal) for it in self._recipients.values() if _tells(notice, it)
        ]
        errors = self._send_all(messages)
        missed = [(message, error) for message, error in zip(messages, errors, strict=True) if error]
        if missed and len(missed) == len(messages):
            raise missed[0][1]
        if missed:
            raise SomeMissedError([self._left_over(*pair) for pair in missed])

    def send_again(self, message: Message) -> None:
        # A recipient that the operator has taken out is owed nothing.
        if message.recipient in self._recipients and (error := self._send_all([message])[0]):
            raise error

    def check(self) -> str:
        return Phrase("Apprise knows its URL as {name}; only --send shows whether the service takes it", name=self.name)

    def _recipients_of(self, url: str) -> list[Recipient]:
        service = apprise.Apprise.instantiate(url, asset=self._asset)
        if service is None:
            mend = Phrase("Apprise's documentation gives the form of each service's URL, such as ntfys://host/topic.")
            raise DeliveryError(
                Phrase("Apprise cannot use the URL in {setting}", setting=self._setting), mend, blocked=True
            )
        return recipients_of(url, service, self._asset)

    def _send_all(self, messages: list[Message]) -> list[DeliveryError | None]:
        # Apprise's own timeouts start again with each byte.
        cause = Phrase(
            "no complete answer came from {name} within {seconds} s",
            name=self.name,
            seconds=f"{limits.RECEIVER_SECONDS:g}",
        )
        return self._wait_for([partial(self._notify, it) for it in messages], DeliveryError(cause, self._mend))

    def _notify(self, message: Message) -> None:
        if not self._may_start.acquire(blocking=False):
            raise DeliveryError(
                Phrase("{count} requests to {name} still hang", count=_MOST_HANGING, name=self.name),
                Phrase("Check the service."),
            )
        try:
            url = self._recipients[message.recipient].url_with(message.arguments)
            with apprise.Apprise(url, asset=self._asset).notify(
                message.body, message.title, message.type, body_format=apprise.NotifyFormat.TEXT
            ) as result:
                logged = " ".join(entry.message for entry in result.logs())
                if (result.failed_count or not result) and not _A_COPY_WAS_REFUSED.search(logged):
                    raise self._failure(logged)
        finally:
            self._may_start.release()

    def _left_over(self, message: Message, error: DeliveryError) -> Leftover:
        place = list(self._recipients).index(message.recipient) + 1
        return Leftover(message, place, error.cause)

    def _failure(self, logged: str) -> DeliveryError:
        found = _STATUS.search(logged)
        if found is None and "connection error" in logged.lower():
            return DeliveryError(Phrase("{name} cannot be reached", name=self.name), self._mend)
        if found is None:
            return DeliveryError(Phrase("{name} did not take it", name=self.name), self._mend, may_be_the_post=True)
        status = int(found[1])
        return DeliveryError(
            Phrase("{name} did not take it (HTTP {status})", name=self.name, status=status),
            self._mend,
            blocked=status < 500 and status not in (408, 429),
            may_be_the_post=status in (400, 413, 422, 500),
        )


def _tells(notice: Notice, recipient: Recipient) -> bool:
    return not options.is_a_pager(recipient.service) or options.action_of(notice, recipient.service) is not None


def _message(notice: Notice, recipient: Recipient, key: str, *, minimal: bool) -> Message:
    title, body = title_and_body(notice, recipient.service, minimal=minimal)
    return Message(
        recipient.id, title, body, options.type_of(notice), options.arguments_for(notice, recipient.service, key)
    )

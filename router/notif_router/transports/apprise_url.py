"""Send a notice through Apprise: e-mail, ntfy, Telegram, Slack, SMS, PagerDuty and many more."""

import json
import re
import threading
from functools import partial
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

import apprise

from notif_router import limits
from notif_router.model.notice import Notice
from notif_router.model.transport import DeliveryError, Transport
from notif_router.support.late_threads import outcome_within
from notif_router.support.text import clip
from notif_router.transports import markdown, plain_text
from notif_router.transports.settings import Setting

# ntfy and Telegram take 4,096.
_LONGEST_BODY_BYTES = 4000
# Apprise sends JSON in which an accented letter takes six bytes, and ntfy takes 8,192 with the title.
_LONGEST_BODY_AS_JSON = 6400
_LONGEST_VALUES = (4000, 1200, 600, 100, 80, 60, 40, 20)
_MOST_HANGING = 20
_BETWEEN_URLS = re.compile(r"[,\s]+(?=[a-z0-9]+://)")
# Apprise's log lines quote topics and addresses, so only the status is taken from them.
_STATUS = re.compile(r"error=([345]\d\d)")

_TYPES = {"info": "info", "warning": "warning", "error": "failure", "critical": "failure"}
# Each service has its own name for priority, and its own words. The first word that it knows is used.
_PRIORITY_ARGUMENTS = ("priority", "severity", "level", "urgency")
_PRIORITIES = {
    "info": ("low", "info", "passive"),
    "warning": ("default", "normal", "warning", "medium", "active"),
    "error": ("high", "error", "timeSensitive"),
    "critical": ("max", "critical", "urgent", "emergency", "high"),
}
_MAIL_PRIORITIES = {"info": "5", "warning": "3", "error": "2", "critical": "1"}


class AppriseUrl(Transport):
    def __init__(self, url: Setting) -> None:
        self._setting = url.name
        # No default picture, which the receiver would fetch from the internet, and no redirect.
        self._asset = apprise.AppriseAsset(
            async_mode=False, app_id="notif-router", image_url_mask="", image_url_logo="", http_redirects=False
        )
        self._services = {one: self._service_of(one) for one in _BETWEEN_URLS.split(url.value.strip("\"'"))}
        self._may_start = threading.Semaphore(_MOST_HANGING)
        self.name = ", ".join(str(service.service_name) for service in self._services.values())

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> None:
        if not self._may_start.acquire(blocking=False):
            raise DeliveryError(f"{_MOST_HANGING} requests to {self.name} still hang", "Check the service.")
        # Apprise's own timeouts start again with each byte, so a request that passes the deadline is left behind.
        result = outcome_within(limits.REQUEST_SECONDS, lambda: self._notify(notice, minimal=minimal))
        if isinstance(result, TimeoutError):
            cause = f"no complete answer came from {self.name} within {limits.REQUEST_SECONDS:g} s"
            raise DeliveryError(cause, f"Check that the service is up, and the URL in {self._setting}.")
        if isinstance(result, Exception):
            raise result

    def check(self) -> str:
        return f"Apprise knows its URL as {self.name}; only --send shows whether the service takes it"

    def _service_of(self, url: str) -> Any:
        service = apprise.Apprise.instantiate(url, asset=self._asset)
        if service is None:
            mend = "Apprise's documentation gives the form of each service's URL, such as ntfys://host/topic."
            raise DeliveryError(f"Apprise cannot use the URL in {self._setting}", mend, blocked=True)
        return service

    def _notify(self, notice: Notice, *, minimal: bool) -> None:
        try:
            urls = [_with_arguments(url, service, notice) for url, service in self._services.items()]
            title = _inert(plain_text.title_of(notice))
            with apprise.Apprise(urls, asset=self._asset).notify(
                _body(notice, minimal=minimal), title, _type_of(notice), body_format=apprise.NotifyFormat.TEXT
            ) as result:
                if result.failed_count or not result:
                    raise self._failure(" ".join(entry.message for entry in result.logs()))
        finally:
            self._may_start.release()

    def _failure(self, logged: str) -> DeliveryError:
        mend = f"Check that the service is up, and the URL in {self._setting}."
        found = _STATUS.search(logged)
        if found is None:
            what = "cannot be reached" if "connection error" in logged.lower() else "did not take it"
            return DeliveryError(f"{self.name} {what}", mend, may_be_the_post=what == "did not take it")
        status = int(found[1])
        return DeliveryError(
            f"{self.name} did not take it (HTTP {status})",
            mend,
            blocked=status < 500 and status not in (408, 429),
            may_be_the_post=status in (400, 413, 422, 500),
        )


def _body(notice: Notice, *, minimal: bool) -> str:
    """Long values are shortened until it fits, so that a list loses none of its lines."""
    mentions = " ".join(notice.mentions)
    for longest in _LONGEST_VALUES:
        if minimal and notice.markdown is None:
            text = notice.footer
        else:
            text = plain_text.text_of(notice, foreign=partial(_inert_within, longest), longest_block=longest)
        body = "\n\n".join(filter(None, [mentions, text]))
        if _fits(body):
            return body
    while not _fits(body):
        body = clip(body, len(body) * 9 // 10)
    return body


def _fits(body: str) -> bool:
    return len(body.encode()) <= _LONGEST_BODY_BYTES and len(json.dumps(body)) <= _LONGEST_BODY_AS_JSON


def _inert_within(longest: int, text: str) -> str:
    return _inert(clip(text, longest))


def _inert(text: str) -> str:
    """Apprise escapes for a service that it knows to read HTML or Markdown, but it leaves mentions and links."""
    tamed = markdown.tamed(text, 2 * len(text) + 1)
    # A zero-width space keeps "[text](address)" from becoming a link that hides its address.
    return tamed.replace("](", "]\u200b(")


def _type_of(notice: Notice) -> str:
    if notice.look == "resolved":
        return "success"
    return _TYPES[notice.severity] if notice.state == "open" else "info"


def _with_arguments(url: str, service: Any, notice: Notice) -> str:
    """What the operator has written in the URL wins."""
    severity = notice.severity if notice.state == "open" else "info"
    known = service.template_args
    arguments = {"overflow": "truncate"}
    for name in _PRIORITY_ARGUMENTS:
        values = known.get(name, {}).get("values", ())
        words = values.values() if isinstance(values, dict) else values
        if word := next((word for word in _PRIORITIES[severity] if word in words), None):
            arguments[name] = word
    if url.startswith("mailto"):
        arguments["+X-Priority"] = _MAIL_PRIORITIES[severity]
    if notice.incident_link and "click" in known:
        arguments["click"] = notice.incident_link
    if notice.subject.incident and "dedup" in known:
        arguments["dedup"] = notice.subject.incident

    written = parse_qs(url.partition("?")[2].replace("+", "%2B"))
    added = {name: value for name, value in arguments.items() if name not in written}
    return url + ("&" if "?" in url else "?") + urlencode(added, safe="+", quote_via=quote)

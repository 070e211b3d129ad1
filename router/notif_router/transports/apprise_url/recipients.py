"""Apprise fails a URL if any of its targets fails, so each target gets a URL of its own."""

import hashlib
import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

import apprise

from notif_router.transports.apprise_url.options import is_a_pager


class Recipient(NamedTuple):
    url: str
    service: Any
    # The arguments that the operator wrote, which win over ours.
    written: frozenset[str]

    @property
    def id(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    def url_with(self, arguments: dict[str, str]) -> str:
        """The exception is what ends a pager's alert: a written action would page again."""
        may_be_written = arguments.get("action") in (None, "trigger", "create", "new", "map")
        written = self.written if may_be_written else self.written - {"action"}
        added = {name: value for name, value in arguments.items() if name not in written}
        address, _, query = self.url.partition("?")
        kept = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in added]
        return f"{address}?{'&'.join([*kept, urlencode(added, safe='+', quote_via=quote)])}"


def recipients_of(url: str, service: Any, asset: apprise.AppriseAsset) -> list[Recipient]:
    written = frozenset(name for name, _ in parse_qsl(url.partition("?")[2].replace("+", "%2B")))
    if len(service) > 1 and not is_a_pager(service):
        urls = _one_for_each_target(service)
        services = [apprise.Apprise.instantiate(one, asset=asset) for one in urls]
        if len(urls) == len(service) and all(one is not None and len(one) == 1 for one in services):
            return [Recipient(*pair, written) for pair in zip(urls, services, strict=True)]
    return [Recipient(url, service, written)]


def _one_for_each_target(service: Any) -> list[str]:
    """In the form in which Apprise writes a URL, the targets end its path."""
    address, _, query = service.url(privacy=False).partition("?")
    start, *targets = address.rstrip("/").rsplit("/", len(service))
    # A mail's copies go once.
    without_copies = re.sub(r"&b?cc=[^&]*", "", query)
    return [f"{start}/{target}?{without_copies if index else query}" for index, target in enumerate(targets)]

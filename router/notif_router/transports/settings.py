"""A channel's settings, from the routing file and the environment. Only here is `${NAME}` resolved."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from notif_router.model.posts.delivery import channel_of, outbox_names
from notif_router.model.posts.transport import DeliveryError
from notif_router.routing.schema import Channel
from notif_router.routing.values import VARIABLE
from notif_router.support.phrases import Phrase


class Setting(NamedTuple):
    value: str
    # Where it came from, for error messages.
    name: str


@dataclass(frozen=True)
class ChannelSettings:
    """Its methods raise DeliveryError."""

    # Of the outbox.
    name: str
    channel: Channel
    routing_file: str
    variables: Mapping[str, str]

    def own(self, key: str) -> Setting | None:
        """What the routing file gives under the channel's name. Of a list, the item for this outbox."""
        written = getattr(self.channel, key)
        if isinstance(written, tuple):
            written = dict(zip(outbox_names(channel_of(self.name), len(written)), written, strict=False)).get(self.name)
        if not written:
            return None
        variable = VARIABLE.fullmatch(written)
        place = variable[1] if variable else f"channels.{channel_of(self.name)}.{key}"
        return Setting(VARIABLE.sub(self._value_of, written), place)

    def shared(self, variable: str) -> Setting:
        return Setting(self.variables.get(variable, "").strip(), variable)

    def ca_file(self) -> str | None:
        for setting in (self.own("ca_file"), self.shared("REQUESTS_CA_BUNDLE"), self.shared("SSL_CERT_FILE")):
            if setting and setting.value:
                return self._existing_file(setting)
        return None

    def _value_of(self, variable: re.Match[str]) -> str:
        name = variable[1]
        if value := self.shared(name).value:
            return value
        raise DeliveryError(
            Phrase("${{name}} is not set", name=name),
            Phrase("Put {name} in .env, on the machine that delivers.", name=name),
            blocked=True,
        )

    def _existing_file(self, setting: Setting) -> str:
        written = os.path.expanduser(setting.value)
        for path in (os.path.join(os.path.dirname(self.routing_file), written), os.path.abspath(written)):
            if os.path.exists(path):
                return path
        mend = Phrase("Give the path of the authority's certificate, whole or from the routing file's folder.")
        raise DeliveryError(
            Phrase("the file {path} ({setting}) does not exist", path=written, setting=setting.name), mend, blocked=True
        )


def whole_address(url: str, setting: str) -> SplitResult:
    """Without stray quotes. Raises DeliveryError."""
    try:
        parts = urlsplit(url.strip().strip("\"'<>"))
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or re.search(r"\s", parts.geturl()):
        raise DeliveryError(
            Phrase("{setting} is not an address", setting=setting),
            Phrase("Write it whole, starting with https://."),
            blocked=True,
        )
    return parts

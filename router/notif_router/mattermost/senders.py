"""Choose how a channel is reached. This is the only place where `${NAME}` is resolved."""

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from notif_router.mattermost.bot import Bot
from notif_router.mattermost.transport import DeliveryError, Sender
from notif_router.mattermost.webhook import Webhook
from notif_router.routing.schema import Channel
from notif_router.routing.table import RoutingTable
from notif_router.routing.values import VARIABLE

WEBHOOK_URL = "ROUTER_MATTERMOST_WEBHOOK_URL"
BOT_URL, BOT_TOKEN, BOT_TEAM = (f"ROUTER_MATTERMOST_{name}" for name in ("URL", "TOKEN", "TEAM"))
HOW_TO_SET_UP = f"Put {WEBHOOK_URL} in .env, or {BOT_URL}, {BOT_TOKEN} and {BOT_TEAM} for a bot."


class _Setting(NamedTuple):
    value: str
    # Where it came from, for error messages.
    name: str


def has_any_setting(table: RoutingTable | None, variables: Mapping[str, str]) -> bool:
    channels = table.file.channels.values() if table else ()
    in_file = any(channel.webhook_url or channel.url or channel.token for channel in channels)
    return in_file or any(variables.get(name) for name in (WEBHOOK_URL, BOT_URL, BOT_TOKEN))


class Senders:
    """Keeps each channel's sender, and so its connection, for as long as its settings stay the same."""

    def __init__(self, without_settings: Callable[[str], Sender] | None = None) -> None:
        self.without_settings = without_settings
        self._made: dict[str, tuple[object, Sender]] = {}

    def for_channel(self, name: str, table: RoutingTable, variables: Mapping[str, str]) -> Sender:
        """Raises DeliveryError."""
        if self.without_settings and not has_any_setting(table, variables):
            return self.without_settings(name)
        # A .env that is caught half written must not send alerts back to the terminal.
        self.without_settings = None
        inputs = table.channel(name), table.path, dict(variables)
        if name not in self._made or self._made[name][0] != inputs:
            self._made[name] = inputs, _make(name, *inputs)
        return self._made[name][1]


def _make(name: str, channel: Channel, routing_file: str, variables: Mapping[str, str]) -> Sender:
    def own(key: str) -> _Setting | None:
        written = getattr(channel, key)
        if not written:
            return None
        named = VARIABLE.fullmatch(written)
        place = named[1] if named else f"channels.{name}.{key}"
        return _Setting(VARIABLE.sub(lambda found: _value_of(found, variables), written), place)

    def shared(variable: str) -> _Setting:
        return _Setting(variables.get(variable, "").strip(), variable)

    ca_file = _existing(own("ca_file") or shared("REQUESTS_CA_BUNDLE"), routing_file)
    ca_file = ca_file or _existing(shared("SSL_CERT_FILE"), routing_file)
    if hook := own("webhook_url"):
        return Webhook(hook.value, channel=None, setting=hook.name, ca_file=ca_file)

    url, token, hook = own("url") or shared(BOT_URL), own("token") or shared(BOT_TOKEN), shared(WEBHOOK_URL)
    is_other_server = shared(BOT_URL).value.rstrip("/") not in ("", url.value.rstrip("/"))
    if is_other_server and not channel.token:
        mend = f'Give it its own "token": {BOT_TOKEN} is sent to no other server than {BOT_URL}.'
        raise DeliveryError(f'the channel {name} has its own "url" and no "token"', mend, blocked=True)
    if url.value and token.value:
        team = (own("team") or shared(BOT_TEAM)).value
        return Bot(url.value, token.value, team=team, channel=name, settings=(url.name, token.name), ca_file=ca_file)
    if hook.value and not (channel.url or channel.token):
        return Webhook(hook.value, channel=name, setting=hook.name, ca_file=ca_file)
    if url.value or token.value:
        missing = token.name if url.value else url.name
        raise DeliveryError(f"{missing} is not set", f"A bot needs it too. Put {missing} in .env.", blocked=True)
    raise DeliveryError(f"no Mattermost setting covers the channel {name}", HOW_TO_SET_UP, blocked=True)


def _value_of(found: re.Match[str], variables: Mapping[str, str]) -> str:
    if value := variables.get(found[1], "").strip():
        return value
    mend = f"Put {found[1]} in .env, on the machine that delivers."
    raise DeliveryError(f"${{{found[1]}}} is not set", mend, blocked=True)


def _existing(ca_file: _Setting, routing_file: str) -> str | None:
    if not ca_file.value:
        return None
    written = os.path.expanduser(ca_file.value)
    for path in (os.path.join(os.path.dirname(routing_file), written), os.path.abspath(written)):
        if os.path.exists(path):
            return path
    mend = "Give the path of the authority's certificate, whole or from the routing file's folder."
    raise DeliveryError(f"the file {written} ({ca_file.name}) does not exist", mend, blocked=True)

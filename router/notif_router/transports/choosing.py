"""Choose the transport of each channel."""

import contextlib
import hashlib
from collections.abc import Callable, Mapping
from importlib.util import find_spec

from notif_router.model.posts.delivery import channel_of
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError, Transport
from notif_router.routing.schema import Channel
from notif_router.routing.table import RoutingTable
from notif_router.routing.values import VARIABLE
from notif_router.support.phrases import Phrase
from notif_router.transports.json_url import JsonUrl
from notif_router.transports.mattermost.bot import Bot
from notif_router.transports.mattermost.choosing import BOT_TOKEN, BOT_URL, WEBHOOK_URL, webhook_or_bot
from notif_router.transports.settings import ChannelSettings, Setting


def has_any_setting(table: RoutingTable | None, variables: Mapping[str, str]) -> bool:
    channels = table.file.channels.values() if table else ()
    in_file = any(it.webhook_url or it.url or it.token or it.apprise_url or it.json_url for it in channels)
    return in_file or any(variables.get(name) for name in (WEBHOOK_URL, BOT_URL, BOT_TOKEN))


class Transports:
    """Keeps each channel's transport, and so its connection, for as long as its settings stay the same."""

    def __init__(self, stand_in: Callable[[str], Transport] | None = None) -> None:
        """`stand_in` makes the transport of a channel while there is no setting at all."""
        self._stand_in = stand_in
        self._made: dict[str, tuple[ChannelSettings, Transport]] = {}

    def for_channel(self, name: str, table: RoutingTable, variables: Mapping[str, str]) -> Transport:
        if self._stand_in and not has_any_setting(table, variables):
            return self._stand_in(name)
        # A .env that is caught half written must not send alerts back to the terminal.
        self._stand_in = None
        settings = ChannelSettings(name, table.channel(name), table.path, dict(variables))
        if name not in self._made or self._made[name][0] != settings:
            try:
                self._made[name] = settings, _make(settings)
            except DeliveryError as error:
                return _NotSetUp(error)
        return self._made[name][1]


def digest_of_settings(name: str, table: RoutingTable, variables: Mapping[str, str]) -> str:
    """It changes with the way to the channel's receiver."""
    way = table.channel(name).model_dump_json(
        include={"webhook_url", "url", "token", "team", "apprise_url", "json_url"}
    )
    used = VARIABLE.findall(way) or [WEBHOOK_URL, BOT_URL, BOT_TOKEN]
    return hashlib.sha256(repr([way, *map(variables.get, used)]).encode()).hexdigest()[:12]


def settings_for_talking(name: str, table: RoutingTable, variables: Mapping[str, str]) -> ChannelSettings:
    """A person whose alerts go to their phone still talks to the bot."""
    channel = table.channel(name)
    if name.startswith("@") and not (channel.url or channel.token):
        channel = Channel(ca_file=channel.ca_file)
    return ChannelSettings(name, channel, table.path, dict(variables))


def bot_for(settings: ChannelSettings) -> Bot | None:
    if settings.channel.apprise_url or settings.channel.json_url or settings.name != channel_of(settings.name):
        return None
    with contextlib.suppress(DeliveryError):
        if isinstance(transport := webhook_or_bot(settings), Bot):
            return transport
    return None


def _make(settings: ChannelSettings) -> Transport:
    if url := settings.own("json_url"):
        return JsonUrl(url, settings)
    if url := settings.own("apprise_url"):
        return _through_apprise(url)
    if settings.name != channel_of(settings.name):
        raise DeliveryError(
            Phrase('its "apprise_url" has been removed'), Phrase("`notif-router replay` routes it anew."), blocked=True
        )
    return webhook_or_bot(settings)


def _through_apprise(url: Setting) -> Transport:
    if find_spec("apprise") is None:
        mend = Phrase(
            'Install the extra on the machine that delivers: pip install ".[apprise]" in the project\'s folder.'
        )
        raise DeliveryError(Phrase("the Apprise library is not installed"), mend, blocked=True)
    from notif_router.transports.apprise_url.transport import AppriseUrl

    return AppriseUrl(url)


class _NotSetUp(Transport):
    """Every call fails with what is wrong in the channel's settings."""

    name = Phrase("its receiver")
    is_set_up = False

    def __init__(self, error: DeliveryError) -> None:
        self._error = error

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> None:
        raise self._error

    def check(self) -> str:
        raise self._error

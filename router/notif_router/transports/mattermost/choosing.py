"""Whether a channel is reached by webhook or as a bot, by its own settings and by ROUTER_MATTERMOST_*."""

from notif_router.model.posts.transport import DeliveryError, Transport
from notif_router.support.phrases import Phrase
from notif_router.transports.mattermost.api import Api
from notif_router.transports.mattermost.bot import Bot
from notif_router.transports.mattermost.webhook import Webhook
from notif_router.transports.settings import ChannelSettings

WEBHOOK_URL = "ROUTER_MATTERMOST_WEBHOOK_URL"
BOT_URL = "ROUTER_MATTERMOST_URL"
BOT_TOKEN = "ROUTER_MATTERMOST_TOKEN"
BOT_TEAM = "ROUTER_MATTERMOST_TEAM"
HOW_TO_SET_UP = Phrase(
    "Put {webhook} in .env, or {bot} and {team} for a bot.",
    webhook=WEBHOOK_URL,
    bot=f"{BOT_URL}, {BOT_TOKEN}",
    team=BOT_TEAM,
)


def webhook_or_bot(settings: ChannelSettings) -> Transport:
    """The channel's own webhook wins, then a bot, then the shared webhook. Raises DeliveryError."""
    name, channel, ca_file = settings.name, settings.channel, settings.ca_file()
    if hook := settings.own("webhook_url"):
        return Webhook(hook.value, channel=None, setting=hook.name, ca_file=ca_file)

    url = settings.own("url") or settings.shared(BOT_URL)
    token = settings.own("token") or settings.shared(BOT_TOKEN)
    is_other_server = settings.shared(BOT_URL).value.rstrip("/") not in ("", url.value.rstrip("/"))
    if is_other_server and not channel.token:
        mend = Phrase(
            'Give it its own "token": {token} is sent to no other server than {url}.', token=BOT_TOKEN, url=BOT_URL
        )
        raise DeliveryError(
            Phrase('the channel {name} has its own "url" and no "token"', name=name), mend, blocked=True
        )
    if url.value and token.value:
        team = (settings.own("team") or settings.shared(BOT_TEAM)).value
        names = url.name, token.name
        return Bot(Api(url.value, token.value, team=team, channel=name, settings=names, ca_file=ca_file))

    hook = settings.shared(WEBHOOK_URL)
    if hook.value and not (channel.url or channel.token):
        return Webhook(hook.value, channel=name, setting=hook.name, ca_file=ca_file)
    if url.value or token.value:
        missing = token.name if url.value else url.name
        raise DeliveryError(
            Phrase("{name} is not set", name=missing),
            Phrase("A bot needs it too. Put {name} in .env.", name=missing),
            blocked=True,
        )
    raise DeliveryError(
        Phrase("no Mattermost setting covers the channel {name}", name=name), HOW_TO_SET_UP, blocked=True
    )

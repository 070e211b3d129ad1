"""Poll the bot's channels for what people say. It has its own threads and connections, so no post waits for it."""

import contextlib
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import redis
import structlog

from notif_router.delivery.channel import Call
from notif_router.limits import IDLE_POLL_SECONDS
from notif_router.model.posts.heard import Bookmark, Heard
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError, RootGoneError
from notif_router.operations import OperationError
from notif_router.operations.people import pings
from notif_router.operations.people.conversation import Conversation
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.outbox import listening as bookmarks
from notif_router.store.routing.tables import Tables
from notif_router.support.environment import Environment
from notif_router.support.swallow import swallow
from notif_router.transports.choosing import bot_for, settings_for_talking
from notif_router.transports.mattermost.bot import Bot
from notif_router.transports.mattermost.listening import Listener
from notif_router.transports.settings import ChannelSettings
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.web import login

log = structlog.get_logger()

_LOOK_EVERY = 0.4
_MOST_THREADS = 8
# A post may be saved a moment after one with a later time.
_OVERLAP = 5
# For a channel that was never read, so that Mattermost's clock may be behind ours.
_FIRST_READ_GOES_BACK = 600
_ATTENTIVE_FOR = 60


class Listening:
    def __init__(self, life: Lifecycle, environment: Environment) -> None:
        self._life = life
        self._environment = environment
        self._tables = Tables(life.client)
        self._polls = ThreadPoolExecutor(_MOST_THREADS)
        self._calls = ThreadPoolExecutor(1)
        self._bots: dict[tuple[str, str], tuple[ChannelSettings, Bot | None]] = {}
        self._polling: dict[str, Future[None]] = {}
        self._started_at = time.time()

    def start(self) -> None:
        threading.Thread(target=self._keep_looking, daemon=True).start()

    def after_calling(self, call: Call) -> None:
        self._calls.submit(self._follow_up, call)

    def _follow_up(self, call: Call) -> None:
        """If this fails, the next step still comes at its time."""
        with swallow("following up a ping"), contextlib.suppress(DeliveryError, redis.RedisError):
            table = self._tables.in_force()
            if bot := table and self._bot("calls", call.outbox, table, self._environment.current()):
                pings.follow_up(self._life.client, Listener(bot.api), call)

    def _keep_looking(self) -> None:
        while not self._life.stop.requested:
            with swallow("looking for a channel to poll"), contextlib.suppress(redis.RedisError):
                if self._life.is_ready and (table := self._tables.in_force()):
                    self._poll_those_due(table, self._environment.current())
            self._life.stop.sleep(_LOOK_EVERY)

    def _poll_those_due(self, table: RoutingTable, variables: Mapping[str, str]) -> None:
        client = self._life.client
        named = [*table.channel_names, *(f"@{person}" for person in table.file.operators)]
        # A thread stays in its channel when the file stops naming that.
        for name in table.on_call.ever([*named, *bookmarks.live_channels(client)]):
            bot = self._bot("polls", name, table, variables)
            if bot is None or (name in self._polling and not self._polling[name].done()):
                continue
            bookmark, has_live_threads = bookmarks.look(client, name)
            bookmark = bookmark or Bookmark(self._started_at - _FIRST_READ_GOES_BACK, polled_at=self._started_at)
            now = time.time()
            is_attentive = has_live_threads or abs(now - bookmark.addressed_at) < _ATTENTIVE_FOR
            is_due = is_attentive or abs(now - bookmark.polled_at) >= IDLE_POLL_SECONDS
            if is_due and bookmarks.take_turn(client, name):
                self._polling[name] = self._polls.submit(self._poll, name, bot, bookmark, table)

    def _poll(self, name: str, bot: Bot, bookmark: Bookmark, table: RoutingTable) -> None:
        """What could not be done is read again the next time."""
        with swallow("polling a channel"), contextlib.suppress(redis.RedisError, OperationError):
            try:
                self._read(name, bot, bookmark, table)
            except DeliveryError as error:
                if error.blocked and not bookmark.trouble:
                    log.info("cannot_listen", channel=name, cause=error.cause)
                bookmark.trouble, bookmark.polled_at = error.cause if error.blocked else "", time.time()
                bookmarks.save(self._life.client, name, bookmark)
                self._life.stop.sleep(min(error.retry_after, IDLE_POLL_SECONDS))

    def _read(self, name: str, bot: Bot, bookmark: Bookmark, table: RoutingTable) -> None:
        client, listener, asked_at = self._life.client, Listener(bot.api), connection.now(self._life.client)
        reading = listener.read(bookmark.read_until - _OVERLAP, partial(bookmarks.live_roots, client, name))
        link = partial(login.link, self._environment.current())
        conversation = Conversation(client, table, name, bot.own_name, bookmark.read_at, link)
        for heard in reading.heard:
            if heard.id not in bookmark.latest and _key_of_reply(heard) not in reading.keys:
                self._take(heard, bot, conversation)
                bookmark.latest[heard.id], bookmark.addressed_at = heard.at, time.time()
                bookmarks.save(client, name, bookmark)
        bookmark.read_until = max(bookmark.read_until, reading.until)
        bookmark.latest = {key: at for key, at in bookmark.latest.items() if at >= bookmark.read_until - 2 * _OVERLAP}
        bookmark.read_at, bookmark.polled_at, bookmark.trouble = asked_at, time.time(), ""
        bookmarks.save(client, name, bookmark)

    def _take(self, heard: Heard, bot: Bot, conversation: Conversation) -> None:
        person = Listener(bot.api).person(heard.user_id)
        # A bug that one message meets must not make the bot deaf to the next.
        with swallow("answering a person", let_through=(redis.RedisError, OperationError, DeliveryError)):
            if reply := person and conversation.reply_to(heard, person):
                _send(bot, reply, heard)

    def _bot(self, purpose: str, name: str, table: RoutingTable, variables: Mapping[str, str]) -> Bot | None:
        """One for each purpose, since a connection serves one thread at a time."""
        settings, key = settings_for_talking(name, table, variables), (purpose, name)
        if key not in self._bots or self._bots[key][0] != settings:
            self._bots[key] = settings, bot_for(settings)
        return self._bots[key][1]


def _send(bot: Bot, reply: Notice, heard: Heard) -> None:
    try:
        bot.send(reply, key=_key_of_reply(heard), root_id=heard.root_id)
    except RootGoneError:
        return
    except DeliveryError as error:
        if not (error.blocked or error.may_be_the_post):
            raise
        log.warning("reply_refused", channel=bot.api.channel, cause=error.cause)


def _key_of_reply(heard: Heard) -> str:
    return f"reply-{heard.id}"

"""What the link in a notice lets its reader do: see that one incident, and answer for it."""

import time
from collections.abc import Mapping

import redis

from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.delivery import Delivery, Lane
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.progress import Told
from notif_router.notices import passes
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls
from notif_router.notices.passes import Pass
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError
from notif_router.operations.incidents.answering import why_it_is_gone
from notif_router.operations.incidents.listing import snapshot_behind
from notif_router.store.routing.tables import Tables
from notif_router.support import tokens


def read_pass(given: str, incident_id: str, variables: Mapping[str, str]) -> Pass | None:
    return passes.read(given, incident_id, tokens.tokens(variables, tokens.ADMIN), time.time())


def notice_behind(client: redis.Redis, incident_id: str, its_pass: Pass, words: Words) -> Notice:
    """No more than its channel is shown."""
    thread = _thread(client, incident_id, its_pass, shows_details=its_pass.shows_details)
    if not _file_allows_details(client, thread):
        thread = _thread(client, incident_id, its_pass, shows_details=False)
    now = time.time()
    delivery = Delivery(thread.delivery_id(thread.channel), thread.channel, Lane.EDIT, now, thread)
    return Composer(words, Controls(), now).notice(delivery, "edit", Told())


def _thread(client: redis.Redis, incident_id: str, its_pass: Pass, *, shows_details: bool) -> Snapshot:
    thread = snapshot_behind(client, incident_id, its_pass.episode_id, shows_details=shows_details)
    if thread is None:
        raise NotFoundError(why_it_is_gone(client, incident_id))
    return thread


def _file_allows_details(client: redis.Redis, thread: Snapshot) -> bool:
    """The operator may have switched details off a moment ago."""
    table = Tables(client).in_force()
    destinations = table.route(thread.event).destinations if table else ()
    return all(it.rule.details for it in destinations if it.channel == thread.channel)

"""What the link in a notice lets its reader do: see that one incident, and acknowledge it."""

import time
from collections.abc import Mapping
from dataclasses import replace

import redis

from notif_router.model.delivery import Delivery, Lane
from notif_router.model.incident import Incident
from notif_router.model.notice import Notice
from notif_router.model.progress import Told
from notif_router.notices import passes
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls
from notif_router.notices.passes import Pass
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError
from notif_router.operations.acting import act
from notif_router.operations.incidents import thread_of
from notif_router.producer.envelope import label
from notif_router.store.records import Records
from notif_router.store.tables import Tables
from notif_router.support import tokens


def read_pass(given: str, incident_id: str, variables: Mapping[str, str]) -> Pass | None:
    return passes.read(given, incident_id, tokens.tokens(variables, tokens.ADMIN), time.time())


def notice_behind(client: redis.Redis, incident_id: str, its_pass: Pass, words: Words) -> Notice:
    """No more than its channel is shown."""
    incident = _incident(client, incident_id, its_pass)
    if not (its_pass.shows_details and _file_allows_details(client, incident)):
        destination = replace(incident.destination, rule=replace(incident.rule, details=False))
        incident = replace(incident, destination=destination)
    now, channel = time.time(), incident.destination.channel
    delivery = Delivery(incident.delivery_id(channel), channel, Lane.EDIT, now, incident)
    return Composer(words, Controls(), now).notice(delivery, "edit", Told())


def acknowledge(client: redis.Redis, incident_id: str, its_pass: Pass, name: str) -> None:
    incident = _incident(client, incident_id, its_pass)
    if incident.state == "open":
        act(client, "ack", [incident.id], label(name, 60) or "link")


def _incident(client: redis.Redis, incident_id: str, its_pass: Pass) -> Incident:
    incident = Records(client).incident(incident_id)
    if incident is None or incident.episode_id != its_pass.episode_id:
        raise NotFoundError("This incident is over.")
    return thread_of(client, incident)


def _file_allows_details(client: redis.Redis, incident: Incident) -> bool:
    """The operator may have switched details off since the incident's last event."""
    table = Tables(client).in_force()
    destinations = table.route(incident.event).destinations if table else ()
    return all(it.rule.details for it in destinations if it.channel == incident.destination.channel)

"""Where a failure happened. A field that only varies, such as an attempt, an id or a customer, does not say where."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from notif_router.incidents.fingerprint.error_codes import is_service_port, word_set
from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.incidents.grouping.keys import what_it_says
from notif_router.model.events import Event, as_text
from notif_router.model.incidents.case import Place

# A field says where if its name ends in one of these words, as `host` and `db_host` do. Posts show them in this order.
_WHAT_RUNS = "workflow monitor agent job service app application table queue topic bucket project target endpoint"
_WHERE_IT_RUNS = (
    "host hostname hôte hote server serveur instance machine vm pod container device disk mount mountpoint volume "
    "database db env environment environnement site region zone dc datacenter cluster namespace stage domain "
    "node shard broker replica ip address addr"
)
_ORDER = {word: rank for rank, word in enumerate(f"{_WHAT_RUNS} {_WHERE_IT_RUNS}".split())}
_SURROUNDINGS = word_set(_WHERE_IT_RUNS)
# `user_agent` and `client_host` are about whoever was being served.
_SERVED = word_set("user client customer remote peer visitor")
_LONGEST_VALUE = 200
_MOST_FIELDS, _MOST_ADDRESSES = 8, 4

_MAY_HOLD_AN_ADDRESS = re.compile(r"\d\.\d{1,3}\.\d{1,3}\.\d|::[\da-f]|-\d[\w.-]{0,80}:\d|[rdae][ #]{1,2}\d\d?\b")
# The hosts that a fingerprint masks: an address, or a numbered name that has a port.
_ADDRESS = re.compile(
    r"(?<![\w./-])(?://)?(?P<host>\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|\[[\da-f]*:[\da-f:]+\]"
    r"|[a-z][a-z-]{0,40}-\d[a-z\d.-]{0,80}(?=:\d{2,5}\b))(?:(?::|', |\)?,? port )(?P<port>\d{1,5})\b)?"
)
_PRIVATE = re.compile(r"10\.|127\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.")
_BEFORE_A_CLIENT = re.compile(
    r"(?i)(?:\b(?:client|peer|user|remote|visitor)(?:[ _](?:ip|addr|address))?"
    r"|(?<!\d\d\d )(?<!timeout )(?<!response )(?<!reply )(?<!answer )\b(?:from|depuis))\W{1,3}$"
)
_MAY_BE_BEFORE_A_CLIENT = re.compile(r"(?i)\b(?:for|by|ip|pour|blocked|banned)\W{1,3}$")
_WEB_PORTS = ("80", "443")
_NUMBERED_SERVER = re.compile(r"\b(?i:broker|shard|replica|node)[ #]{1,2}\d\d?\b(?![.:]\d)")
# What Kubernetes adds to a name, anew for each pod.
_POD_SUFFIX = re.compile(r"(?:-[\da-z]{8,10})?-[b-df-hj-np-tv-xz24-9]{5}$")


def place_of(event: Event) -> Place:
    addresses = _server_addresses(what_it_says(event)[1]) if _may_hold_an_address(event.message, event.error) else ()
    fields = fields_that_say_where(event.fields) if _may_say_where(event.fields) else ()
    return Place(event.source, event.event, fields, addresses)


def fields_that_say_where(fields: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    return tuple(field[1:] for field in sorted(_ranked_fields(fields))[:_MOST_FIELDS])


def surroundings_of(place: Place) -> list[str]:
    """What tells one `localhost` from another."""
    return [value for name, value in place.fields if _last_word(name) in _SURROUNDINGS]


def _may_say_where(fields: Mapping[str, Any]) -> bool:
    """A quick look, since it is taken at every event."""
    return not _ORDER.keys().isdisjoint(map(_last_word, fields)) or dict in map(type, fields.values())


@lru_cache(maxsize=256)
def _may_hold_an_address(message: str, error: str) -> bool:
    return bool(_MAY_HOLD_AN_ADDRESS.search(f"{message}\n{error}"))


def _ranked_fields(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[int, str, str]]:
    for name, value in fields.items():
        if type(value) is dict:
            yield from _ranked_fields(value, f"{prefix}{name}.")
        elif (word := _last_word(prefix + name)) in _ORDER and value not in (None, ""):
            text = as_text(value)[:_LONGEST_VALUE]
            text = _POD_SUFFIX.sub("", text) if word == "pod" else text
            if _names_a_place(word, text, fields):
                yield _ORDER[word], prefix + name, text


def _names_a_place(word: str, text: str, fields: Mapping[str, Any]) -> bool:
    match word:
        case "job" | "endpoint" | "container":
            # It holds a name, or the id of one run.
            return mask_variable_parts(text) == text
        case "ip" | "address" | "addr":
            # A public address is mostly a visitor's.
            return bool(_PRIVATE.match(text))
        case "node":
            # In n8n it is a step of the workflow.
            return "workflow" not in fields
    return True


@lru_cache(maxsize=4096)
def _last_word(name: str) -> str:
    """`serverName` and `instance_id` say where, but `job_id` does not."""
    words: list[str] = [word.lower() for word in re.findall(r"[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*", name)]
    if _SERVED.intersection(words):
        return ""
    match words:
        case [*_, word, "name"]:
            return word
        case [*_, word, "id"] if word in _SURROUNDINGS:
            return word
    return "".join(words[-1:])


@lru_cache(maxsize=1024)
def _server_addresses(said: str) -> tuple[str, ...]:
    hosts = {found["host"] for found in _ADDRESS.finditer(said[:1500]) if _is_a_server(found)}
    return tuple(sorted(hosts.union(_NUMBERED_SERVER.findall(said[:1500])))[:_MOST_ADDRESSES])


def _is_a_server(found: re.Match[str]) -> bool:
    before, port = found.string[max(0, found.start() - 24) : found.start()], found["port"]
    is_private = _PRIVATE.match(found["host"])
    if port in _WEB_PORTS and not is_private:
        # A web service answers from many addresses, and its name is in the fingerprint.
        return not re.search(r"://[a-z]", found.string)
    if port:
        return is_service_port(port, before)
    if _BEFORE_A_CLIENT.search(before):
        return False
    return bool(is_private) or not _MAY_BE_BEFORE_A_CLIENT.search(before)

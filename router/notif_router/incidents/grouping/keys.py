"""The keys of an incident's cause. Under each, the latest incidents that had it are kept.

So finding a group costs the same however many incidents are live.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from notif_router.causes import reader
from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.incidents.grouping import wording
from notif_router.incidents.grouping.unreachable import USUAL_PORTS, Things, things_of
from notif_router.model.events import Event, as_text
from notif_router.model.incidents.candidate import Candidate
from notif_router.model.rule import Destination
from notif_router.support.digests import digest

# What `run` puts before the cause. Alone it says nothing of one.
_EXIT = re.compile(r"exit code \d+(?:: |$)")
# Of two programs that say the same, one may put this first.
_PLAIN_ERROR = re.compile(r"^(?:(?:OS|IO|Runtime)?Error: |Exception: |ERROR:? )?(?:\[Errno \d+\] )?")
_FIELDS_OF_A_CAUSE = ("kind", "status")
# A message this short says too little without its event's name.
_FEW_WORDS = 2


class GroupKey(NamedTuple):
    # A "port" is a guess: one client names a host, and another its address.
    kind: Literal["thing", "message", "port", "wording"]
    name: str
    # What is compared, among those that share the key.
    detail: tuple[str, ...]
    is_looked_for: bool = True
    is_kept: bool = True


class Cause(NamedTuple):
    # The surest first.
    keys: list[GroupKey]
    things: Things


def may_gather(event: Event, destination: Destination) -> bool:
    """With `group_by`, the operator has said what belongs together. Spent budgets read alike, but share no cause."""
    return destination.rule.gather and destination.rule.group_by is None and event.event != "llm_budget"


def cause_of(event: Event, destination: Destination) -> Cause:
    root, whole = what_it_says(event)
    masked = mask_variable_parts(whole)
    things = things_of(event, whole, masked)
    if not may_gather(event, destination):
        return Cause([], things)
    keys = [*_keys_of_its_job(event), *_keys_of_things(things, _sender(event))]
    if event.is_from_a_monitor:
        # One rule of a monitor fires on many hosts, or its probes of many sites fail alike.
        alert = event.fields.get("alertname") or _without_hosts(masked, things)
        keys.append(GroupKey("thing", f"alert {event.source} {alert}", (_sender(event), "")))
    if not things.endpoints:
        keys += _keys_of_words(event, mask_variable_parts(root), masked)
    # What a channel may not show must not be gathered under a post that shows it.
    scope = f"{destination.channel}\0{destination.rule.details}\0"
    return Cause([key._replace(name=digest(scope + key.name)) for key in keys], things)


def fits(key: GroupKey, candidate: Candidate) -> bool:
    if not key.is_looked_for:
        return False
    if key.kind == "wording":
        return wording.merged(candidate.detail, key.detail) is not None
    if key.kind == "port":
        return True
    is_same_sender = key.detail[0] == candidate.detail[0]
    if key.kind == "message":
        return not is_same_sender
    # From one sender, two statuses are two causes.
    statuses = {key.detail[1], candidate.detail[1]} - {""}
    return not is_same_sender or len(statuses) < 2


def what_it_says(event: Event) -> tuple[str, str]:
    """The root cause alone, then with the producer's own message."""
    message = _without_own_name(reader.of_message(event.message).root, event)
    if not event.error:
        return message, message
    root = reader.of_error(event.error).root
    return root, root if message in event.error else f"{message}\n{root}"


def _without_own_name(message: str, event: Event) -> str:
    if exit_code := _EXIT.match(message):
        message = message[exit_code.end() :]
    for name in (event.source, event.fields.get("workflow")):
        message = message.removeprefix(f"{name}: ").removeprefix(f"[{name}] ")
    return message


def _without_hosts(masked: str, things: Things) -> list[str]:
    hosts = {endpoint.host for endpoint in things.endpoints}
    return [word for word in re.sub(r"\S+[.:]\w\S*", "", masked).split() if word not in hosts]


def _keys_of_its_job(event: Event) -> Iterator[GroupKey]:
    if event.job:
        # A job that fails each night in other words is one conversation.
        yield GroupKey("thing", f"job {event.job}", ("", ""), not event.is_from_a_detector, event.is_a_failed_run)
    if event.is_from_a_detector and event.fields.get("kind") == "missed_heartbeat":
        # When a scheduler is down, all its jobs are late.
        yield GroupKey("thing", f"late in {event.source}", ("", ""))


def _keys_of_things(things: Things, sender: str) -> Iterator[GroupKey]:
    def thing(name: str, *, is_looked_for: bool = True, is_kept: bool = True) -> GroupKey:
        return GroupKey("thing", f"{name} {things.trouble}", (sender, things.status), is_looked_for, is_kept)

    for host, port in things.endpoints:
        yield thing(f"{host}:{port}")
    for name in things.services:
        yield thing(f"service {name}")
    # A host whose port was not said may be any of that host's services. Two ports are two things.
    remote = [endpoint for endpoint in things.endpoints if endpoint.host != "localhost"]
    for host, port in remote:
        yield thing(f"{host}:any", is_looked_for=not port, is_kept=bool(port))
        if port:
            yield thing(f"{host}:", is_kept=False)
    if things.usual_port:
        yield thing(f"unnamed:{things.usual_port}")
        yield thing(f"any:{things.usual_port}", is_kept=False)
    for port in USUAL_PORTS.intersection(endpoint.port for endpoint in things.endpoints):
        yield thing(f"unnamed:{port}", is_kept=False)
        yield thing(f"any:{port}", is_looked_for=False)
    for port in dict.fromkeys(endpoint.port for endpoint in remote if endpoint.port):
        forms = {"address" if it.is_address else "name" for it in remote if it.port == port}
        yield GroupKey("port", f"port {port} {things.trouble}", tuple(sorted(forms)), is_looked_for=len(forms) == 1)


def _keys_of_words(event: Event, root: str, whole: str) -> Iterator[GroupKey]:
    words = wording.words_of(whole)
    if not words:
        return
    facts = [as_text(event.fields.get(name)) for name in _FIELDS_OF_A_CAUSE]
    name = event.event if len(root.split()) <= _FEW_WORDS else ""
    yield GroupKey(
        "message", "\0".join(("message", name, *facts, _PLAIN_ERROR.sub("", root).lower())), (_sender(event),)
    )
    # A producer that gives fingerprints has said which of its own messages differ.
    if event.fingerprint is None:
        facts += [event.event, event.source, *(as_text(event.fields.get(name)) for name in ("model", "error_type"))]
        for end, word in (("first", words[0]), ("last", words[-1])):
            yield GroupKey("wording", "\0".join((end, word, *facts)), tuple(words))


def _sender(event: Event) -> str:
    return digest(f"{event.source}\0{event.fields.get('workflow')}")

"""How long a critical takes from `emit` to its post, while something else floods the router."""

import time

from benchmarks.rig import rig
from benchmarks.storms import word
from notif_router import emit, emit_many
from tests.support.waiting import wait_until

ROUTING = {
    "events": {"bulk": {"fold": False}, "payments_down": {"severity": "critical"}},
    "routes": [{"match": {"elsewhere": True}, "channel": "ops"}],
}
CRITICALS = 6


def _delay(mattermost, number, **keywords):
    """The even ones are marked by their producer, and the odd ones are made critical by the routing file."""
    name = f"needle {word(number)}."
    how = {"event": "payments_down"} if number % 2 else {"event": "fire", "severity": "critical"}
    seen, start = len(mattermost.posts), time.time()
    emit(message=name, source="shop", **how, **keywords)
    post = wait_until(lambda: next((post for post in mattermost.posts[seen:] if name in post.everything), None), 120)
    return post.at - start


def _under(title, events, **keywords):
    """Criticals are sent between the parts of the flood, and again once all of it is routed."""
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook, ROUTING, deliver=2)
        delays, part = [], len(events) // 2
        for number, start in enumerate((0, part)):
            assert all(receipt.status != "rejected" for receipt in emit_many(events[start : start + part]))
            delays += [_delay(mattermost, 2 * number + odd, **keywords) for odd in (1, 0)]
        status = service.wait_for(lambda status: not status["backlog"] and not status["spooled"], 300)
        delays += [_delay(mattermost, number, **keywords) for number in range(4, CRITICALS)]
    health = "healthy" if status["healthy"] else "a problem"
    result = (
        f"slowest of {CRITICALS}: {max(delays):.2f} s; Redis {status['redis']['used_bytes'] / 1e6:.0f} MB; {health}"
    )
    return f"A critical, {title}", result, "within 5 s", max(delays) < 5


def floods():
    text = "word " * 700
    large = {"event": "bulk", "source": "flood", "message": text, "error": text + "!", "a": text, "b": text}
    yield _under("beside 30,000 unfolded events of 14 KB", [large] * 30_000, elsewhere=True)
    distinct = [{"event": "x", "source": "flood", "message": word(number)} for number in range(50_000)]
    yield _under("beside 50,000 fingerprints of one source", distinct)
    yield _under("beside 50,000 critical fingerprints", [event | {"severity": "critical"} for event in distinct])
    yield _under("behind 52,000 deliveries in its outbox", [{"event": "bulk", "source": "flood"}] * 52_000)


def behind_a_backlog():
    with rig() as (service, mattermost):
        service.configure(ROUTING)
        emit_many({"event": "x", "source": word(number % 50), "message": word(number)} for number in range(46_000))
        emit("payments_down", "needle")
        service.start(mattermost.as_webhook, deliver=2)
        start = float(service.redis.hget("notif:table", "at"))
        post = wait_until(lambda: next((post for post in mattermost.posts if "needle" in post.title), None), 120)
    delay = post.at - start
    yield "A critical by the routing file, behind 46,000 unread events", f"{delay:.2f} s", "within 5 s", delay < 5


ALL = (floods, behind_a_backlog)

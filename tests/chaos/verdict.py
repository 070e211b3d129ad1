"""The producers' receipts, against what Mattermost and the database got."""

import contextlib
import re
from collections import Counter

from tests.chaos import producer
from tests.chaos.routing import CRITICALS
from tests.support.waiting import wait_until

# By webhook, a duplicate is allowed.
_MUST_BE_ZERO = (
    *("rejected", "lost", "counted_twice", "duplicates_as_bot", "events_not_from_producers", "stray_posts"),
    *("wrong_rows", "broken_promises", "recoveries_missed", "gateway_calls_failed", "words_not_taken_once"),
    *("traces_wrong", "runs_counted_twice"),
)


def verdict_of(service, mattermost, postgres, *, other_events, gateway_calls):
    receipts = [
        line.split() for path in service.folder.glob("receipts-*.txt") for line in path.read_text().splitlines()
    ]
    numbers = {int(key): what for what, key, status in receipts if what != "call" and status != "rejected"}
    calls = Counter(key for what, key, status in receipts if what == "call" and status != "rejected")
    folded = Counter(kind for kind in numbers.values() if kind in producer.FAULTS)

    def shown():
        """A bot edits the count into an incident's first post. A webhook gives it in the closing one."""
        by_bot = {post.title.split()[0]: post.count for post in mattermost.roots if post.channel == "system-errors"}
        closings = (
            re.match(r"Resolved \(×(\d+)\) — (\w+)", it.title) for it in mattermost.posts if it.channel == "perso"
        )
        return Counter(by_bot | {found[2]: int(found[1]) for found in closings if found})

    service.run("flush")
    service.settle(300)
    for incident in service.json("incidents"):
        if incident["channel"] == "perso":
            service.json("resolve", incident["id"])
    # The last edit comes a twentieth of the incident's age after the one before.
    with contextlib.suppress(AssertionError):
        wait_until(lambda: shown() == folded and not service.status()["telemetry"]["waiting"], 120)
    posted = {
        channel: Counter(
            int(found[1])
            for post in mattermost.posts
            if post.channel == channel
            if (found := re.search(r"n=(\d+);", post.title or post.message))
        )
        for channel in ("ops", "business")
    }
    homes = {"by_bot": "ops", "by_webhook": "business"}
    missing = sum(number not in posted[home] for number, kind in numbers.items() if (home := homes.get(kind)))
    # Every post, replies included, must name one of the producers' events.
    titles = [post.title or post.message for post in mattermost.posts if post.channel != CRITICALS]
    strays = [title for title in titles if not re.search(r"n=\d+;|after \w+|\w+ in chaos$", title)]
    rows = Counter(
        call_id.hex
        for (call_id,) in postgres.query("SELECT call_id FROM telemetrie.appels_llm WHERE source <> 'agent'")
    )
    ((through_the_gateway,),) = postgres.query("SELECT count(*) FROM telemetrie.appels_llm WHERE source = 'agent'")
    roots = Counter(post.title.split()[0] for post in mattermost.roots if post.channel == "system-errors")
    folded_by_webhook = Counter(post.title for post in mattermost.posts if post.channel == "perso")
    return {
        "sent": len(numbers),
        "spooled": sum(status == "spooled" for *_, status in receipts),
        "rejected": sum(status == "rejected" for *_, status in receipts),
        "lost": missing + (folded - shown()).total(),
        "counted_twice": (shown() - folded).total(),
        "duplicates_as_bot": _surplus(posted["ops"]) + _surplus(roots),
        "duplicates_by_webhook": _surplus(posted["business"]) + _surplus(folded_by_webhook),
        "events_not_from_producers": service.status()["accepted"] - len(numbers) - other_events,
        "stray_posts": strays,
        "outcomes": service.status()["outcomes"],
        "wrong_rows": (calls - rows).total() + (rows - calls).total() + abs(through_the_gateway - gateway_calls),
    }


def _surplus(counts):
    return counts.total() - len(counts)


def failures(verdict):
    return [name for name in _MUST_BE_ZERO if verdict[name]] + ["slowest_recovery"] * (
        verdict["slowest_recovery"][0] > 30
    )

"""Beside Alertmanager and Apprise, in one run, against one sink."""

import itertools
import statistics
import time
from functools import partial

import apprise
import requests

from benchmarks.rig import EVENT, medians, rig, spread_over_channels
from benchmarks.storms import word
from notif_router import emit, emit_many
from tests.support.alertmanager import start_alertmanager
from tests.support.mattermost import HOOK
from tests.support.service import UNFOLDED, free_port
from tests.support.waiting import wait_until

_NO_BUDGET = {"channels": UNFOLDED["channels"]}
# The peers take turns with us, and the median round counts, since a shared machine's speed drifts.
_ROUNDS = 5


class Alertmanager:
    def __init__(self, service, mattermost, channels=("ops",)):
        self._channels = channels
        self._service, self._port, self._session = service, free_port(), requests.Session()
        route = {"receiver": "sink", "group_by": ["group"], "group_wait": "0s", "group_interval": "5m"}
        slack = {
            "api_url": mattermost.webhook_url,
            "channel": "{{ .CommonLabels.channel }}",
            "text": "{{ .CommonAnnotations.message }}",
        }
        config = {"route": route, "receivers": [{"name": "sink", "slack_configs": [slack]}]}
        self._config = config
        self.start()

    def start(self):
        self.process, _ = start_alertmanager(self._service, self._config, self._port)

    def send(self, pairs):
        """Each pair is a group and a number."""
        alerts = [self._alert(group, number) for group, number in pairs]
        for start in range(0, len(alerts), 500):
            self._session.post(
                f"http://127.0.0.1:{self._port}/api/v2/alerts", json=alerts[start : start + 500]
            ).raise_for_status()

    def _alert(self, group, number):
        labels = {"alertname": "llm_error", "source": EVENT["source"], "model": EVENT["model"]}
        labels |= {"group": str(group), "n": str(number), "channel": self._channels[group % len(self._channels)]}
        return {"labels": labels, "annotations": {"message": EVENT["message"]}}

    def grouped(self):
        text = self._session.get(f"http://127.0.0.1:{self._port}/metrics").text
        (line,) = (
            it
            for it in text.splitlines()
            if it.startswith("alertmanager_dispatcher_alert_processing_duration_seconds_count")
        )
        return float(line.split()[1])


def _apprise(mattermost):
    sender = apprise.Apprise(f"mmost://127.0.0.1:{mattermost.port}/{HOOK}?channel=perso")
    sender[0].request_rate_per_sec = 0
    return lambda: sender.notify(body=EVENT["message"])


def _seconds_until_posted(mattermost, count, send):
    before, start = len(mattermost.posts), time.time()
    send()
    time.sleep(0.05)
    return mattermost.wait_for_posts(before + count, timeout=120)[-1].at - start


def producer_cost():
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook)
        alertmanager, numbers = Alertmanager(service, mattermost), itertools.count()
        actions = (lambda: emit(**EVENT), lambda: alertmanager.send([(0, next(numbers))]), _apprise(mattermost))
        ours, theirs, apprises = (medians(1000, action)[0] * 1e3 for action in actions)
    result = f"{ours:.2f} ms; Alertmanager {theirs:.2f} ms ({theirs / ours:.1f}×); Apprise {apprises:.2f} ms"
    yield "Producer's cost per event, service running", result, "8× cheaper", theirs >= 8 * ours


def first_post():
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook, _NO_BUDGET)
        alertmanager, ours, theirs = Alertmanager(service, mattermost), [], []
        for number in range(60):
            # EVENT names a provider's outage, whose incidents would be gathered in one thread.
            unrelated = partial(emit, "llm_error", "The reply is not valid JSON", fingerprint=number)
            ours.append(_seconds_until_posted(mattermost, 1, unrelated))
            theirs.append(_seconds_until_posted(mattermost, 1, lambda n=number: alertmanager.send([(n, n)])))
    ours, theirs = statistics.median(ours) * 1e3, statistics.median(theirs) * 1e3
    result = f"{ours:.1f} ms; Alertmanager {theirs:.1f} ms ({ours / theirs:.1f}×)"
    yield "First event to post, idle, median", result, "within 2×", ours <= 2 * theirs


def storm_events():
    messages = [f"{word(group)} is down" for group in range(10)]
    return (EVENT | {"message": messages[number % 10], "n": number} for number in range(20_000))


def storm():
    ours, theirs = [], []
    for _ in range(_ROUNDS):
        with rig() as (service, mattermost):
            service.start(mattermost.as_webhook, {})
            alertmanager, start = Alertmanager(service, mattermost), time.time()
            emit_many(storm_events())
            wait_until(lambda: not service.redis.xlen("notif:events"), 60)
            ours.append(service.status()["accepted"] / (time.time() - start))
            service.settle()
            start = time.time()
            alertmanager.send((number % 10, number) for number in range(20_000))
            wait_until(lambda alertmanager=alertmanager: alertmanager.grouped() >= 20_000, 60)
            theirs.append(20_000 / (time.time() - start))
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    result = f"{ours:,.0f}/s; Alertmanager {theirs:,.0f}/s ({ours / theirs:.2f}×)"
    yield "20,000 events in 10 groups, accepted and grouped", result, "1.0× or better", ours >= theirs


def _posts_per_second():
    with rig() as (service, mattermost):
        channels, routing = spread_over_channels(mattermost, 10)
        service.start(mattermost.as_webhook, routing)
        alertmanager, notify = Alertmanager(service, mattermost, channels), _apprise(mattermost)
        sends = (
            lambda: emit_many(EVENT | {"to": channels[number % 10]} for number in range(2000)),
            lambda: [notify() for _ in range(2000)],
            lambda: alertmanager.send((number, number) for number in range(2000)),
        )
        return [2000 / _seconds_until_posted(mattermost, 2000, send) for send in sends]


def separate_posts():
    ours, apprises, theirs = map(statistics.median, zip(*(_posts_per_second() for _ in range(_ROUNDS)), strict=True))
    result = f"{ours:.0f}/s; Alertmanager {theirs:.0f}/s ({ours / theirs:.2f}×); Apprise {apprises:.0f}/s"
    yield "2,000 separate posts over ten channels, no rate limit", result, "1.0× or better", ours >= theirs


def crash():
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook, UNFOLDED)
        alertmanager = Alertmanager(service, mattermost)
        mattermost.fail_with(503)
        ids = [receipt.id for receipt in emit_many([EVENT] * 200)]
        alertmanager.send((number, number) for number in range(200))
        wait_until(lambda: service.logged("delivery_failed") and alertmanager.grouped() >= 200)
        service.kill(service.server, service.route, *service.deliver, alertmanager.process)
        mattermost.recover()
        alertmanager.start()
        service.start({}).settle(60)
        time.sleep(10)
        posted = "".join(post.everything for post in mattermost.posts)
        ours = sum(event_id not in posted for event_id in ids)
        theirs = 200 - sum(post.channel == "ops" for post in mattermost.posts)
    yield "200 accepted, sink down, kill -9, restart", f"{ours} lost; Alertmanager {theirs} lost", "0 lost", ours == 0


ALL = (producer_cost, first_post, storm, separate_posts, crash)

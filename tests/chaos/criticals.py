"""Criticals of each kind, sent as every fault begins and after it, and the record by which the checker judges them."""

import json
import math
import sys
import time

from tests.chaos.routing import CRITICALS, MENTION, STEP, STEP_AFTER
from tests.promises.checker import NAMED_WITHIN, broken_promises
from tests.promises.record import COLOURS, Click, Failure, Outage, Post, Record, Recovery, Rule, Step
from tests.support.waiting import wait_until

_AS_A_FAULT_BEGINS = """
import requests
from notif_router import emit, recovered
emit("lone_NAME", "The disk is full", source="critic", severity="critical", host="first_NAME")
emit("brief_NAME", "brief_NAME has failed", source="critic", severity="critical")
recovered("brief_NAME", source="critic")
for member in "abc":
    emit("shared", "connect ECONNREFUSED 10.0.0.5:PORT", source=f"member_NAME_{member}", severity="critical")
requests.post("GATEWAY/chat/completions", json={"model": "m", "messages": []}, timeout=30).raise_for_status()
"""
EVENTS_EACH_TIME = 8
_RULE = Rule(CRITICALS, "critical", MENTION, (Step(STEP_AFTER, CRITICALS, STEP),))


class Criticals:
    """With `is_timed`, the promised times hold from the moment that a fault has passed. Otherwise late will do."""

    def __init__(self, service, mattermost, gateway_url, *, is_timed):
        self._service, self._mattermost, self._gateway_url = service, mattermost, gateway_url
        self._is_timed = is_timed
        self._record = Record()
        self._failed_calls = self.times = 0
        self._sender = None

    def as_it_begins(self, name):
        self._record.outages.append(Outage(time.time()))
        self._note(f"first_{name}", f"lone_{name}")
        self._note(f"brief_{name}", f"brief_{name}")
        self._record.inputs.append(Recovery(time.time(), time.time(), {"case": f"brief_{name}"}))
        for member in "abc":
            self._note(f"member_{name}_{member}", f"shared_{name}")
        script = _AS_A_FAULT_BEGINS.replace("NAME", name).replace("PORT", str(7000 + self.times))
        self._sender = self._service.launch(sys.executable, "-c", script.replace("GATEWAY", self._gateway_url))
        self.times += 1

    def after_it(self, name):
        """Once the channel works again, the first host is acknowledged, and then a second one fails."""
        self._failed_calls += self._sender.wait(120) != 0
        self._send(f"probe_{name}", f"probe_{name}", f"probe_{name} has failed")
        self._post_about(f"probe_{name}")
        post = self._post_about(f"first_{name}")
        (incident,) = [it for it in self._service.json("incidents") if it["event"] == f"lone_{name}"]
        self._record.inputs.append(Click(time.time(), "ack", post.root_id or post.id, len(self._posts())))
        self._service.json("ack", incident["id"])
        self._send(f"second_{name}", f"lone_{name}", "The disk is full")
        self._record.outages[-1].until = time.time()
        if self._is_timed:
            time.sleep(NAMED_WITHIN + 0.1)

    def verdict(self, phone):
        record = self._record
        # The last step is still to come.
        time.sleep(STEP_AFTER)
        self._service.settle()
        if not self._is_timed:
            record.outages.append(Outage(0, time.time()))
        record.posts, record.end = self._posts(), math.inf
        incidents = self._service.json("incidents")
        return {
            "criticals": sum(isinstance(item, Failure) for item in record.inputs),
            "broken_promises": broken_promises(record),
            "recoveries_missed": sum(it["event"].startswith("brief_") and not it["recovered"] for it in incidents),
            "groups": len({it["group"] for it in incidents if it["group"]}),
            "handed_to_the_fallback": len({json.loads(request.body)["incident"] for request in phone.requests}),
            "gateway_calls_failed": self._failed_calls,
        }

    def _send(self, host, event, message):
        self._note(host, event)
        self._service.python(f"emit({event!r}, {message!r}, source='critic', severity='critical', host={host!r})")

    def _note(self, case, fault):
        self._record.inputs.append(Failure(time.time(), time.time(), case, fault, {"case": case}, _RULE))

    def _post_about(self, case):
        def found():
            return next((post for post in self._of_the_channel() if case in post.everything), None)

        return wait_until(found, 120, lambda: (case, self._service.status()))

    def _of_the_channel(self):
        return [post for post in self._mattermost.posts if post.channel == CRITICALS]

    def _posts(self):
        posts = []
        for post in self._of_the_channel():
            for at, version in zip([post.at, *post.edits], [*post.before_edits, post], strict=False):
                colour, thread = COLOURS.get(version.attachment.get("color"), "loud"), post.root_id or post.id
                said = version.title, version.everything.replace("\\n", " "), frozenset(version.mentions)
                posts.append(Post(at, CRITICALS, thread, *said, colour, is_edit=at != post.at))
        return sorted(posts, key=lambda post: post.at)

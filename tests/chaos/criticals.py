"""Criticals of each kind, sent as every fault begins and after it, and the record by which the checker judges them."""

import json
import math
import re
import sys
import time

from notif_router.operations.incidents.explain import explain
from tests.chaos.routing import CRITICALS, MENTION, STEP, STEP_AFTER
from tests.promises.checker import NAMED_WITHIN, broken_promises
from tests.promises.record import COLOURS, Click, Failure, Outage, Post, Record, Recovery, Rule, Step
from tests.support.waiting import wait_until

_AS_A_FAULT_BEGINS = """
import contextlib, requests
from notif_router import emit, error_handler, recovered
emit("lone_NAME", "The disk is full", source="critic", severity="critical", host="first_NAME")
emit("brief_NAME", "brief_NAME has failed", source="critic", severity="critical")
recovered("brief_NAME", source="critic")
for member in "abc":
    emit("shared", "connect ECONNREFUSED 10.0.0.5:PORT", source=f"member_NAME_{member}", severity="critical")
for job in ("broken_NAME", "mended_NAME"):
    with contextlib.suppress(KeyError), error_handler(job, source="runner", every="1d"):
        raise KeyError(job)
with error_handler("mended_NAME", source="runner", every="1d"):
    pass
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
        self._answered, self._noted = [], []

    def as_it_begins(self, name):
        self._record.outages.append(Outage(time.time()))
        self._note(f"first_{name}", f"lone_{name}")
        self._note(f"brief_{name}", f"brief_{name}")
        self._record.inputs.append(Recovery(time.time(), time.time(), {"case": f"brief_{name}"}))
        for job in (f"broken_{name}", f"mended_{name}"):
            self._note(job, job)
        self._record.inputs.append(Recovery(time.time(), time.time(), {"case": f"mended_{name}"}))
        for member in "abc":
            self._note(f"member_{name}_{member}", f"shared_{name}")
        script = _AS_A_FAULT_BEGINS.replace("NAME", name).replace("PORT", str(7000 + self.times))
        self._sender = self._service.launch(sys.executable, "-c", script.replace("GATEWAY", self._gateway_url))
        self.times += 1
        for incident, post in self._answered[-1:]:
            if incident in post.attachment.get("footer", ""):
                self._mattermost.say("bruno", "@alerts note see the wiki", under=post, channel=CRITICALS)
                self._noted.append(incident)

    def after_it(self, name):
        """Once the channel works again, the first host is acknowledged, and then a second one fails."""
        self._failed_calls += self._sender.wait(120) != 0
        self._send(f"probe_{name}", f"probe_{name}", f"probe_{name} has failed")
        self._post_about(f"probe_{name}")
        post = self._post_about(f"first_{name}")
        self._record.inputs.append(Click(time.time(), "ack", post.root_id or post.id, len(self._posts())))
        self._acknowledge(post, f"lone_{name}")
        self._send(f"second_{name}", f"lone_{name}", "The disk is full")
        self._record.outages[-1].until = time.time()
        if self._is_timed:
            time.sleep(NAMED_WITHIN + 0.1)

    def _acknowledge(self, post, event):
        """In turn by the command, by a reply and by a reaction."""
        (incident,) = [it for it in self._service.json("incidents") if it["event"] == event]
        # A post that names several criticals is no one's thread.
        way = self.times % 3 if incident["id"] in post.attachment.get("footer", "") else 0
        if way == 0:
            self._service.json("ack", incident["id"])
        elif way == 1:
            self._mattermost.say("alice", "@alerts ack", under=post, channel=CRITICALS)
        else:
            self._mattermost.react("alice", "eyes", post)
        wait_until(lambda: self._told_of(incident["id"], "acknowledged"), 120, lambda: (event, way))
        self._answered.append((incident["id"], post))

    def _told_of(self, incident, what):
        return [it for it in explain(self._service.redis, incident)["story"] if it["what"] == what]

    def _words_not_taken_once(self):
        wrong = sum(len(self._told_of(incident, "acknowledged")) != 1 for incident, _ in self._answered)
        return wrong + sum(len(self._told_of(incident, "noted")) != 1 for incident in self._noted)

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
            "recoveries_missed": sum(
                it["title"].startswith(("brief_", "mended_")) and not it["recovered"] for it in incidents
            ),
            "runs_counted_twice": [it["title"] for it in incidents if it["source"] == "runner" and it["count"] > 1],
            "words_in_threads": len(self._noted),
            "words_not_taken_once": self._words_not_taken_once(),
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
            return next((post for post in self._of_the_channel() if re.search(rf"{case}\b", post.everything)), None)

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

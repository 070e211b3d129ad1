"""Criticals of each kind, sent as every fault begins, and whether someone heard of them."""

import json
import sys

from tests.chaos.routing import CRITICALS, MENTION, STEP

_SCRIPT = """
import json, requests
from notif_router import emit, recovered
def send(name, message, source="critic"):
    print(emit(name, message, source=source, severity="critical").status)
send("lone_NAME", "lone_NAME has failed")
send("brief_NAME", "brief_NAME has failed")
print(recovered("brief_NAME", source="critic").status)
for member in "abc":
    send("shared", "connect ECONNREFUSED 10.0.0.5:PORT", source=f"member_NAME_{member}")
requests.post("GATEWAY/chat/completions", json={"model": "m", "messages": []}, timeout=30).raise_for_status()
"""
EVENTS_EACH_TIME = 6


class Criticals:
    def __init__(self, service, gateway_url):
        self._service, self._gateway_url = service, gateway_url
        self._senders = {}

    @property
    def times(self):
        return len(self._senders)

    def send(self, name):
        script = _SCRIPT.replace("NAME", name).replace("PORT", str(7000 + self.times))
        self._senders[name] = self._service.launch(sys.executable, "-c", script.replace("GATEWAY", self._gateway_url))

    def verdict(self, mattermost, phone):
        failed_calls = sum(process.wait(120) != 0 for process in self._senders.values())
        posts = [post for post in mattermost.posts if post.channel == CRITICALS]
        incidents = self._service.json("incidents")
        not_shown, never_pinged = 0, []
        for name in self._senders:
            members = [f"member_{name}_{member}" for member in "abc"]
            for marker in (f"lone_{name} ", f"brief_{name} ", *members):
                about_it = [post for post in posts if marker in post.everything]
                threads = {post.root_id or post.id for post in about_it}
                pinged = set().union(*(post.mentions for post in posts if (post.root_id or post.id) in threads))
                not_shown += not about_it
                wanted = {MENTION} if marker.startswith("brief") else {MENTION, STEP}
                never_pinged += [f"{mention} for {marker.strip()}" for mention in sorted(wanted - pinged)]
        return {
            "criticals": 5 * self.times,
            "criticals_not_shown": not_shown,
            "mentions_never_pinged": len(never_pinged),
            "which_never_pinged": never_pinged,
            "recoveries_missed": sum(it["event"].startswith("brief_") and not it["recovered"] for it in incidents),
            "groups": len({it["group"] for it in incidents if it["group"]}),
            "handed_to_the_fallback": len({json.loads(request.body)["incident"] for request in phone.requests}),
            "gateway_calls_failed": failed_calls,
        }

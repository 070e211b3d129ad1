"""The campaign's routing file, and its Redis."""

from tests.chaos import producer

_UNFOLDED = {"fold": False}
_UNLIMITED = {"max_posts_per_minute": None}
# What the first release can read.
FIRST_ROUTING = {
    "events": {"by_bot": {"channel": "ops", **_UNFOLDED}, "by_webhook": {"channel": "business", **_UNFOLDED}},
    # By webhook, the first release gave a closing post only to an incident that had escalated.
    "routes": [{"match": {"event": list(producer.FAULTS_BY_WEBHOOK)}, "channel": "perso", "escalate": {"after": 3}}],
    "channels": {
        "ops": _UNLIMITED,
        "business": {"webhook_url": "${BUSINESS_HOOK}", **_UNLIMITED},
        "perso": {"webhook_url": "${PERSO_HOOK}"},
    },
}
MENTION, STEP, STEP_AFTER = "@alice", "@bob", 3
CRITICALS, FALLBACK = "town-square", "phone"


def routing_with(upstream):
    """Criticals have a channel of their own, with a mention, a step and a fallback."""
    critical = {"match": {"severity": "critical"}, "channel": CRITICALS, "mention": MENTION}
    critical["unacknowledged"] = [{"after": f"{STEP_AFTER}s", "mention": STEP}]
    of_jobs = [critical | {"match": {"source": "runner"}, "severity": "critical"}]
    of_jobs.append({"match": {"source": "tracer"}, "channel": "ops"})
    channels = {CRITICALS: {"fallback": {"channel": FALLBACK, "after": "2s"}}, FALLBACK: {"json_url": "${PHONE_URL}"}}
    return FIRST_ROUTING | {
        # The folded faults read alike, and each must keep its own count.
        "defaults": {"gather": False},
        "routes": [critical | {"gather": True}, *of_jobs, *FIRST_ROUTING["routes"]],
        "channels": FIRST_ROUTING["channels"] | channels,
        "gateway": {"upstreams": {"main": upstream}},
    }


def redis_options(service):
    return "--maxmemory", "96mb", "--dir", service.home / "redis"

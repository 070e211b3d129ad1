"""Whatever else is going on, a critical is shown within 5 s and its mention pings within 30 s."""

import math
import re
from dataclasses import dataclass, field

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from notif_router.delivery.planner import mentions
from notif_router.incidents import occurring, turn
from notif_router.incidents.targets import route
from tests.support.timeline import HOUR, Timeline, event

SHOWN_WITHIN, PINGED_WITHIN = 5, 30
# After an outage, the next attempt comes within this time.
LONGEST_BACKOFF = 15
RESOLVE_AFTER = 600


def file(critical_rule, channel=None, **defaults):
    return {
        "defaults": {"channel": "ops", "resolve_after": RESOLVE_AFTER} | defaults,
        "routes": [{"match": {"severity": "critical"}} | critical_rule],
        "channels": {"ops": channel or {}},
    }


FILES = [
    file({"mention": "@channel"}, escalate={"after": 2, "mention": "@channel"}),
    file({"mention": "@alice"}, {"max_posts_per_minute": 1}, quiet_hours={"from": "13:00", "to": "14:30"}),
    file({"mention": "@alice @bob", "unacknowledged": {"after": "5m", "every": "10m", "channel": "phone"}}),
    file({"mention": "@channel", "fold": False}, {"fallback": {"channel": "phone", "after": 20}}),
    file({"mention": "@carol", "channel": "phone"}, escalate={"after": 3, "mention": "@dan", "channel": "phone"}),
]


@dataclass
class Debt:
    """What the promise owes for one critical. It is worked out here, not read from the router."""

    names: set
    channel: str
    ids: set
    source: str
    # Earlier posts about the same episode count, and so does a ping from just before.
    posts_from: float
    arrived: float
    # A held incident that goes quiet before its silence ends is only summed up.
    quiet_at: float
    was_held: bool
    key: str
    is_incident: bool
    groups: set = field(default_factory=set)


class Promise(RuleBasedStateMachine):
    @initialize(bot=st.booleans(), first=st.sampled_from(FILES), cap=st.sampled_from([4, 1000]))
    def start(self, bot, first, cap):
        self.timeline = Timeline(first, bot=bot, incident_cap=cap)
        self.debts = []
        self.silences = {}
        self.up_since = {}
        self.floods = 0

    @rule(
        source=st.sampled_from("xy"),
        kind=st.sampled_from("ab"),
        severity=st.sampled_from(["warning", "error", "critical", "critical"]),
    )
    def emit(self, **keywords):
        self.send([event(at=self.timeline.now, **keywords)])

    @rule(source=st.sampled_from("xy"), severity=st.sampled_from(["error", "critical"]))
    def flood(self, **keywords):
        self.floods += 1
        self.send([event(at=self.timeline.now, kind=f"{self.floods} {number}", **keywords) for number in range(22)])

    @rule(source=st.sampled_from("xy"), kind=st.sampled_from("ab"))
    def get_worse(self, **keywords):
        self.emit(severity="warning", **keywords)
        self.emit(severity="critical", **keywords)

    @rule(source=st.sampled_from("xy"))
    def miss_a_heartbeat(self, source):
        self.send([event(at=self.timeline.now, source=source, fingerprint=source, ongoing=True, severity="critical")])

    @rule(source=st.sampled_from("xy"))
    def beat(self, source):
        self.timeline.beat(source)
        for debt in self.debts:
            if debt.source == source and debt.quiet_at == math.inf:
                debt.quiet_at = self.timeline.now

    @rule(seconds=st.sampled_from([1, 6, 40, 320, 1000]))
    def wait(self, seconds):
        self.timeline.wait(seconds)

    @rule(file=st.sampled_from(FILES))
    def reload(self, file):
        self.timeline.reload(file)

    @rule(source=st.sampled_from("xy"), seconds=st.sampled_from([20, 900]))
    def silence(self, source, seconds):
        # A group names its newcomers a few seconds after they come, and by then this may hold it.
        self.wait(SHOWN_WITHIN * any(debt.groups for debt in self.debts))
        self.silences[self.timeline.silence(seconds, source=source)] = source, self.timeline.now + seconds

    @rule()
    def end_silences(self):
        for silence_id, (source, until) in self.silences.items():
            if until > self.timeline.now:
                self.timeline.command("expire", silence_id)
                self.silences[silence_id] = source, self.timeline.now

    @rule(channel=st.sampled_from(["ops", "phone"]))
    def begin_or_end_an_outage(self, channel):
        self.timeline.down ^= {channel}
        self.up_since[channel] = self.timeline.now

    @rule(action=st.sampled_from(["ack", "resolve"]), index=st.integers(0, 5))
    def act(self, action, index):
        self.every_critical_is_heard()
        live = [key for key, incident in self.timeline.incidents.items() if incident.is_live]
        if live:
            self.timeline.command(action, key := live[index % len(live)])
            acted_on = {key, self.timeline.incidents[key].group if action == "ack" else None}
            self.debts = [debt for debt in self.debts if acted_on.isdisjoint(debt.ids)]

    def send(self, events):
        timeline, before = self.timeline, dict(self.timeline.incidents)
        timeline.emit_in_one_turn(events)
        for sent in events:
            routed = route(sent, timeline.table)
            (destination,), (key,) = routed.routing.destinations, routed.incident_ids
            rule, incident = destination.rule, timeline.incidents.get(timeline.outcomes[sent.id][0].incident)
            if incident and incident.id != key:
                incident = None
            thread = timeline.incidents[incident.group] if incident and incident.group else incident
            is_taken_on = thread is not incident and thread.state == "acknowledged"
            was = before.get(key) if incident and before.get(key) and before[key].is_live else None
            # Whoever acknowledged a critical knows of it.
            if rule.severity == "critical" and not (was and was.state == "acknowledged" and was.severity == "critical"):
                mention = "" if is_taken_on else rule.mention
                self.owe(sent, destination.channel, mention, key, incident if incident and incident.is_live else None)
            earlier = thread and (before.get(thread.id) or before.get(thread.thread))
            was_critical = earlier and earlier.is_live and earlier.severity == "critical"
            if thread and thread.escalated_at == timeline.now and rule.escalate and not was_critical:
                self.owe(sent, thread.escalated_to[0], rule.escalate.mention, key, incident)

    def owe(self, sent, channel, mention, key, incident):
        now = self.timeline.now
        quiet_at = now if incident is None else now + RESOLVE_AFTER
        if sent.ongoing:
            quiet_at = math.inf
        posts_from = incident.started_at if incident else now
        was_held = any(source == sent.source and until > now for source, until in self.silences.values())
        names, ids = set(mention.split()), {key, sent.id}
        self.debts.append(
            Debt(names, channel, ids, sent.source, posts_from, now, quiet_at, was_held, key, bool(incident))
        )

    @invariant()
    def every_critical_is_heard(self):
        self.debts = [debt for debt in self.debts if self.is_still_open(debt)]

    def is_still_open(self, debt):
        timeline, start = self.timeline, debt.arrived
        self.add_its_group(debt)
        for source, until in sorted(self.silences.values(), key=lambda silence: silence[1]):
            if debt.was_held and source == debt.source and until > start:
                start = until
        if debt.was_held and debt.quiet_at <= start:
            return False
        if debt.channel in timeline.down:
            return True
        if debt.channel in self.up_since:
            start = max(start, self.up_since[debt.channel] + LONGEST_BACKOFF)

        posts = [it for it in timeline.sent if it.channel == debt.channel and it.kind != "edit"]
        posts = [it for it in posts if timeline.start + it.at >= debt.posts_from]
        about_it = [it for it in posts if debt.ids & set(it.notice.ids) or any(key in it.text for key in debt.ids)]
        showing = about_it
        if debt.groups:
            edits = [it for it in timeline.sent if it.kind == "edit" and it.channel == debt.channel]
            showing = about_it + [it for it in edits if debt.groups & set(it.notice.ids)]
            named = rf"`{debt.source}`|\b(in {debt.source}:|{debt.source}, \w`|\w, {debt.source}`)"
            showing = sorted((it for it in showing if re.search(named, it.title + it.text)), key=lambda it: it.at)
        shown = [it.at for it in showing if it.notice.severity == "critical"]
        # A summary in several parts pings in the first.
        pinging = about_it + [it for it in posts if it.at in shown and not it.notice.ids]
        pinged = {
            name for it in pinging if it.at <= start - timeline.start + PINGED_WITHIN for name in it.notice.mentions
        }
        if timeline.now >= start + SHOWN_WITHIN:
            assert shown, "a critical was not shown"
            assert timeline.start + shown[0] <= start + SHOWN_WITHIN, "a critical was shown late"
        if timeline.now >= start + PINGED_WITHIN:
            assert debt.names <= pinged, "a mention never pinged"
            return False
        return True

    def add_its_group(self, debt):
        """Its group's posts stand for it, and so do those of the member whose thread that group took over."""
        incident = self.timeline.incidents.get(debt.key)
        if incident and incident.group and incident.started_at <= debt.arrived and debt.is_incident:
            group = self.timeline.incidents[incident.group]
            debt.groups.add(group.id)
            debt.ids |= {group.id, group.thread}
            debt.posts_from = min(debt.posts_from, group.started_at)

    def teardown(self):
        if hasattr(self, "timeline"):
            for channel in list(self.timeline.down):
                self.begin_or_end_an_outage(channel)
            self.timeline.wait(HOUR / 3)
            self.every_critical_is_heard()


def run(examples):
    options = {"stateful_step_count": 25, "phases": [Phase.generate], "report_multiple_bugs": False}
    run_state_machine_as_test(Promise, settings=settings(max_examples=examples, **options))


def test_the_promise_holds():
    run(150)


def pause_the_whole_channel(monkeypatch):
    monkeypatch.setattr(mentions, "_key", lambda incident, name: name)
    monkeypatch.setattr(mentions, "_pause", lambda incident, kind, name: 900 * (name == "@channel"))


def tell_a_graver_event_without_its_mention(monkeypatch):
    raise_alarm = occurring.raise_alarm

    def without_mention(incident, kind, channels, mention, now):
        return raise_alarm(incident, kind, channels, None if kind == "graver" else mention, now)

    monkeypatch.setattr(occurring, "raise_alarm", without_mention)


def keep_held_events_out_of_incidents(monkeypatch):
    fold = turn._Turn._fold

    def only_sum_up(self, occurred, hold):
        if hold:
            return self._send_alone(occurred.event, occurred.destination, occurred.incident_id, hold)
        return fold(self, occurred, hold)

    monkeypatch.setattr(turn._Turn, "_fold", only_sum_up)


@pytest.mark.parametrize(
    "fault", [pause_the_whole_channel, tell_a_graver_event_without_its_mention, keep_held_events_out_of_incidents]
)
def test_the_machine_finds_a_fault_that_is_put_back(monkeypatch, fault):
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=r"a critical was|a mention never"):
        run(3000)

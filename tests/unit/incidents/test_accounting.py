"""After any mix of events, reloads, silences and time, each event has one outcome a channel and the counts add up."""

from collections import Counter

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from notif_router.model.posts.notice import Text
from tests.support.timeline import Timeline, event

FILES = [
    {"inhibit": {"while": {"kind": "a"}, "hold": {"kind": ["a", "b"]}}},
    {},
    {"defaults": {"threshold": {"count": 2, "within": "1m"}, "escalate": {"after": 3, "channel": "ops"}}},
    {"defaults": {"group_by": "source", "resolve_after": "30s", "digest_every": "5s"}},
    {
        "routes": [
            {"match": {"kind": "a"}, "channel": "ops", "continue": True},
            {"match": {"source": "y"}, "drop": True},
        ]
    },
    {
        "defaults": {"quiet_hours": {"from": "14:00", "to": "15:00"}},
        "routes": [{"match": {"kind": "b"}, "fold": False}],
    },
]


class Accounting(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.timeline = Timeline({}, bot=True, incident_cap=6)
        self.counted = Counter()
        self.held = 0
        # Held events by episode of an incident, and the episodes that were posted.
        self.held_in = Counter()
        self.posted = set()
        self.in_threads = {}

    @rule(
        source=st.sampled_from("xy"),
        kind=st.sampled_from("abc"),
        severity=st.sampled_from([None, "critical"]),
        mode=st.sampled_from(["production"] * 5 + ["manual"]),
        age=st.sampled_from([0, 0, 5000, -5000]),
    )
    def emit(self, age, **keywords):
        expected = self.timeline.table.route(event(**keywords)).channels
        outcomes = self.timeline.emit(at=self.timeline.now - age, **keywords)
        assert [outcome.channel for outcome in outcomes if outcome.channel] == expected
        assert expected or [outcome.outcome for outcome in outcomes] in (["dropped"], ["suppressed"])
        self.held += sum(outcome.outcome == "held" for outcome in outcomes)
        for it in outcomes:
            if it.outcome == "held":
                self.held_in[it.incident, it.incident and self.timeline.incidents[it.incident].episode] += 1
        self.counted.update(
            (it.incident, self.timeline.incidents[it.incident].episode) for it in outcomes if it.incident
        )

    @rule(seconds=st.sampled_from([1, 11, 400, 4000]))
    def wait(self, seconds):
        self.timeline.at(self.timeline.now - self.timeline.start + seconds)

    @rule(file=st.sampled_from(FILES))
    def reload(self, file):
        self.timeline.reload(file)

    @rule(source=st.sampled_from("xy*"), seconds=st.sampled_from([5, 500]))
    def silence(self, source, seconds):
        self.timeline.silence(seconds, source=source)

    @precondition(lambda self: self.timeline.store.holds)
    @rule()
    def expire(self):
        self.timeline.command("expire", next(iter(self.timeline.store.holds)))

    @precondition(lambda self: self.timeline.incidents)
    @rule(action=st.sampled_from(["ack", "resolve"]), index=st.integers(0, 9))
    def act(self, action, index):
        self.timeline.command(action, list(self.timeline.incidents)[index % len(self.timeline.incidents)])

    @invariant()
    def counts_add_up(self):
        timeline = self.timeline
        incidents = timeline.incidents.values()
        assert all(it.count == self.counted[it.id, it.episode] for it in incidents)
        stored = timeline.store.all_incidents.values()
        self.in_threads |= {(it.thread, it.id): it.count for it in stored}
        for thread in timeline.store.all_threads.values():
            assert thread.count == sum(count for key, count in self.in_threads.items() if key[0] == thread.id)
        self.posted |= {(it.id, it.episode) for it in incidents if any(case.is_shown for case in it.cases)}

    def teardown(self):
        """Once all is answered it ends, all that was held is told, and the last edit shows the true count."""
        timeline = self.timeline
        for _ in range(2):
            self.wait(5 * 3600)
            self.counts_add_up()
            for key in timeline.incidents:
                timeline.command("ack", key)
        self.wait(5 * 3600)
        assert not timeline.store.holds
        self.counts_add_up()
        never_posted = sum(number for episode, number in self.held_in.items() if episode not in self.posted)
        assert never_posted <= sum(summary.events for summary in timeline.summaries) <= self.held
        for incident in timeline.incidents.values():
            assert not incident.is_live
            if all(case.is_shown for case in incident.cases) and not incident.group:
                roots = [sent.notice for sent in timeline.sent if sent.kind in ("first", "edit")]
                last = [root for root in roots if incident.id in root.ids][-1]
                assert dict(last.fields).get("Count", Text("1")).text == str(incident.count)


TestAccounting = Accounting.TestCase
TestAccounting.settings = settings(
    max_examples=100, stateful_step_count=40, phases=[Phase.generate], report_multiple_bugs=False
)


@settings(deadline=None)
@given(
    file=st.sampled_from(FILES),
    drawn=st.lists(
        st.tuples(st.sampled_from("aab"), st.sampled_from([None] * 5 + ["critical"]), st.integers(-9000, 900)),
        min_size=10,
        max_size=60,
    ),
)
def test_a_batch_leaves_the_same_incidents_as_its_events_one_by_one(file, drawn):
    together, singly = Timeline(file), Timeline(file)
    events = [event(kind=kind, severity=severity, at=together.now + offset) for kind, severity, offset in drawn]
    together.emit_in_one_turn(events)
    for one in events:
        singly.emit_in_one_turn([one])
    assert _counts(together) == _counts(singly)
    assert [it.incident for its in together.outcomes.values() for it in its] == [
        it.incident for its in singly.outcomes.values() for it in its
    ]


def _counts(timeline):
    return {key: (it.count, it.state, it.event.id) for key, it in timeline.incidents.items()}

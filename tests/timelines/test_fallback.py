import pytest

from tests.support.timeline import HOUR, MINUTE, Timeline, event


def outage(fallback=None, *, bot=False, channels=None, **defaults):
    ops = {"fallback": {"channel": "phone", "after": "2m"} | (fallback or {})}
    routing = {"defaults": {"channel": "ops"} | defaults, "channels": {"ops": ops} | (channels or {})}
    timeline = Timeline(routing, bot=bot)
    timeline.down.add("ops")
    return timeline


@pytest.mark.parametrize("fold", [True, False])
def test_criticals_go_to_the_fallback_once_each_and_stay_owed(fold):
    timeline = outage(mention="@alice", fold=fold)
    timeline.emit(message="one", severity="critical")
    timeline.emit(message="minor")
    timeline.at(30).emit(message="two", severity="critical")
    assert timeline.at(30 * MINUTE).posts == [(120, "phone", "first"), (150, "phone", "first")]
    assert all(it.text.startswith("Meant for `ops`.") and it.notice.mentions for it in timeline.sent)
    timeline.down.clear()
    assert [(it.channel, it.title[-3:]) for it in timeline.wait(MINUTE).sent[2:]] == [
        ("ops", "one"), ("ops", "two"), ("ops", "nor")
    ]  # fmt: skip


def test_a_short_outage_hands_nothing_over():
    timeline = outage()
    timeline.emit(severity="critical")
    timeline.at(MINUTE).down.clear()
    assert [channel for _, channel, _ in timeline.at(30 * MINUTE).posts] == ["ops"]


def test_an_escalated_incident_is_one_post_and_its_repeats_are_none():
    timeline = outage(escalate={"after": 3, "mention": "@channel"})
    for second in range(0, 1200, 10):
        timeline.at(second).emit()
    assert (timeline.posts, timeline.pings) == ([(120, "phone", "first")], [(120, "@channel")])


def test_its_severity_says_what_else_goes():
    timeline = outage({"severity": "error"})
    timeline.emit(severity="warning", message="mild")
    timeline.emit()
    assert [it.title[-4:] for it in timeline.at(30 * MINUTE).sent] == ["boom"]


@pytest.mark.parametrize("has_recovered", [False, True])
def test_the_fallback_learns_of_the_acknowledgement_and_of_the_end(has_recovered):
    timeline = outage()
    timeline.emit(severity="critical")
    timeline.at(5 * MINUTE)
    if has_recovered:
        timeline.down.clear()
    timeline.wait(MINUTE).command("ack", timeline.incident.id)
    timeline.wait(MINUTE).command("resolve", timeline.incident.id)
    kinds = [kind for _, channel, kind in timeline.at(HOUR).posts if channel == "phone"]
    assert kinds == ["first", "acknowledged", "closing"]


def test_a_step_that_cannot_be_posted_goes_too_however_often_it_repeats():
    timeline = outage(unacknowledged={"after": "5m", "every": "1m", "mention": "@bob"})
    timeline.down.clear()
    timeline.emit(severity="critical")
    timeline.down.add("ops")
    assert timeline.at(7 * MINUTE).pings == [(7 * MINUTE, "@bob")]


def test_a_fallback_that_fails_hands_on_to_its_own():
    timeline = outage(channels={"phone": {"fallback": {"channel": "mail", "after": "1m"}}})
    timeline.down.add("phone")
    timeline.emit(severity="critical")
    assert timeline.at(30 * MINUTE).posts == [(180, "mail", "first")]
    assert timeline.sent[0].notice.subject.meant_for == "ops"


def test_the_fallbacks_rate_limit_folds_many_and_names_them_all():
    timeline = outage()
    timeline.emit_in_one_turn([event(kind=number, severity="critical") for number in range(300)])
    everything = " ".join(post.text + post.notice.footer for post in timeline.at(125).sent)
    assert all(key in everything for key in timeline.incidents)
    assert len(timeline.sent) < 40


def test_each_apprise_url_is_owed_apart():
    timeline = outage(channels={"phone": {"apprise_url": ["${A}", "${B}"]}})
    timeline.down.add("phone")
    timeline.emit(severity="critical")
    assert timeline.at(5 * MINUTE).posts == [(120, "phone/2", "first")]
    timeline.down.discard("phone")
    assert [channel for _, channel, _ in timeline.wait(MINUTE).posts] == ["phone/2", "phone"]

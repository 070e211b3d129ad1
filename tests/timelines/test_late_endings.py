"""After an outage, the last word on a fault that is back must not be "Resolved"."""

import pytest

from tests.support.timeline import HOUR, Timeline

CHANNEL = "system-errors"


def after_the_outage(timeline):
    told = len(timeline.sent)
    timeline.down.clear()
    return [sent for sent in timeline.wait(60).sent[told:] if sent.kind != "edit"]


@pytest.mark.parametrize("bot", [False, True])
@pytest.mark.parametrize("workflows", [["import"], ["export", "import", "sync"]], ids=["alone", "in a group"])
def test_an_ending_that_was_overtaken_by_the_return_is_not_posted(bot, workflows):
    timeline = Timeline(bot=bot)
    for name in workflows:
        timeline.emit("workflow_error", "connect ECONNREFUSED 10.0.0.5:5432", workflow=name)
    timeline.wait(60).down.add(CHANNEL)
    timeline.command("resolve", (timeline.group if len(workflows) > 1 else timeline.incident).id)
    timeline.wait(HOUR).emit("workflow_error", "connect ECONNREFUSED 10.0.0.5:5432", workflow="import")
    assert [(sent.title.split(" — ")[0], sent.notice.state) for sent in after_the_outage(timeline)] == [
        ("Back again", "open")
    ]


def test_an_episode_that_nobody_saw_is_told_as_earlier_behind_its_critical_return():
    timeline = Timeline()
    timeline.down.add(CHANNEL)
    timeline.emit("workflow_error", "disk full")
    timeline.command("resolve", timeline.incident.id)
    timeline.wait(HOUR).emit("workflow_error", "disk full", severity="critical")
    back, earlier = after_the_outage(timeline)
    assert (back.title.split(" — ")[0], earlier.title.split(" — ")[0]) == ("Back again", "Earlier")
    assert (earlier.notice.state, earlier.notice.mentions) == ("open", ())
    assert "It has come back since." in earlier.text

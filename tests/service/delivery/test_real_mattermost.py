"""What a real Mattermost does differently from what its documentation suggests."""

import pytest

from notif_router import emit
from notif_router.model.posts.transport import DeliveryError
from notif_router.transports.choosing import Transports
from tests.support.mattermost import HOOK
from tests.support.timeline import table
from tests.support.waiting import wait_until

BUTTONS = {
    "defaults": {"mention": "@alice", "escalate": {"after": 2}},
    "channels": {"system-errors": {"buttons": True}},
}


def failure_of(service):
    return service.wait_for(lambda status: status["channels"] and "cause" in status["channels"][0])["channels"][0]


@pytest.mark.parametrize("has_ping", [True, False])
@pytest.mark.parametrize("action", ["ack", "resolve"])
def test_while_its_database_is_down_a_thread_keeps_its_one_root(service, mattermost, has_ping, action):
    service.start(mattermost.as_bot)
    receipt = emit("x", "boom")
    (root,) = mattermost.wait_for_posts(1)
    mattermost.database_is_down, mattermost.has_ping = True, has_ping
    service.run(action, receipt.id)
    assert failure_of(service)["state"] == "retrying"
    mattermost.database_is_down = False
    wait_until(lambda: " by `" in root.attachment["text"])
    assert (mattermost.roots, service.settle()["dead"]) == ([root], 0)


@pytest.mark.parametrize("has_ping", [True, False])
@pytest.mark.parametrize("way", ["as_webhook", "as_bot"])
def test_a_database_that_is_down_is_not_blamed_on_the_settings(service, mattermost, has_ping, way):
    mattermost.database_is_down, mattermost.has_ping = True, has_ping
    service.start(getattr(mattermost, way))
    emit("x", "boom")
    failure = failure_of(service)
    assert ("database" in failure["cause"], failure["mend"].startswith("It is tried again")) == (True, True)
    mattermost.database_is_down = False
    assert mattermost.wait_for_posts(1, 40)[0].attachment


def test_a_hook_that_went_with_its_archived_channel_is_called_deleted(service, mattermost):
    mattermost.archive(mattermost.hooks[HOOK]["channel"])
    service.start(mattermost.as_webhook)
    emit("x", "boom")
    assert failure_of(service)["mend"].startswith("Make a new incoming webhook")


@pytest.mark.parametrize("obstacle", ["not_joined", "archived"])
def test_an_edit_that_is_refused_for_now_is_owed_until_it_can_be_made(service, mattermost, obstacle):
    service.start(mattermost.as_bot)
    receipt = emit("x", "boom")
    (root,) = mattermost.wait_for_posts(1)
    getattr(mattermost, obstacle).add("system-errors")
    service.run("ack", receipt.id)
    assert failure_of(service)["state"] == "blocked"
    getattr(mattermost, obstacle).clear()
    wait_until(lambda: "Acknowledged by" in root.attachment["text"], 40)


def test_where_edits_are_too_late_a_reply_says_that_it_is_acknowledged(service, mattermost):
    service.start(mattermost.as_bot)
    receipt = emit("x", "boom")
    (root,) = mattermost.wait_for_posts(1)
    mattermost.edits_are_too_late = True
    service.run("ack", receipt.id)
    assert service.settle()["healthy"]
    (reply,) = mattermost.posts[1:]
    assert (reply.root_id, reply.title.split()[0]) == (root.id, "Acknowledged")


@pytest.mark.parametrize("way", ["as_webhook", "as_bot"])
def test_a_click_keeps_the_mention_and_a_stale_button_says_that_it_is_over(service, mattermost, way):
    service.start(getattr(mattermost, way) | {"ROUTER_PUBLIC_URL": service.url}, BUTTONS).start_web()
    for _ in range(2):
        emit("x", "boom")
    root, other = mattermost.wait_for_posts(2)
    for action in ("ack", "resolve"):
        service.settle()
        assert "ephemeral_text" not in mattermost.click(root, action).json()
        assert root.message == "@alice"
    if way == "as_webhook":
        assert mattermost.click(other, "ack").json()["ephemeral_text"] == "This incident is over."
        assert ("actions" in other.attachment, other.message) == (False, "")


@pytest.mark.parametrize("way", ["as_webhook", "as_bot"])
def test_a_large_critical_fits_an_older_servers_props_and_is_urgent(service, mattermost, way):
    service.start(getattr(mattermost, way))
    fields = {f"field{number}": "<v>" * 60 for number in range(30)}
    emit("x", "The start. " + "<m> " * 1000, error="e " * 2000 + "The end.", severity="critical", fields=fields)
    (post,) = mattermost.wait_for_posts(1)
    assert (post.priority, "The start." in post.everything, "The end." in post.everything) == ("urgent", True, True)


def test_a_reply_that_meets_a_database_outage_names_it(service, mattermost):
    service.start(mattermost.as_bot)
    emit("llm_error", "boom")
    mattermost.wait_for_posts(1)
    mattermost.database_is_down = True
    emit("llm_error", "boom", severity="critical")
    assert "cannot reach its database" in failure_of(service)["cause"]


def test_an_edit_keeps_the_mark_of_a_bot(service, mattermost):
    service.start(mattermost.as_bot)
    emit("x", "boom")
    (root,) = mattermost.wait_for_posts(1)
    service.json("ack", service.json("incidents")[0]["id"])
    wait_until(lambda: root.edits)
    assert root.props["from_bot"] == "true"


def test_a_direct_message_to_a_user_who_has_been_deactivated_is_not_called_posted(service, mattermost):
    mattermost.channels.add("@alice")
    service.start(mattermost.as_bot, {"defaults": {"channel": "@alice"}})
    emit("x", "boom")
    mattermost.wait_for_posts(1)
    mattermost.deactivated.add("alice")
    emit("y", "bang")
    assert "@alice is deactivated" in service.wait_for(lambda status: status["problems"])["problems"][0]["cause"]
    assert (service.run("doctor").returncode, len(mattermost.posts)) == (1, 1)


def test_a_500_from_a_server_without_its_database_is_not_taken_at_its_word(mattermost):
    bot = Transports().for_channel("system-errors", table({}), mattermost.as_bot)
    mattermost.database_is_down = True
    with pytest.raises(DeliveryError, match="cannot reach its database") as caught:
        bot.check()
    assert not caught.value.may_be_the_post

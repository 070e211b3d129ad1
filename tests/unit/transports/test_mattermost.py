"""Each way of reaching a channel, against the double, and the double against clients that we did not write."""

import socket

import apprise
import pytest
from mattermostautodriver import TypedDriver

from notif_router import limits
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError
from notif_router.transports.choosing import Transports
from tests.support.mattermost import HOOK, TEAM, TOKEN, Mattermost
from tests.support.timeline import table


def sender(variables, channel="ops", **settings):
    return Transports().for_channel(channel, table({"channels": {channel: settings}}), variables)


def send(variables, channel="ops", *, urgent=False, **settings):
    return sender(variables, channel, **settings).send(
        Notice(markdown="hello") if not urgent else Notice("hello", "critical"), key="key"
    )


def failure(*arguments, **keywords):
    with pytest.raises(DeliveryError) as caught:
        send(*arguments, **keywords)
    error = caught.value
    assert HOOK not in error.cause + error.mend
    assert TOKEN not in error.cause + error.mend
    assert error.mend
    return error


def test_apprise_can_post_to_the_double(mattermost):
    def notify(hook):
        return apprise.Apprise(f"mmost://127.0.0.1:{mattermost.port}/{hook}?channel=ops").notify(body="from Apprise")

    assert notify(HOOK)
    assert not notify("unknownhook")
    assert [(post.channel, post.message) for post in mattermost.posts] == [("ops", "from Apprise")]


def test_a_mattermost_driver_can_use_the_double(mattermost):
    driver = TypedDriver({"url": "127.0.0.1", "port": mattermost.port, "scheme": "http", "token": TOKEN})
    assert driver.login()["username"] == "alerts"
    channel = driver.channels.get_channel_by_name_for_team_name(TEAM, "ops")["id"]
    root = driver.posts.create_post(channel_id=channel, message="root")["id"]
    reply = driver.posts.create_post(channel_id=channel, message="reply", root_id=root)["id"]
    driver.posts.patch_post(root, message="edited")
    assert driver.posts.get_posts_for_channel(channel)["order"] == [reply, root]
    driver.posts.delete_post(reply)
    assert [post.message for post in mattermost.posts] == ["edited"]


@pytest.mark.parametrize("ending", ["", "/", "// "])
def test_a_sub_path_a_port_and_trailing_slashes_work(ending):
    double = Mattermost(sub_path="/chat")
    send({"ROUTER_MATTERMOST_WEBHOOK_URL": double.webhook_url + ending})
    send(double.as_bot | {"ROUTER_MATTERMOST_URL": double.url + ending})
    assert [post.channel for post in double.posts] == ["ops", "ops"]
    forgotten = failure({"ROUTER_MATTERMOST_WEBHOOK_URL": double.webhook_url.replace("/chat", "")})
    assert (forgotten.blocked, forgotten.cause) == (True, "the server redirects to /chat (HTTP 302)")
    assert "GET" not in [request.method for request in double.requests if "hooks" in request.path]
    double.close()


def test_a_private_authority_is_trusted_only_when_named(mattermost_over_tls):
    double, ca_file = mattermost_over_tls
    refused = failure(double.as_webhook)
    assert refused.blocked
    assert "certificate" in refused.cause
    assert "does not exist" in failure(double.as_webhook, ca_file="missing.pem").cause
    send(double.as_webhook, ca_file=ca_file)
    send(double.as_bot | {"REQUESTS_CA_BUNDLE": ca_file})
    assert len(double.posts) == 2


@pytest.mark.parametrize("way", ["as_webhook", "as_bot"])
@pytest.mark.parametrize(
    ("fault", "blocked"),
    [(500, False), (503, False), (429, False), ("reset", False), ("hang", False), ("drip", False), ("html", True),
     (301, True), (400, True), (204, True)],
)  # fmt: skip
def test_only_mattermosts_own_success_counts(mattermost, monkeypatch, way, fault, blocked):
    if fault in ("hang", "drip"):
        monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.5)
    mattermost.fail_with(fault)
    assert failure(getattr(mattermost, way)).blocked == blocked


def test_a_refused_connection_is_retried_and_sent_nothing():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        error = failure({"ROUTER_MATTERMOST_WEBHOOK_URL": f"http://127.0.0.1:{unused.getsockname()[1]}/hooks/{HOOK}"})
    assert (error.cause, error.blocked, error.may_have_arrived) == ("the connection was refused", False, False)


def test_what_blocks_a_channel_is_named(mattermost):
    webhook, bot = mattermost.as_webhook, mattermost.as_bot
    mattermost.not_joined.add("perso")
    locked = {"ROUTER_MATTERMOST_WEBHOOK_URL": mattermost.add_hook("business", locked=True)}
    errors = {
        "unknown or was deleted": failure({"ROUTER_MATTERMOST_WEBHOOK_URL": mattermost.url + "/hooks/gone"}),
        "nowhere was not found in the webhook's team": failure(webhook, "nowhere"),
        "locked to another channel": failure(locked),
        "${OPS_HOOK} is not set": failure(webhook, webhook_url="${OPS_HOOK}"),
        "is not an address": failure({"ROUTER_MATTERMOST_WEBHOOK_URL": "chat.example/hooks/" + HOOK}),
        "token was refused": failure(bot | {"ROUTER_MATTERMOST_TOKEN": "revoked"}),
        "ROUTER_MATTERMOST_TOKEN is not set": failure({"ROUTER_MATTERMOST_URL": mattermost.url}),
        "team other was not found": failure(bot | {"ROUTER_MATTERMOST_TEAM": "other"}),
        "nowhere was not found in the team": failure(bot, "nowhere"),
        "not a member of perso": failure(bot, "perso"),
        'no "token"': failure(bot, url=mattermost.url + "/another-server"),
    }
    mattermost.hooks_enabled = False
    errors["switched off"] = failure(webhook)
    assert {
        words: error.cause for words, error in errors.items() if words not in error.cause or not error.blocked
    } == {}


def test_a_channels_own_webhook_is_sent_no_channel_and_wins_over_the_bot(mattermost):
    send(mattermost.as_bot | {"HOOK": mattermost.add_hook("perso", locked=True)}, webhook_url="${HOOK}")
    assert mattermost.posts[0].channel == "perso"
    assert b'"channel"' not in mattermost.requests[0].body


def test_the_bot_wins_over_the_webhook_and_finds_its_only_team_and_a_user(mattermost):
    mattermost.channels.add("@alice")
    variables = mattermost.as_webhook | mattermost.as_bot | {"ROUTER_MATTERMOST_TEAM": ""}
    assert [send(variables), sender(variables, "@alice").send(Notice("hi"), key="other")] == [
        post.id for post in mattermost.posts
    ]
    assert [post.channel for post in mattermost.posts] == ["ops", "@alice"]


@pytest.mark.parametrize(("enabled", "priority"), [(True, "urgent"), (False, None)])
def test_critical_is_urgent_where_the_server_allows_it(mattermost, enabled, priority):
    mattermost.priority_enabled = enabled
    send(mattermost.as_bot, urgent=True)
    assert [post.priority for post in mattermost.posts] == [priority]


def test_the_bot_finds_its_post_behind_many_others(mattermost):
    bot = sender(mattermost.as_bot)
    post_ids = [bot.send(Notice("hello"), key=f"key-{number}") for number in range(250)]
    assert (bot.find("key-0", mattermost.posts[0].at), bot.find("key-none", 0)) == (post_ids[:1], [])

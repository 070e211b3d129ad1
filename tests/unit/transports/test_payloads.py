"""What Mattermost is sent for each kind of post. After a change that is meant: `make snapshots`."""

import json
from unittest import mock

import pytest

from notif_router.model.posts.delivery import Delivery
from notif_router.model.posts.progress import Told
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls
from notif_router.notices.words import Words
from notif_router.store import codec
from notif_router.support.bounded_http import Reply
from notif_router.transports.mattermost.api import Api
from notif_router.transports.mattermost.bot import Bot
from notif_router.transports.mattermost.server import Server
from notif_router.transports.mattermost.webhook import Webhook
from tests.support.service import REPOSITORY

FILE = REPOSITORY / "tests/snapshots/mattermost_payloads.jsonl"
LINES = FILE.read_text("utf-8").split("\n")
CASES = [json.loads(line) for line in LINES if line]


class Captured(Exception):
    pass


def capture(_server, method, url, payload=None, headers=None):
    if method == "GET" and "/channels/name/" in url:
        return Reply(200, {}, json.dumps({"id": "id" + url.rpartition("/")[2]}).encode())
    if method == "GET":
        return Reply(200, {}, b'{"id": "bot", "is_bot": true}')
    raise Captured(payload)


def send(case):
    delivery = codec.decode(Delivery, json.dumps(case["delivery"]))
    told = codec.decode(Told, json.dumps(case["told"]))
    words, controls = Words(case["language"], case["timezone"]), Controls(case["public_url"], tuple(case["keys"]))
    notice = Composer(words, controls, case["now"], tuple(case["mentions"])).notice(delivery, case["kind"], told)
    if case["way"] == "webhook":
        hook = Webhook("http://127.0.0.1/hooks/id", channel=delivery.channel, setting="HOOK")
        hook.send(notice, key="key", minimal=case["minimal"])
    bot = Bot(Api("http://127.0.0.1", "token", team="team", channel=delivery.channel, settings=("", ""), ca_file=None))
    if case["kind"] == "edit":
        bot.edit("root", notice, key="key")
    bot.send(notice, key="key", root_id=told.root_id, minimal=case["minimal"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['case']}, {case['way']}")
def test_the_payload_is_unchanged(case):
    assert payload_of(case) == case["payload"]


def payload_of(case):
    with mock.patch.object(Server, "request", capture), pytest.raises(Captured) as sent:
        send(case)
    return sent.value.args[0]


if __name__ == "__main__":
    lines = [json.dumps(case | {"payload": payload_of(case)}, ensure_ascii=False) + "\n" for case in CASES]
    FILE.write_text("".join(lines), "utf-8")

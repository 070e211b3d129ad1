"""The gateway, between real clients and the provider's double."""

import gzip
import http.client
import json
import os
import socket
import threading
from urllib.parse import urlsplit

import anthropic
import brotli
import openai
import pytest
import requests

from notif_router import agent_call
from notif_router.testing import capture
from tests.support import dialects
from tests.support.cases import cases
from tests.support.provider import USAGE, answer, failure, reply, stream
from tests.support.service import REPOSITORY, free_port
from tests.support.waiting import wait_until

HELLO = {"model": "m", "messages": [{"role": "user", "content": "PLANTED prompt"}]}
TOOLS = [{"type": "function", "function": {"name": "lookup"}}]
SOON = {"retry-after-ms": "10"}
CUT_CALL = [{"id": "c", "type": "function", "function": {"name": "write_file", "arguments": dialects.CUT_ARGUMENTS}}]
CUT = answer("", "length", {"prompt_tokens": 900, "completion_tokens": 8192}, tool_calls=CUT_CALL)
MIB = 2**20


def lower(headers):
    return {name.lower(): value for name, value in headers.items()}


class Gateway:
    def __init__(self, service, provider, told):
        self.service, self._provider, self.told = service, provider, told
        self.configure()
        self.start()

    def configure(self, **gateway):
        upstreams = {"main": self._provider.url, "closed": f"http://127.0.0.1:{free_port()}"}
        self.service.configure({"gateway": {"upstreams": upstreams} | gateway})

    def start(self):
        self.process, self.url = self.service.start_gateway()

    def post(self, body=HELLO, path="/chat/completions", **options):
        return requests.post(self.url + path, json=body, timeout=30, allow_redirects=False, **options)

    def stop(self):
        """Gives all that it has reported, since it sends what it holds as it stops."""
        self.process.terminate()
        assert self.process.wait(30) == 0
        events, rows = self.told()
        assert "PLANTED" not in json.dumps([events, rows]) + self.service.output
        assert self.url.rpartition("/")[2] not in self.service.output
        return events, rows


@pytest.fixture
def gateway(service, provider, told):
    return Gateway(service, provider, told)


def test_every_recorded_reply_comes_out_byte_for_byte_with_the_verdict_of_agent_call(gateway, provider):
    recorded, verdicts = cases("llm_replies") + cases("llm_replies_with_tools"), []
    for case in recorded:
        provider.will(case)
        passed = gateway.post(HELLO | {"model": case["id"], "stream": case["stream"], "tools": TOOLS})
        assert (passed.status_code, passed.content) == (case["status"], case["body"].encode()), case["id"]
        assert case["headers"].items() <= lower(passed.headers).items()
        with capture():
            error = agent_call("Hello", model="m", stream=case["stream"], tools=TOOLS, retries=0).error
        verdicts.append((case["id"], error and error.kind))
    events, rows = gateway.stop()
    assert [(row["model"], row.get("error_kind")) for row in rows] == verdicts
    alerts = [(event["fields"]["model"], event["fields"]["kind"]) for event in events]
    assert sorted(alerts) == sorted(verdict for verdict in verdicts if verdict[1])


def test_the_real_python_clients_see_what_they_would_without_it(gateway, provider):
    def outcome(url, path, streamed):
        kind = openai.OpenAI if path == "responses" else anthropic.Anthropic
        try:
            result = dialects.create(kind(base_url=url, api_key="PLANTED-key", max_retries=0), path, streamed)
            return [event.to_dict(warnings=False) for event in (result if streamed else [result])]
        except (openai.APIError, anthropic.APIError) as error:
            # Anthropic's client words its error with the path of the request, which is not the same.
            return type(error), getattr(error, "status_code", None), error.body

    for path, planned, streamed, _ in dialects.REPLIES.values():
        provider.will(planned)
        assert outcome(gateway.url, path, streamed) == outcome(provider.url, path, streamed)
        (*passed, headers, body), (*direct, own_headers, own_body) = provider.raw[-2:]
        assert (passed, body) == (direct, own_body)
        assert lower(headers) | {"connection": "keep-alive"} == lower(own_headers)
    _, rows = gateway.stop()
    assert [row.get("error_kind") for row in rows] == [kind for *_, kind in dialects.REPLIES.values()]
    assert {row["total_tokens"] for row in rows if row["success"]} == {33}


def test_the_real_node_client_works_through_it(gateway, provider, service):
    provider.will(answer(), stream("Do", "ne.", {"choices": [], "usage": USAGE}, "[DONE]"))
    script = f"""
        const client = new (require("openai"))({{baseURL: "{gateway.url}", apiKey: "PLANTED-key"}});
        (async () => {{
            console.log((await client.chat.completions.create({json.dumps(HELLO)})).choices[0].message.content);
            for await (const chunk of await client.chat.completions.create({json.dumps(HELLO | {"stream": True})}))
                process.stdout.write(chunk.choices[0]?.delta.content ?? "");
        }})();
    """
    result = service.execute("node", "-e", script, NODE_PATH=str(REPOSITORY / ".venv/node/node_modules"))
    assert result.stdout == "Done.\nDone.", result.stderr
    assert [row["total_tokens"] for row in gateway.stop()[1]] == [33, 33]


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("br", brotli.compress)])
def test_a_compressed_reply_passes_as_it_is_and_is_judged(gateway, provider, encoding, pack):
    packed = pack(CUT["body"].encode())
    provider.will(reply(packed, headers={"content-encoding": encoding}))
    assert gateway.post(stream=True).raw.read() == packed
    assert gateway.stop()[1][0]["billed_completion_tokens"] == 8192


def test_nothing_is_buffered_either_way_and_sigterm_lets_a_stream_finish(gateway, provider):
    may_go_on = threading.Event()

    def request():
        yield b'{"model": "m", '
        wait_until(lambda: provider.bytes_so_far)
        yield b'"stream": true}'

    def pieces():
        yield stream("first")["body"]
        may_go_on.wait(30)
        yield stream("second", "[DONE]")["body"]

    provider.will(lambda _: reply(pieces()))
    lines = filter(None, gateway.post(None, data=request(), stream=True).iter_lines(chunk_size=None))
    assert b"first" in next(lines)
    gateway.process.terminate()
    wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", urlsplit(gateway.url).port)))
    may_go_on.set()
    assert list(lines)[-1] == b"data: [DONE]"
    assert [row["success"] for row in gateway.stop()[1]] == [True]


def test_a_client_that_hangs_up_ends_the_request_and_a_broken_reply_stays_broken(gateway, provider):
    provider.will(stream("a", then="drip"), stream("a", then="cut"))
    with gateway.post(stream=True) as passing:
        next(passing.iter_content(None))
    wait_until(lambda: provider.hang_ups == 1)
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        gateway.post()
    events, rows = gateway.stop()
    assert ([row.get("error_kind") for row in rows], len(events)) == ([None, "truncated"], 1)


def test_a_client_that_gives_up_at_its_own_short_timeout_is_one_alert(gateway, provider):
    provider.will(stream(then="hold"))
    client = openai.OpenAI(base_url=gateway.url, timeout=1, max_retries=1)
    with pytest.raises(openai.APITimeoutError):
        client.chat.completions.create(**HELLO)
    wait_until(lambda: len(gateway.told()[1]) == 2)
    assert [(event["fields"]["kind"], event["fields"]["attempts"]) for event in gateway.stop()[0]] == [("timeout", 2)]


def test_an_outage_on_a_path_that_is_not_read_alerts_and_a_probe_does_not(gateway, provider):
    provider.will(failure(404), failure(500))
    assert [gateway.post(path=path).status_code for path in ("/props", "/batches")] == [404, 500]
    events, rows = gateway.stop()
    assert ([event["fields"]["status"] for event in events], rows) == ([500], [])


def test_images_and_speech_leave_a_row_without_tokens_and_are_judged_by_their_status(gateway, provider):
    provider.will(answer("not read", "length"), answer("not read"), failure(401))
    paths = ("/images/generations", "/models/embedder:embedContent", "/audio/speech")
    assert [gateway.post({"model": "painter"}, path=path).status_code for path in paths] == [200, 200, 401]
    events, rows = gateway.stop()
    assert [event["fields"]["kind"] for event in events] == ["auth"]
    assert [(row["model"], row["success"], row.get("prompt_tokens")) for row in rows] == [
        ("painter", True, None),
        ("embedder", True, None),
        ("painter", False, None),
    ]


def test_a_loop_of_thinking_gets_its_own_advice_and_a_probe_is_no_loop(gateway, provider):
    gateway.configure(stop_loops=True)
    provider.will(answer("<think>So", "length"))
    refusal = wait_until(lambda: (passed := gateway.post()).status_code == 400 and passed.text)
    assert ("reasoning effort" in refusal, "in parts" in refusal) == (True, False)
    assert [gateway.post(HELLO | {"model": "probed", "max_tokens": 1}).status_code for _ in range(5)] == [200] * 5


def test_any_path_passes_a_redirect_goes_back_and_nothing_leads_to_another_host(gateway, provider, mattermost):
    other = urlsplit(mattermost.url).netloc
    provider.will(reply("", 307, {"location": mattermost.url, "set-cookie": "a=1"}))
    moved = requests.get(gateway.url + "/models?a=%2F+b", allow_redirects=False, timeout=30)
    assert (moved.status_code, moved.headers["location"], provider.raw[0][1]) == (
        307,
        mattermost.url,
        "/v1/models?a=%2F+b",
    )

    own = urlsplit(gateway.url)
    targets = {f"{own.path}//{other}/x": 307, f"{own.path}/@{other}": 307, f"http://{other}{own.path}/x": 307}
    targets |= {f"{own.path}/../x": 400, f"{own.path}/%2e%2e%2fx": 400, f"{own.path}@{other}": 401, "/": 401}
    targets |= {own.path.replace("agent", "other"): 401, own.path.replace("main", "nope"): 404}
    for target, status in targets.items():
        connection = http.client.HTTPConnection(own.netloc, timeout=30)
        connection.request("GET", target, headers={"Host": other, "X-Forwarded-Host": other})
        assert connection.getresponse().status == status, target
    assert {(headers["Host"], headers["Cookie"]) for _, _, headers, _ in provider.raw} == {
        (urlsplit(provider.url).netloc, None)
    }
    assert (mattermost.requests, gateway.stop()) == ([], ([], []))


def test_a_body_of_64_mib_passes_and_a_larger_one_is_refused(gateway, provider):
    body = b'{"model": "m", "pad": "' + b"x" * (64 * MIB - 25) + b'"}'
    assert (len(body), gateway.post(None, data=body).status_code, provider.raw[0][3] == body) == (64 * MIB, 200, True)
    for data in (body + b" ", iter([body, b" "])):
        refused = gateway.post(None, data=data)
        assert (refused.status_code, "64 MiB" in refused.json()["error"]["message"]) == (413, True)
    assert (len(provider.raw), gateway.stop()[0]) == (1, [])


def test_an_upstream_that_cannot_be_reached_is_a_502_in_each_shape_and_one_alert_each(gateway):
    url = gateway.url.replace("/main/", "/closed/")
    with pytest.raises(openai.InternalServerError, match="could not be reached") as raised:
        openai.OpenAI(base_url=url, api_key="k").chat.completions.create(**HELLO)
    assert (raised.value.status_code, raised.value.code) == (502, "upstream_unreachable")
    with pytest.raises(anthropic.InternalServerError) as raised:
        dialects.create(anthropic.Anthropic(base_url=url, api_key="k", max_retries=0), "messages", False)
    assert (raised.value.body["type"], raised.value.body["error"]["type"]) == ("error", "api_error")
    events = wait_until(lambda: len(gateway.told()[0]) == 2 and gateway.told()[0])
    assert [(it["fields"]["kind"], it["fields"].get("attempts")) for it in events] == [
        ("network", 3),
        ("network", None),
    ]


def test_a_retry_that_succeeds_makes_no_alert(gateway, provider):
    provider.will(failure(429, headers=SOON), failure(503, headers=SOON), answer())
    assert openai.OpenAI(base_url=gateway.url).chat.completions.create(**HELLO).choices[0].message.content == "Done."
    events, rows = gateway.stop()
    assert (events, [row["success"] for row in rows]) == ([], [False, False, True])


def test_the_founding_incident_is_seen_and_then_stopped(gateway, provider):
    provider.will(CUT)
    assert [gateway.post(HELLO | {"max_tokens": 8192}).status_code for _ in range(4)] == [200] * 4
    (event,) = wait_until(lambda: gateway.told()[0])
    assert "the same request was cut 3 times, in the call to write_file, at 8,192 tokens" in event["message"]

    gateway.configure(stop_loops=True)
    wait_until(lambda: gateway.post(HELLO | {"max_tokens": 8192}).status_code == 400)
    sent = len(provider.raw)
    with pytest.raises(openai.BadRequestError, match="Write the output in parts"):
        openai.OpenAI(base_url=gateway.url).chat.completions.create(**HELLO, max_tokens=8192)
    assert len(provider.raw) == sent
    # A larger allowance may help, until the provider shows that it does not.
    assert [gateway.post(HELLO | {"max_tokens": cap}).status_code for cap in (16_384, 32_768)] == [200, 400]
    assert gateway.post(HELLO | {"model": "another"}).status_code == 200


def test_with_redis_down_and_a_broken_file_it_serves_and_spools_after_a_restart(gateway, provider, service):
    service.kill(service.server, gateway.process)
    service.configure("{broken")
    gateway.process = service.spawn("gateway")
    wait_until(lambda: service._gateway_answers(gateway.url))
    provider.will(answer(), failure(401))
    assert [gateway.post().status_code for _ in range(2)] == [200, 401]
    wait_until(lambda: os.listdir(service.home / "spool") if (service.home / "spool").exists() else None)
    service.start_redis()
    wait_until(lambda: list(map(len, gateway.told())) == [1, 2], what=gateway.told)


def test_up_starts_it_when_the_file_gets_one_and_a_changed_upstream_applies(service, provider, mattermost):
    service.start_redis()
    service.configure({})
    up = service.spawn("up", **mattermost.as_webhook)
    service.wait_for(lambda status: status["healthy"])
    service.configure({"gateway": {"upstreams": {"main": provider.url}}})
    service.wait_for(lambda status: "gateway" in [worker["role"] for worker in status["workers"]])
    url = service.json("connect", "llm", "--source", "an agent/é")["url"]
    service.configure({"gateway": {"upstreams": {"main": provider.url + "/other"}}})
    provider.will(failure(401, "No such key."))
    wait_until(
        lambda: requests.post(url + "/responses", json=HELLO, timeout=30) is None or "other" in provider.raw[-1][1]
    )
    assert mattermost.wait_for_posts(1)[0].title == "LLM call failed in an agent/é: m, HTTP 401: No such key."
    service.kill(up)
    service.start(mattermost.as_webhook)
    service.wait_for(lambda status: any("no gateway" in problem["cause"] for problem in status["problems"]))

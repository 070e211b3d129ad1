"""A real Hermes, pointed at the gateway before a provider that cuts its tool call. Run with `make test-hermes`."""

import json
import os

from tests.support.dialects import CUT_ARGUMENTS
from tests.support.provider import answer, stream
from tests.support.waiting import wait_until

CALL = {"index": 0, "id": "c", "type": "function", "function": {"name": "write_file", "arguments": CUT_ARGUMENTS}}
USAGE = {"prompt_tokens": 900, "completion_tokens": 8192, "total_tokens": 9092}


def cut_the_tool_call(request):
    if not request.get("tools"):
        return answer()
    if not request.get("stream"):
        return answer("", "length", USAGE, tool_calls=[CALL])
    choices = [
        {"index": 0, "delta": {"role": "assistant", "tool_calls": [CALL]}},
        {"index": 0, "delta": {}, "finish_reason": "length"},
    ]
    return stream(*({"choices": [choice]} for choice in choices), {"choices": [], "usage": USAGE}, "[DONE]")


def run_hermes(service, mattermost, provider):
    service.start(mattermost.as_webhook, {"gateway": {"upstreams": {"main": provider.url}, "stop_loops": True}})
    _, url = service.start_gateway("hermes-perso")
    (home := service.folder / "hermes").mkdir()
    model = {
        "default": "deepseek-flash",
        "provider": "custom",
        "base_url": url,
        "api_key": "k",
        "context_length": 128_000,
    }
    (home / "config.yaml").write_text(json.dumps({"model": model, "security": {"tirith_enabled": False}}))
    # Whatever else it would fetch goes to a closed port of this machine.
    offline = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), "http://127.0.0.1:1") | {"NO_PROXY": "127.0.0.1"}

    hermes = os.path.join(os.environ["HERMES_FOLDER"], "bin", "hermes")
    return service.execute(hermes, "chat", "-t", "file", "-q", "Write a course", HERMES_HOME=str(home), **offline)


def test_the_team_is_told_and_the_loop_is_stopped(service, mattermost, provider):
    provider.will(cut_the_tool_call)
    result = run_hermes(service, mattermost, provider)
    said = "the same request was cut 3 times, in the call to write_file, at 8,192 tokens"
    wait_until(lambda: any(said in post.everything for post in mattermost.posts), what=lambda: result)
    assert len(mattermost.posts) == 1
    assert sum(bool(request.get("tools")) for request in provider.requests) == 3
    assert "in parts" in result.stdout

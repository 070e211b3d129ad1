"""A real Hermes, whose model asks again and again for a file that is not there. Run with `make test-hermes`."""

import json

from tests.hermes.test_founding_incident import USAGE, run_hermes
from tests.support.provider import answer, stream
from tests.support.waiting import wait_until


def read_the_same_file(request):
    if not request.get("tools"):
        return answer()
    function = {"name": "read_file", "arguments": json.dumps({"path": "PLANTED.txt"})}
    call = {"index": 0, "id": f"call_{len(request['messages'])}", "type": "function", "function": function}
    if not request.get("stream"):
        return answer("", "tool_calls", tool_calls=[call])
    choices = [{"delta": {"role": "assistant", "tool_calls": [call]}}, {"delta": {}, "finish_reason": "tool_calls"}]
    usage = USAGE | {"completion_tokens": 20, "total_tokens": 920}
    return stream(
        *({"choices": [choice | {"index": 0}]} for choice in choices), {"choices": [], "usage": usage}, "[DONE]"
    )


def test_a_tool_that_keeps_failing_is_told_once_and_then_stopped(service, mattermost, provider):
    provider.will(read_the_same_file)
    result = run_hermes(service, mattermost, provider)
    (post,) = wait_until(lambda: mattermost.posts, what=lambda: result)
    # Hermes adds a warning with a count to the result, so the results are alike and not equal.
    assert post.title.startswith("hermes-perso is looping: read_file has failed the same way 5 times")
    assert [incident["count"] for incident in service.json("incidents")] == [1]
    assert "PLANTED" not in post.everything
    assert "Calling it again would not help" in result.stdout

"""What a provider does to make a turn of Hermes end in each way."""

import json
from dataclasses import dataclass, field

from tests.hermes.real_hermes import PROMPT
from tests.support.provider import USAGE, answer, failure, reply, stream


@dataclass
class Turn:
    # The replies to the agent's own requests. The last is repeated.
    replies: list
    # The kind of the one event that the turn must give, or None if Hermes recovers.
    kind: str | None
    reaches_the_hook: bool = True
    # The log files in which Hermes records this ending. It prints every one on its console.
    logged_in: tuple = ("agent.log", "errors.log")
    settings: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)

    def play(self, hermes, provider):
        """Gives what Hermes printed."""
        waiting = list(self.replies)

        def respond(request):
            # Titles and summaries are asked for without tools.
            if not request.get("tools"):
                return answer("A summary.")
            planned = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            return planned(request) if callable(planned) else planned

        provider.will(respond)
        hermes.configure(**self.settings)
        return hermes.chat(**self.variables)


def says(text="", finish_reason="stop", **more):
    def respond(request):
        if not request.get("stream"):
            return answer(text, finish_reason, **more)
        choices = [
            {"index": 0, "delta": {"role": "assistant", "content": text, **more}},
            {"index": 0, "delta": {}, "finish_reason": finish_reason},
        ]
        return stream(*({"choices": [choice]} for choice in choices), {"choices": [], "usage": USAGE}, "[DONE]")

    return respond


def calls(tool, number=0, text=""):
    function = {"name": tool, "arguments": json.dumps({"pattern": f"word{number}"})}
    call = {"index": 0, "id": f"call{number}", "type": "function", "function": function}
    return says(text, "tool_calls", tool_calls=[call])


DONE = says("It is done.")
OVERFLOW = failure(400, "This model's maximum context length is 128000 tokens.", code="context_length_exceeded")
TOO_LARGE = failure(413, "Request entity too large")
OUTPUT_CAP = failure(400, "Range of max_tokens should be [1, 8192]")
NO_STREAMING = failure(500, "Streaming is not supported")
SILENCE = stream(then="hold")
LONG_WORK = [calls("search_files", number, "Some notes. " * 600) for number in range(12)]
IMPATIENT = {"HERMES_STREAM_STALE_TIMEOUT": "1"}

TURNS = {
    "overflow": Turn([OVERFLOW], "context_length"),
    "overflow without compression": Turn([OVERFLOW], "context_length", settings={"compression": {"enabled": False}}),
    "overflow that outlasts compression": Turn([*LONG_WORK, OVERFLOW], "context_length", reaches_the_hook=False),
    "413": Turn([TOO_LARGE], "context_length"),
    "output cap": Turn([failure(400, "max_tokens must be at most 8192")], "bad_request"),
    "output cap that never fits": Turn([OUTPUT_CAP], "context_length", reaches_the_hook=False),
    "401": Turn([failure(401, "Incorrect API key provided: PLANTED-key")], "auth"),
    "402": Turn([failure(402, "Insufficient Balance")], "quota"),
    "400": Turn([failure(400, f"Invalid value: {PROMPT}")], "bad_request"),
    "429": Turn([failure(429, "Rate limit reached", {"retry-after": "1"})], "rate_limited"),
    "503": Turn([failure(503, f"Overloaded by {PROMPT}")], "provider_error"),
    "empty stream": Turn([stream("[DONE]")], "empty"),
    "no choices": Turn([NO_STREAMING, reply({"id": "c", "choices": []})], "malformed"),
    "refusal": Turn([says(f"I will not: {PROMPT}", "content_filter")], "content_filter"),
    "stale stream": Turn([SILENCE], "timeout", variables=IMPATIENT),
    "empty replies": Turn([says()], "empty", reaches_the_hook=False),
    "only reasoning": Turn([says(reasoning_content=f"I think\nthat {PROMPT}")], "empty", reaches_the_hook=False),
    "unknown tool": Turn([calls("zzqq")], "malformed", reaches_the_hook=False, logged_in=()),
    "iteration limit": Turn(
        LONG_WORK,
        "iteration_limit",
        reaches_the_hook=False,
        logged_in=("agent.log",),
        settings={"agent": {"max_turns": 2}},
    ),
    "cut text": Turn([says("A start", "length")], "truncated", reaches_the_hook=False, logged_in=()),
    "compressed overflow": Turn([*LONG_WORK, OVERFLOW, DONE], None),
    "compressed 413": Turn([*LONG_WORK, TOO_LARGE, DONE], None),
    "lowered output cap": Turn([OUTPUT_CAP, DONE], None),
    "one 503": Turn([failure(503, "Overloaded"), DONE], None),
    "one empty reply": Turn([says(), DONE], None),
    "one stale stream": Turn([SILENCE, DONE], None, variables=IMPATIENT),
}

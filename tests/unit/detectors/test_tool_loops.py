"""The histories are model-written, after the shapes in public runs."""

import json

import pytest

from notif_router.llm.loops import loop_of

ERROR = "Error: seat 14C is taken (request 9f2c1)"


def as_chat(steps):
    """A step is a tool, its arguments and its result, or else the user's words."""
    messages = [{"role": "user", "content": "Go"}]
    for step in steps:
        if isinstance(step, str):
            messages.append({"role": "user", "content": step})
            continue
        call = {"id": "same", "function": {"name": step[0], "arguments": json.dumps({"x": step[1]})}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "same", "content": step[2]},
        ]
    return {"messages": messages}


def found(steps):
    loop = loop_of(as_chat(steps))
    return loop and (loop.tool, loop.times)


LOOPS = {
    "the same": ([("read", 1, "a")] * 6, ("read", 6)),
    "ping-pong": ([("read", 1, "a"), ("list", 2, "b")] * 4, ("list", 4)),
    "guesses": ([("book", n, ERROR.replace("14", str(n))) for n in range(5)], ("book", 5)),
    "errors in JSON": ([("run", n, '{"output": "", "error": "no such host"}') for n in range(5)], ("run", 5)),
    "Hermes's warning": (
        [("read", 1, f"a\n\n[Tool loop warning: same; count={n}; Stop.]") for n in range(4)],
        ("read", 4),
    ),
    "a reminder": ([it for n in range(5) for it in (f"Go on, {n} left", ("read", 1, "a"))], ("read", 5)),
    "the Agents SDK's errors": (
        [("get", n, f"An error occurred while running the tool: {n}") for n in range(5)],
        ("get", 5),
    ),
    "a status and its name": ([("get", n, "403 Forbidden") for n in range(5)], ("get", 5)),
    "only the time differs": ([("sh", 1, f"Wall time: 0.{n} seconds\nOutput: a") for n in range(4)], ("sh", 4)),
    "a wait with no news": ([("job_status", 1, "running")] * 10, ("job_status", 10)),
}
HEALTHY = {
    "three times": [("read", 1, "a")] * 3,
    "polling with news": [("get", 1, f"{n} of 30 done") for n in range(30)],
    "a short wait": [("job_status", 1, "running")] * 9,
    "a test after each edit": [it for n in range(9) for it in (("edit", n, "saved"), ("test", 0, "FAILED 1 test"))],
    "asked each time": [it for word in "abcdef" for it in (f"And in {word}?", ("date", 0, "Monday"))],
    "searches that find nothing": [("grep", n, '{"output": "", "exit_code": 1, "error": null}') for n in range(9)],
    "a success between": [("book", n, ERROR if n % 4 else "booked") for n in range(20)],
    "placeholders": [("get", 1, "[Old tool output cleared to save context space]")] * 9 + [("get", 1, "news")],
    "it has got out": [("read", 1, "a")] * 9 + [("write", 1, "saved")],
    "progress without failures": [("job_status", 1, f'{{"failed": 0, "done": {n}}}') for n in range(20)],
    "a tally": [("test", n, f"Failed: 0, passed: {n}") for n in range(9)],
    "sums": [("add", n, str(400 + n)) for n in range(9)],
    "counts": [("query", n, f"{400 + n} rows") for n in range(9)],
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_is_found(name):
    steps, expected = LOOPS[name]
    assert found(steps) == expected


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_work_is_not(name):
    assert found(HEALTHY[name]) is None


TURNS = {
    "messages": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "read", "input": {}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "a"}]}],
        },
    ],
    "input": [
        {"type": "function_call", "call_id": "t", "name": "read", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "t", "output": "a"},
    ],
    "contents": [
        {"role": "model", "parts": [{"functionCall": {"name": "read", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {"text": "a"}}}]},
    ],
}


@pytest.mark.parametrize("key", TURNS)
def test_each_dialects_history_is_read(key):
    assert (loop_of({key: TURNS[key] * 3}), loop_of({key: TURNS[key] * 4}).tool) == (None, "read")


def test_calls_in_one_reply_are_one_request():
    calls = [{"function": {"name": "roll", "arguments": {}}}] * 9
    results = [{"role": "tool", "content": "6"}] * 9
    assert loop_of({"messages": [{"role": "assistant", "tool_calls": calls}, *results]}) is None


def written_as_text(action, result, times):
    turn = [{"role": "assistant", "content": action}, {"role": "user", "content": result}]
    return loop_of({"messages": [{"role": "user", "content": "Go"}, *turn * times]})


@pytest.mark.parametrize(
    ("action", "result", "tool"),
    [
        ("I will look.\n```bash\nls src\n```", "<returncode>0</returncode>\n<output>a.py</output>", "bash"),
        ('Thought: again\nAction:\n{"name": "get_user", "arguments": {"id": 1}}', "API output: Error: no", "get_user"),
        ("Action: search\nAction Input: cats", "Observation: nothing", "search"),
        ("<function=view>\n<parameter=path>a</parameter>\n</function>", "EXECUTION RESULT of [view]: a", "view"),
    ],
)
def test_actions_that_are_written_as_text_loop_too(action, result, tool):
    assert (written_as_text(action, result, 3), written_as_text(action, result, 4).tool) == (None, tool)


def test_a_person_who_pastes_the_same_error_is_no_tool():
    assert written_as_text("Try:\n```bash\nmake\n```", "Error: no rule to make target", 9) is None


def test_questions_that_differ_only_by_a_number_are_new_words():
    messages = []
    for amount in range(100, 115):
        turn = as_chat([("get_rate", "EUR", "1.08")])["messages"][1:]
        messages += [
            {"role": "user", "content": f"Convert {amount} EUR"},
            *turn,
            {"role": "assistant", "content": "So"},
        ]
    assert loop_of({"messages": messages[:-1]}) is None


def test_a_loop_in_a_new_task_is_news_too():
    first, second = [("fetch", 1, ERROR)] * 4, [("send_mail", 1, ERROR)] * 4
    assert loop_of(as_chat([*first, "Now write to them", *second])).is_the_first
    assert not loop_of(as_chat([*first, first[0]])).is_the_first


def test_an_argument_is_never_taken_for_the_tools_name():
    action = '{"do": "create", "input": {"name": "PLANTED", "args": ["-v"]}}'
    assert written_as_text(action, "Observation: Error: denied", 9) is None

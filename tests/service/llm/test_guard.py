"""`guard` in each dialect, and under the libraries that are handed its client."""

import asyncio
import re
import sys

import anthropic
import openai
import pytest
import trio

from notif_router import error_handler, guard
from tests.service.docs.test_examples import examples
from tests.support import dialects
from tests.support.provider import answer, failure, reply, stream


def use(path, streamed, url, *, is_async, watch):
    package = openai if path == "responses" else anthropic
    name = ("Async" if is_async else "") + ("OpenAI" if package is openai else "Anthropic")
    client = watch(getattr(package, name)(base_url=url, api_key="PLANTED-key", max_retries=0))

    async def main():
        async with client:
            result = await dialects.create(client, path, streamed)
            return [event async for event in result] if streamed else [result]

    try:
        result = asyncio.run(main()) if is_async else dialects.create(client, path, streamed)
        return [event.to_dict(warnings=False) for event in (result if streamed or is_async else [result])]
    except package.APIError as error:
        return type(error), str(error)


@pytest.mark.parametrize("is_async", [False, True])
def test_each_dialect_leaves_its_row_and_its_alert_and_is_unchanged(provider, told, is_async):
    for path, planned, streamed, _ in dialects.REPLIES.values():
        provider.will(planned)
        outcomes = [use(path, streamed, provider.url, is_async=is_async, watch=it) for it in (guard, lambda it: it)]
        assert outcomes[0] == outcomes[1]
    (events, rows), kinds = told(), [kind for *_, kind in dialects.REPLIES.values()]
    assert [row.get("error_kind") for row in rows] == kinds
    assert [event["fields"]["kind"] for event in events] == list(filter(None, kinds))
    assert "PLANTED" not in str(told())


def test_embeddings_are_covered(provider, told):
    vectors = {"object": "list", "data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 8, "total_tokens": 8}}
    provider.will(reply(vectors), failure(401))
    client = guard(openai.OpenAI())
    assert client.embeddings.create(model="m", input="a").data[0].embedding == [0.5]
    with pytest.raises(openai.AuthenticationError):
        client.embeddings.create(model="m", input="a")
    assert [(row.get("prompt_tokens"), row.get("error_kind")) for row in told()[1]] == [(8, None), (None, "auth")]


@pytest.mark.parametrize("thing", [object(), openai.OpenAI, openai, "client"])
def test_what_cannot_be_watched_is_refused(thing):
    with pytest.raises(TypeError, match="guard cannot watch"):
        guard(thing)


@pytest.mark.parametrize(("is_cancelled", "kind"), [(True, "timeout"), (False, None)])
def test_a_reader_cancelled_between_two_chunks_has_timed_out_unlike_one_that_leaves(provider, told, is_cancelled, kind):
    async def read():
        client = guard(openai.AsyncOpenAI())
        async for _ in await client.chat.completions.create(model="m", messages=[], stream=True):
            if not is_cancelled:
                break
            asyncio.current_task().cancel()
            await asyncio.Event().wait()

    async def main():
        await asyncio.wait([asyncio.create_task(read())])

    provider.will(stream("a", then="hold"))
    asyncio.run(main())
    events, rows = told()
    assert ([row.get("error_kind") for row in rows], len(events)) == ([kind], is_cancelled)


def test_a_stream_is_watched_on_trio_too(provider, told):
    async def read():
        client = guard(openai.AsyncOpenAI())
        chunks = await client.chat.completions.create(model="m", messages=[], stream=True)
        return [chunk.choices[0].delta.content async for chunk in chunks]

    provider.will(stream("a", "b", "[DONE]"))
    assert trio.run(read) == ["a", "b"]
    assert [row["success"] for row in told()[1]] == [True]


def test_a_stream_that_times_out_under_wait_for_is_one_failure(provider, told):
    async def read():
        client = guard(openai.AsyncOpenAI())
        return [chunk async for chunk in await client.chat.completions.create(model="m", messages=[], stream=True)]

    provider.will(stream("a", then="hold"))
    with pytest.raises(TimeoutError), error_handler("agent"):
        asyncio.run(asyncio.wait_for(read(), 2))
    events, rows = told()
    assert ([row.get("error_kind") for row in rows], [event["event"] for event in events]) == (
        ["timeout"],
        ["llm_error"],
    )


@pytest.mark.parametrize("library", ["langchain", "pydantic_ai", "litellm"])
def test_the_documented_way_to_hand_a_guarded_client_to_a_library(service, provider, told, library):
    (code,) = [code for code in examples("python", "llm-calls.md") if re.search(rf"(?m)^(from|import) {library}", code)]
    provider.will(answer())
    no_network = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LANGSMITH_TRACING": "false"}
    result = service.execute(sys.executable, "-c", code, **no_network)
    assert result.stdout.strip() == "Done.", result.stderr
    assert [(row["source"], row["total_tokens"]) for row in told()[1]] == [("crm", 33)]

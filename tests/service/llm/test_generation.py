import json
import re

import pytest

from notif_router import agent_call, generate_in_parts, review_pages
from notif_workers.demo.model import SECTIONS, completion
from tests.support.provider import answer, failure, reply
from tests.support.waiting import wait_until


def limited(request):
    return reply(completion(request))


def asked(provider):
    return [re.search(r"Write section.*", it["messages"][-1]["content"], re.DOTALL)[0] for it in provider.requests]


def test_one_request_is_cut_once_and_the_same_sections_come_out_whole_in_parts(provider, told, tmp_path):
    provider.will(limited)
    assert agent_call("Write all 12 lessons", model="m").error.kind == "truncated"
    provider.requests.clear()
    seen = []
    document = generate_in_parts(
        "A course", SECTIONS, model="m", workdir=tmp_path, review=seen.append, deliver=seen.append
    )

    assert seen == [document.content] * 2
    assert re.findall("^## (.*)", document.content, re.MULTILINE) == SECTIONS
    assert len(document.content.split()) > 4000
    assert [part.path.name for part in document.parts[5:9]] == ["06.md", "07-a.md", "07-b.md", "08.md"]
    assert len(set(asked(provider))) == len(provider.requests) == 14
    sizes = [len(json.dumps(request)) for request in provider.requests[1:]]
    assert max(sizes) < min(sizes) + 200
    events, rows = told()
    assert (len(events), [row["success"] for row in rows].count(False)) == (1, 2)


def test_a_run_that_is_killed_resumes_without_repeating_and_a_changed_brief_starts_afresh(service, provider):
    (service.folder / "outline.txt").write_text("\r\n".join(SECTIONS), encoding="utf-8-sig")
    command = ("--outline", "outline.txt", "--model", "m", "-o", "course.md", "--workdir", "parts")
    provider.will(*[limited] * 8, reply("", then="hold"), limited)
    process = service.spawn("generate", "A course", *command)
    wait_until(lambda: len(provider.requests) == 9)
    service.kill(process)

    assert service.json("generate", "A course", *command)["reused"] == 7
    assert [text for text in set(asked(provider)) if asked(provider).count(text) > 1] == [asked(provider)[8]]
    assert len((service.folder / "course.md").read_text().split()) > 4000
    assert service.json("generate", "Another course", *command)["reused"] == 0


def test_splitting_is_bounded_and_giving_up_is_one_alert_and_is_not_paid_twice(provider, alerts, tmp_path):
    provider.will(answer("Fine."), answer("cut", "length"))
    for runs in (1, 2):
        document = generate_in_parts("Brief", ["A", "B"], model="m", workdir=tmp_path, deliver=pytest.fail)
        assert (document.success, document.error.kind, len(document.parts)) == (False, "truncated", 1)
        assert (len(provider.requests), len(alerts)) == (5, runs)
    provider.will(answer())
    assert generate_in_parts("Brief", ["A", "B"], model="m", workdir=tmp_path, max_tokens=9000).success


def test_each_part_is_verified_and_other_failures_end_the_run(provider, alerts):
    provider.will(answer("weak"), answer("```markdown\n## 1. A\nGood enough.\n```"), failure(401))
    document = generate_in_parts("Brief", ["A", "B"], model="m", verify=lambda part: len(part) > 5)
    assert ([part.content for part in document.parts], document.error.kind) == (["Good enough."], "auth")
    assert [alert.fields["part"] for alert in alerts] == ["2 of 2"]


def test_json_parts_and_their_halves_are_joined_by_code(provider, alerts):
    halves = answer('{"title": "T", "rows": [1]}'), answer('```\n{"title": "T", "rows": [2]}\n```')
    provider.will(answer("not json"), answer("[1]"), answer("{", "length"), *halves, answer("7"))
    document = generate_in_parts("Brief", ["a", {"title": "b", "description": "Rows"}], model="m", format="json")
    assert json.loads(document.content) == {"a": [1], "b": {"title": "T", "rows": [1, 2]}}
    # Without a workdir, a finished run leaves nothing for the next to reuse.
    assert not generate_in_parts("Brief", ["a", ("b", "Rows")], model="m", format="json").parts[0].reused


def test_the_review_renders_pages_and_can_refuse_delivery(provider, alerts, tmp_path):
    text = 'Œuvre **grasse** #panic("x") ![a](/etc/passwd) \\ "q"\n\n- a\n  1. b\n\n'
    text += "| x | y |\n|---|---|\n| 1 | |\n\n> q\n\n---\n"
    provider.will(answer(text + "```\ncode\n```\n\n" + "word " * 600))
    pages = []
    review = review_pages(tmp_path / "pages", lambda found: bool(pages.extend(found)))
    document = generate_in_parts("Brief", ["A", "B"], model="m", review=review, deliver=pytest.fail)
    assert (document.success, document.error.kind, alerts) == (False, "refused", [])
    assert len(pages) > 1
    assert all(page.read_bytes().startswith(b"\x89PNG") for page in pages)


def test_a_bug_in_a_callback_ends_the_run_and_an_async_one_is_refused(provider, alerts):
    async def review(_):
        return False

    with pytest.raises(TypeError, match="review is async"):
        generate_in_parts("Brief", ["A"], model="m", review=review)
    assert "AttributeError" in generate_in_parts("Brief", ["A"], model="m", verify=lambda it: it.nope).error.message
    assert (len(provider.requests), [alert.event for alert in alerts]) == (1, ["workflow_error"])


@pytest.mark.parametrize("text", ["```json\n[1]\n```", "```markdown\n# a\n```\n\n```python\nb\n```"])
def test_a_parts_own_code_blocks_are_kept(provider, alerts, text):
    provider.will(answer(text))
    assert generate_in_parts("Brief", ["A"], model="m").content == f"## A\n\n{text}\n"

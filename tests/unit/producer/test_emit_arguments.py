import asyncio
import collections
import dataclasses
import datetime
import decimal
import enum
import json
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router import emit, emit_async, emit_many, mattermost_post_message, notify_business, notify_system
from notif_router.model.events import Event
from notif_router.producer.envelope import seal
from notif_router.testing import capture


def sent(*arguments, **keywords):
    with capture() as events:
        assert emit(*arguments, **keywords).status == "queued"
    return events[0]


class Unprintable:
    def __str__(self):
        raise SystemExit

    __repr__ = __str__


class BrokenMapping(dict):
    def items(self):
        raise RuntimeError


class Kind(enum.Enum):
    LLM = "llm_error"


def circular():
    value = {"name": "loop"}
    value["self"] = value
    return value


def test_keywords_and_fields_arrive_as_given():
    event = sent("llm_error", "HTTP 503", source="agent", severity="WARN", fields={"a": 1, "b": 1}, b=[2])
    assert (event.event, event.message, event.source, event.severity) == ("llm_error", "HTTP 503", "agent", "warning")
    assert event["fields"] == {"a": 1, "b": [2]}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b"caf\xc3\xa9 \xff", "café \ufffd"),
        (float("nan"), "nan"),
        (float("-inf"), "-inf"),
        ("a\ud800b\0", "a\ufffdb\ufffd"),
        (circular(), {"name": "loop", "self": "<circular>"}),
        ({(1, 2): {3}}, {"(1, 2)": [3]}),
        (decimal.Decimal("1.10"), "1.10"),
        (datetime.date(2026, 7, 2), "2026-07-02"),
        (uuid.UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        (collections.namedtuple("Login", "user password")("bob", "x"), {"user": "bob", "password": "[masked]"}),
        (dataclasses.make_dataclass("Config", ["api_key"])("x"), {"api_key": "[masked]"}),
        pytest.param(10**5000, "<unprintable int>", id="huge"),
        pytest.param(Unprintable(), "<unprintable Unprintable>", id="unprintable"),
        pytest.param(BrokenMapping(), "<unreadable BrokenMapping>", id="unreadable"),
    ],
)
def test_awkward_values_are_repaired(value, expected):
    assert sent("x", value, value=value).fields["value"] == expected


def test_a_generator_is_not_consumed():
    numbers = iter([1, 2])
    sent("x", numbers=numbers)
    assert list(numbers) == [1, 2]


def test_an_exception_gives_its_traceback_type_and_text():
    try:
        {}["customer"]
    except KeyError as error:
        event = sent("workflow_error", error=error)
    assert event.message == "KeyError: 'customer'"
    assert event.error.startswith("Traceback")
    assert event.fields == {"error_type": "KeyError"}


@pytest.mark.parametrize("filler", ["x", "é", "😀", "\x01", "line\n"])
def test_a_50_mb_message_keeps_its_head_its_tail_and_the_short_fields(filler):
    message = "HEAD " + filler * (50_000_000 // len(filler)) + " TAIL"
    payload = seal({"event": "x", "message": message, "error": message, "kind": "quota", "blob": message}).payload
    event = Event.model_validate_json(payload)
    assert len(payload) <= 64 * 1024
    assert (event.message[:4], event.message[-4:], event.fields["kind"]) == ("HEAD", "TAIL", "quota")


def test_huge_wide_and_deep_fields_are_bounded():
    deep, wide = "bottom", [[]]
    for _ in range(5000):
        deep = {"next": deep}
    for _ in range(14):
        wide = [wide] * 1000
    many = {f"key {number} " * 10: "v" * 500 for number in range(50_000)}
    payload = seal({"event": "x", "fields": {"deep": deep, "wide": wide} | many, "kind": "quota"}).payload
    assert len(payload) <= 64 * 1024
    assert json.loads(payload)["fields"]["kind"] == "quota"
    wordy = {"event": "x", "fields": {f"k{number}": "v" * 100 for number in range(900)}, "kind": "quota"}
    assert json.loads(seal(wordy).payload)["fields"]["kind"] == "quota"
    assert seal({"event": "x", "deep": deep}).payload.count(b"{") == 16


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(st.characters()) | st.integers(), inner),
    max_leaves=8,
)


@given(st.fixed_dictionaries(dict.fromkeys(("message", "source", "severity", "event_id", "error", "fields"), anything)))
def test_whatever_is_given_the_workers_can_read_it(arguments):
    envelope = seal({"event": "x", **arguments})
    assert Event.model_validate_json(envelope.payload).id == envelope.id
    assert len(envelope.payload.splitlines()) == 1


@pytest.mark.parametrize("name", ["", "  ", None])
def test_an_event_without_a_name_is_rejected_with_a_reason(name):
    receipt = emit(name, "text")
    assert receipt.status == "rejected"
    assert "no name" in receipt.reason


def test_an_enum_names_an_event_by_its_value():
    assert sent(Kind.LLM).event == "llm_error"


def test_an_unknown_severity_is_kept_as_a_field():
    event = sent("x", severity="apocalyptic")
    assert (event.severity, event.fields) == (None, {"unknown_severity": "apocalyptic"})


def test_source_and_mode_default_to_the_environment(monkeypatch):
    monkeypatch.setenv("ROUTER_SOURCE", "hermes-tt")
    monkeypatch.setenv("ROUTER_MODE", "Manual")
    assert (sent("x").source, sent("x").mode, sent("x", mode="production").mode) == (
        "hermes-tt",
        "manual",
        "production",
    )


def test_the_id_follows_source_event_and_event_id():
    first = sent("x", source="a", event_id=7).id
    assert sent("x", "other text", source="a", event_id="7").id == first
    assert first not in (sent("x", source="b", event_id=7).id, sent("y", source="a", event_id=7).id)
    assert sent("x", event_id="token=aaa1111").id != sent("x", event_id="token=bbb2222").id


def test_emit_many_gives_one_receipt_each_and_a_bad_item_costs_only_itself():
    def events():
        yield from ({"event": "a", "kind": "quota"}, "nonsense", {"message": "no name"}, {"event": "b"})
        raise RuntimeError("cursor closed")

    with capture() as captured:
        receipts = emit_many(events())
    assert [receipt.status for receipt in receipts] == ["queued", "rejected", "rejected", "queued", "rejected"]
    assert [(event.event, event.fields) for event in captured] == [("a", {"kind": "quota"}), ("b", {})]
    assert emit_many([]) == []
    assert emit_many(None)[0].status == "rejected"


def test_the_other_ways_to_emit():
    with capture() as events:
        notify_system("a")
        notify_business("b", amount=3)
        asyncio.run(emit_async("c", "text", source="loop"))
        mattermost_post_message("ops", "**done**")
        assert mattermost_post_message("ops", " ").status == "rejected"
    assert [event.fields for event in events[:2]] == [{"audience": "system"}, {"amount": 3, "audience": "business"}]
    assert (events[2].source, events[3].post_to, events[3].message) == ("loop", "ops", "**done**")
    assert len(events) == 4

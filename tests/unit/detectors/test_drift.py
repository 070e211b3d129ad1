import pytest

from notif_router.limits import DAY, HOUR
from notif_router.model.calls import Call
from tests.support.call_simulation import START, WEEKS, simulate, warnings_for

USUAL = {"latency_ms": 1000, "prompt_tokens": 5000, "completion_tokens": 30, "model": "main"}


def told(*stretches, gap=30):
    """Each stretch is a number of calls, and what sets them apart."""
    facts = [USUAL | more for times, more in stretches for _ in range(times)]
    calls = [
        Call(**{"call": "0" * 32, "at": START + gap * n, "source": "app", "success": True} | it)
        for n, it in enumerate(facts)
    ]
    return [(it["fields"]["kind"], "passed" if has_passed else it["message"]) for it, has_passed in warnings_for(calls)]


def test_ten_healthy_sources_give_under_one_warning_a_week():
    _, warnings = simulate(seed=1)
    assert len(warnings) < WEEKS, warnings


def test_a_provider_is_slow_only_for_the_size_of_its_answers_and_once_it_matters():
    assert told((40, {}), (20, {"latency_ms": 12_000}), (5, {})) == [
        ("slow", "Calls now take 12 s; one of that size usually takes 1 s"),
        ("slow", "passed"),
    ]
    assert told((40, {}), (20, {"latency_ms": 12_000, "completion_tokens": 400})) == []
    assert told((40, {"latency_ms": 100}), (20, {"latency_ms": 3000})) == []


def test_a_cache_that_was_cold_or_never_hit_is_not_missed():
    hits = {"cached_tokens": 4500}
    assert told((30, hits), (30, {}), (5, hits)) == [
        ("cache", "The cache has missed 10 calls in a row; it usually serves 90% of a prompt"),
        ("cache", "passed"),
    ]
    assert told((30, hits), (30, {}), gap=HOUR) == told((60, {})) == []


def test_spending_is_compared_with_the_sources_own_past():
    assert told((11, {"cost": 1})) == [("spending", "11.00 USD spent in the last hour, with no earlier day to compare")]
    fortnight = 14 * DAY // 600, {"cost": 0.05}
    assert [message[:14] for _, message in told(fortnight, (6, {"cost": 0.5}), (12, {"cost": 0.05}), gap=600)] == [
        "2.15 USD spent",
        "passed",
    ]


@pytest.mark.parametrize(
    ("asked", "answered", "is_another"),
    [
        ("gpt-4o-mini", "gpt-4o-2024-08-06", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", True),
        ("claude-opus-4-1", "claude-sonnet-4-5-20250929", True),
        ("gemini-2.5-pro", "gemini-2.5-flash", True),
        ("llama3.1:70b", "llama3.1:8b", True),
        ("gpt-4o-mini", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4", "gpt-4-0613", False),
        ("o3", "o3-2025-04-16", False),
        ("anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", False),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", False),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", False),
        ("gemini-2.0-flash", "models/gemini-2.0-flash-001", False),
        ("gemini-2.5-flash", "gemini-2.5-flash-preview-09-2025", False),
        ("llama3.1", "Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf", False),
        ("deepseek-chat", "deepseek-v4-flash", False),
        ("prod-chat", "gpt-4o-2024-08-06", False),
        ("openrouter/auto", "gpt-5", False),
    ],
)
def test_another_model_than_the_one_asked_for(asked, answered, is_another):
    expected = [("model", f"{answered} answers in place of {asked}")] * is_another
    assert told((10, {"model": asked, "answered_by": answered})) == expected


@pytest.mark.parametrize(("asked", "answered"), [("gpt-5", "gpt-5.5"), ("gpt-5.4", "gpt-4.5-preview")])
def test_another_version_is_another_model(asked, answered):
    assert told((3, {"model": asked, "answered_by": answered})) == [
        ("model", f"{answered} answers in place of {asked}")
    ]


def test_an_alias_that_comes_to_mean_another_model():
    usual, other = {"answered_by": "gpt-5"}, {"answered_by": "gpt-5-nano"}
    assert told((9, usual), (2, other), (1, usual), (9, other), (5, usual)) == [
        ("model", "gpt-5-nano now answers for main; it used to be gpt-5"),
        ("model", "passed"),
    ]


def test_an_alias_that_turns_out_to_balance_two_models_is_not_told_again_and_again():
    usual, other = {"answered_by": "gpt-5"}, {"answered_by": "claude-sonnet-4-5"}
    mixed = [(1, other), (1, usual), (2, other), (2, usual), (6, other), (6, usual)] * 20
    assert told((9, usual), *mixed) == []
    assert len(told((9, usual), *mixed, (30, other))) == 1

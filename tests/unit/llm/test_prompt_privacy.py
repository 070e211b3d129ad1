"""No word that is particular to a prompt reaches an alert, however the provider quotes it."""

import html
import json
import re
import unicodedata
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.llm import vocabulary
from notif_router.llm.dialects.request import Asked
from notif_router.llm.judge import judge
from notif_router.llm.reporting import result_of

_SYLLABLES = st.sampled_from(["zor", "ké", "vy", "qua", "bül", "xi", "jö", "wu", "дми", "ñez"])
_WORDS = st.one_of(
    st.lists(_SYLLABLES, min_size=1, max_size=5).map("".join).map(str.title),
    st.integers(1000, 10**9).map(str),
    st.sampled_from(["HIV", "Li", "47", "王小明", "o'Kézor", "vy.zor@quaxi.example", "ZK-4471-B"]),
)
_SPELLINGS = {
    "as it is": str,
    "upper": str.upper,
    "lower": str.lower,
    "swapped": str.swapcase,
    "JSON": json.dumps,
    "JSON twice": lambda text: json.dumps(json.dumps("\t" + text)),
    "bytes": lambda text: repr(text.encode()),
    "URL": quote,
    "form": quote_plus,
    "HTML": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "no accents": lambda text: re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "snake": lambda text: text.replace(" ", "_"),
    "reordered": lambda text: ", ".join(reversed(text.split())),
}
_FRAMES = ["PII detected (PERSON: {})", "Invalid value '{}' in messages[0]", "Blocked: …{}…", "Flagged [{}]."]


def alert_for(said, prompt, model="deepseek-flash"):
    verdict = judge(400, {}, json.dumps({"error": {"message": said}}).encode(), Asked())
    request = {"model": model, "messages": [{"role": "user", "content": prompt}]}
    return result_of(verdict, request, api_key="", seconds=1).error.message


@given(st.lists(_WORDS, min_size=1, max_size=12), st.data())
def test_no_word_of_a_random_prompt_is_in_the_alert(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    quoted = " ".join(words[start : start + data.draw(st.integers(1, 5))])
    spell, frame = _SPELLINGS[data.draw(st.sampled_from(sorted(_SPELLINGS)))], data.draw(st.sampled_from(_FRAMES))
    alert = alert_for(frame.format(spell(quoted)), "Please sum up the file of " + " ".join(words))
    # Only the frame may be left, and the letter with which Python marks bytes.
    assert set(re.findall(r"\w+", alert)) <= {*re.findall(r"\w+", frame), "masked", "b"}
    assert alert.startswith(frame[:7])


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (
            "PII detected (PERSON: Marie Dupont, CONDITION: schizophrenia)",
            "PII detected (PERSON: [masked], CONDITION: [masked])",
        ),
        ("Invalid input near 'schizophre…'", "Invalid input near '[masked]…'"),
        ("Unknown tag MarieDupont", "Unknown tag [masked]"),
        ("Flagged: Max", "Flagged: [masked]"),
        ("Flagged: Page Turner", "Flagged: [masked]"),
        ("Flagged: will long", "Flagged: [masked]"),
        ("Flagged: 0612345678, AnaRoy", "Flagged: [masked], [masked]"),
        ("Flagged: HÃ©lÃ¨ne", "Flagged: [masked]"),
        ("Flagged: 1.2.3", "Flagged: [masked]"),
        ("Insufficient Balance", "Insufficient Balance"),
        ("余额不足，请充值", "余额不足，请充值"),
        ("The model deepseek-flash does not exist", "The model deepseek-flash does not exist"),
        ("max_tokens is too large: 402", "max_tokens is too large: 402"),
    ],
)
def test_what_is_particular_is_masked_and_the_cause_is_not(said, shown):
    prompt = (
        "You are deepseek-flash. Marie Dupont, Max and Page Turner (room 402, bed 1.2.3) have schizophrenia. "
        "Say why the bank wrote Insufficient Balance, 余额不足. Her model is large, and has no tokens. "
        "Call Will Long, Ana Roy or Hélène on 06 12 34 56 78."
    )
    assert alert_for(said, prompt) == shown


def test_our_own_words_about_a_reply_are_not_masked():
    body = {"choices": [{"message": {"content": "a"}, "finish_reason": "length"}]}
    verdict = judge(200, {}, json.dumps(body).encode(), Asked())
    result = result_of(verdict, {"messages": [verdict.error.message]}, api_key="", seconds=1)
    assert result.error.message == verdict.error.message


def test_the_vocabulary_has_no_word_that_folding_would_change():
    assert [word for word in vocabulary.WORDS if not re.fullmatch("[a-z]+", word)] == []

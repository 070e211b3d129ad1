"""The messages that we write ourselves are shown in French, and are stored in English."""

import re

import pytest

from notif_router.notices.french.messages import MESSAGES
from notif_router.notices.own_messages import message_in_french
from notif_router.sources.hermes import endings as hermes_endings
from notif_router.sources.hermes import faults as hermes_faults
from notif_router.sources.hermes import log as hermes_log
from tests.support.timeline import MINUTE, Timeline
from tests.unit.test_french import VALUE, assert_none, called, nodes

MISSED = "No heartbeat for 1 d 2 h; one is expected every 1 d"
MISSED_IN_FRENCH = "Aucun battement depuis 1 j 2 h ; intervalle attendu : 1 j"
CUT = "The reply was cut at the output limit (finish_reason=length). " + hermes_log._IN_PARTS


def test_every_fixed_message_of_hermes_and_of_a_failed_call_has_its_french():
    messages = [ending.message for ending in hermes_endings.ENDINGS if ending.message]
    messages += [*hermes_faults._SENTENCES.values(), hermes_faults.sentence_for("another kind")]
    messages += [message for _, _, message in hermes_log._TRUNCATIONS]
    for _, node in nodes():
        if called(node) in ("Fault", "CallError") and isinstance(getattr(node.args[1], "value", None), str):
            messages.append(node.args[1].value)
    assert len(messages) > 45
    assert_none({sentence for message in messages for sentence in re.split(r"(?<=\.) ", message)} - MESSAGES.keys())


def test_a_translation_keeps_the_values_of_its_message():
    assert [key for key, french in MESSAGES.items() if VALUE.findall(key) != VALUE.findall(french)] == []


@pytest.mark.parametrize(
    ("english", "french"),
    [
        (MISSED, MISSED_IN_FRENCH),
        ("No sign of life for 5 min; last step: a. b", "Aucun signe de vie depuis 5 min ; dernière étape : a. b"),
        (
            "Frozen for 600 s in the tool web, at iteration 3/90",
            "Figé depuis 600 s dans l’outil web, à l’itération 3/90",
        ),
        ("exit code 2: The call failed.", "code de sortie 2 : The call failed."),
        ("killed by signal 9 (Killed)", "tué par le signal 9 (Killed)"),
        (CUT[:99] + "…", "La réponse a été coupée à la limite de sortie (finish_reason=length). …"),
        (
            "The reply was cut in the call to write at 4,096 tokens, by the output limit (finish_reason=length).",
            "La réponse a été coupée dans l’appel à write à 4\u202f096 jetons, par la limite de sortie "
            "(finish_reason=length).",
        ),
        (
            "the same request was cut 3 times, at 100 tokens. Write the output in parts.",
            "la même requête a été coupée 3 fois, à 100 jetons. Écrivez la sortie en plusieurs parties.",
        ),
    ],
)
def test_values_are_carried_over(english, french):
    assert message_in_french(english) == french


@pytest.mark.parametrize(
    "message",
    [
        "",
        "No sign of life for the pump",
        "exit code 1 from ffmpeg",
        "Oops. The call failed.",
        "The reply was cut short, sorry.",
        "the file is empty",
    ],
)
def test_a_users_message_is_left_alone(message):
    assert message_in_french(message) == message


@pytest.mark.parametrize("rule", [{}, {"title": "{{ cause }}", "text": "{{ message }}"}])
def test_a_post_is_in_french_and_the_incident_is_the_same_as_in_english(rule):
    french, english = (Timeline({"language": language, "defaults": rule}) for language in ("fr", "en"))
    for timeline in (french, english):
        timeline.emit("workflow_error", MISSED)
    assert french.sent[0].title.endswith(MISSED_IN_FRENCH)
    assert "heartbeat" not in french.sent[0].text
    assert english.sent[0].title.endswith(MISSED)
    assert (french.incident.id, french.incident.event.message) == (english.incident.id, MISSED)


def test_a_list_of_sources_and_a_summary_are_in_french_too():
    timeline = Timeline({"language": "fr"})
    timeline.silence(MINUTE, source="held")
    for source in ("a", "b", "held"):
        timeline.emit("llm_error", CUT, source=source, fingerprint="cut" + "!" * (source == "held"))
    shown = "\n".join(sent.title + sent.text for sent in timeline.wait(60 * MINUTE).sent)
    assert "2 touchés : La réponse a été coupée" in shown
    assert re.findall("The reply|The same", shown) == []

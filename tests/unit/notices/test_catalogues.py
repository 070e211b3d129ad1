"""The catalogues, and phrases as values."""

import ast
import json
import pickle
import re
import subprocess
import sys
from typing import get_args

import pytest
from babel.messages import pofile

from notif_router import locale
from notif_router.model.events import Severity
from notif_router.model.incidents.outcome import OutcomeName
from notif_router.model.incidents.snapshot import State
from notif_router.model.posts.progress import PostKind
from notif_router.notices.words import Words
from notif_router.routing import loading
from notif_router.support.phrases import PLACEHOLDER, Phrase, from_stored, joined, labelled, to_stored
from scripts.phrases import phrases_in_the_source
from tests.support.service import REPOSITORY

FRENCH = Words("fr", "Europe/Paris")


def catalogue(language):
    with (locale.FOLDER / language / "messages.po").open("rb") as file:
        return [message for message in pofile.read_po(file) if message.id]


def forms(texts):
    return [texts] if isinstance(texts, str) else list(texts)


def names_in(text):
    return sorted(name for name, _ in PLACEHOLDER.findall(text))


@pytest.mark.parametrize("language", locale.LANGUAGES[1:])
def test_every_phrase_is_translated_and_keeps_its_values(language):
    wanted = {message.id for message in phrases_in_the_source() if message.id}
    translated = {it.id for it in catalogue(language) if all(forms(it.string)) and not it.fuzzy}
    assert len(wanted) > 900
    assert wanted ^ translated == set(), "Run `make phrases`, then translate these."
    changed = [
        it.id for it in catalogue(language) for form in forms(it.string) if names_in(form) != names_in(forms(it.id)[0])
    ]
    assert changed == []


def calls_in(folder):
    trees = (ast.parse(path.read_text("utf-8")) for path in (REPOSITORY / folder).rglob("*.py"))
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]


def test_every_name_that_is_passed_by_variable_is_in_the_catalogue():
    notes = [it.args[0] for it in calls_in("router/notif_router/incidents") if ast.unparse(it.func).endswith(".note")]
    moments = {it.value for it in notes if isinstance(it, ast.Constant)}
    assert len(moments) > 10
    names = {*moments, *get_args(State), *get_args(Severity), *get_args(OutcomeName)}
    names |= {f"{kind} post" for kind in get_args(PostKind)}
    assert names - {message.id for message in catalogue("fr")} == set()


def test_what_an_operator_is_told_is_never_a_bare_sentence():
    told = re.compile(r"(Delivery|Network|Database|Operation|NotFound|Refused|Setting|Format|Call)Error|Finding|Fault")
    calls = [it for folder in ("router", "workers") for it in calls_in(folder) if told.fullmatch(ast.unparse(it.func))]
    texts = [ast.unparse(it) for call in calls for it in call.args if isinstance(it, ast.Constant | ast.JoinedStr)]
    assert len(calls) > 150
    assert [text for text in texts if re.search(r"[a-z]+ [a-z]+ [a-z]", text)] == []


@pytest.mark.parametrize(
    ("phrase", "english", "french"),
    [
        (Phrase.counted("{count:number} call", "{count:number} calls", 0), "0 calls", "0 appel"),
        (Phrase.counted("{count:number} call", "{count:number} calls", 1), "1 call", "1 appel"),
        (Phrase.counted("{count:number} call", "{count:number} calls", 1000), "1,000 calls", "1\u202f000 appels"),
        (
            Phrase("No sign of life for {age:duration}", age=93600),
            "No sign of life for 1 d 2 h",
            "Aucun signe de vie depuis 1 j 2 h",
        ),
        (Phrase("Frozen for {time:seconds}", time=1800), "Frozen for 1800 s", "Figé depuis 30 min"),
        (
            joined(labelled(Phrase("Redis is full"), "{count} Redis is full"), Phrase("Allow INFO."), by=". "),
            "Redis is full: {count} Redis is full. Allow INFO.",
            "Redis est plein : {count} Redis is full. Autorisez INFO.",
        ),
    ],
)
def test_a_phrase_is_english_text_and_stays_a_value_wherever_it_is_kept(phrase, english, french):
    for kept in (
        from_stored(json.loads(json.dumps(to_stored(phrase)))),
        pickle.loads(pickle.dumps(phrase)),
        str(ValueError(phrase)),
    ):
        assert (kept, FRENCH.show(kept)) == (english, french)


def test_a_finished_sentence_is_never_recognised():
    assert FRENCH.show("Redis is full") == "Redis is full"


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ({"template": "{a.__class__} {a:999999999} {a}", "values": {"a": 1}}, "{a.__class__} 1 {a}"),
        ({"template": "{a:duration}", "values": {"a": float("inf")}}, "inf"),
        ({"template": 7}, ""),
    ],
)
def test_a_stored_template_is_only_text(stored, text):
    assert FRENCH.show(from_stored(stored)) == text


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("", ["le fichier est vide"]),
        ('{"routes": [', ["mais le fichier se termine"]),
        ('{"routes" []}', ['il faut ":" après la clé, et non']),
        ('{"rutes": [], "language": "xx"}', ['clé inconnue. Vouliez-vous dire "routes" ?', "langue inconnue."]),
        ('{"defaults": {"severity": "eror"}}', ['gravité inconnue. Vouliez-vous dire "error" ?']),
        ('{"defaults": {"threshold": {"count": 0}}}', ["il faut une valeur supérieure"]),
        ('{"defaults": {"title": "{{ nope }}"}}', ['gabarit invalide : nom inconnu "nope". Vouliez-vous dire']),
    ],
)
def test_each_problem_of_a_routing_file_is_translated(tmp_path, text, problems):
    with pytest.raises(loading.RoutingFileError) as raised:
        loading.load_bytes(text.encode(), tmp_path / "routes.json")
    for line, problem in zip(FRENCH.show(str(raised.value)).splitlines(), problems, strict=True):
        assert problem in line


def test_a_producer_imports_no_babel(tmp_path):
    program = (
        "import sys, notif_router as it; it.emit('x'); it.heartbeat('x'); it.agent_call; print('babel' in sys.modules)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program], env={"ROUTER_HOME": str(tmp_path)}, capture_output=True, check=True
    )
    assert ran.stdout == b"False\n"

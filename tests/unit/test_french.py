import ast
import math
import re
from functools import cache
from typing import get_args

import pytest

from notif_router.model.events import Severity
from notif_router.model.incidents.outcome import OutcomeName
from notif_router.model.incidents.snapshot import State
from notif_router.model.posts.progress import PostKind
from notif_router.notices.compose import KIND_LABELS, SEVERITY_LABELS
from notif_router.notices.content import FIELD_LABELS
from notif_router.notices.diagnoses import in_french
from notif_router.notices.french import FRENCH, FRENCH_DIAGNOSES
from notif_router.notices.words import Words
from notif_router.routing import loading
from tests.support.service import REPOSITORY

VALUE = re.compile(r"\{(\w+)\}")
# What is given to these is read by an operator.
DIAGNOSING = re.compile(
    r"(Delivery|Network|Database|Operation|NotFound|Refused|RefusedCommand|Setting|Format|Json|Unpack|TooLarge"
    r"|NotStored|NoRoom|Spool|UnusableEvent|Template)Error|HTTPException|Unheard|Problem|_problem|_check"
)
# Here a ValueError, or whatever is yielded, is a diagnosis too.
REFUSING = re.compile(r"/routing/|/sources/senders/|/console/|/operations/(intake|senders)\.py|/durations\.py")
YIELDING = re.compile(r"/operations/(status|database)\.py|/routing/review\.py")
# Values by their expression, where not just anything can stand.
SAMPLES = {
    "waiting": "3 waiting",
    "used / limit": "91%",
    "_START": "Start it with `notif-router up`.",
    "connection.describe(error)": "Redis is full",
    "connection.redis_address()": "redis://host:6379",
    "SEND": "ROUTER_TOKEN",
    "ADMIN": "ROUTER_ADMIN_TOKEN",
    "whose": "",
    "effect": "",
    "user": "",
}
# Parts of sentences, which are tested whole below.
FRAGMENTS = (
    "In the System Console, under Developer",
    "ROUTER_X (ServiceSettings",
    "unknown ROUTER_X.",
    "expected ROUTER_X,",
)


@cache
def modules():
    paths = [path for folder in ("router", "workers") for path in (REPOSITORY / folder).rglob("*.py")]
    return {path.as_posix(): ast.parse(path.read_text("utf-8")) for path in paths if path.parent.name != "french"}


def nodes():
    return ((path, node) for path, tree in modules().items() for node in ast.walk(tree))


def called(node):
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def texts(node):
    """What an expression may come to, with a sample for each value."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.JoinedStr(parts):
            return ["".join(texts(part)[0] for part in parts)]
        case ast.FormattedValue(value):
            return [SAMPLES.get(ast.unparse(value), "ROUTER_X")]
        case ast.IfExp(_, one, other):
            return texts(one) + texts(other)
        case ast.Tuple(items):
            return [text for item in items for text in texts(item)]
    return []


def assert_none(missing):
    assert not missing, "No French for:\n" + "\n".join(sorted(missing))


def test_every_phrase_of_the_templates_has_its_french():
    templates = "".join(path.read_text("utf-8") for path in (REPOSITORY / "workers").glob("**/templates/*.html"))
    phrases = {phrase for _, phrase in re.findall(r"""\b_\((["'])(.+?)\1[,)]""", templates)}
    assert len(phrases) > 100
    assert_none(phrases - FRENCH.keys())


def test_every_phrase_of_the_code_has_its_french():
    phrases = set()
    for _, node in nodes():
        if called(node) and node.args and re.fullmatch(r"(.*\.)?words(\.line)?", ast.unparse(node.func)):
            phrases.update(texts(node.args[0]))
    assert len(phrases) > 150
    assert_none(phrases - FRENCH.keys())


def test_every_phrase_passed_by_variable_has_its_french():
    phrases = {*KIND_LABELS.values(), *SEVERITY_LABELS.values(), *FIELD_LABELS.values()}
    phrases |= {*get_args(State), *get_args(Severity), *get_args(OutcomeName)}
    phrases |= {f"check: {result}" for result in ("ok", "warning", "failed")}
    phrases |= {f"became {severity}" for severity in get_args(Severity)[1:]}
    for path, node in nodes():
        if "/operations/" in path and isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "state":
            phrases.update(texts(node.value))
    assert_none(phrases - FRENCH.keys())


def test_every_moment_of_a_story_has_its_french():
    moments = set()
    for path, node in nodes():
        if "/incidents/" in path and called(node) == "note":
            moments.update(texts(node.args[0]))
    assert len(moments) > 10
    moments.remove("became ROUTER_X")
    assert_none({moment for moment in moments - FRENCH.keys() if in_french(moment) == moment})


def diagnoses_in(path, node):
    if DIAGNOSING.fullmatch(called(node)) or (called(node) == "ValueError" and REFUSING.search(path)):
        return node.args
    if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("cause", "mend"):
        return [] if re.search("/(llm|gateway|sources|causes)/", path) else [node.value]
    if isinstance(node, ast.Yield) and YIELDING.search(path):
        return [node.value]
    return []


def test_every_diagnosis_has_its_french():
    found = {text for path, node in nodes() for given in diagnoses_in(path, node) for text in texts(given)}
    sentences = {text for text in found if " " in text and re.search("[a-z]{2}", text)}
    assert len(sentences) > 200
    untranslated = {text for text in sentences - FRENCH.keys() if in_french(text) == text}
    assert_none({text for text in untranslated if not text.startswith(FRAGMENTS)})


def test_every_kind_of_post_has_its_french():
    posts = {f"{kind}{form} post" for kind in get_args(PostKind) for form in ("", ", minimal")}
    assert_none(posts - FRENCH_DIAGNOSES.keys())


def test_a_translation_uses_only_the_values_of_its_phrase():
    assert [key for key, french in FRENCH.items() if set(VALUE.findall(french)) - {"s", *VALUE.findall(key)}] == []


def test_no_plural_is_left_to_the_reader():
    assert [french for french in (FRENCH | FRENCH_DIAGNOSES).values() if re.search(r"\w\(e?[sx]?\)", french)] == []


@pytest.mark.parametrize(
    ("language", "phrase", "values", "expected"),
    [
        ("en", "{count} call{s}", {"count": 0}, "0 calls"),
        ("en", "{count} call{s}", {"count": "1"}, "1 call"),
        ("fr", "{count} call{s}", {"count": 0}, "0 appel"),
        ("fr", "{count} call{s}", {"count": "0"}, "0 appel"),
        ("fr", "{count} call{s}", {"count": "1\u202f000"}, "1\u202f000 appels"),
        ("fr", "{count} held", {"count": 1}, "1 retenu"),
        ("fr", "{count} more critical alert{s}", {"count": 2}, "2 alertes critiques de plus"),
        ("fr", "{count} watched, {missed} missed", {"count": 2, "missed": 0}, "2 surveillés, 0 manqué"),
    ],
)
def test_a_word_agrees_with_its_number(language, phrase, values, expected):
    assert Words(language, "UTC")(phrase, **values) == expected


def test_each_diagnosis_is_recognised_as_itself_and_keeps_its_values():
    wrong = []
    for english, french in FRENCH_DIAGNOSES.items():
        names = VALUE.findall(english)
        assert sorted(set(names)) == sorted(VALUE.findall(french)) == sorted(names), english
        values = {name: f"<{name}>" for name in names}
        if names and in_french(VALUE.sub(r"<\1>", english)) != french.format(**values):
            wrong.append(english)
    assert wrong == []


@pytest.mark.parametrize(
    ("english", "french"),
    [
        (
            "channel ops has failed for 2 d (3 waiting): the connection was refused",
            "le canal ops est en échec depuis 2 j (3 en attente) : la connexion a été refusée",
        ),
        (
            "Requests refused from n8n: 2. The last got 422, 5 min ago: item 0: expected a JSON object",
            "Requêtes de n8n refusées : 2. La dernière a reçu un 422, il y a 5 min : élément 0 : il faut un objet JSON",
        ),
        (
            "The LLM calls cannot be read: there is no table calls. Make it with `notif-router db init`.",
            "Les appels LLM ne peuvent pas être lus : la table calls n’existe pas. "
            "Créez-la avec `notif-router db init`.",
        ),
        (
            "a has already ended; b has already ended. It was done for the 2 other ids.",
            "a est déjà terminé ; b est déjà terminé. Cela a été fait pour les autres identifiants (2).",
        ),
        (
            'In the System Console, under Developer, add h to "Allow untrusted internal connections to" '
            "(ServiceSettings.AllowedUntrustedInternalConnections).",
            "Dans la console système, sous Développeur, ajoutez h aux connexions internes non fiables autorisées "
            "(ServiceSettings.AllowedUntrustedInternalConnections).",
        ),
    ],
)
def test_a_nested_diagnosis_is_translated_whole(english, french):
    assert in_french(english) == french


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("", ["le fichier est vide"]),
        ('{"routes": [', ["mais le fichier se termine"]),
        ('{"routes" []}', ['il faut ":" après la clé, et non']),
        ('{"rutes": [], "language": "xx"}', ['clé inconnue. Vouliez-vous dire "routes" ?', "langue inconnue."]),
        ('{"defaults": {"severity": "eror"}}', ['gravité inconnue. Vouliez-vous dire "error" ?']),
    ],
)
def test_each_problem_of_a_routing_file_is_translated(tmp_path, text, problems):
    with pytest.raises(loading.RoutingFileError) as raised:
        loading.load_bytes(text.encode(), tmp_path / "routes.json")
    for line, problem in zip(in_french(str(raised.value)).splitlines(), problems, strict=True):
        assert problem in line


@pytest.mark.parametrize(
    "sentence",
    [
        "HTTP 500: Unable to save the post. Try again; it is busy.",
        'connection to server at "db" failed:  FATAL: role "x" does not exist',
        "HOME is not set",
        pytest.param(" " * 2000, id="spaces"),
        "expected str, found int",
    ],
)
def test_a_foreign_sentence_is_left_alone(sentence):
    assert in_french(sentence) == sentence


def most_steps(english, length):
    """A bound on the ways to cut a sentence into this phrase's values, which a failing match tries in turn."""
    after = VALUE.split(english)[2::2]
    if not after[-1]:
        # A value at the end takes all that is left, so nothing before it is tried again.
        after.pop()
    return math.comb(length, len(after)) // math.prod(map(len, after[:-1]))


def test_no_diagnosis_can_backtrack_badly():
    assert most_steps("{a} {b} {c} {d}.", 2000) > 10**11
    steps = {english: most_steps(english, 2000) for english in filter(VALUE.search, FRENCH_DIAGNOSES)}
    assert {english: count for english, count in steps.items() if count > 10**8} == {}


@pytest.mark.parametrize("text", ["item 1: " * 250, "  : " * 500])
def test_a_deeply_nested_sentence_is_still_given(text):
    assert in_french(text).count(":") == text.count(":")


def test_a_broken_routing_file_is_told_in_french_from_the_first_word():
    with pytest.raises(loading.RoutingFileError) as raised:
        loading.load_bytes(b"{bad", REPOSITORY / "routing.json")
    assert in_french(f"the routing file is broken: {raised.value}").startswith("le fichier de routage est invalide")

import ast
import re

from notif_router.notices.compose import KIND_LABELS, SEVERITY_LABELS
from notif_router.notices.content import FIELD_LABELS
from notif_router.notices.french import FRENCH
from tests.support.service import REPOSITORY


def test_every_phrase_of_the_templates_has_its_french():
    templates = "".join(path.read_text("utf-8") for path in (REPOSITORY / "workers").glob("**/templates/*.html"))
    phrases = {phrase for _, phrase in re.findall(r"""\b_\((["'])(.+?)\1[,)]""", templates)}
    assert phrases - FRENCH.keys() == {"Incidents", "Message", "Pages", "Routes", "Silences"}


def phrases_in(source):
    for call in ast.walk(ast.parse(source)):
        is_phrase = isinstance(call, ast.Call) and re.fullmatch(r"(.*\.)?words(\.line)?", ast.unparse(call.func))
        if is_phrase and call.args and isinstance(call.args[0], ast.Constant):
            yield call.args[0].value


def test_every_phrase_of_a_notice_has_its_french():
    sources = [path.read_text("utf-8") for path in (REPOSITORY / "router").rglob("*.py")]
    phrases = {phrase for source in sources for phrase in phrases_in(source)}
    assert len(phrases) > 40
    labels = [*KIND_LABELS.values(), *SEVERITY_LABELS.values(), *FIELD_LABELS.values()]
    assert phrases.union(labels) - FRENCH.keys() == set()


def test_a_translation_uses_only_the_values_of_its_phrase():
    def values(phrase):
        return set(re.findall(r"{(\w+)}", phrase))

    assert [english for english, french in FRENCH.items() if values(french) - values(english)] == []

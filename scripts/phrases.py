"""Bring each catalogue up to date with the phrases in the source. `make phrases` runs it.

With the code of a language, it starts that language's catalogue.
"""

import ast
import re
import sys
from itertools import takewhile
from pathlib import Path

from babel.messages import Catalog, extract, pofile

from notif_router import locale

REPOSITORY = Path(__file__).parents[1]
_TRANSLATES = re.compile(r"_|Phrase|(?:.*[._])?words(?:\.line)?")


def in_python(file, _keywords, _comment_tags, options):
    """Babel's own reader takes any variable of such a name for a call."""
    for call in (node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Call)):
        texts = [it.value for it in takewhile(lambda it: isinstance(it, ast.Constant), call.args)]
        if texts and _TRANSLATES.fullmatch(ast.unparse(call.func)):
            yield call.lineno, "gettext", texts[0], []
        elif texts[1:] and ast.unparse(call.func).endswith(".counted"):
            yield call.lineno, "ngettext", (texts[0], texts[1], None), []


def phrases_in_the_source() -> Catalog:
    found, readers = Catalog(), [("**.py", in_python), ("**/templates/*.html", "jinja2.ext:babel_extract")]
    for root in ("router/notif_router", "workers/notif_workers"):
        for path, _, phrase, *_ in extract.extract_from_dir(REPOSITORY / root, readers):
            found.add(phrase, locations=[(path, None)])
    return found


def update(language: str) -> None:
    path = locale.FOLDER / language / "messages.po"
    catalogue = Catalog(locale=language, project="notif-router", fuzzy=False)
    path.parent.mkdir(exist_ok=True)
    if path.exists():
        with path.open("rb") as file:
            catalogue = pofile.read_po(file)
    catalogue.update(phrases_in_the_source(), no_fuzzy_matching=True, update_creation_date=False)
    catalogue.header_comment, catalogue.version = f"# notif-router in {catalogue.locale.english_name}.", ""
    catalogue.last_translator = catalogue.language_team = catalogue.msgid_bugs_address = "notif-router"
    for message in catalogue:
        # Our placeholders are not those of `str.format`, nor of `%`.
        message.flags.clear()
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=0, ignore_obsolete=True, include_lineno=False)


if __name__ == "__main__":
    for code in sys.argv[1:] or locale.LANGUAGES[1:]:
        update(code.replace("-", "_"))

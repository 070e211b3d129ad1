"""The catalogues. A language is a folder here that holds `messages.po`."""

import gettext
import io
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
# The phrases are written in this one.
ENGLISH = "en"
LANGUAGES = (ENGLISH, *sorted(path.parent.name for path in FOLDER.glob("*/messages.po")))


@cache
def translations(language: str) -> gettext.NullTranslations:
    """It is compiled at first use, so that no second file can be out of date."""
    if language == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (FOLDER / language / "messages.po").open("rb") as file:
        mofile.write_mo(compiled, pofile.read_po(file), use_fuzzy=False)
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))

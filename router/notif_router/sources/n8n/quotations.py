"""Keep a node's query or request out of its error. A single word stays, since it names the table or the host."""

import re

from notif_router.llm.privacy import without_echo
from notif_router.masking import MASK, mask_text
from notif_router.support.text import clip, one_line

_LONGEST = 600
_RUN_OF_WORDS = 4
_RUN_OF_LETTERS = 6
_SHORTEST_WHOLE_TEXT = 8
_SHORTEST_IDENTIFIER = 10
_MOST_WORDS = 150
_EDGES = "\"'`“”«».…,:;()[]{}"
_QUOTED = re.compile(r"""(?<=["'`“«])[^"'`”»]{6,}(?=["'`”»]|$)""")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]{%d,}" % _RUN_OF_LETTERS)  # noqa: UP031


def without_quotations(message: str, private: list[str]) -> str:
    message, texts = without_echo(message), list(map(one_line, private))
    request = "\n".join(texts)
    for text in texts:
        if _SHORTEST_WHOLE_TEXT <= len(text) <= len(message):
            message = message.replace(text, MASK)

    def mask_quotation(found: re.Match[str]) -> str:
        # One lower-case word in quotes is a parameter's name.
        text = found[0].strip(" .…")
        return MASK if text in request and not re.fullmatch("[a-z_]+", text) else found[0]

    def mask_unspaced_text(found: re.Match[str]) -> str:
        runs = (found[0][at : at + _RUN_OF_LETTERS] for at in range(len(found[0]) - _RUN_OF_LETTERS + 1))
        return MASK if any(run in request for run in runs) else found[0]

    words = _UNSPACED.sub(mask_unspaced_text, _QUOTED.sub(mask_quotation, message)).split(" ")[:_MOST_WORDS]
    bare = [word.strip(_EDGES) for word in words]
    # A long word with digits or dashes in it is a name or a number of the user's, not the server's prose.
    is_quoted = [
        len(word) >= _SHORTEST_IDENTIFIER and not word.replace("_", "").isalpha() and word in request for word in bare
    ]
    for start in range(len(words) - _RUN_OF_WORDS + 1):
        end = start + _RUN_OF_WORDS
        if " ".join(words[start:end]).strip(_EDGES) in request:
            is_quoted[start:end] = [True] * _RUN_OF_WORDS
    kept = " ".join(MASK if hidden else word for word, hidden in zip(words, is_quoted, strict=True))
    return clip(mask_text(re.sub(rf"(?:{re.escape(MASK)} )+(?={re.escape(MASK)})", "", kept)), _LONGEST)

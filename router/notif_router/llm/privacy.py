"""Keep the prompt and the key out of a provider's error, which may quote both."""

import re
from collections.abc import Iterator

from notif_router.support.masking import MASK, mask_text
from notif_router.support.text import clip, encodable, one_line

_LONGEST = 600
_RUN_OF_WORDS = 4
_RUN_OF_LETTERS = 6
_SHORTEST_KEY = 6
_KEY_PREFIX = 12
_SHORTEST_MODEL_NAME = 4
_SHORTEST_WHOLE_TEXT = 8
_SHORTEST_IDENTIFIER = 10
_MOST_WORDS = 150
_DEEPEST = 8
_EDGES = "\"'`“”«».…,:;()[]{}"
# From here on, an error repeats the value that it refuses, or the model's own output.
_ECHO = re.compile(
    r"""(?<=[{,] )["']input["']: |(?<=[{,])["']input["']: ?|\binput_value=|\bfailed_generation\b|\braw=|<tool_call>"""
    r"""|(?<=parse input at pos )\d+:|["'](?:choices|content|arguments)["']: ?[\[{"']"""
)
_QUOTED = re.compile(r"""(?<=["'`“«])[^"'`”»]{6,}(?=["'`”»]|$)""")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]{%d,}" % _RUN_OF_LETTERS)  # noqa: UP031


def without_private_text(message: str, request: object, api_key: str = "", model: object = None) -> str:
    """`request` is the messages that were sent. The name of `model` is kept even when the prompt has it."""
    message = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), message.replace("\\n", " "))
    message = one_line(encodable(_ECHO.split(message)[0])).rstrip(" ,{")
    if len(api_key) >= _SHORTEST_KEY:
        # Some servers show a long beginning of it.
        message = re.sub(re.escape(api_key[:_KEY_PREFIX]) + r"[\w-]*", MASK, message.replace(api_key, MASK))
    texts = [one_line(text) for text in _texts(request, 0)]
    prompt = "\n".join(texts)
    if len(str(model or "")) >= _SHORTEST_MODEL_NAME:
        prompt = prompt.replace(str(model), "\n")
    for text in texts:
        if _SHORTEST_WHOLE_TEXT <= len(text) <= len(message):
            message = message.replace(text, MASK)

    def mask_quotation(found: re.Match[str]) -> str:
        # One lower-case word in quotes is a parameter's name.
        text = found[0].strip(" .…")
        return MASK if text in prompt and not re.fullmatch("[a-z_]+", text) else found[0]

    def mask_unspaced_text(found: re.Match[str]) -> str:
        runs = (found[0][at : at + _RUN_OF_LETTERS] for at in range(len(found[0]) - _RUN_OF_LETTERS + 1))
        return MASK if any(run in prompt for run in runs) else found[0]

    words = _UNSPACED.sub(mask_unspaced_text, _QUOTED.sub(mask_quotation, message)).split(" ")[:_MOST_WORDS]
    bare = [word.strip(_EDGES) for word in words]
    # A long word with digits or dashes in it is a name or a number of the user's, not the provider's prose.
    is_quoted = [
        len(word) >= _SHORTEST_IDENTIFIER and not word.replace("_", "").isalpha() and word in prompt for word in bare
    ]
    for start in range(len(words) - _RUN_OF_WORDS + 1):
        end = start + _RUN_OF_WORDS
        if " ".join(words[start:end]).strip(_EDGES) in prompt:
            is_quoted[start:end] = [True] * _RUN_OF_WORDS
    kept = " ".join(MASK if hidden else word for word, hidden in zip(words, is_quoted, strict=True))
    return clip(mask_text(re.sub(rf"(?:{re.escape(MASK)} )+(?={re.escape(MASK)})", "", kept)), _LONGEST)


def _texts(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            if key not in ("role", "type", "name", "image_url"):
                yield from _texts(inner, depth + 1)
    elif hasattr(value, "model_dump") and depth < _DEEPEST:
        yield from _texts(vars(value), depth)
    elif isinstance(value, list | tuple) and depth < _DEEPEST:
        for inner in value:
            yield from _texts(inner, depth + 1)

"""Keep the prompt and the key out of a provider's error, which may quote both."""

import re
from collections.abc import Iterator

from notif_router.masking import MASK, mask_text
from notif_router.text import clip, encodable, one_line

_LONGEST = 600
_RUN_OF_WORDS = 4
# Validation errors end by repeating the value that they refuse.
_ECHO = re.compile(r"""["']input["']: |\binput_value=|\bfailed_generation\b""")
_QUOTED = re.compile(r"""(?<=["'`“«])[^"'`”»]{6,}(?=["'`”»]|$)""")


def without_private_text(message: str, request: object, api_key: str = "") -> str:
    """`request` is the messages that were sent."""
    message = one_line(_ECHO.split(message.replace("\\n", " "))[0]).rstrip(" ,")
    if len(api_key) >= 6:
        message = message.replace(api_key, MASK)
    texts = [one_line(text) for text in _texts(request, 0)]
    prompt = "\n".join(texts)
    for whole in (text for text in texts if 8 <= len(text) <= len(message)):
        message = message.replace(whole, MASK)
    message = _QUOTED.sub(lambda quoted: MASK if quoted[0].strip(" .…") in prompt else quoted[0], message)

    words = message.split(" ")[:150]
    bare = [word.strip("\"'`“”«».…,:;()[]{}") for word in words]
    # A long word with digits or dashes in it is a name or a number of the user's, not the provider's prose.
    is_quoted = [len(word) >= 10 and not word.replace("_", "").isalpha() and word in prompt for word in bare]
    for start in range(len(words) - _RUN_OF_WORDS + 1):
        end = start + _RUN_OF_WORDS
        if " ".join(words[start:end]).strip("\"'`“”«».…,:;()[]{}") in prompt:
            is_quoted[start:end] = [True] * _RUN_OF_WORDS
    kept = " ".join(MASK if hidden else word for word, hidden in zip(words, is_quoted, strict=True))
    return clip(mask_text(encodable(re.sub(rf"(?:{re.escape(MASK)} )+(?={re.escape(MASK)})", "", kept))), _LONGEST)


def _texts(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict) and depth < 8:
        for key, inner in value.items():
            yield from () if key in ("role", "type", "name", "image_url") else _texts(inner, depth + 1)
    elif isinstance(value, list | tuple) and depth < 8:
        for inner in value:
            yield from _texts(inner, depth + 1)

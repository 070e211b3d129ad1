"""Mask what varies from one failure to the next.

Merging two faults hides one, so text is masked only where it is surely variable. A number that names a
fault (an HTTP status, an exit code, a well-known port, a model's version) is kept.
"""

import re
from functools import lru_cache

from notif_router.incidents.fingerprint import error_codes
from notif_router.support.text import shorten

_LONGEST_READ = 4000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|fév|avr|mai|juin|juil|aoû|déc)[a-zéû]{0,6}"
_ERROR_CODE = re.compile(
    r"(?:ORA|PLS|TNS|SQL|ERR|ERROR|CVE|HTTP|E|TS|CS|PGRST|SQLSTATE|AADSTS|AADB2C|MSB|IDX)[-_]?\d+|0x[8cC]\w{7}"
)
_SOCKET = re.compile(r"[A-Za-z_.-]+\.sock(?:et)?|\.s\.PGSQL\.\d+")
# A minus sign, as against a hyphen between two words.
_SIGN = re.compile(r"(?<![^\W_])(?<![#-])-(?=\d)")
# Chinese and Japanese put no space between words, so a number would be read as part of one.
_NEXT_TO_CJK = re.compile(
    r"(?<=[\u3040-\u9fff\uac00-\ud7af])(?=[0-9A-Za-z])|(?<=[0-9A-Za-z])(?=[\u3040-\u9fff\uac00-\ud7af])"
)
# A repeat that holds a choice is possessive, here and below: retrying every split of a long word would take years.
_MEASURE = re.compile(
    r"(?:\d++(?:[.,]\d{2,}+(?=[.,]))*+(?:[.,]\d++)?"
    r"(?:[nµum]?s|secs?|min|[mhdx]|[kmgt]i?[bo]?|b|st|nd|rd|th)?(?=\d|\Z))++",
    re.IGNORECASE,
)
_HEX = re.compile(r"0x[0-9a-f]+|(?=\D*\d)[0-9a-f]{7,}|(?-i:[a-f]{8,})", re.IGNORECASE)
_MANY_LETTERS = re.compile(r"[^\W\d_]{16,}")
_LETTERS_AND_DIGITS = re.compile(r"(?=\D*\d)[^\W_]{8,}")
# As against a word with a digit in it, such as s3, 2fa or oauth2.
_SERIAL = re.compile(r"\d+|(?=.{5})\D*\d\D*\d.*")
_MODEL_SIZE = re.compile(r":[\d.]+b")
_BEFORE_A_VERSION_OR_A_DEVICE = re.compile(
    r"(?:(?i:\b(?:gemini|claude|sonnet|opus|haiku|gpt|llama|grok|qwen|python|tls|version) )|/dev/)\Z"
)

_VARIABLE_PARTS = (
    r"(?P<uuid>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)",
    r"(?P<query>(?<=[\w/])\?[\w%.\[\]-]{1,80}=[^\s\"'<>)]*)",
    r"(?P<temporary>(?:(?<!\w)(?:/private)?(?:/var)?/(?:tmp|folders|dev/shm)/|\\Temp\\)[^\s\"':,)]+)",
    r"(?P<email>\b(?!git@|root@)[\w.+-]{1,64}+@[a-z][\w-]*\.[a-z][\w.-]*)",
    r"(?P<date>(?:\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?:\b\d\d? {_MONTH}\.? \d{{4}}|\b{_MONTH} +\d\d?\b(?:, \d{{4}})?))",
    r"(?P<time>\b(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d| ?[ap]m)?\b(?!:\w)"
    r"|\b\d{4}-\d\d-\d\d\b)",
    r"(?P<address>(?:\b\d{1,3}(?:\.\d{1,3}){3}\b|(?<![\w:])\[?(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\b\]?)"
    r"(?:(?::|', )(?P<port>\d{1,5})\b)?)",
    r"(?P<issued>\b(?:req|chatcmpl|cmpl|gen|call|msg|toolu|resp|run|cus|evt)[-_](?=(?-i:[a-z]*[A-Z\d]))"
    r"(?-i:(?![A-Z]+\b))[a-z\d]{8,}+(?![-_]))",
    r"(?P<word>(?<![\w-])(?=[\w-]{0,200}?\d|[a-f]{8,}\b|[\w-]{16})\w++(?:-\w++|[.,](?=\d)\w++)*+)",
)
# Most of the time goes into trying each part at each place, so the insides of words and plain words are skipped.
_WORTH_TRYING = r"(?:(?<!\w)(?! |[a-z]{4,7}+(?<!day) [^\d ])|(?=[?\\]))"
_VARIABLE = re.compile(f"{_WORTH_TRYING}(?:{'|'.join(_VARIABLE_PARTS)})", re.IGNORECASE)
_AMOUNTS = re.compile(r"#(?: ?(?:ms|s|secs?|seconds?|secondes?|min|minutes?|h|hours?|[kmg]i?b|bytes?)\b)?(?:,? #)*")
_PLURAL = re.compile(r"(# [a-zé]+?)(?:ies|y|s|\(s\))?\b")


def mask_variable_parts(text: str) -> str:
    if not text:
        return ""
    text = _with_numbers_set_apart(shorten(text, _LONGEST_READ))
    # Messages that differ only by their numbers are then read once. If a stand-in is kept, its number mattered.
    masked = _masked(error_codes.with_stand_ins(text))
    return _masked(text) if error_codes.STAND_IN in masked else masked


def _with_numbers_set_apart(text: str) -> str:
    if "-" in text:
        text = _SIGN.sub(_sign_of_a_code, text)
    return text if text.isascii() else _NEXT_TO_CJK.sub(" ", text)


def _sign_of_a_code(found: re.Match[str]) -> str:
    """Code -1 is not code 1, but an id or an amount is the same thing with either sign."""
    return "-" if error_codes.follows_a_naming_word(found.string[max(0, found.start() - 16) : found.start()]) else ""


@lru_cache(maxsize=2048)
def _masked(text: str) -> str:
    masked = " ".join(_VARIABLE.sub(_replacement, text).split())
    return _PLURAL.sub(lambda found: found[1], _AMOUNTS.sub("#", masked)) if "#" in masked else masked


def _replacement(found: re.Match[str]) -> str:
    if found.lastgroup == "query":
        return ""
    if found.lastgroup == "temporary":
        # A socket's name says which service it is.
        name = found[0].rpartition("/")[2].rstrip(".")
        return f"#/{name}" if _SOCKET.fullmatch(name) else "#"
    if found.lastgroup == "address":
        port, before = found.groupdict("")["port"], found.string[max(0, found.start() - 16) : found.start()]
        return f"#:{port}" if error_codes.is_service_port(port, before) else "#"
    if found.lastgroup == "issued":
        return re.sub(r"(?<=[-_]).*", "#", found[0])
    if found.lastgroup != "word":
        return "#"
    word, start = found[0], found.start()
    before, after = found.string[max(0, start - 16) : start], found.string[found.end() : found.end() + 24]
    if word.isdecimal():
        return word if error_codes.names_the_fault(word, before, after) else "#"
    if _is_a_code(word, before, after):
        return word
    if _MODEL_SIZE.fullmatch(before[-1:] + word) or _BEFORE_A_VERSION_OR_A_DEVICE.search(before):
        return word
    if _MEASURE.fullmatch(word) or (error_codes.ID_LABEL.search(before) and not word.replace("_", "").isalpha()):
        return "#"
    return _mask_compound(word)


def _is_a_code(word: str, before: str, after: str) -> bool:
    if _ERROR_CODE.fullmatch(word) or error_codes.is_an_sql_state(word, before, after):
        return True
    return len(word) <= 6 and error_codes.follows_a_naming_word(before) and not word[-1].islower()


def _mask_compound(word: str) -> str:
    """Keeps `gpt-4o` and `API_KEY_2`; masks the ends of `job-17` and `req_8fA3kQ91zX`."""
    parts = re.split(r"([-_])", word)
    is_constant = "_" in word and word.isupper()
    for index in range(0, len(parts), 2):
        part = parts[index]
        is_a_serial = not is_constant and _ends_in_a_numbered_thing(parts[:index]) and _SERIAL.fullmatch(part)
        if is_a_serial or _looks_random(part):
            # What follows a random part is random too, as in a pod's name.
            return "".join(parts[:index]) + "#"
        if part.isdecimal() and len(part) >= 3 and not is_constant:
            parts[index] = "#"
    return re.sub(r"(?<=[A-Za-z])\d{5,}", "#", "".join(parts))


def _ends_in_a_numbered_thing(parts: list[str]) -> bool:
    """`job_` and `my-job-` do. `address_line_` is the start of a key's name."""
    match parts:
        case [thing, _] | [*_, thing, "-"]:
            return thing.lower() in error_codes.NUMBERED_THINGS
    return False


def _looks_random(part: str) -> bool:
    if _HEX.fullmatch(part):
        return True
    if _MANY_LETTERS.fullmatch(part):
        return 3 * len(re.findall("[A-Z]?[a-z]+|[A-Z]+", part)) > len(part)
    if not _LETTERS_AND_DIGITS.fullmatch(part):
        return False
    # Names such as Base64DecodeError and Http2Session are words around one short number.
    is_words = re.fullmatch(r"(?:[A-Z]|[a-z]{2,}+)++\d{1,4}[A-Za-z]*", part)
    return not is_words or len(re.findall("[A-Z][a-z]{2}(?![a-z])", part)) > 2

"""Which events are the same fault.

Merging two faults hides one, so text is masked only where it is surely variable. A number that names a
fault (an HTTP status, an exit code, a well-known port, a model's version) is kept.
"""

import hashlib
import re
from functools import lru_cache

from notif_router.causes import reader
from notif_router.incidents import numbers
from notif_router.model.events import TELLING_FIELDS, Event, as_text
from notif_router.model.rule import StoredRule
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
_HEX = re.compile(r"0x[0-9a-f]+|(?=\D*\d)[0-9a-f]{7,}", re.IGNORECASE)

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


def fingerprint(event: Event, rule: StoredRule) -> str:
    """The producer's `fingerprint` wins, then the rule's `group_by`, then the automatic one."""
    if event.fingerprint:
        return given_fingerprint(event.fingerprint)
    if rule.group_by is not None:
        values = {key: event.value_of(key) for key in sorted(rule.group_by)}
        # Events that lack every key have nothing in common, so they are not merged for it.
        if not values or any(value is not None for value in values.values()):
            return "\0".join(("by", *(f"{key}={as_text(value)}" for key, value in values.items())))
    if not (event.message or event.error):
        # Its fields are then all that it says.
        said = " ".join(f"{name}={value}" for name, value in sorted(event.fields.items()) if isinstance(value, str))
        return f"{coarse_fingerprint(event)}\0{mask_variable_parts(said)}"
    return f"{coarse_fingerprint(event)}\0{_what_is_said(event.message, event.error)}"


@lru_cache(maxsize=256)
def _what_is_said(message: str, error: str) -> str:
    raised = mask_variable_parts(reader.of_error(error).identity) if error else ""
    return f"{mask_variable_parts(reader.of_message(message).identity)}\0{raised}"


def given_fingerprint(text: str) -> str:
    return f"given\0{text}"


def coarse_fingerprint(event: Event) -> str:
    fields = event.fields
    telling = [f"{name}={as_text(fields[name])}" for name in TELLING_FIELDS if fields.get(name) is not None]
    if event.variant:
        telling.append(event.variant)
    return "\0".join((event.event, event.source, *telling))


@lru_cache(maxsize=256)
def incident_id(channel: str, fingerprint: str) -> str:
    return "inc-" + hashlib.blake2b(f"{channel}\0{fingerprint}".encode(), digest_size=6).hexdigest()


def mask_variable_parts(text: str) -> str:
    if not text:
        return ""
    text = _with_numbers_set_apart(shorten(text, _LONGEST_READ))
    # Messages that differ only by their numbers are then read once. If a stand-in is kept, its number mattered.
    masked = _masked(numbers.with_stand_ins(text))
    return _masked(text) if numbers.STAND_IN in masked else masked


def _with_numbers_set_apart(text: str) -> str:
    if "-" in text:
        text = _SIGN.sub(_sign_of_a_code, text)
    return text if text.isascii() else _NEXT_TO_CJK.sub(" ", text)


def _sign_of_a_code(found: re.Match[str]) -> str:
    """Code -1 is not code 1, but an id or an amount is the same thing with either sign."""
    return "-" if numbers.follows_a_naming_word(found.string[max(0, found.start() - 16) : found.start()]) else ""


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
        port, before = found["port"] or "", found.string[max(0, found.start() - 16) : found.start()]
        return f"#:{port}" if numbers.is_service_port(port, before) else "#"
    if found.lastgroup == "issued":
        return re.sub(r"(?<=[-_]).*", "#", found[0])
    if found.lastgroup != "word":
        return "#"
    word, start = found[0], found.start()
    before, after = found.string[max(0, start - 16) : start], found.string[found.end() : found.end() + 24]
    if word.isdecimal():
        return word if numbers.names_the_fault(word, before, after) else "#"
    if (
        _ERROR_CODE.fullmatch(word)
        or numbers.is_an_sql_state(word, before, after)
        or (len(word) <= 6 and numbers.follows_a_naming_word(before) and not word[-1].islower())
    ):
        return word
    is_model_size = before.endswith(":") and re.fullmatch(r"[\d.]+b", word)
    if is_model_size or numbers.is_a_version(before) or before.endswith("/dev/"):
        return word
    if _MEASURE.fullmatch(word) or (numbers.ID_LABEL.search(before) and not word.replace("_", "").isalpha()):
        return "#"
    return _mask_compound(word)


def _mask_compound(word: str) -> str:
    """Keeps `gpt-4o` and `API_KEY_2`; masks the ends of `job-17` and `req_8fA3kQ91zX`."""
    parts = re.split(r"([-_])", word)
    is_constant = "_" in word and word.isupper()
    for index in range(0, len(parts), 2):
        part = parts[index]
        is_numbered = index > 0 and parts[index - 2].lower() in numbers.NUMBERED_THINGS and not is_constant
        # address_line_1 is a key's name.
        is_numbered &= index == 2 or parts[index - 1] == "-"
        if _looks_random(part) or (is_numbered and _is_a_serial(part)):
            # What follows a random part is random too, as in a pod's name.
            return "".join(parts[:index]) + "#"
        if part.isdecimal() and len(part) >= 3 and not is_constant:
            parts[index] = "#"
    return re.sub(r"(?<=[A-Za-z])\d{5,}", "#", "".join(parts))


def _is_a_serial(part: str) -> bool:
    """As against a word with a digit in it, such as s3, 2fa or oauth2."""
    return part.isdecimal() or (len(part) >= 5 and sum(char.isdigit() for char in part) >= 2)


def _looks_random(part: str) -> bool:
    if _HEX.fullmatch(part) or re.fullmatch("[a-f]{8,}", part):
        return True
    if len(part) >= 16 and part.isalpha():
        return 3 * len(re.findall("[A-Z]?[a-z]+|[A-Z]+", part)) > len(part)
    # Names such as Base64DecodeError and Http2Session are words around one short number.
    if len(part) < 8 or not part.isalnum() or part.isalpha():
        return False
    is_words = re.fullmatch(r"(?:[A-Z]|[a-z]{2,}+)++\d{1,4}[A-Za-z]*", part)
    return not is_words or len(re.findall("[A-Z][a-z]{2}(?![a-z])", part)) > 2

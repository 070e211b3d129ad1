"""Which events are the same fault.

Merging two faults hides one, so text is masked only where it is surely variable. A number that names a
fault (an HTTP status, an exit code, a well-known port, a model's version) is kept.
"""

import hashlib
import re
from functools import lru_cache

from notif_router.events import TELLING_FIELDS, Event, as_text, last_frame
from notif_router.routing.schema import Rule
from notif_router.text import shorten

_LONGEST_READ = 4000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|fév|avr|mai|juin|juil|aoû|déc)[a-zéû]{0,6}"
_SERVICE_PORTS = frozenset(
    "1433 1521 2375 3306 5432 5672 5678 6333 6379 6432 8065 9092 9200 11211 11434 26379 27017".split()  # noqa: SIM905
)
# Before a number, these words say that it names the fault.
_NAMING = re.compile(
    r"(?:\b(?:http(?:/[\d.]+)?|status|statut|\w*code|errno|signal|sqlstate|exit|exited(?: with)?|rc|erreur)"
    r"|error)[\s\"':=(\[]{0,4}-?$",
    re.IGNORECASE,
)
# Around a number from 400 to 599, these say that it is an HTTP status.
_BEFORE_STATUS = re.compile(
    r"(?:^|[(\[>→—:-]|\b(?:returned|returns|got|gave|received|responded|response|answered|replied|said|with"
    r"|failed|an?|upstream|api|provider|server|renvoyé|répondu|reçu))\s*$",
    re.IGNORECASE,
)
_AFTER_STATUS = re.compile(
    r"\W{0,3}(?:bad |unauthori|payment|forbidden|not found|not allowed|method not|conflict|gone|too many"
    r"|unprocessable|internal|service un|gateway|client error|server error|error\b|response\b|status\b|from )",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"\s?(?:%|/\d|(?:ms|s|sec|min|[kmg]i?b|of|(?!was|has|this|access)[a-z]{2,}s)\b)", re.IGNORECASE)
_ID_LABEL = re.compile(r"(?:\bid|_id|[a-z]Id|\bID|\buid|\bref|\btrace|\bray)[\s\"':=#]{1,4}$")
_NUMBERED_THINGS = frozenset(
    "job run task user order worker req request item batch part chunk row exec execution session thread "  # noqa: SIM905
    "process msg message doc invoice customer attempt page file id trace call chatcmpl gen pod".split()
)
_ERROR_CODE = re.compile(r"(?:ORA|PLS|TNS|SQL|ERR|ERROR|CVE|HTTP|E|TS|CS|PGRST|SQLSTATE)[-_]?\d+|0x[8cC]\w{7}")
_MEASURE = re.compile(r"(?:\d+(?:[.,]\d+)?(?:[nµum]?s|secs?|min|[mhdx]|[kmgt]i?[bo]?|b|st|nd|rd|th)?)+", re.I)
_HEX = re.compile(r"0x[0-9a-f]+|(?=\D*\d)[0-9a-f]{7,}", re.IGNORECASE)

_VARIABLE_PARTS = (
    r"(?P<uuid>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)",
    r"(?P<query>(?<=[\w/])\?[\w%.\[\]-]{1,80}=[^\s\"'<>)]*)",
    r"(?P<temporary>(?:(?<!\w)(?:/private)?(?:/var)?/(?:tmp|folders|dev/shm)/|\\Temp\\)[^\s\"':,)]+)",
    r"(?P<email>\b[\w.+-]{1,64}+@[a-z][\w-]*\.[a-z][\w.-]*)",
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


def fingerprint(event: Event, rule: Rule) -> str:
    """The producer's `fingerprint` wins, then the rule's `group_by`, then the automatic one."""
    if event.fingerprint:
        return f"given\0{event.fingerprint}"
    if rule.group_by is not None:
        return "\0".join(("by", *(f"{key}={as_text(event.value_of(key))}" for key in sorted(rule.group_by))))
    return f"{coarse_fingerprint(event)}\0{mask_variable_parts(event.message)}\0{mask_variable_parts(event.error)}"


def coarse_fingerprint(event: Event) -> str:
    fields = event.fields
    telling = [f"{name}={as_text(fields[name])}" for name in TELLING_FIELDS if fields.get(name) is not None]
    return "\0".join((event.event, event.source, *telling))


def incident_id(channel: str, fingerprint: str) -> str:
    return "inc-" + hashlib.blake2b(f"{channel}\0{fingerprint}".encode(), digest_size=6).hexdigest()


def mask_variable_parts(text: str) -> str:
    return _masked(shorten(_without_frames(text), _LONGEST_READ)) if text else ""


def _without_frames(text: str) -> str:
    """Of a Python traceback, the exceptions and the function that raised the last: callers vary."""
    frame = last_frame(text)
    if frame is None:
        return text
    said = [line for line in text[: frame.start()].split("\n") if not line.startswith(" ")]
    return "\n".join((*said, frame[1].rpartition("/")[2], frame[2] or "", text[frame.end() :]))


@lru_cache(maxsize=2048)
def _masked(text: str) -> str:
    masked = " ".join(_VARIABLE.sub(_replacement, text).split())
    return _PLURAL.sub(lambda found: found[1], _AMOUNTS.sub("#", masked)) if "#" in masked else masked


def _replacement(found: re.Match[str]) -> str:
    if found.lastgroup == "query":
        return ""
    if found.lastgroup == "address":
        return "#" + (f":{found['port']}" if _is_service_port(found["port"] or "") else "")
    if found.lastgroup == "issued":
        return re.sub(r"(?<=[-_]).*", "#", found[0])
    if found.lastgroup != "word":
        return "#"
    word, start = found[0], found.start()
    before, after = found.string[max(0, start - 16) : start], found.string[found.end() : found.end() + 24]
    if word.isdecimal():
        return word if _names_the_fault(word, before, after) else "#"
    if _ERROR_CODE.fullmatch(word) or (len(word) <= 6 and _follows_a_naming_word(before) and not word[-1].islower()):
        return word
    if _MEASURE.fullmatch(word) or (_ID_LABEL.search(before) and not word.replace("_", "").isalpha()):
        return "#"
    return _mask_compound(word)


@lru_cache(maxsize=2048)
def _follows_a_naming_word(before: str) -> bool:
    return bool(_NAMING.search(before))


def _is_service_port(port: str) -> bool:
    return port in _SERVICE_PORTS or 0 < len(port) < 4


def _names_the_fault(number: str, before: str, after: str) -> bool:
    if number in _SERVICE_PORTS and before.endswith((":", "port ", "port=")):
        return True
    if len(number) <= 6 and _follows_a_naming_word(before):
        return not _COUNTED.match(after) or before.lower().endswith(("http ", "status ", "code "))
    if len(number) != 3 or number[0] not in "45" or int(number) % 100 > 31 or _COUNTED.match(after):
        return False
    # "app.js:404" and "id: 404" are a line and an id.
    if (before[-1:] == ":" and before[-2:-1].isalnum()) or _ID_LABEL.search(before):
        return False
    return bool(_BEFORE_STATUS.search(before) or _AFTER_STATUS.match(after))


def _mask_compound(word: str) -> str:
    """Keeps `gpt-4o` and `API_KEY_2`; masks the ends of `job-17` and `req_8fA3kQ91zX`."""
    parts = re.split(r"([-_])", word)
    is_constant = "_" in word and word.isupper()
    for index in range(0, len(parts), 2):
        part = parts[index]
        is_numbered = index > 0 and parts[index - 2].lower() in _NUMBERED_THINGS and not is_constant
        if _looks_random(part) or (is_numbered and not part.isalpha()):
            # What follows a random part is random too, as in a pod's name.
            return "".join(parts[:index]) + "#"
        if part.isdecimal() and len(part) >= 3 and not is_constant:
            parts[index] = "#"
    return re.sub(r"(?<=[A-Za-z])\d{5,}", "#", "".join(parts))


def _looks_random(part: str) -> bool:
    if _HEX.fullmatch(part) or re.fullmatch("[a-f]{8,}", part):
        return True
    if len(part) >= 16 and part.isalpha():
        return 3 * len(re.findall("[A-Z]?[a-z]+|[A-Z]+", part)) > len(part)
    # Names such as Base64DecodeError and Http2Session are words around one short number.
    if len(part) < 8 or not part.isalnum() or part.isalpha():
        return False
    is_words = re.fullmatch(r"(?:[A-Z]{0,5}[a-z]{2,}+|[A-Z]++)+\d{1,4}(?:[A-Z][a-z]{2,}+|[a-z]++|[A-Z]++)*", part)
    return not is_words or len(re.findall("[A-Z][a-z]{2}(?![a-z])", part)) > 2

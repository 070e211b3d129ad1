"""Does a number in a message name the fault, or merely count something? The words around it decide."""

import re
from functools import lru_cache


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Things that are numbered one by one, and quantities.
NUMBERED_THINGS = word_set(
    "job run task user order worker req request item batch part chunk row exec execution session thread process msg "
    "message doc document invoice customer attempt page file id trace call chatcmpl gen pod record line step event "
    "ticket account client node entry iteration retry try pid number no commande facture ligne tâche"
)
_QUANTITIES = word_set("depth size count length total limit remaining used requested after in of took latency max min")
_COUNTING_WORDS = NUMBERED_THINGS | _QUANTITIES
# From here on a port is one that the system hands to a client, and a new one each time.
_FIRST_CLIENT_PORT = 32768
# A host and a colon. "app.js:4040" is a line of a file.
_BEFORE_A_PORT = re.compile(r"(?:\bport[ =]|[a-z][\w-]*:)$", re.IGNORECASE)
_SOURCE_FILE = re.compile(r"\.(?:[cm]?[jt]sx?|py|go|rb|rs|php|java|kt|cs|c|cpp|h|sh|sql|json|ya?ml|csv|log|txt):$")
_STATUSES = word_set(
    "400 401 402 403 404 405 406 407 408 409 410 411 412 413 414 415 416 417 418 421 422 423 424 425 426 428 429 431 "
    "451 498 499 500 501 502 503 504 505 507 508 511 520 521 522 523 524 525 526 529 530"
)
_BRINGS_A_STATUS = re.compile(
    "|.*ed|returns|got|gave|response|said|with|a|an|was|is|upstream|api|provider|server|proxy|gateway|nginx|openai"
    "|anthropic|deepseek|mistral|groq|gemini|openrouter|cloudflare|retourne|renvoie|répond|renvoyé|répondu|reçu"
    "|mit|meldet|meldete|liefert|lieferte|antwortet|antwortete|gab|erhielt|devolvió|devuelve|respondió|responde|con"
    "|retornou|devolveu|respondeu|com|restituito|risposto|gaf|met|zwrócił|zwraca|返回"
)
_NAMING = re.compile(
    r"(?:(?:\b|_)(?:http(?:/[\d.]+)?|status|statut|errno|signal|sqlstate|exit|exited(?: with)?|returned|rc|erreur"
    r"|smtp|curl|closed|fehler|estado|código|erro|errore|codice|stato|błąd|kod)|code|error|码|错误|状态|コード|エラー)"
    r"[\s\"':=(\[：]{0,4}-?$",
    re.IGNORECASE,
)
_REASON_PHRASE = re.compile(
    r"\W{0,3}(?:bad |unauthori|payment|forbidden|not found|not allowed|method not|conflict|gone|too many|overloaded"
    r"|unprocessable|internal|service un|gateway|client error|server error|error\b|response\b|status\b|from )",
    re.IGNORECASE,
)
# As in "550 5.1.1", and in smtplib's "(550, b'…')".
_MAIL_STATUS = re.compile(r"\d{3}(?:[ -]\d\.\d{1,3}\.\d|, b['\"])")
_COUNTED = re.compile(r"\s?(?:%|/\d|(?:ms|s|sec|min|[kmg]i?b|of|(?!was|has|this|access)[a-z]{2,}s)\b)", re.IGNORECASE)
ID_LABEL = re.compile(r"(?:\bid|_id|[a-z]Id|\bID|\buid|\bref|\btrace|\bray)[\s\"':=#]{1,4}$")
_BEFORE_AN_ID = re.compile(rf"{ID_LABEL.pattern}|[/#]\Z")

STAND_IN = "7"
_BEFORE_A_SERVER = ("ECONNREFUSED ", "dial tcp ", "connect to ", "connecting to ", "://")
_BEFORE_A_KNOWN_NUMBER = (":", "', ", "ort ", "ort=", "(", "[", "PGSQL.")
_SQL_STATE = re.compile(r" [(\[](?:0[8A]|2[0-8]|3[DF]|4[024]|5[3-578]|HY|P0|XX)[\dP]\d\d[)\]]")
_NUMBER = re.compile(r"[0-9](?<!\w.)[0-9]*+(?![xX])")


def with_stand_ins(text: str) -> str:
    """Replace the digits of each number that no rule knows by its value."""
    return _NUMBER.sub(_stand_in, text)


def _stand_in(found: re.Match[str]) -> str:
    number = found[0]
    may_be_a_port_or_a_state = len(number) <= 5 and found.string.endswith(_BEFORE_A_KNOWN_NUMBER, 0, found.start())
    return number if may_be_a_port_or_a_state or number in _STATUSES else STAND_IN * len(number)


def is_service_port(port: str, before_its_host: str = "") -> bool:
    """A service may listen on any port, so one that was connected to counts whatever its number."""
    if not 0 < len(port) <= 5:
        return False
    return int(port) < _FIRST_CLIENT_PORT or before_its_host.endswith(_BEFORE_A_SERVER)


def is_an_sql_state(word: str, before: str, after: str) -> bool:
    """Five characters that stand alone in brackets, and start with one of SQL's classes of errors."""
    return bool(_SQL_STATE.fullmatch(before[-2:] + word + after[:1]))


@lru_cache(maxsize=2048)
def follows_a_naming_word(before: str) -> bool:
    return bool(_NAMING.search(before))


def names_the_fault(number: str, before: str, after: str) -> bool:
    if _is_a_port(number, before) or is_an_sql_state(number, before, after) or _MAIL_STATUS.match(number + after):
        return True
    if len(number) <= 6 and follows_a_naming_word(before):
        # "error: 404 rows were skipped" counts; "Error 401 credentials rejected" does not.
        is_plain = number in _STATUSES and before.lower().endswith(("http ", "status ", "code ", "error "))
        return is_plain or not _COUNTED.match(after)
    return number in _STATUSES and not _COUNTED.match(after) and _is_a_status(before, after)


def _is_a_port(number: str, before: str) -> bool:
    label = _BEFORE_A_PORT.search(before) if len(number) >= 4 and is_service_port(number) else None
    if label is None or _SOURCE_FILE.search(before) or ID_LABEL.search(before):
        return False
    return label[0].rstrip(":").lower() not in _COUNTING_WORDS


def _is_a_status(before: str, after: str) -> bool:
    if _BEFORE_AN_ID.search(before):
        return False
    previous = "".join(before.split()[-1:])
    word = previous.strip(":=\"'(").lower().rpartition("_")[2]
    if _REASON_PHRASE.match(after) and word not in NUMBERED_THINGS:
        return True
    if word in _COUNTING_WORDS or before.endswith("="):
        return False
    if before.endswith(":"):
        # "app.js:404" is a line.
        return "." not in previous
    is_set_apart = previous.endswith(tuple("([>→—:-")) and not word.endswith("s")
    # A name or an address is followed by what it answered; a common noun, by its number.
    return is_set_apart or not previous.islower() or "/" in previous or bool(_BRINGS_A_STATUS.fullmatch(word))

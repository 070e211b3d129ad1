"""Find the values that a name marks as secret: in assignments, flags, pairs, records and XML.

Each search goes on from the end of the value that it last read, so the time is linear in the text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from notif_router.masking.commands import is_secret_flag
from notif_router.masking.decoding import Span, View
from notif_router.masking.hints import NAME_HINTS
from notif_router.masking.names import (
    MASK,
    is_secret_field,
    is_secret_key,
    is_secret_pair,
    looks_random,
    may_name_a_secret,
)
from notif_router.masking.spaces import end_of_words, may_be_plain_words, secret_in_a_cause, starts_a_cause
from notif_router.masking.values import closing_quote, find_end, next_tag, read_value

_HINT = "|".join(map(re.escape, NAME_HINTS))
_NAME = rf"(?P<name>(?i:mot de |phrase de )?(?=[\w.-]{{0,100}}?(?i:{_HINT}))[\w.-]{{2,120}}+)"
# What stands between "name" or "value" and its content, in JSON, YAML, a call, an XML attribute or an XML element.
_IS = r"""["']?\s{0,3}(?:=>|[:=>])[ \t]{0,3}"""
_LABEL = rf"""(?i:name|key){_IS}(?:b?["'])?{_NAME}["']?"""
_VALUE_LABEL = rf"(?i:value){_IS}"
# The fields between a name and its value must not run on into the next record.
_OTHER_FIELDS = rf"(?:</\w{{1,20}}>\s{{0,40}}<)?(?:(?!(?i:name|key){_IS})[^{{}}()<>]){{0,120}}?"

# As in `:=`, and in `: str =`.
_SIGN = r"=>|:=|: ?(?:[Ss]tr(?:ing)?|SecretStr|bytes) ?=|:|=(?!=)"
# French puts a no-break space before a colon.
_GAP = "[ \t\u00a0\u202f]{0,3}"
_ASSIGNMENT = re.compile(rf"""(?<![\w.-]){_NAME}(?P<separator>["']?\]?{_GAP}(?:{_SIGN}){_GAP})""")
# YAML's value on the lines below its name: a block, or else words that are not themselves names.
_BLOCK_BELOW = re.compile(
    r"[|>][+-]?[ \t]*(?:# [^\r\n]{0,200})?\r?\n([ \t]++)(?P<value>[^\r\n]++(?:\r?\n\1[^\r\n]++)*+)"
)
_WORDS_BELOW = re.compile(
    r"(?:# [^\r\n]{0,200})?\r?\n([ \t]++)(?P<value>(?:- )?\S++(?<!:)(?:\r?\n\1(?:- )?\S++(?<!:))*)(?![^\r\n])"
)
_FLAG = re.compile(rf"""(?<![\w-])(?=--){_NAME}(?: +|["'],\s{{0,40}}(?=b?["']))""")
_PAIR = re.compile(rf"""[(\[]\s{{0,40}}b?["']{_NAME}["'],\s{{0,40}}(?=b?["'])""")
_NAME_THEN_VALUE = re.compile(rf"{_LABEL}{_OTHER_FIELDS}{_VALUE_LABEL}")
_VALUE_FIRST = re.compile(rf"""{_VALUE_LABEL}(?=b?["'])""")
_LABEL_AFTER_VALUE = re.compile(rf"""["'],?\s{{0,40}}["']?{_LABEL}""")
_ELEMENT = re.compile(rf"<(?:\w{{1,40}}:)?{_NAME}(?:\s[^<>]{{0,300}})?(?<!/)>")
_ELEMENT_WITH_LABEL = re.compile(rf"{_LABEL}[^<>]{{0,200}}(?<!/)>")
_KEY_THEN_STRING = re.compile(rf"<key>{_NAME}</key>\s{{0,40}}<string>")

_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|bot|key|api-?key|negotiate|ntlm|ssws) +(?=\S)")
_COOKIE = re.compile(r"[\w.-]{1,80}=")
_END_OF_COOKIES = re.compile(r"""[\r\n'"]|</""")
_QUOTED_COOKIE = re.compile(r'"[^\s",;)}\]]')
# SecretStr('…')
_WRAPPER = re.compile(r"""(?:Secret\w{0,10}|bytearray)\((?=b?["'])""")
_UNKNOWN_SCHEME = re.compile(r"[A-Z][\w-]{1,20} (?=(?:[A-Za-z+/_-]{0,60}\d)[\w.~+/=-]{8})")
_POSSIBLE_KEY = re.compile(r"""(?:b?["'])?([\w+=-]{16,500}+)(?![\w/:@]|\.\w)""")
_LONGEST_NAME = 120
_BRACKET_OR_QUOTE = re.compile(r"""[(){}\[\]"']""")
_FOLLOWED_BY_COLON = re.compile(r"""["']\s{0,3}:""")
_COOKIE_ATTRIBUTES = {"name", "key", "domain", "path", "expires", "sameSite", "url"}
_CONTENT_START = re.compile(r"\s*+(?:<value>)?(?P<cdata><!\[CDATA\[)?")
_END_OF_CDATA = re.compile(r"\]\]>")
_NOT_VALUES = {"None", "null", "true", "false", "True", "False", "YES", "NO"}

# A reader returns the secrets that follow a name, and the place where it stopped reading.
_Reading = tuple[list[Span], int]
_Reader = Callable[[View, re.Match[str]], _Reading]


def find_named_values(view: View) -> Iterator[Span]:
    yield from _search(view, _ASSIGNMENT, _read_assignment)
    if view.has_any("[({"):
        yield from _search(view, _ASSIGNMENT, _read_assigned_collection)
    yield from _search(view, _PAIR, _read_pair)
    if view.has_any(["--"]):
        yield from _search(view, _FLAG, _read_flag)
    if view.has_any(["value"]):
        yield from _search(view, _NAME_THEN_VALUE, _read_record)
        yield from _search(view, _VALUE_FIRST, _read_reversed_record)
    if view.has_any(["<"]):
        for pattern in (_ELEMENT, _ELEMENT_WITH_LABEL, _KEY_THEN_STRING):
            yield from _search(view, pattern, _read_element)


def _search(view: View, pattern: re.Pattern[str], read: _Reader) -> Iterator[Span]:
    found = pattern.search(view.text)
    while found:
        spans, position = read(view, found)
        for start, end in spans:
            if not view.text.startswith(MASK, start):
                yield start, end
        found = pattern.search(view.text, max(position, found.end()))


def _read_assignment(view: View, found: re.Match[str]) -> _Reading:
    """Read `password=…`, `"token": "…"` or `Cookie: …`."""
    name, start = found["name"], found.end()
    if not may_name_a_secret(name):
        # `config.sessionid` is named by its last part.
        name = name.rpartition(".")[2]
    if not may_name_a_secret(name) or view.text.startswith(MASK, start):
        return [], start
    if not is_secret_key(name):
        return _read_possible_key(view, name, start)
    is_cookie = name.lower().endswith(("cookie", "cookies"))
    if is_cookie and _COOKIE.match(view.text, start):
        return _read_cookies(view, start)
    below = _BLOCK_BELOW.match(view.text, start) or _WORDS_BELOW.match(view.text, start)
    if below and not _is_harmless(view, found, name, below["value"]):
        return [below.span("value")], below.end()
    wrapper = _WRAPPER.match(view.text, start)
    if wrapper:
        value_start, end = read_value(view, wrapper.end())
    else:
        value_start, end = read_value(view, start)
    scheme = _SCHEME.match(view.text, start) or _UNKNOWN_SCHEME.match(view.text, start)
    if value_start > start:
        return [_without_scheme(view, value_start, end)], end
    if scheme and name.lower().endswith("authorization"):
        value_start, end = read_value(view, scheme.end())
    elif found["separator"].strip() == ":" and (secret := secret_in_a_cause(view, found)):
        # Another name may stand before that secret.
        return [secret], start
    elif _is_harmless(view, found, name, view.text[start:end]):
        # A short value may itself be the next name, as in "auth: password: …".
        if end - start <= _LONGEST_NAME:
            return [], start
        return [], end
    else:
        end = end_of_words(view, found, end)
    return [(value_start, end)], end


def _read_cookies(view: View, start: int) -> _Reading:
    """Read `theme=dark; sid="…"` to its end."""
    end = find_end(view, start, _END_OF_COOKIES)
    while view.text.startswith('="', end - 1) and _QUOTED_COOKIE.match(view.text, end):
        after_quote = min(closing_quote(view, end) + 1, len(view.text))
        end = find_end(view, after_quote, _END_OF_COOKIES)
    return [(start, end)], end


def _read_assigned_collection(view: View, found: re.Match[str]) -> _Reading:
    name, start = found["name"], found.end()
    is_cookie = name.lower().endswith(("cookie", "cookies"))
    # The keys of any other dict say for themselves which values are secret.
    is_collection = view.text.startswith(("[", "("), start) or (is_cookie and view.text.startswith("{", start))
    if is_collection and is_secret_key(name):
        return _read_collection(view, start, is_cookie=is_cookie)
    return [], start


def _read_possible_key(view: View, name: str, start: int) -> _Reading:
    """Read the value of a name such as `openai_key`, which is a secret only if it looks like one."""
    key = _POSSIBLE_KEY.match(view.text, start)
    if key and is_secret_field(name, key[1]):
        return [key.span(1)], key.end()
    return [], start


def _is_harmless(view: View, found: re.Match[str], name: str, value: str) -> bool:
    if value in _NOT_VALUES:
        return True
    if value.endswith(":") and is_secret_key(value) and not looks_random(value[:-1]):
        return True
    if name in ("PWD", "OLDPWD") and value.startswith("/"):
        return True
    # "Unexpected token: <", "missing secret: DB_PASSWORD" and "KeyError: 'password': not found" state a cause.
    separator = found["separator"].strip()
    if separator == ":" and starts_a_cause(view, found.end()):
        return True
    is_prose = separator in ("':", '":') or (separator == ":" and not may_be_plain_words(view, found))
    return is_prose and not looks_random(value)


def _without_scheme(view: View, start: int, end: int) -> Span:
    """The word "Bearer" or "Basic" is no secret, and it helps the reader."""
    scheme = _SCHEME.match(view.text, start, end)
    if scheme:
        return scheme.end(), end
    return start, end


def _read_collection(view: View, start: int, *, is_cookie: bool) -> _Reading:
    """Read the strings of `api_keys=[…]`, `auth=(user, password)` or `cookies={…}`."""
    text = view.text
    spans: list[Span] = []
    open_brackets = [text[start]]
    key = ""
    is_first_item = True
    position = start + 1
    while open_brackets:
        found = _BRACKET_OR_QUOTE.search(text, position)
        if found is None:
            break
        position = found.end()
        if found[0] in "([{":
            open_brackets.append(found[0])
            is_first_item = True
            continue
        if found[0] in ")]}":
            open_brackets.pop()
            continue
        if text[found.start() - 1].isalnum() and text[found.start() - 1] != "b":
            # An apostrophe inside a word shows that these brackets hold prose.
            break
        end = closing_quote(view, found.start())
        string = text[position:end]
        if _FOLLOWED_BY_COLON.match(text, end):
            key = string
        elif is_cookie:
            is_cookie_name = is_first_item and "=" not in string
            if not is_cookie_name and key not in _COOKIE_ATTRIBUTES:
                spans.append((position, end))
        elif open_brackets[-1] == "{":
            if may_name_a_secret(key) or key == "value":
                spans.append((position, end))
        elif not (is_first_item and open_brackets[-1] == "(" and text.startswith(", ", end + 1)):
            spans.append(_without_scheme(view, position, end))
        is_first_item = False
        position = end + 1
    return spans, position


def _read_flag(view: View, found: re.Match[str]) -> _Reading:
    """Read `--password …`, whatever the program is."""
    if not is_secret_flag(found["name"]):
        return [], found.end()
    start, end = read_value(view, found.end())
    value = view.text[start:end]
    # The flag has no value in "--token --verbose" and in "--token is required".
    if value.startswith("-") or value in ("is", "or", "and", "must", "option", "flag", "requires"):
        return [], end
    return [(start, end)], end


def _read_pair(view: View, found: re.Match[str]) -> _Reading:
    """Read `('x-api-key', '…')`."""
    start, end = read_value(view, found.end())
    if found["name"].startswith("-") or not is_secret_pair(found["name"], view.text[start:end]):
        return [], found.end()
    return [_without_scheme(view, start, end)], end


def _read_record(view: View, found: re.Match[str]) -> _Reading:
    """Read `{"name": "DB_PASSWORD", "value": "…"}`, or the same in XML or YAML."""
    if found[0].endswith(">") and not found[0].endswith("=>"):
        return _read_element(view, found)
    value_start = found.end()
    scheme = _SCHEME.match(view.text, value_start)
    if scheme:
        value_start = scheme.end()
    start, end = read_value(view, value_start)
    value = view.text[start:end]
    if value in _NOT_VALUES or not is_secret_field(found["name"], value):
        return [], end
    return [_without_scheme(view, start, end)], end


def _read_reversed_record(view: View, found: re.Match[str]) -> _Reading:
    """Read `{"value": "…", "name": "DB_PASSWORD"}`."""
    start, end = read_value(view, found.end())
    label = _LABEL_AFTER_VALUE.match(view.text, end)
    if label and is_secret_field(label["name"], view.text[start:end]):
        return [_without_scheme(view, start, end)], end
    return [], end


def _read_element(view: View, found: re.Match[str]) -> _Reading:
    """Read `<password>…</password>`."""
    content = _CONTENT_START.match(view.text, found.end())
    if content is None or not may_name_a_secret(found["name"]):
        return [], found.end()
    start = content.end()
    if content["cdata"]:
        end = find_end(view, start, _END_OF_CDATA)
    else:
        end = next_tag(view, start, found.end() - 1)
    value = view.text[start:end].rstrip()
    # Without a closing tag this is a placeholder, as in "usage: login <password> <host>", or a text cut short.
    is_closed = view.text.startswith(("</", "]]>"), end)
    is_cut_short = end == len(view.text) and start == found.end() and looks_random(value) and " " not in value
    if (is_closed or is_cut_short) and value not in _NOT_VALUES and is_secret_field(found["name"], value):
        return [_without_scheme(view, start, start + len(value))], end
    return [], end

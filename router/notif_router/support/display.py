"""Text and addresses from outside, made fit to show in any medium."""

import re
from urllib.parse import quote

from notif_router.support.text import COLOUR_CODE, encodable

_COLOUR_CODE = re.compile(COLOUR_CODE)
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# Control characters, and those that reverse the direction of the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_LINK = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)
_LONGEST_ADDRESS = 2000


def printable(text: str) -> str:
    if text.isprintable():
        return text
    text = _LINE_BREAK.sub("\n", _COLOUR_CODE.sub("", text))
    return encodable(_UNPRINTABLE.sub("", text))


def json_for_a_terminal(text: str) -> str:
    """JSON keeps its accents, and has each character that could drive a terminal spelt out."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def web_address(value: object) -> str | None:
    """An http or https address, with nothing in it that could end a Markdown link."""
    if not isinstance(value, str) or len(value) > _LONGEST_ADDRESS or not _LINK.fullmatch(value.strip()):
        return None
    # A user name or a masked password would make the link fail.
    address = re.sub(r"(?<=://)[^/]*@", "", printable(value.strip()), count=1)
    return quote(address, safe=":/?#&=%+,;~")

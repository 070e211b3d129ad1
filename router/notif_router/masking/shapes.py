"""Find the secrets that their own shape gives away: vendors' keys, webhook URLs, passwords in URLs and the like.

Every pattern starts at a literal and has bounded or single repeats, so the time is linear in the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from notif_router.masking.decoding import Span, View
from notif_router.masking.hints import VENDOR_PREFIXES
from notif_router.masking.names import looks_random
from notif_router.masking.values import find_end

_WORD_START = r"(?<![A-Za-z0-9])"
_VENDOR_PREFIX = "|".join(map(re.escape, VENDOR_PREFIXES))

# Each shape has its hints and a pattern, whose one group is the secret.
_SHAPES = (
    (
        ("private key",),
        r"(?s)(-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----|\Z))",
    ),
    (("eyj",), r"(?<![A-Za-z0-9_-])(eyJ[\w-]{5,}+\.[\w-]{2,}+\.[\w.-]*)"),
    (("://",), r"://([\w-]{16,300})@"),
    # Go's MySQL driver writes an address with no scheme: app:password@tcp(db:3306)/main.
    (("@tcp(", "@unix("), r"(?<=\w):(?!//)([^\s:]{1,300})@(?:tcp|unix)\("),
    (("/hooks/",), r"https?://[^\s\"']{1,300}?/hooks/([A-Za-z0-9][\w/-]*)"),
    (("/hooks/",), r"/hooks/([a-z0-9]{20,}+)(?![.\w]\w)"),
    (("hook",), r"(?:hooks\.slack\.com/\w{1,20}/|/api/webhooks/|/webhookb2/)([\w/@:-]+)"),
    (("/webhook",), r"/webhook(?:-test)?/([0-9a-f]{8}-[\w/@:-]*)"),
    (("/bot",), r"/bot(\d{5,15}:[\w/@:-]*)"),
    # urllib3 reports the path of a Slack webhook without its host.
    (("/services/t",), r"/services/(T[A-Z0-9]{2,15}/B[A-Z0-9]{2,15}/\w+)"),
    (
        VENDOR_PREFIXES,
        rf"{_WORD_START}((?:{_VENDOR_PREFIX})(?=[\w-]{{0,60}}[A-Z0-9]|[\w-]{{0,20}}[a-z]{{16}})[\w-]{{10,}})",
    ),
    (("akia", "asia", "aiza"), r"\b(A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{20,})"),
    # Whoever knows a topic of ntfy can read it and post to it.
    (("ntfy",), r"(?<![\w.-])ntfy(?:[.-][\w.-]{1,100})?(?::\d{1,5})?/(?!docs\b|v1/)([\w-]{2,64})"),
    (("ntfy",), r"ntfys?://(?:[^\s/\"']{1,300}/)?([\w/-]{2,200}+)(?![.:@]\w)"),
    (("ntfy",), r"host='ntfy[^'\n]{0,100}'[^\n]{0,100}? url: /([\w-]{2,64})"),
    (("digest ",), r'Digest [^\n]{0,600}?response="(\w+)'),
    (("-u",), r"""[\s"'](?:-u|--user)(?: +|=|["'], ?b?)["']?[\w.@-]{1,80}:(?!\d{1,5}\b|//)([^\s"'<]+)"""),
    (("auth(",), r"""(?:Basic|Digest|Proxy)Auth\(b?["'][^"'\n]{0,200}["'], ?b?["']([^"'\n]+)"""),
    # Go prints its headers as map[X-Api-Key:[…]].
    ((":[",), r"(?i)(?:api-?key|token|secret|authorization|cookie):\[(?!\[?masked\])([^\]\n]{1,4000})\]"),
    (("password '", "identified by"), r"(?:PASSWORD|(?i:with password|identified by)) '([^'\n]+)"),
    (("password",), r"""(?i)type=["']password["'][^<>]{0,200}?value=["']([^"'\n]+)"""),
    (("phrase secr",), r"""(?i)phrase secr[èe]te\s?[:=] ?["']?([^\s"'\[][^\r\n"]{0,300})"""),
    (("sqlplus",), r"sqlplus (?:-\w{1,12} ){0,3}\w{1,80}/([^\s@]+)"),
    (("smbclient",), r"smbclient [^\n]{0,300}?-U ?[\w\\/.-]{1,80}%(\S+)"),
    (("<cookie ",), r"<Cookie [\w.-]{1,80}=(\S+)"),
)
# These also occur in prose, as in "API key v2 is missing", so the value must look random.
_SHAPES_IN_PROSE = (
    (("api key",), r"""(?i)api key(?: provided| is)?:? {1,3}["']?([\w.*-]*\d[\w*-]*)"""),
    (("secret_access_key ",), r"secret_access_key ([\w/+=]+)"),
    # Node lists each header's name and then its value, in one flat list.
    (
        ("x-", "cookie"),
        r"""(?i)["'](?:x-[\w-]{0,40}(?:key|token|secret)|cookie)["'], ?["'](?![\w-]{1,40}-[a-z]{1,20}["'])([^"'\n]+)""",
    ),
    # The name says whose it is, as in "Mot de passe SMTP : …". So a date is not taken for one, it needs a letter too.
    (
        ("password for ", "mot de passe"),
        r"""(?i)(?:password for|mot de passe)(?: [\w'’-]{1,40}){0,3}\s?: ?[«"']?\s?"""
        r"""(?=\S{0,99}\d)(?=\S{0,99}[a-z])([^\s"'»]+)""",
    ),
    (
        ("password is ", "mot de passe est ", "password: invalid ("),
        r"""(?i)(?:password is |mot de passe est |password: invalid \()["']?"""
        r"""(?=[^\s)]{0,99}\d)(?=[^\s)]{0,99}[a-z])([^\s"')]+)""",
    ),
    (("requirepass ",), r"""requirepass ["']?([^\s"']+)"""),
    (("clé", "cle api"), r"""(?i)cl[ée] (?:d['’])?api\s?[:=] ?["']?([^\s"']+)"""),
)

_BEARER = re.compile(rf"(?i){_WORD_START}bearer\s{{1,3}}(?=[\w.~+/=-])")
_END_OF_TOKEN = re.compile(r"[^\w.~+/=-]")
_QUERY_KEY = re.compile(r"(?i)[?&](?:key|sig|[\w-]{0,10}signature)=")
_END_OF_QUERY_VALUE = re.compile(r"""[\s&"'<]""")
# "host:8065/@user" has a port where the password would be.
_URL_USER = re.compile(r"""://[^\s/:\["]{0,200}:(?!\d{1,5}[/?"',])""")
_END_OF_URL = re.compile(r'[\s"]')
# A password may itself hold "@" or "/", so it runs to the last "@".
_URL_PASSWORD = re.compile(r"(?s).{1,300}(?=@[\w\[])")


def find_shapes(view: View) -> Iterator[Span]:
    for found in _matches(view, _SHAPES):
        yield found.span(1)
    for found in _matches(view, _SHAPES_IN_PROSE):
        if looks_random(found[1]):
            yield found.span(1)
    if view.has_any(["bearer"]):
        for start, end in _values_after(view, _BEARER, _END_OF_TOKEN):
            if looks_random(view.text[start:end]):
                yield start, end
    if view.has_any(["key=", "sig=", "signature="]):
        yield from _values_after(view, _QUERY_KEY, _END_OF_QUERY_VALUE)
    yield from _find_url_passwords(view)


def _values_after(view: View, prefix: re.Pattern[str], ending: re.Pattern[str]) -> Iterator[Span]:
    found = prefix.search(view.text)
    while found:
        end = find_end(view, found.end(), ending)
        yield found.end(), end
        found = prefix.search(view.text, end)


def _matches(view: View, shapes: tuple[tuple[tuple[str, ...], str], ...]) -> Iterator[re.Match[str]]:
    for hints, pattern in shapes:
        if view.has_any(hints):
            yield from re.finditer(pattern, view.text)


def _find_url_passwords(view: View) -> Iterator[Span]:
    end = 0
    for user in _URL_USER.finditer(view.text):
        # Several URLs in one word share its end, which is looked for only once.
        if end < user.end():
            end = find_end(view, user.end(), _END_OF_URL)
        password = _URL_PASSWORD.match(view.text, user.end(), end)
        if password:
            yield password.span()

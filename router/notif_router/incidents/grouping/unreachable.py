"""What a failure says is unreachable or failing: a host and port, an API or a provider, in whichever client's words."""

import re
from typing import NamedTuple

from notif_router.model.events import Event, as_text

_UNREACHABLE = re.compile(
    r"refus|unreachable|timed? ?out|deadline exceeded|\bE(?:CONN\w+|NOTFOUND|AI_AGAIN|HOST\w+|NET\w+|TIMEDOUT|PIPE)\b"
    r"|no (?:such host|route)|(?:resolv|translat)\w* (?:the )?host|name (?:or service|resolution)|unknown ?host"
    r"|(?:not|n't|unable to|failed to|error \d* ?) ?(?:open \w+ )?(?:connect|reach|resolve|establish)|max retries"
    r"|connect(?:ion)?\b.{0,120}?\b(?:failed|reset|closed|lost|aborted|terminated)|lost connection|hang up|gone away"
    r"|unavailable|overloaded|bad gateway|(?:is|are) down|not respond|no response|link failure|certificate"
    r"|ESERVFAIL|server misbehaving|getaddrinfo|connection ?(?:error|exception|failure)|InternalServerError|: EOF$"
    r"|error sending request|no connection|server selection|resource from the pool|could not be established"
    r"|injoignable|indisponible|ne répond|impossible de (?:se connecter|joindre)",
    re.IGNORECASE,
)
# The server is up, and refuses this one client.
_ONE_CLIENT = re.compile(
    r"authenticat|password|access denied|does not exist|(?<![./])login(?![.\w-])|not authorized", re.IGNORECASE
)
_FAILING_STATUS = re.compile(r"(?<![\w.:/#-])(5\d\d|429)(?![\w/-]|\.\d)")

_IP = r"\d{1,3}(?:\.\d{1,3}){3}|\[?::1\]?|\[[\da-f]*:[\da-f:]+\]"
_NAME = r"[a-z][\w-]{0,62}(?:\.[a-z\d][\w-]{0,62}){0,8}"
_HOST = rf"(?<![\w.-])(?P<host>{_IP}|{_NAME})"
_QUOTE = r"[\"'`‘’]?"
_WITH_A_PORT = re.compile(
    rf"{_HOST}{_QUOTE}(?:(?: \(|/)(?:(?P<address>{_IP})|<unresolved>)\)?)?"
    rf"(?::{_QUOTE}|,? (?:on )?port[ =:]{{1,2}}{_QUOTE}|', | and accepting\s+TCP/IP connections on port )"
    r"(?P<port>\d{2,5})\b(?![:.]\d|->)",
    re.IGNORECASE,
)
_WITHOUT_A_PORT = re.compile(
    r"(?:ENOTFOUND|EAI_AGAIN|lookup|resolve(?: host(?: address|name)?)?:?|ESERVFAIL|getaddrinfo for|ping:"
    r"|UnknownHostException:|host ?name|\bhost[=:]?|server (?:on|at)"
    rf"|connect(?:ing|ion)? to|reach) ?{_QUOTE}{_HOST}(?![\w/-]|:\S)",
    re.IGNORECASE,
)
# A bare word may be any word. A dot, quotes or a resolver's code show that it is a host.
_SHOWS_A_HOST = re.compile(r"[.\"'`‘:=]|ENOTFOUND|EAI_AGAIN|ESERVFAIL|getaddrinfo|lookup|resolve")
_IS_DOWN = re.compile(rf"{_HOST} (?:is|est) (?:down|unreachable|unavailable|injoignable)", re.IGNORECASE)
_DOMAIN = re.compile(
    rf"(?<![\w.@/-])(?P<host>{_IP}|(?:[a-z\d][\w-]{{0,62}}\.){{1,8}}"
    r"(?:com|net|org|io|ai|dev|app|cloud|co|eu|fr|de|uk|internal|local|lan|svc|example|test))(?![\w-]|\.\w)"
)
_URL = re.compile(rf"\b(?P<scheme>[a-z+]+)://(?:[^\s/@]*@)?{_HOST}(?::(?P<port>\d{{2,5}}))?", re.IGNORECASE)
_BEFORE_A_HELP_PAGE = re.compile(r"(?i)(?:see|visit|check|information|details|error at|docs|voir)\W{0,4}$")
_SOCKET = re.compile(r"(?:/[\w.-]+)*/(?:[\w.-]+\.sock(?:et)?|\.s\.PGSQL\.\d+)")
_NO_HOST = re.compile(
    r".*\.(?:[cm]?[jt]sx?|py|go|rb|rs|php|java|cs|sh|sql|json|ya?ml)|line|code|status|error|errno|after|on|at|to"
    r"|server|host|port|tcp|the|timeout|failed|http|retries|attempts?|step"
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_WEB_PORTS = ("80", "443")
_DEFAULT_PORTS = {"postgres": "5432", "postgresql": "5432", "redis": "6379", "mysql": "3306", "amqp": "5672"}
# Some clients name only the kind of server. Each kind is known by its usual port.
_KINDS_OF_SERVER = re.compile(
    r"(?P<p5432>postgres|psycopg|npgsql|\bPG::)|(?P<p6379>[rj]edis\b|[rj]edis(?-i:[A-Z]))|(?P<p3306>mysql|mariadb)"
    r"|(?P<p27017>mongo)|(?P<p9092>kafka)|(?P<p5672>rabbitmq|amqp)",
    re.IGNORECASE,
)
USUAL_PORTS = frozenset(name.removeprefix("p") for name in _KINDS_OF_SERVER.groupindex)

_PROVIDERS = "openai|anthropic|deepseek|mistral|groq|gemini|openrouter|ollama"
_NAMED_API = re.compile(
    rf"\b(?:((?-i:[A-Z])\w+)(?:'s)? API\b|API ((?-i:[A-Z][a-z])\w+)|({_PROVIDERS})\b(?!\w|\.(?-i:[a-z])))", re.I
)
_NOT_A_NAME = ("the", "rest", "http", "our", "this", "error", "request", "call", "internal", "external")
_MAKERS = {
    **dict.fromkeys(("gpt", "o", "chatgpt", "text", "whisper"), "openai"),
    **dict.fromkeys(("mistralai", "codestral", "ministral", "magistral", "devstral", "pixtral"), "mistral"),
    "claude": "anthropic",
    "google": "gemini",
}
_OUTAGES = {"provider_error": "", "timeout": "", "network": "", "rate_limited": "429", "quota": "quota"}
_LONGEST_READ = 1500
_MOST = 4


class Endpoint(NamedTuple):
    host: str
    # Empty when it is the web's, or was not said.
    port: str

    @property
    def is_address(self) -> bool:
        return bool(re.search(r"^\d|:", self.host))


class Things(NamedTuple):
    endpoints: list[Endpoint]
    # The names of APIs and providers.
    services: list[str]
    # The HTTP status that says so, if any.
    status: str
    # Empty for an outage. A limit that was reached is another cause.
    trouble: str
    # When no host is named: the usual port of the kind of server that is.
    usual_port: str = ""


def things_of(event: Event, said: str, masked: str) -> Things:
    """`masked` is what the fingerprint keeps of `said`, so a number in it names the fault."""
    said, kind = said[:_LONGEST_READ], as_text(event.fields.get("kind"))
    found = _FAILING_STATUS.search(f"{as_text(event.fields.get('status'))} {masked}")
    status = found[1] if found else ""
    is_outage = event.event == "llm_error" and kind in _OUTAGES
    if kind == "content_filter" or not (
        status or is_outage or (_UNREACHABLE.search(said) and not _ONE_CLIENT.search(said))
    ):
        return Things([], [], "", "")
    endpoints = list(dict.fromkeys(_endpoints(said)))[:_MOST]
    services = [name for endpoint in endpoints if (name := _service_at(endpoint.host))]
    if provider := _provider_of(event):
        services.append(provider)
    elif not endpoints:
        names = ("".join(groups).lower() for groups in _NAMED_API.findall(said))
        services += [name for name in names if name not in _NOT_A_NAME][:1]
    trouble = _OUTAGES.get(kind) or ("429" if status == "429" else "")
    server = None if endpoints else _KINDS_OF_SERVER.search(said)
    usual_port = str(server.lastgroup).removeprefix("p") if server else ""
    return Things(endpoints, list(dict.fromkeys(services)), status, trouble, usual_port)


def _endpoints(said: str) -> list[Endpoint]:
    if socket := _SOCKET.search(said):
        return [Endpoint(socket[0], "")]
    # Go names the server that it asked for the address, after the name that it could not find.
    said = re.sub(r"(lookup \S+) on \S+", r"\1", said)
    # JavaMail puts both labels first.
    said = re.sub(r"host, port: ([\w.-]+), (\d+)", r"\1:\2", said)
    with_ports = [
        _endpoint(host, found["port"])
        for found in _WITH_A_PORT.finditer(said)
        for host in (found["host"], found["address"])
        if host and not _NO_HOST.fullmatch(host.lower())
    ]
    if any(endpoint.port or not endpoint.is_address for endpoint in with_ports):
        return with_ports
    # A web server's address says less than the name in the URL that led to it.
    return [*_in_a_url(said), *with_ports] or _without_a_port(said)


def _in_a_url(said: str) -> list[Endpoint]:
    for url in _URL.finditer(said):
        if not _BEFORE_A_HELP_PAGE.search(said, 0, url.start()):
            return [_endpoint(url["host"], _DEFAULT_PORTS.get(url["scheme"].partition("+")[0], ""))]
    return []


def _without_a_port(said: str) -> list[Endpoint]:
    for found in (*_WITHOUT_A_PORT.finditer(said), *_IS_DOWN.finditer(said), *_DOMAIN.finditer(said)):
        if _SHOWS_A_HOST.search(found[0]) and not _NO_HOST.fullmatch(found["host"].lower()):
            return [_endpoint(found["host"], "")]
    return []


def _endpoint(host: str, port: str) -> Endpoint:
    host = host.lower().strip("[]")
    return Endpoint("localhost" if host in _LOOPBACK else host, "" if port in _WEB_PORTS else port)


def _service_at(host: str) -> str | None:
    """api.stripe.com is the Stripe API."""
    match host.split("."):
        case ["api", name, _]:
            return name
    return None


def _provider_of(event: Event) -> str | None:
    if event.event != "llm_error":
        return None
    # Anyone may serve gpt-oss, so its outage is not OpenAI's.
    name = re.match(r"gpt-oss|[a-z]+", as_text(event.fields.get("model") or event.fields.get("provider") or "").lower())
    return _MAKERS.get(name[0], name[0]) if name else None

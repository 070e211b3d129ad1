"""How a failed call of Hermes is told. Its hook and its log use the same words, so that they make one incident."""

import re

from notif_router.llm.classify import classify
from notif_router.llm.complaint import read_complaint
from notif_router.support.phrases import Phrase

# The sentences are fixed, because a provider's own words may quote the prompt or the key.
_SENTENCES = {
    "auth": Phrase("The provider refused the credentials."),
    "bad_request": Phrase("The provider refused the request."),
    "content_filter": Phrase("The model or its safety filter refused to answer."),
    "context_length": Phrase("The request is too large for the model, and Hermes could not shorten it."),
    "empty": Phrase("The model kept sending empty replies."),
    "malformed": Phrase("The model kept sending replies that Hermes could not use."),
    "network": Phrase("The provider could not be reached."),
    "provider_error": Phrase("The provider kept failing."),
    "quota": Phrase("The account has no credit or quota left."),
    "rate_limited": Phrase("The provider kept limiting the rate of requests."),
    "timeout": Phrase("The provider stopped answering."),
    "truncated": Phrase("The provider refused a tool call that was cut."),
}
# These failures have no HTTP status. Each is known by the name of its exception, or by its words.
_WITHOUT_A_STATUS = (
    ("network", re.compile(r"Connect(?:ion)?\w*Error|Connection error|CERTIFICATE_VERIFY|certificate (?:verif|could)")),
    ("timeout", re.compile(r"Timeout|RemoteProtocolError|ReadError|consecutive stale attempts")),
    ("empty", re.compile(r"EmptyStreamError|returned an empty stream")),
    ("bad_request", re.compile(r"^(?:ValueError|TypeError)\b")),
)


def sentence_for(kind: str) -> str:
    return _SENTENCES.get(kind, Phrase("The call failed."))


def kind_of(status: int | None, error_type: str, words: object) -> str:
    """The kind of a failed call, from its status, the name of its exception and what the provider said."""
    complaint = read_complaint(words)
    if status is None:
        for kind, sign in _WITHOUT_A_STATUS:
            if sign.search(f"{error_type} {complaint.reason}"):
                return kind
    kind, _ = classify(status or 200, complaint)
    return kind

"""A customer's name in a message makes another fingerprint, but says nothing of where the fault is."""

import re

_LABELS = "client|user|account|order|invoice|utilisateur|compte|facture"
_NO_NAME = r"(?i:service|serve[ur]+|database|db|table|api|portal|cache|queue|sync|id|is|not|timeout|error|\w+ed)\b"
_SURELY_A_NAME = r""""[^"]*"|'[^']*'|[A-Z][\w'.-]*(?: [A-Z][\w'.-]*)*|[\w'.-]*[\d@][\w'.@-]*"""
# "The user service" names no user. A plain word is a name only after "customer", "tenant" or "for user".
_CUSTOMER = re.compile(
    rf"\b((?i:customer|tenant|{_LABELS})):? (?!{_NO_NAME})(?:{_SURELY_A_NAME})"
    rf"|\b((?i:customer|tenant|(?:for|pour le) (?:{_LABELS}))):? (?!{_NO_NAME})[\w'.-]+|(?<=\))=\([^)]*\)"
)


def without_customers(message: str) -> str:
    return _CUSTOMER.sub(r"\1\2 *", message)

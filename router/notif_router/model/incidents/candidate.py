"""What is kept of an incident so that later ones with the same cause can find it."""

from typing import NamedTuple


class Candidate(NamedTuple):
    incident: str
    # What is compared, among those that share a key.
    detail: tuple[str, ...]

"""What a detector finds about a job."""

from collections.abc import Mapping
from typing import NamedTuple

from notif_router.model.jobs.job import Kind


class Trouble(NamedTuple):
    kind: Kind
    message: str
    # A guess from history is only a warning.
    is_a_guess: bool = False
    fields: Mapping[str, object] = {}


class Due(NamedTuple):
    at: float
    # When it is told, if no run has come.
    by: float

"""One thing that was found about the router's health, by a process, by `status` or by `doctor`."""

from dataclasses import dataclass
from typing import Literal

from notif_router.model.said import Said

Result = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    # What it is about, such as "Redis" or "workers".
    subject: Said
    cause: Said
    mend: Said = ""
    result: Result = "failed"

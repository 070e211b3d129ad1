"""Validate a routing file, and run its tests."""

from pathlib import Path
from typing import NotRequired, TypedDict

from notif_router.model.finding import Finding
from notif_router.operations import Verbatim
from notif_router.operations.trials.history import Trial
from notif_router.routing import loading
from notif_router.routing.table import RoutingTable
from notif_router.support.phrases import joined, labelled


class Problem(TypedDict):
    file: str
    line: int
    column: int
    key: str
    message: str
    text: str


class Checked(TypedDict):
    ok: bool
    file: str
    errors: list[Problem]
    warnings: list[Problem]
    events: NotRequired[list[str]]
    routes: NotRequired[list[str]]
    channels: NotRequired[list[str]]
    tests: NotRequired[int]
    history: NotRequired[Trial]


def check(path: Path) -> tuple[Checked, RoutingTable | None]:
    try:
        loaded = loading.load(path)
    except loading.RoutingFileError as error:
        return Checked(ok=False, file=str(path), errors=list(map(_described, error.problems)), warnings=[]), None
    table, report = (
        loaded.table,
        Checked(ok=True, file=str(path), errors=[], warnings=list(map(_described, loaded.warnings))),
    )
    report |= {"events": list(table.file.events), "routes": table.route_names}
    return report | {"channels": table.channel_names, "tests": len(table.file.tests)}, table


def warning_about(path: str, finding: Finding) -> Problem:
    message = joined(finding.cause, finding.mend, by=". ")
    text = labelled(f"{path}  {finding.subject}", message)
    return Problem(file=path, line=0, column=0, key=finding.subject, message=Verbatim(message), text=Verbatim(text))


def _described(it: loading.Problem) -> Problem:
    message, text = Verbatim(it.message), Verbatim(str(it))
    return Problem(file=it.file, line=it.line, column=it.column, key=it.key, message=message, text=text)

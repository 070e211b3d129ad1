"""Find, set up and check the table of LLM calls."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, TypedDict

from notif_router.model.finding import Finding
from notif_router.operations import OperationError
from notif_router.routing.llm_schema import Telemetry
from notif_router.support.phrases import Phrase
from notif_router.telemetry import ddl
from notif_router.telemetry.database import REPORT_URL, URL, DatabaseError
from notif_router.telemetry.opening import open_database
from notif_router.telemetry.past_incidents import PastHours, PastIncidents
from notif_router.telemetry.past_notes import PastNotes
from notif_router.telemetry.past_runs import PastRuns
from notif_router.telemetry.sqlite import Sqlite


class Role(TypedDict):
    role: str
    setting: str
    password: str | None


class SetUp(TypedDict, total=False):
    sql: str
    table: str
    file: str
    created: bool
    roles: list[Role]


def initialise(variables: Mapping[str, str], config: Telemetry, *, role: str, only_print: bool) -> SetUp:
    writer, reader = role, role.removesuffix("_writer") + "_reader"
    if only_print:
        return {"sql": ddl.script(config, writer, reader)}
    try:
        database: Any = open_database(variables, config)
        with contextlib.closing(database):
            if isinstance(database, Sqlite):
                database.layout()
                return {"table": config.table, "file": database.path}
            created, passwords = database.initialise(writer, reader)
    except DatabaseError as error:
        raise OperationError(str(error)) from None
    roles = [
        Role(role=name, setting=setting, password=passwords.get(name))
        for name, setting in ((writer, URL), (reader, REPORT_URL))
    ]
    return {"table": config.table, "created": created, "roles": roles}


def findings(variables: Mapping[str, str], config: Telemetry) -> Iterator[Finding]:
    """For `doctor`."""
    finding = partial(Finding, Phrase("telemetry"))
    warning = partial(finding, result="warning")
    try:
        database: Any = open_database(variables, config)
        with contextlib.closing(database):
            layout = database.layout()
            rights = {"INSERT"} if isinstance(database, Sqlite) else database.rights()
        keeps_all = True
        for kind in (PastIncidents, PastHours, PastRuns, PastNotes):
            with kind(variables, config) as own:
                keeps_all &= own.is_in_the_main_database()
    except DatabaseError as error:
        yield finding(error.cause, error.mend)
        return
    if "INSERT" not in rights:
        cause = Phrase("this role may not insert into {table}", table=config.table)
        yield finding(cause, Phrase("Use the role that `db init` makes."))
        return
    place = database.path if isinstance(database, Sqlite) else config.table
    yield finding(Phrase("calls go to {place}", place=place), result="ok")
    if rights != {"INSERT"}:
        cause = Phrase("this role can also change or delete rows")
        yield warning(cause, Phrase("Use the append-only role that `db init` makes."))
    if not keeps_all:
        cause = Phrase(
            "this role lacks a table for incidents or runs, so they are kept in SQLite on the record worker's machine"
        )
        yield warning(cause, Phrase("Run `notif-router db init` again, as an administrator. It alters no table."))
    if layout.missing:
        cause = Phrase("the table has no column for {names}", names=", ".join(layout.missing))
        yield warning(cause, Phrase("Map each in telemetry.columns, to a column or to null."))
    if not layout.has_unique_call_id:
        cause = Phrase("there is no unique call_id, so a crash can duplicate rows")
        yield warning(cause, Phrase("Add a unique column for it."))
    if layout.demanding:
        cause = Phrase("{names} may not be null, so some rows will be refused", names=", ".join(layout.demanding))
        yield warning(cause, Phrase("Drop NOT NULL there: a failed call has no tokens and no cost."))

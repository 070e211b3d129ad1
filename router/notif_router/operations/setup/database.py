"""Find, set up and check the table of LLM calls."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import redis

from notif_router.operations import OperationError, Report
from notif_router.routing import loading
from notif_router.routing.llm_schema import Telemetry
from notif_router.routing.schema import RoutingFile
from notif_router.store.routing.tables import Tables
from notif_router.telemetry import ddl
from notif_router.telemetry.database import REPORT_URL, URL, DatabaseError
from notif_router.telemetry.opening import open_database
from notif_router.telemetry.past_incidents import PastIncidents
from notif_router.telemetry.sqlite import Sqlite


def file_to_report_by(client: redis.Redis) -> RoutingFile:
    """This folder's routing file if there is a good one, else the table in force."""
    path, tables = loading.routing_file_path(), Tables(client)
    if path == loading.PACKAGED_FILE and (in_force := tables.in_force_if_reachable()):
        return in_force.file
    try:
        return loading.load(path).table.file
    except loading.RoutingFileError:
        if in_force := tables.in_force_if_reachable():
            return in_force.file
        raise


def initialise(variables: Mapping[str, str], config: Telemetry, *, role: str, only_print: bool) -> Report:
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
        {"role": name, "setting": setting, "password": passwords.get(name)}
        for name, setting in ((writer, URL), (reader, REPORT_URL))
    ]
    return {"table": config.table, "created": created, "roles": roles}


def findings(variables: Mapping[str, str], config: Telemetry) -> Iterator[tuple[str, str, str]]:
    """For `doctor`: a result, what was found, and the mend."""
    try:
        database: Any = open_database(variables, config)
        with contextlib.closing(database):
            layout = database.layout()
            rights = {"INSERT"} if isinstance(database, Sqlite) else database.rights()
        with contextlib.closing(PastIncidents(variables, config)) as incidents:
            keeps_incidents = incidents.is_in_the_main_database()
    except DatabaseError as error:
        yield "failed", error.cause, error.mend
        return
    if "INSERT" not in rights:
        yield "failed", f"this role may not insert into {config.table}", "Use the role that `db init` makes."
        return
    yield "ok", f"calls go to {database.path if isinstance(database, Sqlite) else config.table}", ""
    if rights != {"INSERT"}:
        yield "warning", "this role can also change or delete rows", "Use the append-only role that `db init` makes."
    if not keeps_incidents:
        found = "this role has no table for incidents, so they are kept in SQLite on the record worker's machine"
        yield "warning", found, "Run `notif-router db init` again, as an administrator. It alters no table."
    if layout.missing:
        mend = "Map each in telemetry.columns, to a column or to null."
        yield "warning", f"the table has no column for {', '.join(layout.missing)}", mend
    if not layout.has_unique_call_id:
        yield "warning", "there is no unique call_id, so a crash can duplicate rows", "Add a unique column for it."
    if layout.demanding:
        found = f"{', '.join(layout.demanding)} may not be null, so some rows will be refused"
        yield "warning", found, "Drop NOT NULL there: a failed call has no tokens and no cost."

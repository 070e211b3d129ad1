"""The tables that are ours alone, unlike that of calls: those of incidents and of runs."""

import contextlib
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Self

from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry import ddl
from notif_router.telemetry.database import URL, Database, DatabaseError, quoted
from notif_router.telemetry.opening import default_path, open_database
from notif_router.telemetry.sqlite import Sqlite


class OwnTables:
    """A role that was made for the calls alone can make no table. Until `db init` has, the rows go to SQLite."""

    names: tuple[str, ...]

    def __init__(self, variables: Mapping[str, str], config: Telemetry) -> None:
        self._main = open_database(variables, config, to_read=not variables.get(URL))
        self._local = self._main if isinstance(self._main, Sqlite) else Sqlite(default_path(), config)

    def to_write(self) -> Database:
        """Raises DatabaseError."""
        database = self._main if self.is_in_the_main_database() else self._local
        if database is self._local:
            self._make(database)
        return database

    def to_read(self) -> list[Database]:
        """Raises DatabaseError. The one with the newer rows comes last."""
        self._make(self._local)
        if self._main is not self._local and self.is_in_the_main_database():
            return [self._local, self._main]
        return [self._local]

    def is_in_the_main_database(self) -> bool:
        proofs: tuple[Callable[[Database], None], ...] = (self._probe, self._make)
        return self._main is self._local or any(_succeeds(prove, self._main) for prove in proofs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for database in (self._main, self._local):
            with contextlib.suppress(DatabaseError):
                database.close()

    def _probe(self, database: Database) -> None:
        for name in self.names:
            database.execute(f"SELECT 1 FROM {table_in(database, name)} LIMIT 0")

    def _make(self, database: Database) -> None:
        for name in self.names:
            for statement in ddl.create_own_table(name, table_in(database, name)):
                database.execute(
                    statement.replace("timestamptz", "text") if isinstance(database, Sqlite) else statement
                )


def table_in(database: Database, name: str) -> str:
    return quoted(name) if isinstance(database, Sqlite) else ddl.own_table_name(database.config, name)


def as_time(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC)


def _succeeds(prove: Callable[[Database], None], database: Database) -> bool:
    try:
        prove(database)
    except DatabaseError as error:
        if not error.is_not_set_up:
            raise
        return False
    return True

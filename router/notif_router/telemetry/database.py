"""The table of calls, in SQLite or PostgreSQL. A table that exists already is never altered."""

import contextlib
import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from notif_router import settings
from notif_router.model.calls import COLUMNS
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.rows import Row

URL = "ROUTER_DATABASE_URL"
REPORT_URL = "ROUTER_REPORT_DATABASE_URL"


class DatabaseError(Exception):
    """The words never hold a password or a row."""

    def __init__(self, cause: str, mend: str = "", *, is_about_a_row: bool = False) -> None:
        super().__init__(f"{cause}. {mend}" if mend else cause)
        self.cause = cause
        self.mend = mend
        self.is_about_a_row = is_about_a_row


@dataclass(frozen=True)
class Layout:
    # Our name for each column that the table has, and its own.
    columns: dict[str, str]
    # Those that it lacks, and that the routing file does not leave out on purpose.
    missing: list[str]
    has_unique_call_id: bool
    # Its columns that need a value which we cannot always give.
    demanding: list[str]


@dataclass(frozen=True)
class Column:
    is_unique: bool
    is_required: bool
    has_default: bool


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def column_names(config: Telemetry) -> dict[str, str]:
    """The table's name for each of our columns, without those that the routing file leaves out."""
    names = {ours: config.columns.get(ours, ours) for ours in COLUMNS}
    return {ours: theirs for ours, theirs in names.items() if theirs}


class Database(ABC):
    placeholder: str
    table: str

    def __init__(self, config: Telemetry) -> None:
        self.config = config

    @abstractmethod
    def session(self) -> contextlib.AbstractContextManager[Any]:
        """A cursor in a transaction. Raises DatabaseError."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _columns(self, cursor: Any) -> dict[str, Column]:
        """Raises DatabaseError when there is no such table."""

    def _value(self, value: object) -> object:
        return value

    def _sql(self, text: str) -> str:
        """`text` has NUL where each value goes."""
        return text.replace("\0", self.placeholder)

    def layout(self) -> Layout:
        with self.session() as cursor:
            return self._layout(cursor)

    def insert(self, rows: Sequence[Row]) -> None:
        with self.session() as cursor:
            columns = self._layout(cursor).columns
            names, values = ", ".join(map(quoted, columns.values())), ", ".join("\0" * len(columns))
            # With no target, because naming one would need the right to read that column.
            statement = self._sql(f"INSERT INTO {self.table} ({names}) VALUES ({values}) ON CONFLICT DO NOTHING")
            cursor.executemany(statement, [[self._value(row[name]) for name in columns] for row in rows])

    def select(self, wanted: Sequence[str], since: datetime) -> Iterator[Row]:
        """A column that the table lacks reads as null."""
        with self.session() as cursor:
            columns = self._layout(cursor).columns
            if "called_at" not in columns:
                raise DatabaseError("the table has no time column", 'Map "called_at" in telemetry.columns.')
            names = ", ".join(quoted(columns[name]) if name in columns else "NULL" for name in wanted)
            statement = self._sql(f"SELECT {names} FROM {self.table} WHERE {quoted(columns['called_at'])} >= \0")
            rows = getattr(cursor, "stream", cursor.execute)(statement, [self._value(since)])
            yield from (dict(zip(wanted, row, strict=True)) for row in rows)

    def _layout(self, cursor: Any) -> Layout:
        found, wanted = self._columns(cursor), column_names(self.config)
        spelt = {name.lower(): name for name in found} | {name: name for name in found}
        columns = {}
        for ours, theirs in wanted.items():
            name = spelt.get(theirs) or spelt.get(theirs.lower())
            if name:
                columns[ours] = name
        missing = [ours for ours in wanted if ours not in columns]
        # Writing on without a column that was asked for by name would lose its values in silence.
        mapped = [wanted[ours] for ours in missing if ours in self.config.columns]
        if mapped:
            raise DatabaseError(f"{self.config.table} has no column {', '.join(mapped)}", "Correct telemetry.columns.")
        if not columns:
            raise DatabaseError(f"{self.config.table} has none of our columns", "Map them in telemetry.columns.")
        # A type with a space in it has a constraint, NOT NULL or PRIMARY KEY, so we always give that column a value.
        always_given = {theirs for ours, theirs in columns.items() if " " in COLUMNS[ours] or ours == "attempts"}
        demanding = [
            name
            for name, column in found.items()
            if column.is_required and name not in always_given and (name in columns.values() or not column.has_default)
        ]
        return Layout(columns, missing, "call_id" in columns and found[columns["call_id"]].is_unique, demanding)


class Sqlite(Database):
    placeholder = "?"

    def __init__(self, path: str, config: Telemetry) -> None:
        super().__init__(config)
        self.path = path
        self._name = config.table.rpartition(".")[2]
        self.table = quoted(self._name)
        self._connection: sqlite3.Connection | None = None

    @contextlib.contextmanager
    def session(self) -> Iterator[sqlite3.Cursor]:
        try:
            self._connection = self._connection or self._open()
            with self._connection:
                yield self._connection.cursor()
        except (sqlite3.Error, OSError) as error:
            self.close()
            is_about_a_row = isinstance(error, sqlite3.IntegrityError | sqlite3.DataError)
            raise DatabaseError(f"{self.path}: {error}", is_about_a_row=is_about_a_row) from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _open(self) -> sqlite3.Connection:
        settings.make_private_folder(os.path.dirname(self.path))
        connection = sqlite3.connect(self.path, timeout=2)
        if not connection.execute("SELECT 1 FROM pragma_table_info(?)", [self._name]).fetchone():
            names = column_names(self.config)
            kinds = {
                ours: kind.replace("uuid", "text").replace("timestamptz", "text") for ours, kind in COLUMNS.items()
            }
            columns = ", ".join(f"{quoted(theirs)} {kinds[ours]}" for ours, theirs in names.items())
            script = f"PRAGMA journal_mode=WAL; BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS {self.table} ({columns});"
            if "called_at" in names:
                index = quoted(f"{self._name}_time")
                script += f"CREATE INDEX IF NOT EXISTS {index} ON {self.table} ({quoted(names['called_at'])});"
            connection.executescript(script + "COMMIT;")
        return connection

    def _columns(self, cursor: Any) -> dict[str, Column]:
        unique = cursor.execute(
            'SELECT min(c.name) FROM pragma_index_list(?) i, pragma_index_info(i.name) c WHERE i."unique" '
            "GROUP BY i.name HAVING count(*) = 1",
            [self._name],
        ).fetchall()
        found = cursor.execute('SELECT name, "notnull", dflt_value, pk FROM pragma_table_info(?)', [self._name])
        return {
            name: Column((name,) in unique, bool(needed), bool(default or key)) for name, needed, default, key in found
        }

    def _value(self, value: object) -> object:
        return value.isoformat(timespec="milliseconds") if isinstance(value, datetime) else value

"""The table of calls, in SQLite or PostgreSQL. A table that exists already is never altered."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from notif_router.model.calls import COLUMNS
from notif_router.routing.llm_schema import Telemetry
from notif_router.support.phrases import Phrase, joined
from notif_router.telemetry.rows import Row

URL = "ROUTER_DATABASE_URL"
REPORT_URL = "ROUTER_REPORT_DATABASE_URL"


class DatabaseError(Exception):
    """The words never hold a password or a row."""

    def __init__(
        self, cause: str, mend: str = "", *, is_about_a_row: bool = False, is_not_set_up: bool = False
    ) -> None:
        super().__init__(joined(cause, mend, by=". "))
        self.cause = cause
        self.mend = mend
        self.is_about_a_row = is_about_a_row
        # A table or a right is missing.
        self.is_not_set_up = is_not_set_up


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
    # The aggregate that joins texts with a separator.
    join_texts: str
    # Differs from one table to another, and holds no password.
    identity: str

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

    @abstractmethod
    def _by_stretch(
        self, cursor: Any, time: str, edges: list[datetime], selected: list[str], keys: int
    ) -> list[Sequence[Any]]:
        """The rows are grouped by the first `keys` of `selected`."""

    def _value(self, value: object) -> object:
        return value

    def _sql(self, text: str) -> str:
        """`text` has NUL where each value goes."""
        return text.replace("\0", self.placeholder)

    def layout(self) -> Layout:
        with self.session() as cursor:
            return self._layout(cursor)

    def insert(self, rows: Sequence[Row]) -> None:
        columns = self.layout().columns
        names, values = ", ".join(map(quoted, columns.values())), ", ".join("\0" * len(columns))
        # With no target, because naming one would need the right to read that column.
        statement = f"INSERT INTO {self.table} ({names}) VALUES ({values}) ON CONFLICT DO NOTHING"
        self.execute_for_each(statement, ([row[name] for name in columns] for row in rows))

    def by_stretch(self, edges: Sequence[float], keys: Sequence[str], sums: Sequence[str]) -> list[Sequence[Any]]:
        """Group the calls between each two edges by `keys`. A row has its stretch's index, the keys, then the sums.

        `sums` are SQL, with our columns' names in braces. A column that the table lacks reads as null.
        """
        with self.session() as cursor:
            names = self._names_in_sql(cursor)
            selected = [names[key] for key in keys] + [expression.format(**names) for expression in sums]
            times = [datetime.fromtimestamp(edge, UTC) for edge in edges]
            return self._by_stretch(cursor, names["called_at"], times, selected, len(keys))

    def has_more_calls_than(self, number: int, since: float, until: float) -> bool:
        with self.session() as cursor:
            time = self._names_in_sql(cursor)["called_at"]
        statement = f"SELECT 1 FROM {self.table} WHERE {time} >= \0 AND {time} < \0 LIMIT 1 OFFSET {number}"
        return bool(self.execute(statement, [datetime.fromtimestamp(edge, UTC) for edge in (since, until)]))

    def latest_calls(self, source: str, since: float, columns: Sequence[str], most: int) -> list[Any]:
        with self.session() as cursor:
            names = self._names_in_sql(cursor)
        selected, time = ", ".join(names[column] for column in columns), names["called_at"]
        statement = f"SELECT {selected} FROM {self.table} WHERE {time} >= \0 AND {names['source']} = \0"
        return self.execute(
            f"{statement} ORDER BY {time} DESC LIMIT {most}", [datetime.fromtimestamp(since, UTC), source]
        )

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """`statement` has NUL where each value goes."""
        with self.session() as cursor:
            cursor.execute(self._sql(statement), [self._value(value) for value in values])
            return cursor.fetchall() if cursor.description else []

    def execute_for_each(self, statement: str, rows: Iterable[Iterable[object]]) -> None:
        with self.session() as cursor:
            cursor.executemany(self._sql(statement), [[self._value(value) for value in row] for row in rows])

    def _names_in_sql(self, cursor: Any) -> dict[str, str]:
        columns = self._layout(cursor).columns
        if "called_at" not in columns:
            raise DatabaseError(Phrase("the table has no time column"), Phrase('Map "called_at" in telemetry.columns.'))
        return {ours: quoted(columns[ours]) if ours in columns else "CAST(NULL AS text)" for ours in COLUMNS}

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
            raise DatabaseError(
                Phrase("{table} has no column {names}", table=self.config.table, names=", ".join(mapped)),
                Phrase("Correct telemetry.columns."),
            )
        if not columns:
            raise DatabaseError(
                Phrase("{table} has none of our columns", table=self.config.table),
                Phrase("Map them in telemetry.columns."),
            )
        # A type with a space in it has a constraint, NOT NULL or PRIMARY KEY, so we always give that column a value.
        always_given = {theirs for ours, theirs in columns.items() if " " in COLUMNS[ours] or ours == "attempts"}
        demanding = [
            name
            for name, column in found.items()
            if column.is_required and name not in always_given and (name in columns.values() or not column.has_default)
        ]
        return Layout(columns, missing, "call_id" in columns and found[columns["call_id"]].is_unique, demanding)

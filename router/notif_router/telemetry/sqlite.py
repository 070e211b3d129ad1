"""The table of calls in SQLite, which is made at first use."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from notif_router import settings
from notif_router.model.calls import COLUMNS
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.database import Column, Database, DatabaseError, column_names, quoted


class Sqlite(Database):
    placeholder = "?"
    join_texts = "group_concat"

    def __init__(self, path: str, config: Telemetry) -> None:
        super().__init__(config)
        self.path = path
        self._name = config.table.rpartition(".")[2]
        self.table = quoted(self._name)
        self.identity = f"{path} {self._name}"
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

    def _by_stretch(
        self, cursor: Any, time: str, edges: list[datetime], selected: list[str], keys: int
    ) -> list[Sequence[Any]]:
        # SQLite groups by sorting, so many small queries are quicker than a large one.
        statement = f"SELECT ?, {', '.join(selected)} FROM {self.table} WHERE {time} >= ? AND {time} < ?"
        if keys:
            statement += " GROUP BY " + ", ".join(str(2 + key) for key in range(keys))
        stretches = enumerate(pairwise(map(self._value, edges)))
        return [row for index, ends in stretches for row in cursor.execute(statement, [index, *ends])]

    def _value(self, value: object) -> object:
        return value.isoformat(timespec="milliseconds") if isinstance(value, datetime) else value

"""The table of incidents. Redis forgets one within a week, and this keeps it for 13 months."""

import contextlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from notif_router.limits import PAST_INCIDENTS_SECONDS
from notif_router.model.incidents.past_incident import PastIncident
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry import ddl
from notif_router.telemetry.database import URL, Database, DatabaseError, quoted
from notif_router.telemetry.opening import default_path, open_database
from notif_router.telemetry.sqlite import Sqlite

_COLUMNS = [quoted(name) for name in PastIncident._fields]
_FIRST_TIME = PastIncident._fields.index("first_seen")
_TIMES = slice(_FIRST_TIME, _FIRST_TIME + 5)


class PastIncidents:
    """A role that was made for the calls alone can make no table. Until `db init` has, the rows go to SQLite."""

    def __init__(self, variables: Mapping[str, str], config: Telemetry) -> None:
        self._main = open_database(variables, config, to_read=not variables.get(URL))
        self._local = self._main if isinstance(self._main, Sqlite) else Sqlite(default_path(), config)

    def save(self, rows: Sequence[PastIncident], now: float) -> None:
        """Raises DatabaseError."""
        database = self._main if self.is_in_the_main_database() else self._local
        if database is self._local:
            _make_table(database)
        table, values = _table_in(database), ", ".join("\0" * len(_COLUMNS))
        changes = ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[1:])
        statement = f"INSERT INTO {table} ({', '.join(_COLUMNS)}) VALUES ({values})"
        database.execute_for_each(f"{statement} ON CONFLICT (episode_id) DO UPDATE SET {changes}", rows)
        database.execute(f"DELETE FROM {table} WHERE last_seen < \0", [_time(now - PAST_INCIDENTS_SECONDS)])

    def seen_since(self, since: float) -> list[PastIncident]:
        """Raises DatabaseError. Where both databases have an episode, the newer row comes last."""
        _make_table(self._local)
        rows = _select(self._local, since)
        if self._main is not self._local and self.is_in_the_main_database():
            rows += _select(self._main, since)
        return rows

    def is_in_the_main_database(self) -> bool:
        if self._main is self._local:
            return True
        for prove in (_probe_table, _make_table):
            try:
                prove(self._main)
            except DatabaseError as error:
                if not error.is_not_set_up:
                    raise
            else:
                return True
        return False

    def close(self) -> None:
        for database in (self._main, self._local):
            with contextlib.suppress(DatabaseError):
                database.close()


def _table_in(database: Database) -> str:
    return quoted(ddl.INCIDENT_TABLE) if isinstance(database, Sqlite) else ddl.incident_table_name(database.config)


def _probe_table(database: Database) -> None:
    database.execute(f"SELECT 1 FROM {_table_in(database)} LIMIT 0")


def _make_table(database: Database) -> None:
    for statement in ddl.create_incident_table(_table_in(database)):
        database.execute(statement.replace("timestamptz", "text") if isinstance(database, Sqlite) else statement)


def _select(database: Database, since: float) -> list[PastIncident]:
    table = _table_in(database)
    # Redis knows only of a return within a week.
    earlier = (
        f"SELECT 1 FROM {table} AS other WHERE other.incident_id = it.incident_id AND other.first_seen < it.first_seen"
    )
    columns = ", ".join(_COLUMNS).replace('"came_back"', f"came_back OR EXISTS ({earlier})")
    rows = database.execute(f"SELECT {columns} FROM {table} AS it WHERE last_seen >= \0", [_time(since)])
    return list(map(_from_sqlite if isinstance(database, Sqlite) else PastIncident._make, rows))


def _from_sqlite(row: Sequence[Any]) -> PastIncident:
    values = list(row)
    values[_TIMES] = [text and datetime.fromisoformat(text) for text in row[_TIMES]]
    return PastIncident._make(values)


def _time(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC)

"""The table of incidents. Redis forgets one within a week, and this keeps it for 13 months."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from notif_router.limits import PAST_INCIDENTS_SECONDS
from notif_router.model.incidents.past_incident import Particulars, PastIncident
from notif_router.telemetry.database import Database, quoted
from notif_router.telemetry.ddl import HOUR_TABLE, INCIDENT_TABLE
from notif_router.telemetry.own_tables import OwnTables, as_time, table_in
from notif_router.telemetry.sqlite import Sqlite

_COLUMNS = [quoted(name) for name in PastIncident._fields]
_FIRST_TIME = PastIncident._fields.index("first_seen")
_TIMES = slice(_FIRST_TIME, _FIRST_TIME + 5)


class PastIncidents(OwnTables):
    names = (INCIDENT_TABLE,)

    def save(self, rows: Sequence[PastIncident], now: float) -> None:
        """Raises DatabaseError."""
        _save(self.to_write(), INCIDENT_TABLE, PastIncident._fields, rows, now)

    def seen_since(self, since: float) -> list[PastIncident]:
        """Raises DatabaseError. Where both databases have an episode, the newer row comes last."""
        return [row for database in self.to_read() for row in _select(database, since)]

    def episodes(self, most: int) -> dict[str, int]:
        """Raises DatabaseError. How many each fault has had, for those that were seen last."""
        counts: Counter[str] = Counter()
        for database in self.to_read():
            query = f"SELECT incident_id, count(*) FROM {table_in(database, INCIDENT_TABLE)} GROUP BY incident_id"
            rows = database.execute(f"{query} ORDER BY max(last_seen) DESC LIMIT {most}")
            counts |= Counter({row[0]: row[1] for row in rows})
        return counts


class PastHours(OwnTables):
    """Each method raises DatabaseError."""

    names = (HOUR_TABLE,)

    def save(self, rows: Sequence[Particulars], now: float) -> None:
        _save(self.to_write(), HOUR_TABLE, Particulars._fields, rows, now)

    def seen_since(self, since: float) -> list[Particulars]:
        query = "SELECT episode_id, last_seen, kind, hours FROM {} WHERE last_seen >= \0"
        found = (it.execute(query.format(table_in(it, HOUR_TABLE)), [as_time(since)]) for it in self.to_read())
        return [Particulars._make(row) for rows in found for row in rows]


def _save(database: Database, name: str, fields: Sequence[str], rows: Sequence[Sequence[object]], now: float) -> None:
    table, columns, values = table_in(database, name), list(map(quoted, fields)), ", ".join("\0" * len(fields))
    changes = ", ".join(f"{column} = excluded.{column}" for column in columns[1:])
    statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})"
    database.execute_for_each(f"{statement} ON CONFLICT (episode_id) DO UPDATE SET {changes}", rows)
    database.execute(f"DELETE FROM {table} WHERE last_seen < \0", [as_time(now - PAST_INCIDENTS_SECONDS)])


def _select(database: Database, since: float) -> list[PastIncident]:
    table = table_in(database, INCIDENT_TABLE)
    # Redis knows only of a return within a week.
    earlier = (
        f"SELECT 1 FROM {table} AS other WHERE other.incident_id = it.incident_id AND other.first_seen < it.first_seen"
    )
    columns = ", ".join(_COLUMNS).replace('"came_back"', f"came_back OR EXISTS ({earlier})")
    rows = database.execute(f"SELECT {columns} FROM {table} AS it WHERE last_seen >= \0", [as_time(since)])
    return list(map(PastIncident._make, _with_times_read(rows) if isinstance(database, Sqlite) else rows))


def _with_times_read(rows: list[Any]) -> Iterator[tuple[Any, ...]]:
    """SQLite keeps a time as text. A column at a time is quicker than a row at a time."""
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    columns[_TIMES] = [[text and datetime.fromisoformat(text) for text in column] for column in columns[_TIMES]]
    return zip(*columns, strict=True)

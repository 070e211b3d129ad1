"""The table of what people have noted about each fault. Posts read a copy in Redis."""

from collections.abc import Sequence

from notif_router.limits import PAST_INCIDENTS_SECONDS
from notif_router.telemetry.ddl import NOTE_TABLE
from notif_router.telemetry.own_tables import OwnTables, as_time, table_in


class PastNotes(OwnTables):
    """Each method raises DatabaseError."""

    names = (NOTE_TABLE,)

    def save(self, rows: Sequence[tuple[str, float, str]]) -> None:
        """Each is an incident's id, the time of its latest note, and its memory as JSON."""
        database = self.to_write()
        statement = f"INSERT INTO {table_in(database, NOTE_TABLE)} (incident_id, noted_at, memory) VALUES (\0, \0, \0)"
        changes = "noted_at = excluded.noted_at, memory = excluded.memory"
        values = [(key, as_time(at), memory) for key, at, memory in rows]
        database.execute_for_each(f"{statement} ON CONFLICT (incident_id) DO UPDATE SET {changes}", values)

    def read(self, now: float) -> list[tuple[str, str]]:
        """The old ones are deleted first."""
        rows = []
        for database in self.to_read():
            table = table_in(database, NOTE_TABLE)
            database.execute(f"DELETE FROM {table} WHERE noted_at < \0", [as_time(now - PAST_INCIDENTS_SECONDS)])
            rows += [(key, memory) for key, memory in database.execute(f"SELECT incident_id, memory FROM {table}")]
        return rows

"""The SQL that sets the tables up."""

from notif_router.model.calls import COLUMNS
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.database import column_names, quoted

INCIDENT_TABLE = "notif_router_incidents"
_INCIDENT_COLUMNS = """
    episode_id text PRIMARY KEY,
    incident_id text NOT NULL,
    group_id text,
    channel text NOT NULL,
    event text NOT NULL,
    source text NOT NULL,
    severity text NOT NULL,
    title text NOT NULL,
    events bigint NOT NULL,
    came_back boolean NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen timestamptz NOT NULL,
    opened_at timestamptz,
    acknowledged_at timestamptz,
    resolved_at timestamptz,
    resolved_by text
"""


def table_name(config: Telemetry) -> str:
    return ".".join(map(quoted, config.table.split(".", 1)))


def _schema(config: Telemetry) -> str | None:
    schema, dot, _ = config.table.partition(".")
    return quoted(schema) if dot else None


def create_table(config: Telemetry) -> list[str]:
    names, table = column_names(config), table_name(config)
    columns = ",\n".join(f"    {quoted(theirs)} {COLUMNS[ours]}" for ours, theirs in names.items())
    schema = _schema(config)
    statements = []
    if schema:
        statements.append(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    statements.append(f"CREATE TABLE {table} (\n{columns}\n)")
    if "called_at" in names:
        statements.append(f"CREATE INDEX ON {table} ({quoted(names['called_at'])})")
    return statements


def incident_table_name(config: Telemetry) -> str:
    return ".".join(filter(None, (_schema(config), quoted(INCIDENT_TABLE))))


def create_incident_table(table: str) -> list[str]:
    return [
        f"CREATE TABLE IF NOT EXISTS {table} ({_INCIDENT_COLUMNS})",
        f"CREATE INDEX IF NOT EXISTS {INCIDENT_TABLE}_time ON {table} (last_seen)",
        f"CREATE INDEX IF NOT EXISTS {INCIDENT_TABLE}_returns ON {table} (incident_id, first_seen)",
    ]


def grants(config: Telemetry, writer: str, reader: str) -> list[str]:
    table, schema, writer, reader = table_name(config), _schema(config), quoted(writer), quoted(reader)
    usage = [f"GRANT USAGE ON SCHEMA {schema} TO {writer}, {reader}"] if schema else []
    incidents = incident_table_name(config)
    return [
        *usage,
        f"GRANT INSERT ON {table} TO {writer}",
        f"GRANT SELECT ON {table} TO {reader}",
        # An incident's row changes until it is resolved, and is deleted when it is old.
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON {incidents} TO {writer}",
        f"GRANT SELECT ON {incidents} TO {reader}",
    ]


def script(config: Telemetry, writer: str, reader: str) -> str:
    roles = [f"CREATE ROLE {quoted(role)} LOGIN" for role in (writer, reader)]
    statements = [
        *create_table(config),
        *create_incident_table(incident_table_name(config)),
        *roles,
        *grants(config, writer, reader),
    ]
    return "".join(f"{statement};\n" for statement in statements) + "-- Then give each role a password: \\password\n"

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
RUN_TABLE, RUN_CALL_TABLE = "notif_router_runs", "notif_router_run_calls"
_RUN_COLUMNS = """
    job text NOT NULL,
    run text NOT NULL,
    shown_as text NOT NULL,
    started_at timestamptz NOT NULL,
    outcome text NOT NULL,
    seconds double precision,
    items bigint,
    link text,
    calls bigint NOT NULL,
    cost double precision,
    PRIMARY KEY (job, run)
"""
_RUN_CALL_COLUMNS = """
    run text NOT NULL,
    call_id text NOT NULL,
    called_at timestamptz NOT NULL,
    cost double precision,
    PRIMARY KEY (run, call_id)
"""
HOUR_TABLE = "notif_router_incident_hours"
_HOUR_COLUMNS = """
    episode_id text PRIMARY KEY,
    last_seen timestamptz NOT NULL,
    kind text NOT NULL,
    hours text NOT NULL
"""
NOTE_TABLE = "notif_router_notes"
_NOTE_COLUMNS = """
    incident_id text PRIMARY KEY,
    noted_at timestamptz NOT NULL,
    memory text NOT NULL
"""
# Each with its columns and its indexes.
_OWN_TABLES = {
    INCIDENT_TABLE: (_INCIDENT_COLUMNS, {"time": "last_seen", "returns": "incident_id, first_seen"}),
    RUN_TABLE: (_RUN_COLUMNS, {"time": "job, started_at"}),
    RUN_CALL_TABLE: (_RUN_CALL_COLUMNS, {}),
    HOUR_TABLE: (_HOUR_COLUMNS, {"time": "last_seen"}),
    NOTE_TABLE: (_NOTE_COLUMNS, {}),
}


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


def own_table_name(config: Telemetry, name: str) -> str:
    return ".".join(filter(None, (_schema(config), quoted(name))))


def create_own_table(name: str, table: str) -> list[str]:
    columns, indexes = _OWN_TABLES[name]
    made = [f"CREATE INDEX IF NOT EXISTS {name}_{index} ON {table} ({keys})" for index, keys in indexes.items()]
    return [f"CREATE TABLE IF NOT EXISTS {table} ({columns})", *made]


def create_own_tables(config: Telemetry) -> list[str]:
    return [statement for name in _OWN_TABLES for statement in create_own_table(name, own_table_name(config, name))]


def grants(config: Telemetry, writer: str, reader: str) -> list[str]:
    table, schema, writer, reader = table_name(config), _schema(config), quoted(writer), quoted(reader)
    usage = [f"GRANT USAGE ON SCHEMA {schema} TO {writer}, {reader}"] if schema else []
    own = ", ".join(own_table_name(config, name) for name in _OWN_TABLES)
    return [
        *usage,
        f"GRANT INSERT ON {table} TO {writer}",
        f"GRANT SELECT ON {table} TO {reader}",
        # The row of an incident or a run changes until it has ended, and is deleted when it is old.
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON {own} TO {writer}",
        f"GRANT SELECT ON {own} TO {reader}",
    ]


def script(config: Telemetry, writer: str, reader: str) -> str:
    roles = [f"CREATE ROLE {quoted(role)} LOGIN" for role in (writer, reader)]
    statements = [
        *create_table(config),
        *create_own_tables(config),
        *roles,
        *grants(config, writer, reader),
    ]
    return "".join(f"{statement};\n" for statement in statements) + "-- Then give each role a password: \\password\n"

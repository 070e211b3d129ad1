"""The SQL that sets the table up in PostgreSQL."""

from notif_router.model.calls import COLUMNS
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.database import column_names, quoted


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


def grants(config: Telemetry, writer: str, reader: str) -> list[str]:
    table, schema, writer, reader = table_name(config), _schema(config), quoted(writer), quoted(reader)
    usage = [f"GRANT USAGE ON SCHEMA {schema} TO {writer}, {reader}"] if schema else []
    return [*usage, f"GRANT INSERT ON {table} TO {writer}", f"GRANT SELECT ON {table} TO {reader}"]


def script(config: Telemetry, writer: str, reader: str) -> str:
    roles = [f"CREATE ROLE {quoted(role)} LOGIN" for role in (writer, reader)]
    statements = [*create_table(config), *roles, *grants(config, writer, reader)]
    return "".join(f"{statement};\n" for statement in statements) + "-- Then give each role a password: \\password\n"

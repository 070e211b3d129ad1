"""The table of calls in PostgreSQL, written with no right but INSERT."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict

from notif_router.masking import mask_text
from notif_router.routing.llm_schema import Telemetry
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip
from notif_router.telemetry import ddl
from notif_router.telemetry.database import Column, Database, DatabaseError, quoted

# A database that hangs must not hold the worker for ever.
_PATIENCE = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
# The catalogue is open to every role, whereas information_schema shows only what a role may use.
_COLUMNS = """
    SELECT attname,
           EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique AND indpred IS NULL
                   AND attnum = ANY (indkey) AND (indnkeyatts = 1 OR relkind = 'p')),
           attnotnull,
           atthasdef OR attidentity <> ''
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped
"""


class Postgres(Database):
    placeholder = "%s"
    join_texts = "string_agg"

    def __init__(self, url: str, setting: str, config: Telemetry) -> None:
        super().__init__(config)
        self.table = ddl.table_name(config)
        self.identity = f"{mask_text(url)} {self.table}"
        self._url = url
        self._setting = setting
        self._connection: psycopg.Connection[Any] | None = None

    @contextlib.contextmanager
    def session(self) -> Iterator[psycopg.Cursor[Any]]:
        try:
            self._connection = self._connection or self._connect()
            with self._connection.transaction(), self._connection.cursor() as cursor:
                yield cursor
        except psycopg.Error as error:
            failure = self._failure(error)
            if not failure.is_about_a_row:
                self.close()
            raise failure from None
        except UnicodeError:
            raise DatabaseError(
                Phrase("the database's encoding cannot hold a name"), Phrase("Check telemetry.table and its columns.")
            ) from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def initialise(self, writer: str, reader: str) -> tuple[bool, dict[str, str]]:
        """Gives whether the table was made, and the password of each role that was."""
        with self.session() as cursor:
            is_new = not cursor.execute(_COLUMNS, [self.table]).fetchall()
            known = {name for (name,) in cursor.execute("SELECT rolname FROM pg_roles")}
            passwords = {role: secrets.token_urlsafe(24) for role in (writer, reader) if role not in known}
            for role, password in passwords.items():
                # Hashed here, so that the server's log cannot show it.
                hashed = cursor.connection.pgconn.encrypt_password(password.encode(), role.encode()).decode()
                cursor.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(sql.Identifier(role), hashed))
            statements = ddl.create_table(self.config) if is_new else []
            statements += ddl.create_own_tables(self.config)
            for statement in statements + ddl.grants(self.config, writer, reader):
                cursor.execute(statement)
            # An existing table may number its rows with a sequence.
            query = "SELECT pg_get_serial_sequence(%s, attname) FROM pg_attribute WHERE attrelid = to_regclass(%s)"
            query += " AND attnum > 0 AND NOT attisdropped"
            for (sequence,) in cursor.execute(query, [self.table] * 2).fetchall():
                if sequence:
                    cursor.execute(f"GRANT USAGE ON SEQUENCE {sequence} TO {quoted(writer)}")
        return is_new, passwords

    def rights(self) -> set[str]:
        with self.session() as cursor:
            query = "SELECT r FROM unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) r WHERE has_table_privilege(%s, r)"
            return {right for (right,) in cursor.execute(query, [self.table])}

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            options: dict[str, Any] = _PATIENCE | conninfo_to_dict(self._url)
        except psycopg.Error:
            mend = Phrase("Write it as postgresql://user:password@host:5432/database.")
            raise DatabaseError(Phrase("{setting} cannot be read", setting=self._setting), mend) from None
        # Nothing is prepared, so that a pooler in transaction mode works too.
        connection = psycopg.connect(**options, autocommit=True, prepare_threshold=None)
        if connection.info.encoding == "ascii":
            # SQL_ASCII stores whatever it is given, and psycopg would read its texts as bytes.
            connection.close()
            options["client_encoding"] = "utf8"
            return psycopg.connect(**options, autocommit=True, prepare_threshold=None)
        return connection

    def _value(self, value: object) -> object:
        """A database in LATIN1 gets a question mark for each character that it cannot hold."""
        if isinstance(value, str) and not value.isascii() and self._connection:
            encoding = self._connection.info.encoding
            return value.encode(encoding, "replace").decode(encoding)
        return value

    def _sql(self, text: str) -> str:
        return super()._sql(text.replace("%", "%%"))

    def _by_stretch(
        self, cursor: Any, time: str, edges: list[datetime], selected: list[str], keys: int
    ) -> list[Sequence[Any]]:
        statement = (
            f"SELECT width_bucket(CAST({time} AS timestamptz), \0) - 1, {', '.join(selected)} FROM {self.table} "
            f"WHERE {time} >= \0 AND {time} < \0 GROUP BY {', '.join(str(1 + key) for key in range(1 + keys))}"
        )
        return list(cursor.execute(self._sql(statement), [edges, edges[0], edges[-1]]))

    def _columns(self, cursor: Any) -> dict[str, Column]:
        found = {name: Column(*facts) for name, *facts in cursor.execute(_COLUMNS, [self.table])}
        if not found:
            raise DatabaseError(
                Phrase("there is no table {table}", table=self.config.table),
                Phrase("Make it with `notif-router db init`."),
            )
        return found

    def _failure(self, error: psycopg.Error) -> DatabaseError:
        # The first line alone: the others repeat the row.
        cause = clip(mask_text(str(error).partition("\n")[0]), 250).rstrip(".")
        if isinstance(error, psycopg.DataError | psycopg.IntegrityError | errors.RaiseException):
            return DatabaseError(cause, Phrase("`notif-router doctor` checks the table."), is_about_a_row=True)
        if isinstance(error, errors.InsufficientPrivilege):
            mend = Phrase(
                "The worker needs INSERT, `report` needs SELECT (ROUTER_REPORT_DATABASE_URL), and `db init` an owner."
            )
            return DatabaseError(cause, mend, is_not_set_up=True)
        if isinstance(error, errors.UndefinedTable | errors.InvalidSchemaName):
            return DatabaseError(cause, Phrase("Make it with `notif-router db init`."), is_not_set_up=True)
        if isinstance(error, psycopg.OperationalError):
            return DatabaseError(cause, Phrase("Check that PostgreSQL is up, and {setting}.", setting=self._setting))
        return DatabaseError(cause, Phrase("Check telemetry.columns against the table."))

"""Choose the database that the settings name."""

import os
import re
from collections.abc import Mapping

from notif_router import settings
from notif_router.routing.llm_schema import Telemetry
from notif_router.support.phrases import Phrase
from notif_router.telemetry.database import REPORT_URL, URL, Database, DatabaseError
from notif_router.telemetry.sqlite import Sqlite


def default_path() -> str:
    return os.path.join(settings.home(), "telemetry.sqlite3")


def sqlite_path(url: str) -> str | None:
    """None when the URL is PostgreSQL's."""
    if url and not url.startswith("sqlite:///"):
        return None
    return os.path.abspath(url.removeprefix("sqlite:///") or default_path())


def open_database(variables: Mapping[str, str], config: Telemetry, *, to_read: bool = False) -> Database:
    """Connects at first use."""
    setting = REPORT_URL if to_read and variables.get(REPORT_URL) else URL
    url = variables.get(setting, "").strip()
    if path := sqlite_path(url):
        return Sqlite(path, config)
    try:
        from notif_router.telemetry.postgres import Postgres
    except ImportError:
        raise DatabaseError(
            Phrase("PostgreSQL's driver is not installed"), Phrase("Install notif-router's `postgres` extra.")
        ) from None
    # SQLAlchemy's spelling names a driver too.
    return Postgres(re.sub(r"^postgres(?:ql)?\+\w+://", "postgresql://", url), setting, config)

"""A backup is ROUTER_HOME as a .tar.gz, with one more folder for what lives outside it."""

import json
from collections.abc import Mapping

OUTSIDE = "outside"
DOT_ENV = f"{OUTSIDE}/.env"
ROUTING_FILE = f"{OUTSIDE}/routing.json"
DATABASE = f"{OUTSIDE}/database.sqlite3"


def as_dot_env(values: Mapping[str, str]) -> str:
    lines = "".join(f"{name}={json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
    # A .env expands `${` even in quotes, and has no escape. So "$" is written as the default of an unset name.
    return lines.replace("${", "${:-$}{")

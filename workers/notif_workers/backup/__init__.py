"""A backup is ROUTER_HOME as a .tar.gz, with one more folder for what lives outside it."""

import json
from collections.abc import Mapping

OUTSIDE = "outside"
DOT_ENV = f"{OUTSIDE}/.env"
ROUTING_FILE = f"{OUTSIDE}/routing.json"
DATABASE = f"{OUTSIDE}/database.sqlite3"


def as_dot_env(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())

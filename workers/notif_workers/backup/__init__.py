"""A backup is ROUTER_HOME as a .tar.gz, with one more folder for what lives outside it."""

OUTSIDE = "outside"
DOT_ENV = f"{OUTSIDE}/.env"
ROUTING_FILE = f"{OUTSIDE}/routing.json"
DATABASE = f"{OUTSIDE}/database.sqlite3"

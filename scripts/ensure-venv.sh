#!/bin/sh
# Usage: ensure-venv.sh FOLDER REQUIREMENT
# Installs another program in a virtual environment of its own, since its pins may clash with ours.
set -eu
[ -e "$1/done" ] && exit 0
echo "Installing $2 in $1."
.venv/bin/python -m venv "$1"
"$1/bin/pip" install -q "$2"
touch "$1/done"

#!/bin/sh
# Prints the name of a Python that is 3.11 or later.
for python in python3 python3.14 python3.13 python3.12 python3.11 python; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "$python"
        exit 0
    fi
done
echo "No Python 3.11 or later is on PATH. Install one, or run: make PYTHON=/path/to/python" >&2
exit 1

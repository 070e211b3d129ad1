#!/bin/sh
# Makes redis-server available to the virtual environment, unless it is on PATH already.
set -u
venv="$(pwd)/.venv"
have() { command -v "$1" >/dev/null 2>&1; }

if have redis-server || have valkey-server; then exit 0; fi

# Debian's redis-tools holds the server under another name. Its redis-server package would add a system service.
from_debian() {
    have apt-get || return 1
    sudo=""
    if [ "$(id -u)" != 0 ]; then have sudo && sudo=sudo || return 1; fi
    echo "redis-server is not on PATH: installing it from Debian's packages."
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq redis-tools >/dev/null &&
        ln -sf /usr/bin/redis-check-rdb "$venv/bin/redis-server"
}

from_homebrew() {
    have brew || return 1
    echo "redis-server is not on PATH: installing it with Homebrew."
    brew install redis && ln -sf "$(brew --prefix redis)/bin/redis-server" "$venv/bin/redis-server"
}

from_conda_forge() {
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        echo "redis-server is not on PATH: installing it from conda-forge, in .venv/redis."
        "$conda" create -q -y -p "$venv/redis" --override-channels -c conda-forge redis-server >/dev/null &&
            ln -sf "$venv/redis/bin/redis-server" "$venv/bin/redis-server" && return 0
    done
    return 1
}

if from_debian || from_homebrew || from_conda_forge; then
    exec "$venv/bin/redis-server" --version
fi
echo "Could not install redis-server with apt-get, Homebrew or conda. Install Redis or Valkey 6.2 or later, then try again." >&2
exit 1

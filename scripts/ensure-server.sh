#!/bin/sh
# Usage: ensure-server.sh redis|postgresql|chromium|ntfy|node|alertmanager
# Makes a server's programs available to the virtual environment, unless the machine has them already.
set -u
venv="$(pwd)/.venv"
have() { command -v "$1" >/dev/null 2>&1; }

case "$1" in
redis)
    if have redis-server || have valkey-server; then exit 0; fi
    # Debian's redis-tools holds the server under another name. Its redis-server package would add a system service.
    programs=redis-server debian=redis-tools homebrew=redis conda_forge=redis-server
    ;;
postgresql)
    if have initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then exit 0; fi
    programs="postgres initdb" debian=postgresql homebrew=postgresql@17 conda_forge=postgresql
    ;;
chromium)
    if have chromedriver; then exit 0; fi
    programs=chromedriver debian=chromium-driver homebrew=chromedriver conda_forge=""
    ;;
ntfy)
    if have ntfy; then exit 0; fi
    programs=ntfy debian="" homebrew="" conda_forge=ntfy
    ;;
node)
    if have node && have npm; then exit 0; fi
    programs="node npm" debian=npm homebrew=node conda_forge=nodejs
    ;;
alertmanager)
    if have prometheus-alertmanager || have alertmanager; then exit 0; fi
    programs=alertmanager debian=prometheus-alertmanager homebrew="" conda_forge=""
    ;;
esac
name=${programs%% *}

link_from() {
    for program in $programs; do ln -sf "$1/$program" "$venv/bin/$program" || return 1; done
}

from_debian() {
    [ -n "$debian" ] && have apt-get || return 1
    sudo=""
    if [ "$(id -u)" != 0 ]; then have sudo && sudo=sudo || return 1; fi
    echo "$name is not on PATH: installing it from Debian's packages."
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq -o DPkg::Lock::Timeout=120 "$debian" >/dev/null || return 1
    [ "$name" != redis-server ] || ln -sf /usr/bin/redis-check-rdb "$venv/bin/redis-server"
}

from_homebrew() {
    [ -n "$homebrew" ] && have brew || return 1
    echo "$name is not on PATH: installing it with Homebrew."
    brew install "$homebrew" && link_from "$(brew --prefix "$homebrew")/bin"
}

from_conda_forge() {
    [ -n "$conda_forge" ] || return 1
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        echo "$name is not on PATH: installing it from conda-forge, in .venv/$conda_forge."
        "$conda" create -q -y -p "$venv/$conda_forge" --override-channels -c conda-forge "$conda_forge" >/dev/null &&
            link_from "$venv/$conda_forge/bin" && return 0
    done
    return 1
}

from_debian || from_homebrew || from_conda_forge || {
    echo "Could not install $name with apt-get, Homebrew or conda. Install it, then try again." >&2
    exit 1
}

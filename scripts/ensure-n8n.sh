#!/bin/sh
# Usage: ensure-n8n.sh FOLDER
# Installs n8n there, with the Node.js that it needs from conda-forge.
set -eu
[ -e "$1/done" ] && exit 0
conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Installing n8n needs micromamba, mamba or conda, for Node.js 24." >&2
    exit 1
}
echo "Installing n8n in $1."
mkdir -p "$1"
cd "$1"
"$conda" create -q -y -p ./node24 --override-channels -c conda-forge nodejs=24 >/dev/null
PATH="$PWD/node24/bin:$PATH"
echo '{"private": true}' >package.json
# Without install scripts nothing is fetched from outside the registry, so SQLite's driver is built here.
npm install --ignore-scripts --no-audit --no-fund --save-exact n8n@2.41.1
CPATH="$PWD/node24/include" CFLAGS=-O0 CXXFLAGS=-O0 npm_config_nodedir="$PWD/node24" \
    npm_config_build_from_source=true npm rebuild sqlite3
touch done

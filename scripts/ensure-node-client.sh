#!/bin/sh
# Installs OpenAI's client for Node in .venv/node, for the gateway's tests.
set -eu
[ -d .venv/node/node_modules/openai ] && exit 0
mkdir -p .venv/node
npm install --silent --prefix .venv/node --ignore-scripts --no-audit --no-fund --save-exact openai@6.30.1

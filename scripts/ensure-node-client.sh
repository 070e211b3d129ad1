#!/bin/sh
# Installs OpenAI's client and Sentry's SDK for Node in .venv/node, for the tests.
set -eu
[ -d .venv/node/node_modules/openai ] && [ -d .venv/node/node_modules/@sentry/node ] && exit 0
mkdir -p .venv/node
npm install --silent --prefix .venv/node --ignore-scripts --no-audit --no-fund --save-exact \
    openai@6.30.1 @sentry/node@11.27.0

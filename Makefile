PYTHON ?= $(shell sh scripts/find-python.sh)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run demo test test-lowest test-tls test-valkey test-n8n test-hermes test-llama lint timelines chaos bench profile setup dev-setup redis postgresql chromium ntfy node alertmanager pins phrases schema snapshots

run: setup
	@exec $(BIN)/notif-router up

demo: setup
	@$(BIN)/notif-router demo

# Most tests wait on other processes, so more runners than cores pays.
test: dev-setup postgresql chromium ntfy node alertmanager
	@sh scripts/ensure-node-client.sh
	$(BIN)/pytest -q -n 4 --dist worksteal

# The main job and the producer, with each dependency at the lowest version that pyproject.toml allows.
# Some of those have no wheels for later Pythons: if one fails to build, add PYTHON=python3.11.
LOWEST := .venv/lowest
test-lowest: $(LOWEST)/installed redis
	$(LOWEST)/bin/pytest -q -n 2 --dist worksteal \
		tests/service/producer/test_producer.py tests/service/producer/test_handlers.py tests/service/cli/test_installing.py \
		tests/service/delivery/test_delivery.py::test_events_reach_their_channels_and_each_can_be_explained \
		tests/service/delivery/test_delivery.py::test_a_job_cannot_run_other_code \
		tests/service/web/test_api.py::test_the_library_works_over_http_spool_included

test-tls:
	TEST_REDIS_TLS=1 $(MAKE) test

# Needs micromamba.
test-valkey: dev-setup
	@test -d .venv/valkey || micromamba create -q -y -p .venv/valkey --override-channels -c conda-forge valkey-server
	@mkdir -p .venv/valkey/as-redis && ln -sf ../bin/valkey-server .venv/valkey/as-redis/redis-server
	TEST_REDIS_PATH="$(CURDIR)/.venv/valkey/as-redis" $(MAKE) test

# Installs n8n in .venv/n8n on first use: 3 GB and several minutes.
N8N ?= $(CURDIR)/.venv/n8n
test-n8n: dev-setup
	@sh scripts/ensure-n8n.sh "$(N8N)"
	N8N_FOLDER="$(N8N)" $(BIN)/pytest -q tests/n8n

# Installs Hermes in .venv/hermes on first use.
HERMES ?= $(CURDIR)/.venv/hermes
test-hermes: dev-setup
	@sh scripts/ensure-venv.sh "$(HERMES)" hermes-agent==0.19.0
	HERMES_FOLDER="$(HERMES)" $(BIN)/pytest -q tests/hermes

# Installs llama.cpp and a model of 260 MB in .venv/llama on first use.
LLAMA ?= $(CURDIR)/.venv/llama
test-llama: dev-setup
	@sh scripts/ensure-llama.sh "$(LLAMA)"
	LLAMA_FOLDER="$(LLAMA)" $(BIN)/pytest -q -s tests/llama

lint: dev-setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# 2,000 random timelines with fresh seeds. SEED=17 COUNT=1 repeats one.
timelines: dev-setup
	SEED=$(SEED) COUNT=$(COUNT) $(BIN)/python -m tests.promises

SEEDS ?= 1 2 3
EVENTS ?= 100000
chaos: dev-setup postgresql
	EVENTS=$(EVENTS) $(BIN)/python -m tests.chaos $(SEEDS)

LITELLM ?= $(CURDIR)/.venv/litellm
bench: dev-setup alertmanager
	@case "$(ONLY)" in "" | *gateway*) sh scripts/ensure-venv.sh "$(LITELLM)" 'litellm[proxy]==1.108.22' ;; esac
	LITELLM_FOLDER="$(LITELLM)" $(BIN)/python -m benchmarks $(ONLY)

profile: dev-setup
	$(BIN)/python -m benchmarks.profiles

setup: .venv/installed redis
dev-setup: .venv/dev-installed redis

redis postgresql chromium ntfy node alertmanager: .venv/installed
	@sh scripts/ensure-server.sh $@

.venv/installed: requirements.txt pyproject.toml
	@test -x $(BIN)/pip || { python="$(PYTHON)"; test -n "$$python" && "$$python" -m venv .venv; }
	@echo "Installing the pinned dependencies in .venv"
	@$(BIN)/pip install -q -r requirements.txt
	@$(BIN)/pip install -q --no-deps -e .
	@# pip does this for a wheel. Without it, each start compiles our code again if PYTHONDONTWRITEBYTECODE is set.
	@$(BIN)/python -m compileall -q router workers
	@touch $@

.venv/dev-installed: requirements-dev.txt .venv/installed
	@echo "Installing the test tools in .venv"
	@$(BIN)/pip install -q -r requirements-dev.txt
	@touch $@

$(LOWEST)/installed: requirements-lowest.txt pyproject.toml | .venv/installed
	@echo "Installing the lowest versions in $(LOWEST)"
	@$(PYTHON) -m venv --clear $(LOWEST)
	@$(LOWEST)/bin/pip install -q -r requirements-lowest.txt
	@$(LOWEST)/bin/pip install -q --no-deps -e .
	@touch $@

# Needs uv. The lowest versions go without hiredis, so that redis-py's own parser is tested too.
PIN := uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate --all-extras pyproject.toml
pins:
	$(PIN) -o requirements.txt
	$(PIN) --group dev -c requirements.txt -o requirements-dev.txt
	$(PIN) --group lowest --no-emit-package hiredis --resolution lowest-direct --upgrade -o requirements-lowest.txt

# NEW=de starts a language.
phrases: setup
	$(BIN)/python scripts/phrases.py $(NEW)

schema: setup
	$(BIN)/python -m notif_router.routing.json_schema > config/routage_notifs.schema.json

snapshots: dev-setup
	$(BIN)/python -m tests.unit.transports.test_payloads

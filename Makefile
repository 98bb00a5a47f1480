.DEFAULT_GOAL := help
.PHONY: help setup tools chromium check check-python check-javascript test test-console-units test-fresh test-upgrade test-installs test-alerts test-firefox test-nginx test-integrations test-model demo docs bench chaos lock

# Programs that `make setup` had to take from micromamba are in .tools.
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# The tests start Python hundreds of times, which is slow with no bytecode.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
# Two for each core, since tests spend half of their time waiting for other processes.
TESTERS := $(shell expr 2 \* $$(getconf _NPROCESSORS_ONLN))
TEST := $(BIN)/python -m pytest --numprocesses $(TESTERS) --maxprocesses 8 --dist loadfile --no-loadscope-reorder
HELPERS := sandbox_helpers
# With its folders, whose times change when a file is removed.
HELPER_SOURCES := $(shell find $(HELPERS)/flowcall_helpers/src) \
	$(wildcard $(HELPERS)/*.mjs $(HELPERS)/tsconfig.json $(HELPERS)/flowcall_helpers/*.d.ts)
KERNEL := $(HELPERS)/flowcall_helpers/bundles/kernel.js
MODEL := .venv/SmolLM2-360M-Instruct.gguf
SELENIUM := selenium==4.51.0
CONSOLE := api/flowcall_api/console
CONSOLE_SOURCES := $(shell find $(CONSOLE)/src ! -name generated.d.ts) $(CONSOLE)/index.html $(CONSOLE)/vite.config.mjs
CONSOLE_PAGE := api/flowcall_api/static/index.html
API_TYPES := $(CONSOLE)/src/api/generated.d.ts
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-17s %s\n", $$1, $$2 }' Makefile

setup: .venv/.project $(HELPERS)/node_modules/.bundled $(API_TYPES) $(CONSOLE_PAGE) examples/typescript/node_modules/.installed ## install what is missing or has changed

check: check-python check-javascript ## run the linters and type checkers

check-python: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

check-javascript: setup
	cd $(HELPERS) && npm run --silent check
	cd $(CONSOLE) && npm run --silent check

test: ## run every check and test; ARGS go to pytest
	@$(MAKE) --no-print-directory --jobs 3 check test-console-units chromium
	$(TEST) $(ARGS)
	$(if $(ARGS),,@$(MAKE) --no-print-directory test-fresh)

test-console-units: setup
	cd $(CONSOLE) && npm test --silent

test-fresh: setup ## run the sandbox's tests with a fresh isolate for each call; part of `make test`
	$(TEST) --fresh-isolates \
		$(addprefix tests/integration/,sandbox/test_limits.py sandbox/test_steps.py runtime helpers modules/test_packages.py) $(ARGS)

test-upgrade: setup ## go on from what the released version stored; part of `make test`
	$(BIN)/python -m pytest tests/upgrade $(ARGS)

test-installs: setup ## follow the tutorial with flowcall from a wheel, and from a git URL
	scripts/try_installs.sh $(ARGS)

test-alerts: ## try the example alert rules in Prometheus's own tester
	@scripts/tools.sh promtool
	env promtool test rules tests/alerts.yml

test-firefox: setup $(BIN)/uv ## try the console's main paths in Firefox
	@scripts/tools.sh firefox
	$(BIN)/uv run --quiet --no-project --python $(BIN)/python --with $(SELENIUM) \
		python -m pytest tests/firefox/check_console.py $(ARGS)

test-nginx: setup chromium ## try the console's Live behind nginx
	@scripts/tools.sh nginx
	$(BIN)/python -m pytest tests/console/check_nginx.py $(ARGS)

test-integrations: setup $(BIN)/uv ## try a flow behind the real agent frameworks, and the voice platforms' SDKs
	$(BIN)/python -m pytest tests/agents/check_agents.py $(ARGS)

test-model: setup $(MODEL) ## try the reply helpers and the agent on a small real model (downloads 730 MB)
	@scripts/tools.sh llama
	MODEL_FILE=$(MODEL) $(BIN)/python -m pytest --capture=no tests/real_model/check_*.py

$(MODEL): scripts/fetch_model.py | $(BIN)/uv
	$(BIN)/uv run --quiet --script $< HuggingFaceTB/SmolLM2-360M-Instruct $@

demo: setup ## send an example through a private Redis and a worker
	@$(BIN)/python examples/search_customer/demo.py

docs: setup ## write the manual's pages that are made from the code
	$(BIN)/python -m scripts.reference
	cd $(HELPERS) && npm run --silent docs

bench: setup benchmarks/workerd/node_modules/.installed ## measure beside stock RQ workers and workerd; ARGS="--quick round_trip" picks
	@$(BIN)/python -m benchmarks $(ARGS)

chaos: setup ## run mixed calls while processes are killed, and Redis fills and fails over
	@$(BIN)/python -m benchmarks.chaos $(ARGS)

lock: $(BIN)/uv ## regenerate the Python lock files; ARGS=--upgrade moves the pins
	$(COMPILE) $(ARGS) pyproject.toml --extra tracing --output-file requirements.lock
	$(COMPILE) $(ARGS) pyproject.toml --extra dev --extra tracing --constraints requirements.lock \
		--output-file requirements-dev.lock

tools:
	@scripts/tools.sh install

# After `tools`, since only one package manager can run at a time.
chromium: tools
	@scripts/tools.sh chromium

$(BIN)/python: | tools
	"$$(scripts/tools.sh python)" -m venv --clear .venv

$(BIN)/uv: | $(BIN)/python
	$(PIP) install uv

.venv/.dependencies: requirements-dev.lock $(BIN)/python
	$(PIP) install --no-deps --requirement requirements-dev.lock
	@touch $@

.venv/.project: pyproject.toml .venv/.dependencies \
		| $(HELPERS)/node_modules/.installed $(CONSOLE)/node_modules/.installed
	$(PIP) install --no-deps --editable .
	@touch $@

%/node_modules/.installed: %/package.json %/package-lock.json | tools
	cd $* && npm ci --include=dev --no-audit --no-fund
	@touch $@

# This and the console's page wait for the project's own install, which builds them too.
$(HELPERS)/node_modules/.bundled: $(HELPERS)/node_modules/.installed $(HELPER_SOURCES) $(KERNEL) | .venv/.project
	cd $(HELPERS) && npm run --silent build
	@touch $@

# Only the type checker reads these, so a wheel is built without them.
$(API_TYPES): .venv/.project $(CONSOLE)/node_modules/.installed scripts/openapi.py \
		$(shell find api/flowcall_api engine worker -name node_modules -prune -o -name '*.py' -print) \
		| $(HELPERS)/node_modules/.bundled
	$(BIN)/python -m scripts.openapi > .venv/openapi.json
	cd $(CONSOLE) && npm run --silent types -- $(CURDIR)/.venv/openapi.json

$(CONSOLE_PAGE): $(CONSOLE)/node_modules/.installed $(CONSOLE_SOURCES) | .venv/.project
	cd $(CONSOLE) && npm run --silent build

# With no recipe, it only makes the rule above run when the bundles are gone.
$(KERNEL):

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Further extras for `make test`. With `make test EXTRAS=test-all`, the tests of every engine and adapter run too.
EXTRAS ?= test

.PHONY: example test test-warehouse lowest lint docs bench clean

example: $(VENV)/.installed
	$(BIN)/pipeline-eval check examples/animals/gate.yaml

test: $(VENV)/.installed-$(EXTRAS)
	$(BIN)/pytest $(ARGS)

# The engine suite on the warehouse in WAREHOUSE_URL, in a scratch schema. Give its driver as in EXTRAS=test,snowflake.
test-warehouse: $(VENV)/.installed-$(EXTRAS)
	$(BIN)/pytest -p tests.engines.own_warehouse --tb=short tests/engines $(ARGS)

# With each required library at its lower bound, in an environment of its own.
lowest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	PATH="$(abspath $(BIN)):$$PATH" LOWEST_VENV=$(VENV)/lowest tests/lowest.sh $(ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the manual's tables of keys, metrics and commands from the code.
docs: $(VENV)/.installed
	$(BIN)/python docs/tables.py

# In an environment of its own, since the peers hold some libraries back.
bench:
	$(MAKE) VENV=$(VENV)/bench $(VENV)/bench/.installed-bench
	$(VENV)/bench/bin/python benchmarks/run.py $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info .*_cache examples/*/out

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

# Needs only Python 3.11+ and make. Everything else goes into .tools/ and .venv/.

PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python .venv --constraints constraints.txt --editable .

.PHONY: help demo test test-all test-quick lint format references wheel lock clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

demo: .venv/.runtime ## Build the example and serve it; ARGS go to `lineage demo`
	$(BIN)/lineage demo $(ARGS)

test: .venv/.development ## Run the tests; ARGS go to pytest
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not long" $(ARGS)

test-all: .venv/.development ## Run the long tests too
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-quick: .venv/.development ## Run the quick tests, on the embedded store alone
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow and not long" $(ARGS)

lint: .venv/.development ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

format: .venv/.development ## Format the code, and fix what ruff can
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

references: .venv/.development ## Write docs/schema.graphql and docs/commands.md from the code
	$(BIN)/python scripts/write_references.py

wheel: $(UV) ## Build the source archive, and the wheel from it, into dist/
	$(UV) build --quiet --clear --python $(PYTHON)

lock: $(UV) ## Pin versions in constraints.txt; ARGS=--upgrade moves them on
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --all-extras --group dev pyproject.toml \
		--output-file constraints.txt $(ARGS)

clean: ## Remove tools and builds; the catalog in .lineage/ stays
	rm -rf .tools .venv dist

$(UV):
	$(PYTHON) scripts/install_uv.py .tools

$(BIN)/python: | $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python $(UV)
	@echo "Installing lineage into .venv"
	@$(INSTALL)
	@touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/python $(UV)
	@echo "Installing lineage, its extras and the test tools into .venv"
	@$(INSTALL) --requirements pyproject.toml --all-extras --group dev
	@touch $@ .venv/.runtime

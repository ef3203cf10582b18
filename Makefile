PYTHON ?= python3
BIN := .venv/bin
# pip compiles what it installs, but not an editable project.
COMPILE := $(BIN)/python -m compileall -q core console

.PHONY: demo test check bench screenshots

demo: .venv/.runtime
	$(BIN)/rootward demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto

check: test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.dev
	$(COMPILE)
	$(BIN)/python -m tests.bench $(ARGS)

screenshots: .venv/.dev
	$(BIN)/python -m tests.console.screenshots

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	$(COMPILE)
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(COMPILE)
	touch $@ .venv/.runtime

PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-cluster lint

setup: .venv/.ready

.venv/.ready: pyproject.toml $(wildcard requirements*.txt)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev,copilot]'
	touch $@

demo: setup
	@$(BIN)/warmgate demo

test: setup
	$(BIN)/pytest -q
	$(BIN)/python -m tests.on_postgres -q -m races

test-cluster: setup
	$(BIN)/pytest -q tests/cluster

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

PYTHON ?= python3
BIN := .venv/bin
# Many tests wait on other processes, so there are more workers than the two cores that they must fit.
PARALLEL ?= -n 3 --dist loadfile
FAULTS := faults-points faults-launches faults-launches-postgres faults-outages

.PHONY: setup demo test test-slow test-postgres test-package test-cluster sweep bench bench-full lint
.PHONY: faults $(FAULTS)

setup: .venv/.ready

.venv/.ready: pyproject.toml $(wildcard requirements*.txt)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev,copilot]'
	$(BIN)/python -m compileall -q adminui agenthost
	touch $@

demo: setup
	@$(BIN)/warmgate demo

test: setup
	$(BIN)/pytest -q $(PARALLEL) -m "not slow"
	$(BIN)/python -m tests.on_postgres -q -m races

test-slow: setup
	$(BIN)/pytest -q $(PARALLEL) -m slow

test-postgres: setup
	$(BIN)/python -m tests.on_postgres -q $(PARALLEL)

test-package: setup
	$(BIN)/pytest -q tests/package

test-cluster: setup
	$(BIN)/pytest -q tests/cluster

sweep: setup
	SWEEP=1 $(BIN)/pytest -q -rP --show-capture=stdout tests/leaks tests/guards
	SWEEP=1 $(BIN)/python -m tests.on_postgres -q tests/guards/test_bad_input.py
	$(BIN)/pytest -q tests/leaks/breakages.py
	$(BIN)/pytest -q -p tests.leaks.everywhere --ignore tests/leaks --ignore tests/guards

bench: setup
	$(BIN)/python -m benchmarks $(BENCH)

bench-full: setup
	$(BIN)/python -m benchmarks --full $(BENCH)

# Each part spends much of its time waiting on other processes, so they run side by side.
faults: setup
	$(MAKE) --jobs --keep-going --output-sync $(FAULTS)

faults-outages: setup
	$(BIN)/pytest -v -rP --show-capture=stdout tests/faults/long_outages.py tests/faults/long_full_disk.py

faults-points: setup
	$(BIN)/pytest -v tests/faults/long_every_point.py

faults-launches: setup
	$(BIN)/pytest -v tests/faults/long_launches.py

faults-launches-postgres: setup
	$(BIN)/python -m tests.on_postgres -v tests/faults/long_launches.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

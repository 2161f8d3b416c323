PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-installs lint install

run: install
	$(BIN)/flavormix serve

# Idle BLAS threads would otherwise spin on the other process's core.
test: install .venv/installed-dev
	$(BIN)/python -m compileall -q flavormix_core pages
	OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --numprocesses 2 --dist worksteal

test-installs: install .venv/installed-dev
	$(BIN)/pytest -m installs

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/installed
	$(BIN)/flavormix setup

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

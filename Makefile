PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint pytest bench

demo: .venv/.installed
	$(BIN)/paretobot run looping-maze

test: lint pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/.installed-dev
	@$(BIN)/python tests/helpers/browsing.py
	PATH="$$PATH:$(CURDIR)/.venv/micropython/bin" $(BIN)/pytest -n auto --dist worksteal

bench: .venv/.installed-dev
	for name in everywhere maze lanes legged robot_files own_files large_studies teams clusters search control; do $(BIN)/python benchmarks/$$name.py || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@ .venv/.installed

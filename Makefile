PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint wheel-check bench

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/mbrl-train algorithm=second_order env=inverted_pendulum experiment=demo

test: .venv/installed
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/installed
	.ci/check-install $(BIN)/python

bench: .venv/installed
	$(BIN)/python experiments/bench/run.py $(ARGS)

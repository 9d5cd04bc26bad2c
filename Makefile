PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install

.PHONY: demo test lint wheel-check bench

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --no-compile -c constraints.txt -e '.[dev]'
	@# pip would use one core for this. Like pip, go on if a library ships a file that is not Python 3.
	-$(BIN)/python -W ignore -m compileall -qq -j0 -x /tests/ .venv/lib mbrl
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

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install demo test lint bench

install: $(READY)

$(READY): pyproject.toml constraints.txt benchmarks/peers.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	$(BIN)/python -m pip install --quiet --no-deps -r benchmarks/peers.txt
	touch $@

demo: $(READY)
	$(BIN)/lava-sgn demo $(if $(DATA),"$(DATA)")

test: $(READY)
	$(BIN)/lava-sgn install-lava
	$(BIN)/python -m pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/inference.py
	$(BIN)/python benchmarks/cwt.py

PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.installed
AVX2 := $(BIN)/python benchmarks/avx2.py

.PHONY: install demo test test-avx2 lint bench bench-avx2

install: $(READY)

$(READY): pyproject.toml constraints.txt benchmarks/peers.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,video]"
	$(BIN)/python -m pip install --quiet --no-deps -r benchmarks/peers.txt
	touch $@

demo: $(READY)
	$(BIN)/lava-sgn demo $(if $(DATA),"$(DATA)")

test: $(READY)
	$(BIN)/lava-sgn install-lava
	$(BIN)/python -m pytest -n 2

# The tests of training once more, as on a processor that has only AVX2.
test-avx2: $(READY)
	$(AVX2) $(BIN)/python -m pytest -n 2 tests/lava_sgn tests/test_docs.py --ignore tests/lava_sgn/data

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.inference
	$(BIN)/python -m benchmarks.accelerate
	$(BIN)/python benchmarks/cwt.py

bench-avx2: $(READY)
	$(AVX2) $(MAKE) bench

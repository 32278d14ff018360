PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install demo test test-avx2 lint bench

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

# The tests of training once more, in float32, as on a processor that has only AVX2.
test-avx2: $(READY)
	ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 \
		$(BIN)/python -m pytest -n 2 tests/lava_sgn tests/test_docs.py --ignore tests/lava_sgn/data

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/inference.py
	$(BIN)/python benchmarks/accelerate.py
	$(BIN)/python benchmarks/cwt.py

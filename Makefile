PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo install test test-quick test-avx2 lint docs

demo: install
	$(BIN)/python -m snakemake --cores $(CORES)

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint requirements.txt --editable '.[dev]'
	touch $@

test: install
	$(PYTEST)

test-quick: install
	$(PYTEST) -m 'not slow'

# PyTorch's convolutions use other kernels on a CPU without AVX-512.
test-avx2: install
	ONEDNN_MAX_CPU_ISA=AVX2 $(PYTEST) tests/unit/networks/test_training.py tests/unit/networks/test_extractor.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/python -m snakefmt --check Snakefile workflow/rules
	$(BIN)/python -m snakemake --lint

docs: install
	$(BIN)/python docs/generate.py

PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
# Tests run side by side, so each takes one thread.
PYTEST := OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto

.PHONY: run planted-leak test test-slow test-lowest test-newest lint

run: .venv/.base  ## Run the study that params.yaml describes.
	.venv/bin/dvc repro
	@echo "The report of this run is plots/report.html"
	@echo "To see what a finished study says, open plots/planted-leak.html: synthetic data with a planted leak"

planted-leak: .venv/.base  ## Make plots/planted-leak.html again, in a temporary study.
	.venv/bin/python -m benchmarks.planted_leak

test: .venv/.dev  ## The quick tests.
	$(PYTEST) -m "not slow"

test-slow: .venv/.dev  ## The tests that run DVC, servers, a browser, pretrained models or the wheel.
	$(PYTEST) -m slow

# The quick tests and one whole pipeline, on the lowest or the newest versions that pyproject.toml allows.
# The S3 tests stay out: their mock server would lift some of those versions.
RESOLUTION_lowest := lowest-direct
RESOLUTION_newest := highest
test-lowest test-newest: test-%: .venv/.dev
	uv venv --clear --python .venv/bin/python .venv/$*
	uv pip install --python .venv/$* --resolution $(RESOLUTION_$*) --editable '.[dask,encoders,reference,text]'
	uv pip install --python .venv/$* hypothesis playwright pytest pytest-xdist rouge-score sacrebleu xlsxwriter
	OMP_NUM_THREADS=1 .venv/$*/bin/pytest --numprocesses auto -m "not slow or versions" --ignore tests/pipeline/test_sharing.py

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "controlarm needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable .
	touch $@

.venv/.dev: .venv/.base
	.venv/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

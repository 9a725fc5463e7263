# Every target makes its own environment in .venv, from the versions pinned in requirements.txt.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DOCS_READY := .venv/.docs-ready
PIN := uv pip compile --universal --python-version 3.11 --fork-strategy fewest \
	--no-header --no-annotate --quiet

.PHONY: demo test test-newest lint docs check-docs bench calibration pins

demo: $(READY)
	$(BIN)/climreg demo

# Each core has a worker already, so further BLAS threads would only wait and spin.
test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto

# The wheel, on the newest Python and libraries. Needs micromamba.
test-newest:
	bash .ci/newest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site, in site/. It runs every example, and a warning is an error.
docs: $(DOCS_READY)
	$(BIN)/python scripts/manual/build.py

# The site in a browser with no network, at a phone's width and a laptop's. Needs chromium.
check-docs: docs
	$(BIN)/python scripts/manual/check.py

bench: $(READY)
	$(BIN)/python benchmarks/speed.py

calibration: $(READY)
	$(BIN)/python benchmarks/real_nulls.py
	$(BIN)/python benchmarks/calibration.py
	$(BIN)/python benchmarks/search_calibration.py
	$(BIN)/python benchmarks/law_calibration.py
	$(BIN)/python benchmarks/hindcast_calibration.py

# Rewrites both files of pins from pyproject.toml. Needs uv. Every Python gets the same versions, so
# that mypy sees the same types.
pins:
	$(PIN) pyproject.toml --all-extras --group dev -o requirements.txt
	$(PIN) --group docs --constraint requirements.txt -o requirements-docs.txt

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"climreg needs Python 3.11 or newer. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation -e .
	@# pip would compile on one core, and all the libraries' own tests too.
	-$(BIN)/python -m compileall -qq -j 0 -x '/tests/' .venv/lib src
	touch $@

$(DOCS_READY): $(READY) requirements-docs.txt
	$(BIN)/python -m pip install --quiet -r requirements-docs.txt
	touch $@

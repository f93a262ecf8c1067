PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: book test setup lint controls test-site lock clean

book: $(READY)  ## execute stale chapters and build _build/html
	$(BIN)/jupyter-book build . --warningiserror --keep-going

test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto

setup: $(READY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

controls: $(READY)  ## break each claim's subject, and see that its verdict flips
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/controls --controls -n auto

test-site: book  ## open every built page in Chromium, which must be on PATH
	$(BIN)/pytest tests/site --site _build/html

lock:  ## regenerate the pinned versions from pyproject.toml; needs uv
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.txt

clean:
	rm -rf _build

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c requirements.txt -e ".[book,cluster,dev]"
	touch $@

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PRODUCT := $(VENV)/.product
INSTALLED := $(VENV)/.installed
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test quick lint install hotspots

run: $(PRODUCT)
	$(BIN)/chainmark run

test: $(INSTALLED)
	$(PYTEST)

quick: $(INSTALLED)
	$(PYTEST) -m 'not slow'

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

hotspots: $(INSTALLED)
	$(BIN)/chainmark profile gaussian-mean --threads 1 --out reports \
		$(addprefix --implementation ,scipy numpy vectorize njit parallel simd) > reports/hotspots.new
	sed '/^Saved in/,$$d; s/ *$$//' reports/hotspots.new > reports/hotspots.txt

install: $(INSTALLED)

$(PRODUCT): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "chainmark needs Python 3.11 or newer; set PYTHON")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(INSTALLED): $(PRODUCT)
	$(INSTALL) '.[dev,peers]'
	touch $@

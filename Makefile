PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: run test lint install hotspots

run: $(INSTALLED)
	$(BIN)/chainmark run

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

hotspots: $(INSTALLED)
	$(BIN)/chainmark profile gaussian-mean --threads 1 --out reports \
		$(addprefix --implementation ,scipy numpy vectorize njit parallel simd) > reports/hotspots.new
	sed '/^Saved in/,$$d; s/ *$$//' reports/hotspots.new > reports/hotspots.txt

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "chainmark needs Python 3.11 or newer; set PYTHON")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,peers]'
	touch $@

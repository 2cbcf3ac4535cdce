PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV := .venv
EXTRAS := train,federate,dev
BIN := $(VENV)/bin

.PHONY: demo test lint install retrain

demo: install
	@$(BIN)/fusionnet demo $(ARGS)

install: $(VENV)/installed

test: $(VENV)/installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

retrain: $(VENV)/installed-dev
	$(BIN)/fusionnet retrain --out fusionnet/model/default

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Python 3.11 to 3.14 is needed; name one with PYTHON=")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	@touch $@ $(VENV)/installed

PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: demo test lint install retrain

demo: install
	@$(BIN)/fusionnet demo $(ARGS)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

retrain: .venv/installed-dev
	$(BIN)/fusionnet retrain --out fusionnet/model/default

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Python 3.11 to 3.14 is needed; name one with PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[train,federate,dev]'
	@touch $@ .venv/installed

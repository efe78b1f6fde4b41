# Each target does its own set-up, in .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint wheel-check benchmark

demo: .venv/base.installed
	$(BIN)/argand demo

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --quiet

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/dev.installed
	bash .ci/check-install

# make benchmark DATA=folder. The peers go in without their dependencies, which include torchvision.
benchmark: .venv/dev.installed
	$(INSTALL) --no-deps --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA))

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[all,dev]"
	touch $@

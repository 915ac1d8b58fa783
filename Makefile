PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo install test test-learning lint

demo: install
	$(BIN)/turncoat audit 8m

install: .venv/.runtime

# The tests spend most of their time compiling programs that run only briefly.
test: .venv/.dev
	JAX_DISABLE_MOST_OPTIMIZATIONS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-learning: .venv/.dev
	$(BIN)/pytest --numprocesses 2 -m learning

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.runtime: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.dev: .venv/.runtime
	$(INSTALL) '.[dev,jaxmarl,pettingzoo,tensorboard,torch]'
	touch $@

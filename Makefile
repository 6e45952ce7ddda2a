PYTHON ?= python3
BIN := .venv/bin
PEERS := .peers/bin/python
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint peers bench

demo: .venv/base.installed
	$(BIN)/hullsight demo

test: lint
	$(BIN)/pytest

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Ultralytics and the other peers live apart, and see the project through a .pth file.
peers: .peers/installed

bench: peers
	$(PEERS) -m benchmarks.inference
	$(PEERS) -m benchmarks.startup
	$(PEERS) -m benchmarks.tracking_speed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

SITE := import site; print(site.getsitepackages()[0])
.peers/installed: benchmarks/peers.txt .venv/dev.installed
	$(PYTHON) -m venv .peers
	echo "import site; site.addsitedir('$$($(BIN)/python -c '$(SITE)')')" \
		> "$$($(PEERS) -c '$(SITE)')/project.pth"
	$(PEERS) -m pip install --quiet --requirement $<
	touch $@

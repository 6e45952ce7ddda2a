PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt
PEERS := .peers/bin/python
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint peers bench counts constraints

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

# The counting referee lies beside the real data sets, which HULLSIGHT_DATA names.
counts: .venv/dev.installed
	$(BIN)/python "$${HULLSIGHT_DATA:?name the folder of real data sets}/../score-counts" \
		$(BIN)/hullsight "$$HULLSIGHT_DATA"/clips/*.mp4

# Counting accuracy on all clips, then the timings on a CPU. SHORT=1 only samples the timings.
bench: counts peers
	$(PEERS) -m benchmarks.inference fast --int8 "$$($(PEERS) -m benchmarks.inputs)" \
		$(if $(SHORT),--turns 1)
	$(PEERS) -m benchmarks.startup $(if $(SHORT),--turns 1)
	$(PEERS) -m benchmarks.side_by_side $(if $(SHORT),stills track load --turns 1 --scale 0.2)
	$(PEERS) -m benchmarks.recordings $(if $(SHORT),--short)
	$(BIN)/python -m benchmarks.growth $(if $(SHORT),folder check --scale 0.02)
	$(BIN)/python -m benchmarks.site_growth $(if $(SHORT),count marina teach --scale 0.02)
ifndef SHORT
	$(BIN)/python -m benchmarks.tracking_load
	$(BIN)/python -m benchmarks.video_sharpness
	$(BIN)/python -m benchmarks.watch_cameras
	$(BIN)/python -m benchmarks.console_log
	$(BIN)/python -m benchmarks.console_uploads
	$(PEERS) -m benchmarks.training_speed speed
endif

# Records the versions in .venv. Run it once the tests pass with newer ones.
constraints:
	$(BIN)/python .ci/constraints.py > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable .
	touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable '.[dev]'
	touch $@

SITE := import site; print(site.getsitepackages()[0])
.peers/installed: benchmarks/peers.txt .venv/dev.installed
	$(PYTHON) -m venv .peers
	echo "import site; site.addsitedir('$$($(BIN)/python -c '$(SITE)')')" \
		> "$$($(PEERS) -c '$(SITE)')/project.pth"
	$(PEERS) -m pip install --quiet --requirement $<
	touch $@

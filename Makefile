PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEMO := build/demo
export ORT_DISABLE_TELEMETRY := 1

.DEFAULT_GOAL := help
.PHONY: help demo test lint test-install test-floors bench constraints

help: ## List these targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED) ## Train, export and score the sample tickets
	$(BIN)/batchcls train jobs/demo/tickets.csv --model $(DEMO)/model --overwrite
	$(BIN)/batchcls export-onnx --model $(DEMO)/model
	$(BIN)/batchcls score jobs/demo/new_tickets.csv $(DEMO)/scored.parquet --model $(DEMO)/model --overwrite
	@$(BIN)/python jobs/demo/show.py $(DEMO)/scored.parquet

test: $(INSTALLED) ## Run the tests; those on real data need BATCHCLS_DATA=folder
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 \
		--dist worksteal --ignore tests/platform

lint: $(INSTALLED) ## Run ruff on everything and strict mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-install: $(INSTALLED) ## Install a wheel and a git URL in clean environments, and use them
	PYTHON=$(PYTHON) bash tests/install.sh

test-floors: $(INSTALLED) ## Test on the oldest libraries that are allowed (needs Java)
	PYTHON=$(PYTHON) bash tests/floors.sh

bench: $(INSTALLED) ## Measure beside the rivals: DATA=folder, and optionally SUITES="corpora ..."
	@test -n "$(DATA)" || { echo "Pass DATA=folder: see docs/benchmarks.md." >&2; exit 2; }
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m compileall -q batchcls
	$(BIN)/python -m benchmarks $(DATA) $(SUITES)

constraints: $(INSTALLED) ## Pin the versions that .venv holds now
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

include tests/platform/platform.mk

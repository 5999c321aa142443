PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Their own requirements exclude our numpy, numba or pandas, on which they run all the same.
UNRESOLVABLE_PEERS := whittlehurst==1.4 stochastic==0.6.0 statsforecast==2.1.1 coreforecast==0.0.20 \
	utilsforecast==0.2.17 fugue==0.9.9 adagio==0.2.6 triad==1.0.4

.PHONY: serve test check-install fuzz lint bench docs tools constraints

serve: $(VENV)/.runtime
	$(BIN)/memlaw serve $(ARGS)

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the source anew.
test: $(VENV)/.dev tools
	$(BIN)/python -m compileall -q core clients service worker
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

# These two are too slow for every change. Run them before a release.
check-install: $(VENV)/.dev
	$(BIN)/pytest tests/release/check_install.py $(ARGS)

fuzz: $(VENV)/.dev
	$(BIN)/pytest tests/release/check_fuzz.py $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(VENV)/.bench tools
	$(BIN)/python -m pip install --quiet --no-deps $(UNRESOLVABLE_PEERS)
	$(BIN)/python -m benchmarks $(ARGS)

# The README is the front page.
docs: $(VENV)/.docs
	rm -rf build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . build/docs $(ARGS)
	cp build/docs/README.html build/docs/index.html

tools:
	tests/get-tools.sh

# Pin the newest releases that resolve together.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --editable ".[dev,bench,docs]" torch==2.13.0
	build/pins/bin/python -m pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools --exclude torch > constraints.txt
	echo "torch==2.13.0" >> constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.dev $(VENV)/.bench $(VENV)/.docs: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@ $(VENV)/.runtime

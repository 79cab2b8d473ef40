PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOCK ?= requirements.lock
PIP := $(BIN)/python -m pip install --quiet $(addprefix --constraint ,$(LOCK))
NEWEST := .venv-newest

.PHONY: install demo test test-newest lock lint benchmark gpu-check

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml $(LOCK)
	$(PYTHON) -m venv $(VENV)
	@echo "Installing wastebench and its libraries into $(VENV). This takes a few minutes, once."
	PYTHONWARNINGS=ignore $(PIP) --editable ".[dev]"
	@touch $@

demo: install
	$(BIN)/wastebench demo

# The browser tests use a Chromium on PATH, or Playwright's. With neither, they are skipped.
test: install
	-@(command -v chromium || command -v chromium-browser || command -v google-chrome) >/dev/null \
		|| $(BIN)/playwright install chromium
	$(BIN)/pytest -n 2 --dist loadfile

# The same tests on the newest release of every library that pyproject.toml allows.
test-newest:
	rm -rf $(NEWEST)
	$(MAKE) test VENV=$(NEWEST) LOCK=

# Pin the versions that have just passed.
lock: test-newest
	echo "# The versions that make install uses. make lock renews them." > $(LOCK)
	$(NEWEST)/bin/python -m pip freeze --exclude-editable >> $(LOCK)

# The checkers cannot follow the folder mapping in pyproject.toml, so they get a built tree.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(PIP) --no-deps --no-compile --target build/checked .
	MYPYPATH=build/checked $(BIN)/mypy -p wastebench
	PYTHONPATH=build/checked $(BIN)/lint-imports
	rm -rf build

# make benchmark DATA=path/to/trashnet
benchmark: install
	$(PIP) --editable ".[benchmarks]"
	$(BIN)/python benchmarks/whole_job.py "$(DATA)"

# make gpu-check [DATA=path/to/trashnet]
gpu-check: install
	$(BIN)/python benchmarks/gpu_check.py $(if $(DATA),--photos "$(DATA)")

BIN := .venv/bin

.PHONY: setup demo lint test-unit test test-slow test-all pins

# uv installs no bytecode. With none cached, each of Ray's processes compiles every library again.
unexport PYTHONDONTWRITEBYTECODE

setup: .venv/compiled

# For commands that run outside make. Some libraries ship files that do not compile.
.venv/compiled: .venv/installed
	$(BIN)/python -m compileall -qq -j0 .venv/lib >/dev/null 2>&1 || true
	touch $@

.venv/installed: pyproject.toml constraints.txt .python-version
	scripts/setup.sh
	touch $@

demo: .venv/installed
	$(BIN)/arcloop up

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-unit: .venv/installed
	$(BIN)/pytest tests/unit -m 'not slow'

test: lint
	$(BIN)/pytest -m 'not slow'

test-slow: .venv/installed
	$(BIN)/pytest -m slow

test-all: test test-slow

pins: .venv/installed
	scripts/update_pins.sh

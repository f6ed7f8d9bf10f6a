# Needs only make and Python 3.11 or newer. uv goes into .tools/, the rest into .venv/.
PYTHON ?= $(shell for python in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& { echo $$python; break; }; done)
UV := .tools/bin/uv
BIN := .venv/bin
LOWEST := .tools/lowest
INSTALLED := .venv/.installed

# Without cached bytecode, every process that a test starts takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run link dev setup gitea test test-all test-postgres test-lowest lint docs screenshots bench drill upgrade-fixture

run: setup
	@exec $(BIN)/hookboard up $(if $(PORT),--port $(PORT)) $(ARGS)

link: setup
	@$(BIN)/hookboard link

dev: setup
	@exec $(BIN)/python -m tests.dev_server $(if $(ARGS),$(ARGS),$(if $(PORT),--port $(PORT)))

setup: $(INSTALLED)

gitea: .tools/bin/gitea

# Three at once on two cores too: many tests mostly wait.
test: setup
	$(BIN)/pytest -n 3 --dist loadfile -m "not slow" $(ARGS)

test-all: setup gitea
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

# The tests that use the database in their own process, on a private PostgreSQL.
test-postgres: setup
	TEST_DATABASE=postgres $(BIN)/pytest -n 2 --dist loadfile -m database $(ARGS)

# The oldest version of each dependency that pyproject.toml allows, and that has a wheel for this Python.
test-lowest: setup
	$(UV) venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(UV) pip compile --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: \
		pyproject.toml --output-file $(LOWEST)/versions.txt
	$(UV) pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/versions.txt --editable . --group dev
	$(LOWEST)/bin/pytest $(if $(ARGS),$(ARGS),-n 3 --dist loadfile -m "not slow")

# Rewrites the generated blocks of docs/reference. A test fails when one is stale.
docs: setup
	$(BIN)/python -m tests.docs.generate

screenshots: setup gitea
	$(BIN)/pytest -q tests/screenshots.py --timeout 900

bench: setup
	@$(BIN)/python -m tests.benchmarks $(ARGS)

drill: setup
	$(BIN)/pytest -s tests/drills/long_drill.py $(ARGS)

upgrade-fixture: setup
	$(BIN)/pytest -q tests/upgrade/make_fixture.py --basetemp=/tmp/hookboard-upgrade-fixture

# mypy and the migration check load the settings, which must not touch your own data folder.
lint: export HOOKBOARD_DATA_DIR := $(CURDIR)/.tools/lint-data
lint: export DATABASE_URL :=
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python manage.py makemigrations --check --dry-run

$(INSTALLED): pyproject.toml uv.lock | $(UV)
	@echo "Installing Hookboard's packages into .venv/"
	@UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --locked --compile-bytecode --quiet --python $(PYTHON)
	@touch $@

.tools/bin/gitea: | $(INSTALLED)
	@echo "Installing Gitea from conda-forge into .tools/"
	@$(BIN)/python -m dashboard.cli.launcher.conda_download gitea $(CURDIR)/.tools/gitea
	@mv .tools/gitea/prefix/bin/gitea $@ && rm -rf .tools/gitea

# Debian's Python may lack pip or venv, so either will do.
$(UV):
	@test -n "$(PYTHON)" || { echo "Hookboard needs Python 3.11 or newer: install it, or name it with PYTHON=/path/to/python."; exit 1; }
	@echo "Installing uv into .tools/"
	@if $(PYTHON) -c 'import ensurepip' 2>/dev/null; then \
		$(PYTHON) -m venv .tools && .tools/bin/pip install --quiet --disable-pip-version-check uv; \
	elif $(PYTHON) -c 'import pip' 2>/dev/null; then \
		$(PYTHON) -m pip install --quiet --disable-pip-version-check --target .tools uv; \
	elif command -v uv >/dev/null; then \
		mkdir -p .tools/bin && ln -sf "$$(command -v uv)" $@; \
	else \
		echo "This Python has neither venv nor pip. On Debian or Ubuntu: sudo apt install python3-venv"; exit 1; \
	fi

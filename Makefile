# Each target installs what it needs. docs/development.md says more.

PYTHON ?= python3
BIN := .venv/bin
UV := .venvs/uv/bin/uv
INSTALL := $(UV) pip install --quiet --python .venv

export DO_NOT_TRACK := 1
# Without cached bytecode, dbt takes seconds longer at every start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench bench-plain setup programs dbt-envs zetasql firefox

demo: .venv/demo-installed
	cd integration_project && ../$(BIN)/dbt deps --quiet && ../$(BIN)/dbt build --profiles-dir . --target duckdb
	@ls "$$PWD/integration_project/target/lineage/index.html"

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -rsfE $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

bench: .venv/dev-installed
	$(BIN)/python -m benchmarks.run $(ARGS)

# The same without the extra `fast`, on the same release of sqlglot.
bench-plain: .venv/dev-installed
	$(UV) venv --quiet --allow-existing --python $(BIN)/python .venvs/plain
	$(UV) pip install --quiet --python .venvs/plain --editable ".[dbt-duckdb,duckdb]" --group dev \
		"$$($(UV) pip freeze --quiet --python .venv | grep '^sqlglot==')"
	.venvs/plain/bin/python -m benchmarks.run $(ARGS)

# These don't depend on one another, so they are installed side by side.
setup: .venv/dev-installed
	$(MAKE) --no-print-directory --jobs programs dbt-envs zetasql firefox

programs:
	$(BIN)/python -m scripts.install_programs

dbt-envs:
	$(BIN)/python scripts/dbt_envs.py

zetasql:
	$(BIN)/python -m scripts.compile_zetasql

firefox:
	$(BIN)/python -m scripts.install_firefox

$(UV):
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/python -m pip install --quiet --disable-pip-version-check "uv>=0.9.8"

# dbt 1.11 needs one of these versions. If the machine has none, uv downloads one.
.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet --python ">=3.10,<3.14" .venv

# dbt 1.12 has a dependency whose build downloads from outside the package index.
.venv/demo-installed: pyproject.toml .venv/pyvenv.cfg | $(UV)
	$(INSTALL) --editable ".[dbt-duckdb]" "dbt-core>=1.11,<1.12"
	@touch $@

.venv/dev-installed: pyproject.toml .venv/pyvenv.cfg | $(UV)
	$(INSTALL) --editable ".[dbt-duckdb,dbt-postgres,duckdb,fast,mcp,mysql,openlineage,postgres]" --group dev
	@touch $@

"""The names of settings and build inputs. Those that aren't dbt's own keys are made here."""

HOOKS = ("pre-hook", "post-hook", "sql_header")
"""Each is a list of SQL with Jinja in it, which dbt renders only while it builds."""

TEST_SQL = "SQL"
WRITING_CODE = "code that writes as it compiles"
BY_TARGET = "code that depends on the target, environment or vars"
TEMPLATES = (TEST_SQL, WRITING_CODE, BY_TARGET)
"""SQL with Jinja in it: a singular test, a model whose Jinja runs statements that change data, or the parts
of a model that may compile to something else in production."""

PLACES = ("database", "target_database", "target_schema")
"""Targets differ in these as a matter of course."""

AS_WRITTEN = " as written"
"""Ends the name of the Jinja behind a key whose value depends on the target, the environment or the run."""

BY_RUN = frozenset(("invocation_id", "run_started_at", "now", "today", "utcnow"))
"""Jinja with one of these words gives another value each time."""

BY_PROFILE = frozenset(("target", "env_var"))
"""Jinja with one of these may give another in each target."""

IN_THE_PROJECT_FILE = ("var ", "setting ")
"""How the names start of the build inputs that only dbt_project.yml has."""


def column_setting(column: str, key: str) -> str:
    return f"columns[{column}].{key}"


def split_setting(name: str) -> tuple[str, str]:
    """Its column, which is empty for a setting of the whole node, and its key."""
    if not name.startswith("columns["):
        return "", name
    column, _, key = name.removeprefix("columns[").partition("].")
    return column, key

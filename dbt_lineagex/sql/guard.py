"""The one catch-all around SQL: a statement that fails must not cost the others their lineage."""

from __future__ import annotations

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.sql.parse import Unparsable
from dbt_lineagex.sql.parser.limits import too_large

P = ParamSpec("P")
T = TypeVar("T")


def guarded(work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T | Diagnostic:
    try:
        return work(*arguments, **options)
    except Unparsable as problem:
        return problem.diagnostic
    except RecursionError:
        return too_large()
    except Exception as error:  # noqa: BLE001 - it is reported
        # The error's own text may quote a secret.
        return diagnose("internal_error", f"reading the SQL failed with {type(error).__name__}", line=1)

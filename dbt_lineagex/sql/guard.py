"""The one catch-all around SQL: a statement that fails must not cost the others their lineage."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from traceback import extract_tb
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
        frame = extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        return diagnose("internal_error", f"reading the SQL failed with {cause}", line=1)

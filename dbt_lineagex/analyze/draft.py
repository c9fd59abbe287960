"""All that is known of one relation, before its readers have had their say."""

from __future__ import annotations

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.lineage import About, Freshness, NodeKind, Statement
from dbt_lineagex.data.project import DocumentedColumn, Name, StoredColumn
from dbt_lineagex.data.resolution import Resolution


class Draft(Data, frozen=True):
    id: str
    name: Name
    kind: NodeKind
    about: About = About()
    sql: str = ""
    statements: tuple[Statement, ...] = ()
    """With these, or else with `template`, a diagnostic that has no path gets its place in a file."""
    template: str = ""
    resolution: Resolution | None = None
    """None if nothing builds it. With a `failure`, its `tables` are the parents that are known."""
    stored: tuple[StoredColumn, ...] | None = None
    """All its columns, from a catalog or from DDL. None if neither lists them."""
    filled_by_writes: bool = False
    """A stored column that the resolution lacks is then a root, and no sign of a stale table."""
    header: tuple[str, ...] | None = None
    documented: tuple[DocumentedColumn, ...] = ()
    computed_from: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each generated column, with the columns that it is made from."""
    depends_on: tuple[str, ...] = ()
    """The ids of its declared parents."""
    freshness: Freshness = "current"
    diagnostics: tuple[Diagnostic, ...] = ()

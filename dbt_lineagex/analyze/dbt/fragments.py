"""Find the columns of one relation that a value from YAML or config names."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dbt_lineagex.analyze.queries import Find, Query
from dbt_lineagex.data.diagnostics import CLASSES, Diagnostic, diagnose
from dbt_lineagex.data.edges import upstream_columns
from dbt_lineagex.data.project import OWN_RELATION, WORD_SEPARATOR, Fragment
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.sql.mentions import has_jinja, names_in
from dbt_lineagex.sql.names import is_identifier, unquote
from dbt_lineagex.sql.traits import Traits

Resolve = Callable[[Query, str, Find[str]], Resolution]
"""Resolves a query at once. The text tells it from the same SQL over other tables, for the cache."""


class Named(NamedTuple):
    columns: tuple[str, ...] = ()
    """As the table spells them. If its columns are not all known, any name may be among them."""
    missing: tuple[str, ...] = ()
    unread: tuple[Diagnostic, ...] = ()
    """Why it may name more."""


class Fragments:
    def __init__(self, resolve: Resolve, traits: Traits) -> None:
        self._resolve = resolve
        self._traits = traits
        self._spellings: dict[str, tuple[Table, dict[str, str]]] = {}

    def named(self, fragment: Fragment, table: Table) -> Named:
        """Most are one plain name, which needs no parser."""
        text = fragment.text
        if fragment.form == "name":
            return self._plain([unquote(text)[0]], table)
        if fragment.form == "words":
            spellings = self._spellings_of(table)
            return Named(tuple([spellings[word] for word in spellings.keys() & text.split(WORD_SEPARATOR)]))
        if fragment.form == "ddl":
            # The text as a whole may be a name too, such as `Order Date`.
            words = dict.fromkeys((text, *names_in(text, self._traits.syntax)))
            return Named(tuple(filter(None, [self._listed(word, table) for word in words])))
        if fragment.form != "expression":
            fixture = self.fixture(fragment)
            names = (self._listed(column.name, table) for column in fixture.columns)
            return Named(tuple(filter(None, names)), unread=_unread(fixture))
        if is_identifier(text) and text.lower() not in (
            "true",
            "false",
            "null",
            *self._traits.pseudo_columns,
        ):
            return self._plain([unquote(text)[0]], table)
        return self._expression(fragment, table)

    def fixture(self, fragment: Fragment) -> Resolution:
        """A unit test's SQL, which stands in for a table and reads none of the project's."""
        return self._resolve(Query(fragment.text), "", lambda parts: (unknown_table(parts), None))

    def _plain(self, names: list[str], table: Table) -> Named:
        listed = {name: self._listed(name, table) or ("" if table.complete else name) for name in names}
        return Named(tuple(filter(None, listed.values())), tuple(n for n in names if not listed[n]))

    def _expression(self, fragment: Fragment, table: Table) -> Named:
        """ORDER BY takes all the shapes that there are: a condition, a list, and `desc` after an item."""
        if has_jinja(fragment.text):
            return Named(unread=(diagnose("unsupported", "its Jinja is rendered only when dbt runs it"),))
        scans = ", ".join(f"{OWN_RELATION} {alias}" for alias in fragment.aliases) or OWN_RELATION
        query = Query(f"select 1 from {scans} order by\n{fragment.text}\n")

        def find(parts: tuple[str, ...]) -> tuple[Table, None]:
            return table if parts[-1].lower() == OWN_RELATION else unknown_table(parts), None

        resolution = self._resolve(query, table.id, find)
        names = [column for node, column in upstream_columns(resolution) if node == table.id]
        # As for a plain name, another letter case is no certain error: dbt quotes some, and folds others.
        missing = (found.subject for found in resolution.diagnostics if found.code == "missing_column")
        names += (subject[-1] for subject in missing if subject)  # A position, such as `5`, has none.
        return self._plain(list(dict.fromkeys(names)), table)._replace(unread=_unread(resolution))

    def _listed(self, name: str, table: Table) -> str:
        """YAML names a column in any letter case, and a struct's field as `address.city`."""
        spellings = self._spellings_of(table)
        found = spellings.get(name) or spellings.get(name.lower())
        return found or (self._listed(name.partition(".")[0], table) if "." in name else "")

    def _spellings_of(self, table: Table) -> dict[str, str]:
        """Each column by its name, and by that in lower case."""
        if self._spellings.get(table.id, (None,))[0] is not table:
            names = [column.name for column in reversed(table.columns)]
            spellings = zip([*map(str.lower, names), *names], names * 2, strict=True)
            self._spellings[table.id] = table, dict(spellings)
        return self._spellings[table.id][1]


def unknown_table(parts: tuple[str, ...]) -> Table:
    return Table(f"({'.'.join(parts)})", complete=False)


def _unread(resolution: Resolution) -> tuple[Diagnostic, ...]:
    """The places are in SQL that the author never saw. An unknown qualifier may be one that dbt provides."""
    return tuple(
        diagnose(found.code if found.code in CLASSES["unread"] else "unsupported", found.message)
        for found in resolution.diagnostics
        if found.code in CLASSES["unread"] or found.code == "missing_relation"
    )

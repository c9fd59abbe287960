"""Report the relations that are defined in terms of each other."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose

Parents = Mapping[str, Collection[str]]


def find_cycles(reads: Parents, declared: Parents) -> dict[str, Diagnostic]:
    """A diagnostic for each node that reads its own cycle. Declared parents may close that cycle."""
    parents = {node: {*read, *declared.get(node, ())} for node, read in reads.items()}
    return {
        node: _diagnostic(node, sorted(read))
        for cycle in _cycles(parents)
        for node in cycle
        if (read := cycle.intersection(reads.get(node, ())))
    }


def _cycles(parents: Parents) -> list[set[str]]:
    """Nodes come in the order that they were resolved. If each is after its parents, there is no cycle."""
    later = set(parents)
    for node, its_parents in parents.items():
        if not later.isdisjoint(its_parents):
            import networkx  # It is slow to import.

            return list(networkx.strongly_connected_components(networkx.DiGraph(parents)))
        later.remove(node)
    return []


def _diagnostic(node: str, read: list[str]) -> Diagnostic:
    message = "it reads itself" if read[0] == node else f"it reads {read[0]}, which depends on it"
    return diagnose("cycle", message, subject=tuple(read))

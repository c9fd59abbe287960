"""A script's statements, with what each of them does. All that needs them gets them here."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.project import Script
from dbt_lineagex.sql.guard import guarded
from dbt_lineagex.sql.script.actions import Action, Create, DeclareVariables, Problem, Write
from dbt_lineagex.sql.script.split import StatementText, split
from dbt_lineagex.sql.script.verbs import read_statement
from dbt_lineagex.sql.traits import Traits


class ScriptStatement(NamedTuple):
    source: StatementText
    actions: tuple[Action, ...]
    """Empty if it has no bearing on lineage, like GRANT."""


# Listing functions, analysing and reviewing all ask for the same scripts. An entry goes when its script does.
_ALREADY_READ: WeakKeyDictionary[Script, dict[Traits, list[ScriptStatement]]] = WeakKeyDictionary()


def statements_of(script: Script, traits: Traits) -> list[ScriptStatement]:
    by_dialect = _ALREADY_READ.setdefault(script, {})
    if traits not in by_dialect:
        by_dialect[traits] = _read(script.text, traits)
    return by_dialect[traits]


def _read(text: str, traits: Traits) -> list[ScriptStatement]:
    statements = []
    variables: frozenset[str] = frozenset()
    for source in split(text, traits):
        actions = tuple(_with_variables(action, variables) for action in _guarded(source, traits))
        statements.append(ScriptStatement(source, actions))
        variables = variables.union(*(each.names for each in actions if isinstance(each, DeclareVariables)))
    return statements


def _guarded(source: StatementText, traits: Traits) -> list[Action]:
    actions = guarded(read_statement, source, traits)
    return [Problem(actions)] if isinstance(actions, Diagnostic) else actions


def _with_variables(action: Action, variables: frozenset[str]) -> Action:
    if variables and isinstance(action, Create) and action.query:
        return replace(action, query=replace(action.query, variables=variables))
    if variables and isinstance(action, Write) and action.statement:
        return replace(action, statement=replace(action.statement, variables=variables))
    return action

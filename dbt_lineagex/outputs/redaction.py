"""A result -> what may be published of it. All that we write or print passes through here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.base import Data
from dbt_lineagex.data.diagnostics import CLASSES, CODES, Diagnostic
from dbt_lineagex.data.hashes import sql_hash, text_hash
from dbt_lineagex.data.lineage import About, Column, Lineage, Node, Span, Step
from dbt_lineagex.data.project import Declaration, Project
from dbt_lineagex.outputs.allow_list import ALLOWED
from dbt_lineagex.outputs.published_settings import published_change, published_input, published_setting
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.normalise import tokens_hash
from dbt_lineagex.sql.secrets import any_secret, find_secrets, mask, mask_values, overwritten
from dbt_lineagex.sql.traits import Traits

D = TypeVar("D", bound=Data)
Rules = Mapping[str, Callable[[Any, Any], Any]]
"""For some contents of the allow-list, what becomes of a field, given its owner and its value."""


class Redactor:
    def __init__(
        self, dialect: str, *, include_sql: bool, projects: Iterable[Project] = (), cache: Cache | None = None
    ) -> None:
        """`projects` are those that the results were made from."""
        self._traits = traits_of(dialect)
        self._include_sql = include_sql
        self._cache = cache or Cache()
        self._files: dict[str, list[Declaration]] = defaultdict(list)
        """What each file declares, by dbt's checksum of it."""
        for declaration in (each for project in projects for each in project.declarations):
            if declaration.template:  # Sources have none, and all share the empty checksum.
                self._files[declaration.about.checksum].append(declaration)
        self._masked_names: dict[str, str] = {}
        self.nodes_with_secrets: set[str] = set()
        self.has_masked = False
        self._masking: Rules = {
            "name": _on_text(self._masked_name),
            "sql": _on_text(lambda sql: mask(sql, self._traits)),
            "excerpt": _on_text(lambda text: overwritten(text, self._in_excerpt(text))),
            "words": _on_text(mask),
            "message": _on_text(mask),
            "meta": lambda _, meta: mask_values(meta),
        }
        self._leaving_out: Rules = {
            "setting": self._settings,
            "input": lambda item, _: published_input(item),
            **({} if include_sql else _WITHOUT_SQL),
        }

    def lineage(self, lineage: Lineage) -> Lineage:
        """Most nodes have no secret, which is far quicker to rule out than masking each of their texts."""
        some = _secret_beside_sql(lineage.nodes)
        suspects = {node.id for node in lineage.nodes if some and _secret_beside_sql([node])}
        # A function's body is in its callers' steps, though not in their SQL.
        suspects.update(use.node for one in lineage.functions if one.declared for use in one.uses)
        # A secret in a node's or a column's name is in its readers' edges too.
        nodes = [self.node(n, is_suspect=not suspects.isdisjoint((n.id, *n.tables))) for n in lineage.nodes]
        rest = replace(lineage, nodes=(), sql_included=lineage.sql_included and self._include_sql)
        has_secrets = some or self._cache.holds_secret(msgspec.json.encode(rest).decode())
        self.has_masked = self.has_masked or has_secrets
        rest = self.part(rest) if has_secrets else self._left_out(rest)
        return replace(rest, nodes=tuple(sorted(nodes, key=lambda node: node.id)))

    def node(self, node: Node, *, is_suspect: bool = True) -> Node:
        """Unless it is suspect, only its SQL is searched."""
        for each in self._files.get(node.about.checksum, ()):
            if self._cache.holds_secret(each.template, self._traits):
                node = replace(
                    node, about=replace(node.about, checksum=published_checksum(each, self._traits))
                )
        in_sql = self._cache.holds_secret(node.sql, self._traits)
        if in_sql or is_suspect:
            steps = tuple(map(self._with_spans_moved, node.steps))
            masked = _rewritten(replace(node, steps=steps), self._masking)
            self.has_masked = self.has_masked or masked != node
            if in_sql or _hashed_text(masked) != _hashed_text(node):
                self.nodes_with_secrets.add(node.id)
                masked = _rewritten(masked, {"telltale": _emptied})
            node = replace(masked, sql_hash=sql_hash(masked.sql)) if in_sql else masked
        if node.sql and not self._include_sql:
            node = replace(node, tokens_hash=self._tokens_hash(node.sql))
        return _rewritten(node, self._leaving_out)

    def part(self, part: D) -> D:
        """Anything else that the allow-list has. Its telltale fields are the caller's to leave out."""
        return _rewritten(_rewritten(part, self._masking), self._leaving_out)

    def _left_out(self, rest: Lineage) -> Lineage:
        """All but the nodes seldom changes, and hashing its macros is slow."""
        inputs = "published", self._include_sql, rest
        return self._cache.remembered(inputs, Lineage, lambda: _rewritten(rest, self._leaving_out))

    def _tokens_hash(self, sql: str) -> str:
        inputs = "tokens", self._traits.name, sql
        return self._cache.remembered(inputs, str, lambda: tokens_hash(sql, self._traits.syntax))

    def _in_excerpt(self, text: str) -> list[Span]:
        """An excerpt may be one argument of a call, so it is read as one."""
        lead = "select f("
        return [
            (start - len(lead), end - len(lead)) for start, end in find_secrets(lead + text, self._traits)
        ]

    def _with_spans_moved(self, step: Step) -> Step:
        """To where they will be once its text is masked."""
        secrets = self._in_excerpt(step.text)

        def moved(at: int) -> int:
            return len(overwritten(step.text[:at], (span for span in secrets if span[1] <= at)))

        inputs = (
            replace(one, spans=tuple((moved(start), moved(end)) for start, end in one.spans))
            if one.spans
            else one
            for one in step.inputs
        )
        return replace(step, inputs=tuple(inputs)) if secrets else step

    def _masked_name(self, name: str) -> str:
        """Names stay apart: of two that differ only in a secret, the second gets a number."""
        if name not in self._masked_names and (masked := mask(name)) != name:
            options = (f"{masked} ({number})" if number > 1 else masked for number in count(1))
            self._masked_names[name] = next(one for one in options if one not in self._masked_names.values())
        return self._masked_names.get(name, name)

    def _settings(self, owner: Any, value: dict[str, str] | str) -> dict[str, str] | str:
        """A node has all its settings by name, and a review's change has one."""
        if isinstance(value, str):
            return published_change(owner.field, value, include_sql=self._include_sql)
        return {
            name: published_setting(name, one, include_sql=self._include_sql) for name, one in value.items()
        }


def published_checksum(declaration: Declaration, traits: Traits) -> str:
    """dbt's checksum of a file that holds a secret would let a reader test guesses."""
    masked = mask(declaration.template, traits)
    return declaration.about.checksum if masked == declaration.template else text_hash(masked)


def general_message(diagnostic: Diagnostic) -> str:
    """Its message, unless that may quote SQL."""
    return CODES[diagnostic.code].meaning if diagnostic.code in CLASSES["quotes_sql"] else diagnostic.message


def _emptied(owner: Data, value: Any) -> Any:
    return type(value)()


_WITHOUT_SQL: Rules = {
    "sql": _emptied,
    "excerpt": _emptied,
    "message": lambda diagnostic, _: general_message(diagnostic),
    "meta": lambda _, meta: {key: value for key, value in meta.items() if not _is_sql(key, str(value))},
}


def _is_sql(key: str, value: str) -> bool:
    """dbt-duckdb reads a source from its meta's `query`, or from an `external_location` that is a call."""
    return key == "query" or (key == "external_location" and "(" in value)


def _secret_beside_sql(nodes: Sequence[Node]) -> bool:
    """In what they say that doesn't come from their `sql`. A step on no line is a generated column's."""
    columns = [column for node in nodes for column in node.columns]
    described: list[About | Column] = [*columns, *(node.about for node in nodes)]
    texts = {node.id for node in nodes} | {column.name for column in columns}
    texts.update(one.description for one in described)
    texts.update(step.text for node in nodes for step in node.steps if not step.line)
    texts.update(found.message for node in nodes for found in node.diagnostics)
    metas = [one.meta for one in described if one.meta]
    return any_secret(sorted(texts), metas)


def _hashed_text(node: Node) -> tuple[object, ...]:
    """What goes into its fingerprints."""
    edges = [(column.name, column.direct) for column in node.columns]
    return node.tables, node.steps, node.clauses, node.referenced, edges


def _on_text(change: Callable[[str], str]) -> Callable[[Data, Any], Any]:
    def rule(owner: Data, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(rule(owner, item) for item in value)
        return change(value) if isinstance(value, str) else value

    return rule


def _rewritten(part: D, rules: Rules) -> D:
    """With the rules applied all the way down, and with every field emptied that the allow-list lacks."""
    changes = {}
    for field, content, nested in _fields_to_visit(type(part), tuple(rules)):
        if old := getattr(part, field):
            new = rules[content](part, old) if content in rules else old if content else _emptied(part, old)
            if nested and new:
                new = (
                    tuple(_rewritten(one, rules) for one in new)
                    if type(new) is tuple
                    else _rewritten(new, rules)
                )
            changes[field] = new
    return replace(part, **changes) if changes else part


@cache
def _fields_to_visit(kind: type[Data], contents: tuple[str, ...]) -> list[tuple[str, str, bool]]:
    """The fields that rules for these contents change: name, content, and whether to look inside."""
    visited = []
    for field in msgspec.structs.fields(kind):
        content = ALLOWED.get(kind.__name__, {}).get(field.name, "")
        nested = any(_fields_to_visit(inner, contents) for inner in types_in(field.type))
        if nested or not content or content in contents:
            visited.append((field.name, content, nested))
    return visited


def types_in(annotation: Any) -> Iterator[type[Data]]:
    """`tuple[Edge, ...]` gives `Edge`."""
    if arguments := get_args(annotation):
        yield from (kind for argument in arguments for kind in types_in(argument))
    elif isinstance(annotation, type) and issubclass(annotation, Data):
        yield annotation

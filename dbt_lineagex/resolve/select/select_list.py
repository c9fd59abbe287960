"""A select list: its fields, and the aliases that other items and clauses may use."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.catalog import result_columns
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.lookup import is_outer, look_up, row_wins
from dbt_lineagex.resolve.core.relations import Field, Relation, Rest
from dbt_lineagex.resolve.core.rows import Rows
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.values import PendingStep, Role, Value, ValueUse, is_full_join_key
from dbt_lineagex.resolve.expressions import ExpressionReader, item_field, item_value
from dbt_lineagex.resolve.from_items.aliases import alias_node, renamed
from dbt_lineagex.resolve.from_items.table_functions import generator_columns, output_terms, output_value
from dbt_lineagex.resolve.select.output_names import as_written, assigned_alias, default_name
from dbt_lineagex.resolve.select.stars import (
    columns_matching,
    is_star,
    members,
    star_relation,
    unsupported_relation,
)
from dbt_lineagex.resolve.select.struct_hints import is_deep, suggests_struct
from dbt_lineagex.sql.parse import Unparsable
from dbt_lineagex.sql.parser.limits import MAX_EDGES, too_large


class SelectList:
    def __init__(self, items: Sequence[exp.Expr], scope: Scope) -> None:
        self._items = items
        self._scope = scope
        self._fields: dict[int, Sequence[Field]] = {}
        self._rests: dict[int, Relation] = {}
        self._reading: list[int] = []
        """The items being read, innermost last: an alias is read when it is first needed."""
        self._positions: dict[str, int] | None = None
        self._named_inside: dict[str, exp.Expr] = {}
        self._unnamed = 0
        self.aggregated: set[Value] = set()
        """The values that GROUP BY ALL leaves out."""
        self.aggregates = False
        self.windowed = False
        self.expansions: list[tuple[exp.Expr, Term]] = []

    def relation(self, rows: Rows) -> Relation:
        """All the items, read over these rows."""
        self._scope = self._scope.with_sources(self._scope.sources.with_rows(rows))
        scope = self._item_scope()
        fields: list[Field] = []
        rest: list[Rest] = []
        gap, edges = None, 0
        for position in range(len(self._items)):
            own = self._fields.get(position) or self._read(position, scope)
            if star := self._rests.get(position):
                gap = len(fields) + star.gap if gap is None else gap
                rest += star.rest
            fields += own
            edges += sum(len(field.value.direct) for field in own)
            if edges > MAX_EDGES:
                raise Unparsable(too_large(f"has a select list with more than {MAX_EDGES:,} edges"))
        return Relation(fields, rows, rest, gap=gap)

    def alias(self, key: str) -> Field | None:
        """The item with this alias, if the place that asks can see it."""
        traits = self._scope.walk.traits
        if self._positions is None:
            self._positions = self._index()
        position = self._positions.get(key)
        if position is None:
            return self._taken_apart(key) if traits.generators else self._inner_alias(key)
        if position in self._reading:
            return None
        if self._reading and position > self._reading[-1] and not traits.forward_aliases:
            return None
        fields = self._fields.get(position) or self._read(position, self._item_scope())
        return next((field for field in fields if field.key == key), fields[0] if fields else None)

    def output(self, key: str) -> Field | None:
        """An output by its name, for HAVING and later clauses: an alias, `a` in `t.a`, or a star's RENAME."""
        if field := self.alias(key):
            return field
        named = (fields for position, fields in self._fields.items() if _gives_names(self._items[position]))
        if field := next((field for fields in named for field in fields if field.key == key), None):
            return field
        inputs = {field.value for field in self._scope.sources.fields_named(key)}
        stars = (fields for position, fields in self._fields.items() if is_star(self._items[position]))
        starred = [field for fields in stars for field in fields if field.key == key]
        if len(starred) == 1 and (len(inputs) > 1 or row_wins(key, self._scope)):
            return starred[0]  # `t.*` settles which input is meant.
        # A star makes columns of its own from a struct's fields, and with REPLACE.
        return next((field for field in starred if field.value not in inputs), None)

    def _item_scope(self) -> Scope:
        return self._scope.with_aliases(self.alias, self._scope.walk.traits.alias_in_select)

    def _index(self) -> dict[str, int]:
        walk = self._scope.walk
        positions: dict[str, int] = {}
        for position, item in enumerate(self._items):
            if type(item) is exp.Alias:
                positions.setdefault(walk.key(item.args["alias"]), position)
            elif walk.traits.alias_in_where == "column" and is_star(item) and (star := item.find(exp.Star)):
                for replacement in filter(lambda one: one.alias, star.args.get("replace") or ()):
                    positions.setdefault(walk.key(replacement.args["alias"]), position)
        for position, item in enumerate(self._items if walk.traits.alias_qualifier else ()):
            # Exasol's LOCAL also sees plain columns, and those of EMITS.
            plain = [item.this] if type(item) is exp.Column else []
            for name in item.expressions if type(item) is exp.Aliases else plain:
                positions.setdefault(walk.key(name), position)
        if self._items and (select := self._items[0].parent) and walk.traits.aliases_anywhere:
            # ClickHouse can name any expression, anywhere in the query or in a WITH around it.
            inner = select.walk(prune=lambda node: isinstance(node, exp.Query) and node is not select)
            named = [
                node
                for node in inner
                if type(node) is exp.Alias and not isinstance(node.parent, (exp.Select, exp.Star, exp.Join))
            ]
            self._named_inside = {walk.key(node.args["alias"]): node for node in named}
        return positions

    def _taken_apart(self, key: str) -> Field | None:
        """In Spark the names that `s.a`, `s.*` and `inline(s)` give to a struct's fields are aliases too."""
        if self._scope.sources.fields_named(key) or is_outer([exp.to_identifier(key)], self._scope):
            return None
        earlier = (fields for position, fields in self._fields.items() if position not in self._reading)
        return next((field for fields in earlier for field in fields if field.key == key), None)

    def _inner_alias(self, key: str) -> Field | None:
        ctes = self._scope.ctes
        node = self._named_inside.get(key) or (ctes.expression(key) if ctes else None)
        if node is None or -id(node) in self._reading:
            return None
        self._reading.append(-id(node))
        field = item_field(node.this, alias_node(node) or key, self._item_scope())
        self._reading.pop()
        return field

    def _read(self, position: int, scope: Scope) -> Sequence[Field]:
        self._reading.append(position)
        fields = self._fields[position] = self._item(position, self._items[position], scope)
        self._reading.pop()
        return fields

    def _item(self, position: int, item: exp.Expr, scope: Scope) -> Sequence[Field]:
        walk = scope.walk
        alias = item.args["alias"] if type(item) is exp.Alias else None
        node = item.this if alias else item
        if type(item) is exp.EQ and (alias := assigned_alias(item, walk)):
            node = item.expression
        if type(node) is exp.Column and type(node.this) is exp.Identifier:
            return [self._column(item, node, alias, scope)]
        if isinstance(item, exp.Aliases):
            return self._several(item, item.expressions, scope)
        if not alias and (is_star(item) or isinstance(item, exp.Apply) or _is_list_of_columns(item, scope)):
            star = self._star(item, scope)
            if star.rest:
                self._rests[position] = star
            return star.fields
        reader, mentioned = ExpressionReader(scope), len(walk.mentions)
        term = reader.read(node)
        if reader.matched is not None:
            return [walk.unaliased(self._for_each(item, field, scope)) for field in reader.matched]
        if type(node) is exp.Explode and walk.traits.unnest_in_select:
            if fields := self._spread(item, reader, term):
                return fields
            is_list = type(node.this) is exp.Array and not is_deep(node)
            may_be_struct = not (alias or is_list) and ExpressionReader(scope).read(node.this).type is None
            if may_be_struct and suggests_struct(node, scope):
                self._rests[position] = members(self._field("unnest", item, reader, term).value, scope)
                return ()
        if not alias and (names := generator_columns(node, term.type, scope)):
            return self._several(item, names, scope)
        if not alias and isinstance(node, exp.Inline):
            self._rests[position] = members(self._field("inline", item, reader, term).value, scope)
            return ()
        if not alias and reader.calls and (names := _emitted(node, reader.calls[0].name, scope)):
            return self._several(item, names, scope)
        if alias:
            return [self._field(alias, item, reader, term)]
        name = default_name(item, self._number(position), walk)
        field = self._field(name, item, reader, term)
        field = structs.replace(field, named_by=walk.name_source(name, mentioned))
        return [field if walk.traits.unnamed in ("function", "numbered") else walk.unaliased(field)]

    def _number(self, position: int) -> int:
        """BigQuery counts only the items without a name."""
        if not self._scope.walk.traits.counts_unnamed:
            return position
        self._unnamed += 1
        return self._unnamed - 1

    def _field(
        self,
        name: str | exp.Expr,
        item: exp.Expr,
        reader: ExpressionReader,
        term: Term,
        role: Role = "expression",
    ) -> Field:
        walk = reader.scope.walk
        field = walk.field(name, reader.step(term, walk.name(name), item, role))
        self.aggregates = self.aggregates or reader.aggregates
        self.windowed = self.windowed or reader.windowed
        self.expansions += ((item, expansion) for expansion in reader.expands)
        reads_aggregate = self.aggregated and any(
            (use.value.whole or use.value) in self.aggregated for use in reader.uses
        )
        if reader.aggregates or reader.windowed or reads_aggregate:
            self.aggregated.add(field.value)
        return field

    def _column(self, item: exp.Expr, node: exp.Column, alias: exp.Expr | None, scope: Scope) -> Field:
        """The commonest item by far, so it skips the reader. Under its own name it is no new step."""
        found = look_up(node.parts if node.args.get("table") else [node.this], scope)
        if found.path or found.row:
            reader = ExpressionReader(scope)
            name = alias or scope.walk.name(node.this)
            return self._field(name, item, reader, reader.read(node))
        # A FULL JOIN's key is computed, so it has no stored name.
        keeps_case = scope.walk.traits.names_as_written or is_full_join_key(found.value)
        written = alias or (as_written(node, scope.walk) if keeps_case else None)
        name, value = scope.walk.name(written) if written else found.name, found.value
        if value.step is None or value.step.name != name:
            step = PendingStep(name, scope.block, Place(item, ("item",)), (ValueUse(value),))
            value = Value(value.term, value.direct, step, value.rows, value.unknown, step.uses, value.nested)
            if found.value in self.aggregated:
                self.aggregated.add(value)
        return scope.walk.field(alias or name, value, scope.walk.passing_on())

    def _several(self, item: exp.Expr, names: Sequence[str | exp.Expr], scope: Scope) -> list[Field]:
        """One call that gives several columns, each from all its arguments; or `t.* as (a, b)`."""
        node = item.this if isinstance(item, exp.Aliases) else item
        if is_star(node):
            return list(renamed(star_relation(node, scope, item_value), names, item, scope).fields)
        reader = ExpressionReader(scope)
        term = reader.read(node)
        reader.expands[:] = [term]
        fields = [
            self._field(name, item, reader, output, "table_function")
            for name, output in zip(names, output_terms(node, term, len(names)), strict=True)
        ]
        return [
            field.with_value(output_value(node, term.type, field.value, position, len(fields)))
            for position, field in enumerate(fields)
        ]

    def _spread(self, item: exp.Expr, reader: ExpressionReader, term: Term) -> Sequence[Field]:
        """DuckDB's `unnest(struct)` gives its fields, and with `recursive` theirs in turn."""
        call, scope = item.unalias(), reader.scope
        deep = is_deep(call)
        type_ = ExpressionReader(scope).read(call.this).type
        while deep and type_ and type_.element:
            type_ = type_.element
        if not (type_ and type_.fields):
            return ()
        self.expansions += ((item, expansion) for expansion in reader.expands)
        pending = list(reversed(members(reader.step(term.typed(type_), "unnest", item), scope).fields))
        fields = []
        while pending:
            field = pending.pop()
            if deep and field.value.term.type and field.value.term.type.fields:
                pending += reversed(members(field.value, scope).fields)
            else:
                fields.append(field)
        return fields

    def _for_each(self, item: exp.Expr, each: Field, scope: Scope) -> Field:
        """`min(columns('a.*'))` is one item per matching column."""
        reader = ExpressionReader(scope, each)
        term = reader.read(item)
        alias = item.args.get("alias")
        if not alias:
            return structs.replace(self._field(each.name, item, reader, term), named_by=each.named_by)
        columns = item.find(exp.Columns)
        match = re.search(columns.name if columns and columns.this.is_string else ".*", each.name)
        groups = (match.group(0), *match.groups("")) if match else ()
        name = re.sub(r"\\(\d)", lambda m: groups[int(m[1])] if int(m[1]) < len(groups) else "", alias.name)
        return self._field(name, item, reader, term)

    def _star(self, item: exp.Expr, scope: Scope) -> Relation:
        if isinstance(item, exp.Columns):
            return columns_matching(item, scope, item_value)
        if is_star(item):
            return star_relation(item, scope, item_value)
        if not isinstance(item, exp.Apply):
            return unsupported_relation("APPLY to anything but a star or COLUMNS", item, scope)
        # ClickHouse's `* APPLY(f)`.
        inner, function = self._star(item.this, scope), item.expression.name
        aggregates = scope.walk.functions.get(function.lower()).role == "aggregate"
        kind = Kind.aggregation if aggregates else Kind.transformation
        fields = []
        for field in inner.fields:
            reader, name = ExpressionReader(scope), f"{function}({field.name})"
            argument = reader.use(field.value, kind, (function.lower(),))
            term = apply(f"apply {function!r}", [argument], place=scope.sources.rows.fingerprint)
            fields.append(scope.walk.unaliased(scope.walk.field(name, reader.step(term, name, item))))
        return inner.with_fields(fields)


def _gives_names(item: exp.Expr) -> bool:
    if is_star(item):
        return any(star.args.get("rename") for star in item.find_all(exp.Star))
    return type(item) in (exp.Column, exp.Dot)


def _is_list_of_columns(item: exp.Expr, scope: Scope) -> bool:
    """DuckDB reads even a bare COLUMNS(...) once per column, unless some of them are unknown."""
    return type(item) is exp.Columns and (not scope.walk.traits.columns_per_item or bool(scope.sources.rest))


def _emitted(node: exp.Expr, name: str, scope: Scope) -> Sequence[str]:
    """In Exasol, a call of a script gives the columns that the script's own EMITS declares."""
    call = node.expression if type(node) is exp.Dot else node
    is_script = scope.walk.traits.emitting_scripts and type(call) is exp.Anonymous
    return result_columns(scope.walk.catalog.functions(name)) if is_script else ()

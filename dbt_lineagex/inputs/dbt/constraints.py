"""A model's contract and constraints: the columns that they name, in the model and in other tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineagex.data.project import Fragment, FragmentForm, IfMissing, ReaderDeclaration
from dbt_lineagex.inputs.dbt.artefacts import Constraint, ManifestColumn, ManifestNode
from dbt_lineagex.inputs.dbt.config_keys import reader_of
from dbt_lineagex.inputs.dbt.documentation import yaml_path
from dbt_lineagex.inputs.dbt.ref_calls import referred_to
from dbt_lineagex.sql.names import split_name

# dbt leaves out of its DDL what the adapter doesn't support.
_WITHOUT_CHECKS = ("snowflake", "bigquery", "redshift")
_WITHOUT_ANY = ("athena", "trino", "spark", "clickhouse")


def constrained(node: ManifestNode, columns: Iterable[ManifestColumn]) -> tuple[ManifestColumn, ...]:
    """All that the other functions here need of a node's columns."""
    named = columns if _is_enforced(node) else (column for column in columns if column.constraints)
    return tuple(ManifestColumn(name=column.name, constraints=column.constraints) for column in named)


def constraint_readers(
    key: str, columns: Sequence[ManifestColumn], relations: Mapping[str, ManifestNode], adapter: str
) -> Iterator[ReaderDeclaration]:
    """One for the contract, and one for all the constraints of each type."""
    node = relations[key]
    enforced = _is_enforced(node)
    by_type: dict[str, list[Fragment]] = defaultdict(list)
    if enforced:
        by_type["contract"] = [Fragment(key, column.name, "name") for column in columns]
    in_ddl = enforced and node.config.materialized in ("table", "incremental") and adapter not in _WITHOUT_ANY
    for column, constraint in _constraints(node, columns):
        unsupported = constraint.type == "check" and adapter in _WITHOUT_CHECKS
        if_missing: IfMissing = "error" if in_ddl and not unsupported else "warning"
        fragments = by_type[str(constraint.type)]
        if column:  # If it is missing, the contract or the YAML's own warning says so.
            fragments.append(Fragment(key, column, "name", "ignore"))
        fragments += (Fragment(key, name, if_missing=if_missing) for name in constraint.columns or ())
        if constraint.type == "foreign_key":
            fragments += _foreign_columns(constraint, relations, if_missing)
        elif constraint.expression:
            form: FragmentForm = "expression" if constraint.type == "check" else "ddl"
            fragments.append(Fragment(key, constraint.expression, form, if_missing))
    for word, fragments in by_type.items():
        reader = reader_of(key, node, "constraint", word, yaml_path(node))
        nodes = tuple(sorted({key, *(fragment.key for fragment in fragments)}))
        yield ReaderDeclaration(replace(reader, nodes=nodes), tuple(fragments))


def enforced_constraints(
    node: ManifestNode, columns: Sequence[ManifestColumn]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The type and the columns of each. Without a contract, dbt ignores them."""
    for column, constraint in _constraints(node, columns) if _is_enforced(node) else ():
        yield str(constraint.type), (column,) if column else constraint.columns or ()


def _is_enforced(node: ManifestNode) -> bool:
    return bool(node.config.contract and node.config.contract.enforced) and not node.is_ephemeral


def _constraints(node: ManifestNode, columns: Sequence[ManifestColumn]) -> Iterator[tuple[str, Constraint]]:
    """Each with the column that it stands under, if any."""
    yield from (("", constraint) for constraint in node.constraints)
    yield from ((column.name, constraint) for column in columns for constraint in column.constraints)


def _foreign_columns(
    constraint: Constraint, relations: Mapping[str, ManifestNode], if_missing: IfMissing
) -> Iterator[Fragment]:
    """Before dbt 1.9 both are in the expression: `{{ ref('orders') }} (id)` or `shop.orders (id)`."""
    table, columns = constraint.to or "", constraint.to_columns or ()
    if not table and (expression := (constraint.expression or "").strip()).endswith(")"):
        table, _, listed = expression[:-1].rpartition("(")
        columns = (listed,)
    if other := referred_to(table, relations) or _named(table, relations):
        yield from (Fragment(other, text.strip(), if_missing=if_missing) for text in columns)


def _named(table: str, relations: Mapping[str, ManifestNode]) -> str:
    """Compiling replaces the `ref` by the relation's name. A schema that is Jinja may be any."""
    *qualifiers, name = (part.lower() for part, _ in split_name(table))
    schemas = [schema for schema in qualifiers[-1:] if "}}" not in schema]
    found = [
        key
        for key, node in relations.items()
        if (node.identifier or node.alias or node.name).lower() == name
        and schemas in ([], [(node.schema or "").lower()])
    ]
    return found[0] if len(found) == 1 else ""

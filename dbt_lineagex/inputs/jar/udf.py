"""Describe a class as Flink would: its kind of function, its signatures and its result's columns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from dbt_lineagex.data.lineage import Function
from dbt_lineagex.inputs.jar import class_file
from dbt_lineagex.inputs.jar.archive import ClassPath, damaged
from dbt_lineagex.inputs.jar.class_file import Annotation, ClassFile, Malformed, Member
from dbt_lineagex.inputs.jar.java_types import OBJECT, Bindings, JavaType, read_method, read_parent

_KINDS = {
    f"org.apache.flink.table.functions.{name}Function": kind
    for name, kind in {
        "Scalar": "scalar",
        "AsyncScalar": "scalar",
        "Table": "table",
        "AsyncTable": "table",
        "ProcessTable": "table",
        "Aggregate": "aggregate",
        "TableAggregate": "table_aggregate",
    }.items()
}
_DEEPEST_ANCESTRY = 64
_FIELD = re.compile(r"`((?:[^`]|``)*)`|'[^']*'|([<(])|([>)])|(,)|([^\s,<>()`']+)")


class _Ancestor(NamedTuple):
    file: ClassFile
    bindings: Bindings


_Overload = tuple[str, tuple[str, ...]]
"""A signature, and the columns of its result."""


def describe(name: str, classes: ClassPath) -> Function | None:
    """None unless the class is there and extends one of Flink's functions, directly or not."""
    try:
        ancestors, base = _ancestry(JavaType(name), classes)
        if not ancestors or base.name not in _KINDS:
            return None
        overloads = list(_overloads(ancestors, base, classes))
    except Malformed as error:
        raise damaged(classes.jar_of(name), name, error) from None
    kind, results = _KINDS[base.name], {columns for _, columns in overloads}
    # A class may work out its result as it runs, and overloads may disagree.
    computed = any(method.name == "getTypeInference" for one in ancestors for method in one.file.methods)
    known = kind.startswith("table") and len(results) == 1 and not computed
    return Function(
        name=JavaType(name).simple_name,
        declared=False,
        kind=kind,
        implementation=name,
        jar=classes.jar_of(name).name,
        signatures=tuple(dict.fromkeys(text for text, _ in overloads)),
        result_columns=results.pop() if known else (),
    )


def describe_all(classes: ClassPath) -> list[Function]:
    files = {name: classes.find(name) for name in classes.names if not name.startswith("org.apache.flink.")}
    concrete = [name for name, file in files.items() if file and not file.flags & class_file.ABSTRACT]
    return [function for name in concrete if (function := describe(name, classes))]


def _ancestry(type_: JavaType, classes: ClassPath) -> tuple[list[_Ancestor], JavaType]:
    """The class and its parents, and the first parent that is Flink's own or isn't in the JARs."""
    ancestors: list[_Ancestor] = []
    while type_.name not in _KINDS and (file := classes.find(type_.name)):
        if len(ancestors) == _DEEPEST_ANCESTRY:
            raise Malformed("it extends itself")
        bindings, parent = read_parent(file.signature, type_.arguments) if file.signature else ({}, OBJECT)
        ancestors.append(_Ancestor(file, bindings))
        type_ = JavaType(file.parent, parent.arguments)
    return ancestors, type_


def _overloads(ancestors: list[_Ancestor], base: JavaType, classes: ClassPath) -> Iterator[_Overload]:
    kind = _KINDS[base.name]
    on_class = [annotation for ancestor in ancestors for annotation in ancestor.file.annotations]
    for method, parameters, returned in _methods(ancestors, "accumulate" if "aggregate" in kind else "eval"):
        # The first parameter of these is the accumulator, or the future that takes the result.
        skipped = int("aggregate" in kind or "Async" in base.name)
        if kind != "scalar":
            returned = (*base.arguments, OBJECT)[0]
        elif skipped and parameters:
            returned = (*parameters[0].arguments, OBJECT)[0]
        inputs = _inputs(method, parameters, skipped)
        hints = _function_hints(method.annotations) + _function_hints(on_class)
        outputs = [hint["output"] for hint in hints if "output" in hint]
        shared_output = _hinted([*method.annotations, *(on_class if kind != "scalar" else ()), *outputs])
        for hint in [hint for hint in hints if _hinted_inputs(hint) is not None] or [{}]:
            output = _hinted([hint.get("output")]) or shared_output
            arguments = ", ".join(_hinted_inputs(hint) or (inputs if not hint else ()))
            columns = _hinted_columns(output) if output else _columns(returned, classes)
            yield f"{method.name}({arguments}) -> {output or returned.sql()}", columns


def _methods(
    ancestors: list[_Ancestor], name: str
) -> Iterator[tuple[Member, tuple[JavaType, ...], JavaType]]:
    """The public methods of this name, but for those that a subclass overrides."""
    seen = set()
    for ancestor in ancestors:
        for method in ancestor.file.methods:
            shown = class_file.PUBLIC | class_file.BRIDGE | class_file.SYNTHETIC
            if method.name == name and method.flags & shown == class_file.PUBLIC:
                parameters, returned = read_method(method.signature, ancestor.bindings)
                if parameters not in seen:
                    seen.add(parameters)
                    yield method, parameters, returned


def _inputs(method: Member, parameters: Sequence[JavaType], skipped: int) -> list[str]:
    inputs = []
    for position, parameter in list(enumerate(parameters))[skipped:]:
        annotations = [*method.parameter_annotations[position : position + 1], []][0]
        if parameter.name.endswith("Function$Context") or any(one.name == "StateHint" for one in annotations):
            continue
        if method.flags & class_file.VARARGS and position == len(parameters) - 1 and parameter.arguments:
            inputs.append(f"{_hinted(annotations) or parameter.arguments[0].sql()}...")
        else:
            inputs.append(_hinted(annotations) or parameter.sql())
    return inputs


def _listed(value: Any) -> list[Annotation]:
    return [item for item in value if isinstance(item, Annotation)] if isinstance(value, list) else []


def _function_hints(annotations: Sequence[Annotation]) -> list[dict[str, Any]]:
    """Java wraps a repeated @FunctionHint in one @FunctionHints."""
    wrappers = (one for one in annotations if one.name == "FunctionHints")
    repeated = [hint for wrapper in wrappers for hint in _listed(wrapper.values.get("value"))]
    return [one.values for one in (*annotations, *repeated) if one.name == "FunctionHint"]


def _hinted_inputs(hint: dict[str, Any]) -> list[str] | None:
    key = next((key for key in ("input", "arguments", "argument") if key in hint), None)
    if key is None:
        return None
    inputs = [_hinted([argument]) or "ANY" for argument in _listed(hint[key])]
    return [*inputs[:-1], f"{inputs[-1]}..."] if inputs and hint.get("isVarArgs") else inputs


def _hinted(annotations: Sequence[object]) -> str:
    """The SQL type that the first @DataTypeHint gives, by itself or inside an @ArgumentHint."""
    for annotation in annotations:
        if isinstance(annotation, Annotation) and annotation.name == "ArgumentHint":
            annotation = annotation.values.get("type")
        if isinstance(annotation, Annotation) and annotation.name == "DataTypeHint":
            text = annotation.values.get("value")
            if isinstance(text, str) and text.strip():
                return " ".join(text.split())
    return ""


def _hinted_columns(sql_type: str) -> tuple[str, ...]:
    """`ROW<word STRING, at ROW<a INT, b INT>>` has word and at. Flink calls a lone value EXPR$0."""
    if not re.match(r"(?i)row\s*[<(]", sql_type):
        return ("EXPR$0",)
    names, depth, awaited = [], 0, True
    for quoted, opens, closes, comma, word in _FIELD.findall(sql_type[3:]):
        depth += bool(opens) - bool(closes)
        if depth == 1 and awaited and (quoted or word):
            names.append(quoted.replace("``", "`") or word)
        awaited = depth == 1 and bool(comma or opens)
    return tuple(names)


def _columns(row: JavaType, classes: ClassPath) -> tuple[str, ...]:
    """The columns of a result that has no hint: a tuple's, or the fields of a class in the JARs."""
    if row.name.startswith("org.apache.flink.api.java.tuple.Tuple"):
        return tuple(f"f{position}" for position in range(len(row.arguments)))
    if row.is_plain:
        return ("EXPR$0",)
    if row.name.startswith("org.apache.flink."):
        return ()
    ancestors, base = _ancestry(row, classes)
    if not ancestors or base.name not in ("java.lang.Object", "java.lang.Record"):
        return ()
    if hinted := _hinted(ancestors[0].file.annotations):
        return _hinted_columns(hinted)
    hidden = class_file.STATIC | class_file.TRANSIENT | class_file.SYNTHETIC
    fields = sorted(field.name for one in ancestors for field in one.file.fields if not field.flags & hidden)
    # Flink orders them as a constructor that sets them all does, and otherwise by name.
    orders = (method.parameter_names for method in ancestors[0].file.methods)
    return tuple(next((order for order in orders if sorted(order) == fields), fields))

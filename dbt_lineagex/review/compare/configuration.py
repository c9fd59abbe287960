"""How the sides differ in config, and in the macros and vars that a build runs beside the compiled SQL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from dbt_lineagex.data.lineage import About, BuildInput, BuildInputs, Lineage, Node, Reader
from dbt_lineagex.data.setting_names import (
    AS_WRITTEN,
    BY_PROFILE,
    BY_RUN,
    BY_TARGET,
    HOOKS,
    IN_THE_PROJECT_FILE,
    PLACES,
    TEMPLATES,
    column_setting,
    split_setting,
)
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.outputs.published_settings import (
    is_hash,
    published_forms,
    published_input,
    without_layouts,
)
from dbt_lineagex.query.index import grouped
from dbt_lineagex.review.compare.environments import Environments
from dbt_lineagex.review.compare.renamed_nodes import Renames, with_former_names
from dbt_lineagex.review.findings import FieldChange
from dbt_lineagex.sql.jinja import between_tags, jinja_tokens, without_layout

_KEPT_BY_EVERY_RELEASE = frozenset(
    (
        *("schema", "unique_key", "incremental_strategy", "incremental_predicates", "contract", *HOOKS),
        *("merge_update_columns", "merge_exclude_columns", "event_time", "lookback", "batch_size", "begin"),
        *("strategy", "updated_at", "check_cols", "hard_deletes", "invalidate_hard_deletes"),
        *("dbt_valid_to_current", "snapshot_meta_column_names", "column_types", "delimiter"),
    )
)


class ConfigComparison:
    """The base must have been given the head's names."""

    def __init__(self, base: Lineage, head: Lineage, renames: Renames, environments: Environments) -> None:
        self._renames, self._environments = renames, environments
        self._in_former_names = with_former_names(head, renames)
        self.is_partly_known = base.build_inputs is None and head.build_inputs is not None
        """The base was saved by a release that kept only some config, and no build inputs."""
        self._head = head.build_inputs or BuildInputs()
        self._base = base.build_inputs or self._head
        self._old, self._new = ({each.name: each for each in side.items} for side in (self._base, self._head))
        self._unknown = {name for name in self._old.keys() | self._new.keys() if self._is_unknown(name)}
        self._behind = cache(self._changes_behind)
        self._called = grouped(self._defined_functions(head))

    def of_node(self, old: Node, new: Node) -> list[FieldChange]:
        """A column that comes or goes takes its settings with it, and that is no second finding."""
        before, after = dict(self._of_head_columns(old.about, new.id)), new.about.settings
        added_or_removed = {c.name.lower() for c in old.columns} ^ {c.name.lower() for c in new.columns}
        contract_differs = before.get("contract") != after.get("contract")
        changes = []
        for change in self._settings(before, after, ""):
            column, key = split_setting(change.field)
            if key == BY_TARGET and _is_in_taken_branches(change, old.sql, new.sql):
                continue
            if column.lower() not in added_or_removed and not (key == "data_type" and contract_differs):
                changes.append(change)
        kinds = old.about.materialization, new.about.materialization
        if kinds[0] != kinds[1]:
            # Other macros build it now, which goes without saying.
            expected = self._is_bound_to_differ(before, after, "materialized")
            return changes if expected else [FieldChange("materialization", *kinds), *changes]
        return [
            *changes,
            *self._behind(old.about.build_inputs, (*new.about.build_inputs, *self._called[new.id])),
        ]

    def of_test(self, old: Reader, new: Reader) -> list[FieldChange]:
        settings = () if self.is_partly_known else self._settings(old.settings, new.settings, new.node)
        return [*settings, *self._behind(old.build_inputs, new.build_inputs)]

    def of_project(self) -> Iterator[FieldChange]:
        """A macro is named together with the hook or function that calls it."""
        for name in sorted({*self._base.project_wide, *self._head.project_wide}):
            for change in self._behind((name,), (name,)):
                if change.field == name:
                    yield change
                elif name in self._old and name in self._new:
                    is_own = change.field.endswith(f" of {name}")
                    label = change.field if is_own else f"{change.field}, behind {name},"
                    yield FieldChange(label, change.before, change.after)

    def functions_to_rebuild(self) -> list[str]:
        functions = (name for name in self._head.project_wide if name.startswith("function "))
        return [name.removeprefix("function ") for name in functions if self._behind((name,), (name,))]

    def notes(self) -> Iterator[str]:
        if self.is_partly_known:
            yield (
                "The base was saved by an earlier release. It lacks most config, tests' arguments, and the"
                " macros and vars behind the build, so a change of those is not seen. Save it again."
            )
        elif unknown := sorted(self._unknown):
            side = "head" if self._base.has_project_file else "base"
            yield f"The {side} lacks a dbt_project.yml, so these are not compared: {some_names(unknown)}."

    def _of_head_columns(self, about: About, node: str) -> Iterator[tuple[str, str]]:
        for name, value in about.settings.items():
            column, key = split_setting(name)
            renamed = (
                c for (n, c), old in self._renames.items() if n == node and old.lower() == column.lower()
            )
            yield column_setting(next(renamed, column), key) if column else name, value

    def _settings(self, old: Mapping[str, str], new: Mapping[str, str], node: str) -> list[FieldChange]:
        """With a `node`, they may follow its renamed columns. They always may follow a renamed model."""
        if old == new:
            return []
        changes = {}
        for name in sorted(old.keys() | new.keys()):
            before, after = old.get(name, ""), new.get(name, "")
            if self.is_partly_known and (name not in _KEPT_BY_EVERY_RELEASE or after in ("0", "false", '""')):
                continue
            if self._is_bound_to_differ(old, new, name) or (name in PLACES and self._environments.moves):
                continue
            if not any(
                self._is_same(name, before, text) for text in (after, self._in_former_names(after, node))
            ):
                changes[name] = FieldChange(name, before, after)
        # The value says more than the Jinja that gave it.
        return [
            c
            for n, c in changes.items()
            if not (n.endswith(AS_WRITTEN) and n.removesuffix(AS_WRITTEN) in changes)
        ]

    def _is_bound_to_differ(self, old: Mapping[str, str], new: Mapping[str, str], name: str) -> bool:
        """Whether its Jinja is the same, and asks for the time, or for the target where those are two."""
        name += AS_WRITTEN
        if not (name in old and name in new and self._is_same(name, old[name], new[name])):
            return False
        words = BY_RUN | BY_PROFILE if self._environments.moves else BY_RUN
        return not words.isdisjoint(jinja_tokens(new[name]))

    def _is_same(self, name: str, old: str, new: str) -> bool:
        """A saved lineage has a setting as it was published: masked, or as a hash."""
        if not (old and new) or old in published_forms(name, new):
            return bool(old) == bool(new)
        if (name in HOOKS or name in TEMPLATES) and not is_hash(old):
            old, new = ("\0".join(without_layouts(name, each)) for each in (old, new))
        return self._environments.unplaced(old) == self._environments.unplaced(new)

    def _changes_behind(self, old: tuple[str, ...], new: tuple[str, ...]) -> list[FieldChange]:
        then, now = set(self._reached(old, self._old)), set(self._reached(new, self._new))
        if "setting dispatch" in self._unknown and self._head.has_project_file:
            then -= self._new.keys()  # Without the search order, the base may have taken the wrong macro.
        names = (then | now) - self._unknown
        pairs = ((name, self._old.get(name), self._new.get(name)) for name in sorted(names))
        return [
            FieldChange(name, *(published_input(each) if each else "" for each in (before, after)))
            for name, before, after in pairs
            if not _is_same_input(before, after)
        ]

    def _reached(self, names: Iterable[str], inputs: Mapping[str, BuildInput]) -> list[str]:
        return reachable(names, lambda n: inputs[n].uses if n in inputs and n not in self._unknown else ())

    def _is_unknown(self, name: str) -> bool:
        if name.startswith(IN_THE_PROJECT_FILE) and not (
            self._base.has_project_file and self._head.has_project_file
        ):
            return True
        return any(name in side and side[name].text is None for side in (self._old, self._new))

    def _defined_functions(self, head: Lineage) -> Iterator[tuple[str, str]]:
        """A node, and the hook or dbt function that may create a function which its SQL calls by name."""
        for name in self._head.project_wide if head.functions else ():
            if name.startswith("on-run-start"):
                code = " ".join(
                    self._new[n].text or "" for n in self._reached([name], self._new) if n in self._new
                )
                defined = set(re.findall(r"\w+", code.lower()))
            else:
                defined = {name.removeprefix("function ").lower()}
            for function in head.functions:
                if function.name.rpartition(".")[2].lower() in defined:
                    yield from ((use.node, name) for use in function.uses)


def _is_in_taken_branches(code: FieldChange, old_sql: str, new_sql: str) -> bool:
    """Whether only text between the tags is edited, and the compiled SQL has lost and gained just that text.

    Then comparing the SQL says better what has changed.
    """
    if is_hash(code.before) or jinja_tokens(code.before) != jinja_tokens(code.after):
        return False
    old_sql, new_sql = (" ".join(sql.split()) for sql in (old_sql, new_sql))
    return all(
        (was in now or old_sql.count(was) > new_sql.count(was))
        and (now in was or new_sql.count(now) > old_sql.count(now))
        for was, now in zip(between_tags(code.before), between_tags(code.after), strict=True)
    )


def is_new_function(change: FieldChange) -> bool:
    return change.field.startswith("function ") and not change.before


def _is_same_input(old: BuildInput | None, new: BuildInput | None) -> bool:
    if old is None or new is None or old.text == new.text:
        return bool(old) == bool(new)
    before, after = old.text or "", new.text or ""
    if is_hash(before):
        return before == published_input(new)
    return new.is_jinja and without_layout(before) == without_layout(after)

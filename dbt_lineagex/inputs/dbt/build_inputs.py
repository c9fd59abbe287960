"""What a build runs or reads that no compiled SQL shows: hooks' macros, vars, materializations and more."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from msgspec.structs import replace

from dbt_lineagex.cache.store import Cache, digest
from dbt_lineagex.data.lineage import BuildInput, BuildInputs
from dbt_lineagex.data.setting_names import AS_WRITTEN, BY_TARGET, HOOKS, WRITING_CODE
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.inputs.dbt.artefact_files import configured
from dbt_lineagex.inputs.dbt.artefacts import Configured, Manifest, ManifestFunction, ManifestNode
from dbt_lineagex.inputs.dbt.by_target import asks_for_target, code_by_target
from dbt_lineagex.inputs.dbt.config import (
    Configuration,
    as_text,
    function_settings,
    meta_settings,
    relation_settings,
    test_settings,
)
from dbt_lineagex.inputs.dbt.macros import OUR_PACKAGE, MacroName, Macros, names_in_strings
from dbt_lineagex.inputs.dbt.project_file import PROJECT_HOOKS, ProjectFile, as_mapping
from dbt_lineagex.sql.jinja import arguments, is_string, jinja_tokens
from dbt_lineagex.sql.secrets import holds_secret

_CALLED_FOR_THE_PROJECT = (
    *("generate_database_name", "generate_schema_name", "generate_alias_name"),
    *("generate_latest_version_pointer_alias", "create_schema", "drop_schema", "list_schemas"),
    *("list_relations_without_caching", "collect_freshness", "collect_freshness_custom_sql"),
)
"""dbt calls these from Python."""
_READS_META = frozenset(("meta", "'meta'", "meta_get", "meta_require"))
_NAMES_META = re.compile(r"\bmeta(?:_get|_require)?\b")
_BARE_CALL = re.compile(r"\s*(?:var|env_var)\s*\(.*\)\s*")
"""dbt renders a test's argument that looks like this, although it has no braces."""


class BuildInputFinder:
    """It names each resource's inputs. Have it `follow` those, and then ask for all that they lead to."""

    def __init__(self, manifest: Manifest, project_file: ProjectFile | None, results: Cache) -> None:
        self._manifest, self._file, self._results = manifest, project_file, results
        search_orders = project_file.search_orders() if project_file else {}
        self._macros = macros = Macros(manifest, search_orders)
        self._variables = self._scoped(project_file.variables if project_file else {})
        functions = {key: function.name for key, function in manifest.functions.items()}
        owners = manifest.metadata.adapter_type, manifest.project_id, sorted(macros.packages)
        self._by_target = sorted(
            name
            for name, value in self._variables.items()
            if isinstance(value, str) and asks_for_target(jinja_tokens(value))
        )
        """The vars whose own Jinja asks for the target, so that even printing one shows only a part of it."""
        variables = sorted(self._variables), self._by_target
        self.environment = digest(
            (owners, sorted(manifest.macros.items()), search_orders, variables, functions)
        )
        """A digest of all that the names of a resource's inputs depend on, beside the resource itself."""
        self._macro_named = {self._macro(macro): macro for macro in macros.code}
        self._found: dict[str, BuildInput] = {}
        self._waiting: list[tuple[str, str]] = []
        """Inputs that are yet to be read, each with the package that uses it."""
        self._in_code, self._behind = cache(self._find_in_code), cache(self._find_behind)
        self._reads_meta = cache(self._find_reads_meta)
        self._defaults = cache(lambda package: project_file and project_file.defaults_of(package))
        self._project_wide = sorted({*self._project_hooks(), *self._project_settings(), *self._functions()})
        # A project's hook may loop over the graph. Those of packages only report on it.
        hooks = tuple(name for name in PROJECT_HOOKS if name in self._found)
        words = (word for code in self._code_of(hooks) for word in jinja_tokens(code))
        self._meta_keys = {word.strip("'") for word in words} if self._reads_meta(hooks) else set()

    def of_relation(self, node: ManifestNode, written: Configured) -> Configuration:
        settings = relation_settings(node, written)
        if by_target := code_by_target(node.raw_code, self._macros.by_target):
            settings[BY_TARGET] = by_target
        package = node.package_name
        inputs = {f"var {name}" for name in self._by_target if f"'{name}'" in jinja_tokens(node.raw_code)}
        if _runs_nothing(node):
            inputs.update(self._in_settings({k: v for k, v in settings.items() if AS_WRITTEN in k}, package))
            return Configuration(settings, tuple(sorted(inputs | self._in_code(by_target, package))))
        if self._macros.writes(node.raw_code):
            settings[WRITING_CODE] = node.raw_code
            settings.pop(BY_TARGET, None)  # It is a part of that.
        inputs.update(self._in_settings(settings, package))
        for macro in self._macros.materialization(node.config.materialized or ""):
            inputs |= self._behind(macro, package)
        inputs |= self._in_code(_calls_by_dbt(node, settings), package)
        inputs.update(filter(None, map(self._function_name, node.depends_on.nodes)))
        return Configuration(settings, tuple(sorted(inputs)))

    def of_test(self, written: Configured, code: str, package: str) -> Configuration:
        """Of a data test or a unit test."""
        settings = test_settings(written, code)
        inputs = set(self._in_settings(settings, package))
        if written.test_metadata:
            given = written.test_metadata
            name = ".".join(filter(None, (given.get("namespace"), f"test_{given.get('name')}")))
            inputs |= self._in_code(f"{{{{ {name}(get_where_subquery()) }}}}", package)
        inputs |= self._in_code(
            "{{ get_unit_test_sql() }}" if written.expect else "{{ get_test_sql() }}", package
        )
        for macro in self._macros.materialization("unit" if written.expect else "test"):
            # dbt's own makes a table only to store failures.
            if not macro.is_built_in or "store_failures" in settings:
                inputs |= self._behind(macro, package)
        return Configuration(settings, tuple(sorted(inputs)))

    def follow(self, inputs: Iterable[str], package: str) -> None:
        self._waiting += [(name, package) for name in inputs if name not in self._found]

    def followed(self, key: str, node: ManifestNode, found: Configuration) -> Configuration:
        """A relation's configuration, with the `meta` that its inputs turn out to read."""
        self.follow(found.build_inputs, node.package_name)
        code = [found.settings.get(hook, "") for hook in HOOKS] + [node.raw_code] * (node.language != "sql")
        reads_all = not _runs_nothing(node) and (
            _NAMES_META.search("".join(code)) or self._reads_meta(found.build_inputs)
        )
        if not (reads_all or self._meta_keys):
            return found
        meta = meta_settings(configured(self._manifest, key), None if reads_all else self._meta_keys)
        return replace(found, settings=found.settings | meta)

    def build_inputs(self) -> BuildInputs:
        """Overrides are listed whether or not they are called, which depends on the version of dbt."""
        self.follow(sorted(map(self._macro, self._macros.overrides())), self._macros.root)
        self._read_waiting()
        items = tuple(self._found[name] for name in sorted(self._found))
        return BuildInputs(items, tuple(self._project_wide), has_project_file=self._file is not None)

    def _find_reads_meta(self, inputs: tuple[str, ...]) -> bool:
        return any("meta" in code and _READS_META & set(jinja_tokens(code)) for code in self._code_of(inputs))

    def _code_of(self, inputs: tuple[str, ...]) -> list[str]:
        """The text of these inputs and of all that they use."""
        self._read_waiting()
        names = reachable(inputs, lambda name: self._found[name].uses if name in self._found else ())
        return [self._found[name].text or "" for name in names if name in self._found]

    def _in_settings(self, settings: Mapping[str, str], package: str) -> Iterator[str]:
        for name, value in settings.items():
            if name in HOOKS or name.endswith(AS_WRITTEN) or "{" in value or "var" in value:
                for text in _strings_in(value):
                    yield from self._in_code(
                        f"{{{{ {text} }}}}" if _BARE_CALL.fullmatch(text) else text, package
                    )

    def _find_in_code(self, code: str, package: str) -> set[str]:
        """The names of the inputs that it uses itself, or by way of dbt's macros."""
        tokens = jinja_tokens(code)
        found = {self._variable(name, package) for name in self._variables_in(tokens)}
        found.update(["setting dispatch"] if "dispatch" in tokens else [])
        for macro in self._macros.called_by(code, package):
            found |= self._behind(macro, package)
        # A string may be Jinja too, as in `render("{{ purge() }}")`.
        return found.union(*(self._in_code(t[1:-1], package) for t in tokens if is_string(t) and "{" in t))

    def _find_behind(self, macro: MacroName, package: str) -> set[str]:
        """dbt's own macros change with its version, so only the overrides that they call are inputs."""

        def called(one: MacroName) -> Iterable[MacroName]:
            code = self._macros.code[one] if one.is_built_in else ""
            return self._macros.called_by(code, package, is_built_in=True)

        return {self._macro(one) for one in reachable([macro], called) if not one.is_built_in}

    def _macro(self, macro: MacroName) -> str:
        return f"macro {macro.name}" if macro.package == self._macros.root else f"macro {'.'.join(macro)}"

    def _uses(self, code: str, package: str) -> list[str]:
        inputs = "uses", self.environment, code, package
        return self._results.remembered(
            inputs, list[str], lambda: sorted(self._in_code(code, package)), lambda _: holds_secret(code)
        )

    def _read_waiting(self) -> None:
        while self._waiting:
            name, package = self._waiting.pop()
            if name in self._found:
                continue
            if macro := self._macro_named.get(name):
                code = self._macros.code[macro]
                self._add(name, code, self._uses(code, macro.package), macro.package, is_jinja=True)
                # A side without its dbt_project.yml doesn't know the search order, and must list the same.
                self.follow(sorted(map(self._macro, self._macros.rivals(macro))), package)
            elif name.startswith("var "):
                self._read_variable(name, package)

    def _variables_in(self, tokens: tuple[str, ...]) -> Iterator[str]:
        yield from names_in_strings(tokens, self._variables, in_parts="var" in tokens)
        for position, token in enumerate(tokens):
            if token == "var" and tokens[position + 1 : position + 2] == ("(",):
                name = next(arguments(tokens, position + 1), ())
                if len(name) == 1 and is_string(name[0]):
                    yield name[0][1:-1]
                elif len(name) > 1 and not any(map(is_string, name)):
                    yield from self._variables  # As in `var(this.name)`.

    def _variable(self, name: str, package: str) -> str:
        """A var that the project doesn't set has the value that its package gives it."""
        is_the_projects = name in self._variables or package == self._macros.root
        return f"var {name}" if is_the_projects else f"var {package}.{name}"

    def _read_variable(self, label: str, package: str) -> None:
        name = label.removeprefix("var ")
        if self._variable(name, package) == label:
            value, known = self._variables.get(name), self._file is not None
        else:
            name, defaults = name.removeprefix(f"{package}."), self._defaults(package)
            value, known = (defaults or {}).get(name), defaults is not None
        text = _named(name, value)
        uses = {used for code in _strings_in(text) for used in self._in_code(code, package)}
        self._add(label, text if known else None, uses, package)

    def _scoped(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        """With those under a package's name beside the others. Ours set up only the lineage."""
        scopes = sorted((self._macros.packages & variables.keys()) - {self._macros.root, OUR_PACKAGE})
        found = {str(k): v for k, v in variables.items() if k not in self._macros.packages}
        for package in scopes:
            for name, value in as_mapping(variables[package]).items():
                found[str(name)] = [found.get(str(name)), {package: value}]
        return {name: value for name, value in found.items() if not name.startswith(OUR_PACKAGE)}

    def _project_hooks(self) -> Iterator[str]:
        """The copy that a review compiles is without the project's own, so those may be only in its file."""
        root, listed = self._macros.root, self._file.content if self._file else {}
        for kind in PROJECT_HOOKS:
            hooks: dict[str, list[str]] = {}
            operations = (
                item for item in self._manifest.nodes.items() if item[1].resource_type == "operation"
            )
            for key, node in sorted(operations, key=lambda item: (len(item[0]), item[0])):
                if kind in key and node.package_name != OUR_PACKAGE:
                    hooks.setdefault(node.package_name, []).append(node.raw_code)
            if root not in hooks and (given := listed.get(kind)):
                each = given if isinstance(given, list) else [given]
                hooks[root] = [str(as_mapping(hook).get("sql", hook)) for hook in each]
            for package, statements in hooks.items():
                name, code = kind if package == root else f"{kind} of {package}", "\n;\n".join(statements)
                yield self._add(name, code, self._uses(code, package), package, is_jinja=True).name

    def _project_settings(self) -> Iterator[str]:
        for key, value in self._file.settings() if self._file else ():
            if value is not None and value not in ({}, []):
                yield self._add(f"setting {key}", _named(key, value)).name
        calls = "".join(f"{{{{ {name}() }}}}" for name in _CALLED_FOR_THE_PROJECT)
        packages = {self._macros.root, *(node.package_name for node in self._manifest.nodes.values())}
        for package in sorted(packages):
            self.follow(used := self._uses(calls, package), package)
            yield from used

    def _functions(self) -> Iterator[str]:
        for key, function in sorted(self._manifest.functions.items()):
            name, package, is_sql = (
                self._function_name(key),
                function.package_name,
                function.language == "sql",
            )
            settings = function_settings(function, configured(self._manifest, key))
            uses = {self._add(f"{k} of {name}", _named(k, text)).name for k, text in settings.items()}
            uses.update(self._in_settings(settings, package), self._in_code(function.raw_code, package))
            uses.update(filter(None, map(self._function_name, function.depends_on.nodes)))
            uses.update(*(self._behind(macro, package) for macro in self._macros.materialization("function")))
            yield self._add(name, function.raw_code.strip(), uses, package, is_jinja=is_sql).name

    def _function_name(self, key: str) -> str:
        function: ManifestFunction | None = self._manifest.functions.get(key)
        return f"function {function.name}" if function else ""

    def _add(
        self,
        name: str,
        text: str | None,
        uses: Iterable[str] = (),
        package: str = "",
        *,
        is_jinja: bool = False,
    ) -> BuildInput:
        self._found[name] = BuildInput(name, text, is_jinja, tuple(sorted(set(uses) - {name})))
        self.follow(self._found[name].uses, package)
        return self._found[name]


def _runs_nothing(node: ManifestNode) -> bool:
    return node.resource_type == "source" or node.is_ephemeral


def _calls_by_dbt(node: ManifestNode, settings: Mapping[str, str]) -> str:
    """As Jinja, the macros that dbt finds by a name which it puts together, or calls from Python."""
    names = ["py_script_postfix"] if node.language != "sql" else []
    if node.config.materialized == "incremental" or "incremental_strategy" in settings:
        strategy = settings.get("incremental_strategy", "default").replace("+", "_")
        names += [f"get_incremental_{strategy}_sql", "alter_column_type", "is_incremental"]
    if node.resource_type == "snapshot":
        package, dot, strategy = settings.get("strategy", "").rpartition(".")
        names += [f"{package}{dot}snapshot_{strategy}_strategy", "alter_column_type"]
    return "".join(f"{{{{ {name}() }}}}" for name in names)


def _named(name: str, value: Any) -> str:
    """With its name, which may tell that it is a secret."""
    return as_text({name: value})


def _strings_in(setting: str) -> Iterator[str]:
    """Without the escapes that they have in JSON."""
    try:
        pending = [json.loads(setting)]
    except (ValueError, RecursionError):
        pending = [setting]
    for value in pending:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value

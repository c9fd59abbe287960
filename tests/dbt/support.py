"""A small dbt project with the lineagex package, and ways to run it and read its lineage."""

import json
import os
import shutil
import subprocess
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from click.testing import CliRunner, Result

from dbt_lineagex.cli.main import main
from dbt_lineagex.data.lineage import Node
from dbt_lineagex.inputs.lineage_file import read_lineage
from tests.support.dbt import QUIET, ROOT, program

FILES = ("output.json", "lineage.json", "index.html")

RAW = """
create schema raw;
create table raw.orders (id int, customer_id int, amount int, status text, placed_at timestamp);
insert into raw.orders values (1, 1, 500, 'paid', '2024-01-01 10:00'), (2, 1, 70, 'open', '2024-01-02 11:00');
"""

PROJECT = {
    "seeds/customers.csv": "id,name\n1,Ada\n",
    "macros/money.sql": "{% macro dollars(c) %}{{ scaled(c) }}{% endmacro %}",
    "macros/scaled.sql": "{% macro scaled(c) %}{{ c }} / 100.0{% endmacro %}",
    "models/stg_orders.sql": "select * from {{ source('raw', 'orders') }}",
    "models/paid.sql": """
        {{ config(materialized='ephemeral') }}
        select id, customer_id, {{ dollars('amount') }} as amount from {{ ref('stg_orders') }}
        where status = '{{ var("paid_status", "paid") }}'
    """,
    "models/revenue.sql": """
        {{ config(materialized='table') }}
        with p as (select * from {{ ref('paid') }}), c as (select * from {{ ref('customers') }})
        select c.name, sum(p.amount) as total from p join c on c.id = p.customer_id group by c.name
    """,
    "models/top.sql": "select max(total) as best from {{ ref('revenue') }}",
    "snapshots/history.sql": """
        {% snapshot history %}
        {{ config(target_schema=target.schema, unique_key='id', strategy='check', check_cols='all') }}
        select id, name from {{ ref('customers') }}
        {% endsnapshot %}
    """,
    "models/schema.yml": """
        version: 2
        sources: [{name: raw, tables: [{name: orders}]}]
        models:
          - name: revenue
            meta: {since: 2024}
            columns: [{name: name, tags: [pii], tests: [not_null]}]
        exposures:
          - {name: board, type: dashboard, owner: {email: a@example.com}, depends_on: ["ref('top')"]}
    """,
}

TOTAL = [["dev.paid.amount"], ["dev.customers.id", "dev.customers.name", "dev.paid.customer_id"]]
"""The lineage of `revenue.total`."""


class Project:
    """Its targets `dev` and `prod` build in the schemas of those names."""

    def __init__(self, path: Path, output: Mapping[str, Any], **config: Any) -> None:
        self.path = path
        self.database = output.get("dbname")
        self.out = path / "target/lineage"
        for name, text in PROJECT.items():
            self.write(name, text)
        self.configure(**config)
        outputs = {name: {**output, "schema": name} for name in ("dev", "prod")}
        self.write("profiles.yml", yaml.safe_dump({"shop": {"target": "dev", "outputs": outputs}}))
        self.write("packages.yml", yaml.safe_dump({"packages": [{"local": str(ROOT)}]}))
        # What `dbt deps` would do, without its start-up time.
        shutil.copytree(ROOT / "macros", path / "dbt_packages/lineagex/macros")
        shutil.copy(ROOT / "dbt_project.yml", path / "dbt_packages/lineagex")

    @classmethod
    def on_duckdb(cls, path: Path, **config: Any) -> "Project":
        import duckdb

        with duckdb.connect(path / "shop.duckdb") as connection:
            connection.execute(RAW)
        return cls(path, {"type": "duckdb", "path": str(path / "shop.duckdb")}, **config)

    @classmethod
    def on_postgres(cls, path: Path, postgres: Any, **config: Any) -> "Project":
        return cls(path, postgres.dbt_output(postgres.new_database(RAW)), **config)

    def configure(self, **config: Any) -> None:
        basics = {"name": "shop", "version": "1.0", "config-version": 2, "profile": "shop"}
        self.write("dbt_project.yml", yaml.safe_dump({**basics, "model-paths": ["models"], **config}))

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def files(self, out: Path | None = None) -> dict[str, bytes]:
        return {name: ((out or self.out) / name).read_bytes() for name in FILES}

    def output(self, out: Path | None = None) -> dict[str, Any]:
        return json.loads(self.files(out)["output.json"])

    def lineage(self, out: Path | None = None) -> dict[str, Any]:
        return json.loads(self.files(out)["lineage.json"])

    def nodes(self, out: Path | None = None) -> dict[str, Node]:
        return {node.id: node for node in read_lineage(out or self.out).nodes}

    def outdated(self, out: Path | None = None) -> dict[str, str]:
        return {n.name: n.freshness for n in self.nodes(out).values() if n.freshness != "current"}

    def build(self, *arguments: str | Path) -> Result:
        return build("--project-dir", self.path, *arguments)


def build(*arguments: str | Path, exit_code: int = 0) -> Result:
    result = CliRunner().invoke(main, ["build", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def our_lines(printed: str) -> list[str]:
    return [line[line.index("lineagex: ") :] for line in printed.splitlines() if "lineagex: " in line]


class Dbt:
    """One process of real dbt, which runs many commands."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def __call__(self, project: Project, *arguments: str | Path, succeeds: bool = True) -> str:
        """Run a command from outside the project's folder, and return what it printed."""
        folders = ("--project-dir", project.path, "--profiles-dir", project.path)
        return self._send([*map(str, (*arguments, *folders))], succeeds)

    def python(self, code: str) -> str:
        return self._send(["python", code], succeeds=True)

    def _send(self, command: list[str], succeeds: bool) -> str:
        print(json.dumps(command), file=self._process.stdin, flush=True)
        printed = ""
        while (line := self._process.stdout.readline()) and not line.startswith("@@ "):
            printed += line
        assert line == f"@@ {succeeds}\n", printed
        return printed


@contextmanager
def running_dbt(folder: Path, environment: str = "") -> Iterator[Dbt]:
    """In one of the environments that scripts/dbt_envs.py makes, or else in this one."""
    python = program("python", ROOT / ".venvs" / environment if environment else None)
    with subprocess.Popen(
        [python, Path(__file__).with_name("runner.py")],
        cwd=folder,
        env={**os.environ, **QUIET, "PYTHONUTF8": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        yield Dbt(process)


@contextmanager
def patched(dbt: Dbt, target: str, value: str) -> Iterator[None]:
    """Change something inside dbt's process for a while."""
    dbt.python(f"from unittest import mock; patch = mock.patch({target!r}, {value}); patch.start()")
    try:
        yield
    finally:
        dbt.python("patch.stop()")

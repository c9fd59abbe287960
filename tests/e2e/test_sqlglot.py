"""Beside other tools that need sqlglot, and when they leave it unusable."""

import os
import subprocess
import sys

import pytest

from dbt_lineagex.sql.installation import REQUIREMENT
from tests.dbt.support import Project, our_lines
from tests.support.dbt import ROOT, program, run_dbt


def uv_pip(venv, *arguments):
    subprocess.run([program("uv"), "pip", *arguments, "--quiet", "--python", venv], check=True)


def lineagex(venv, *arguments, cwd):
    return subprocess.run(
        [program("dbt-lineagex", venv), *arguments], cwd=cwd, capture_output=True, text=True
    )


@pytest.fixture
def venv(tmp_path):
    subprocess.run(
        [program("uv"), "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True
    )
    return tmp_path / "venv"


def test_the_cure_names_the_versions_that_the_package_asks_for():
    assert f'    "{REQUIREMENT}",' in (ROOT / "pyproject.toml").read_text().splitlines()


def test_a_plain_install_keeps_another_tools_sqlglot_and_outlives_its_upgrade(venv, tmp_path):
    uv_pip(venv, "install", "sqlglot==30.8.0")
    uv_pip(venv, "install", ROOT)
    installed = [path.name for path in venv.rglob("sqlglot*.dist-info")]
    assert installed == ["sqlglot-30.8.0.dist-info"]
    uv_pip(venv, "install", "--upgrade", "sqlglot<31")
    assert lineagex(venv, "sql", "select a from t", cwd=tmp_path).returncode == 0


@pytest.mark.skipif(sys.version_info < (3, 11), reason="compiled sqlglot has no wheel for this Python")
def test_with_a_compiled_build_of_another_version_the_command_gives_a_cure_that_works(venv, tmp_path):
    uv_pip(venv, "install", f"{ROOT}[fast]")
    uv_pip(venv, "install", "sqlglot==30.12.0")
    for arguments in (["sql", "select a from t"], ["columns", "select a from t"]):
        done = lineagex(venv, *arguments, cwd=tmp_path)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
        assert "`pip uninstall sqlglotc`" in done.stderr
    code = "import dbt_lineagex; dbt_lineagex.lineagex('select a from t')"
    done = subprocess.run([program("python", venv), "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "InputError: sqlglot 30.12.0 can't be imported" in done.stderr
    uv_pip(venv, "uninstall", "sqlglotc")
    assert lineagex(venv, "sql", "select a from t", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("change", [("install", "sqlglot==28.10.1"), ("uninstall", "sqlglot")], ids=" ".join)
def test_without_a_sqlglot_that_we_can_use_the_command_says_which_to_install(venv, tmp_path, change):
    uv_pip(venv, "install", ROOT)
    uv_pip(venv, *change)
    done = lineagex(venv, "sql", "select a from t", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert f'`pip install "{REQUIREMENT}"`' in done.stderr


def test_the_hook_gives_the_cure_in_one_line_and_the_run_passes(tmp_path):
    project = Project.on_duckdb(tmp_path)
    project.write("shadow/sqlglot/_version.py", "__version__ = '30.41.0'")
    project.write("shadow/sqlglot/__init__.py", "raise AttributeError('LT_EQ_GT')")
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path / "shadow"), str(ROOT)])}
    printed = run_dbt(tmp_path, "run", "-s", "stg_orders", env=env).stdout
    (line,) = our_lines(printed)
    assert "`pip uninstall sqlglotc`" in line and "Traceback" not in printed
    done = subprocess.run(
        [program("dbt-lineagex"), "build"], cwd=tmp_path, env=os.environ | env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (2, f"{line}\n")

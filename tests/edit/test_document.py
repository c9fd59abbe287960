"""`document` on a project that real dbt builds, and reads again afterwards."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from dbt_lineagex import load
from dbt_lineagex.cli.main import main
from dbt_lineagex.edit.document.properties import ColumnEntry, NodeEntry, Properties
from dbt_lineagex.edit.document.yaml_file import YamlFile, YamlPlace
from dbt_lineagex.edit.patch import SavedFile
from tests.support.dbt import ROOT, run_dbt
from tests.support.fuzz import one_damaged, rounds
from tests.support.questions import ask, saved, small

PROJECT = Path(__file__).with_name("undocumented")


def document(project, *arguments):
    done = ask(project / "target" / "lineage", "document", *arguments)
    assert done.exit_code == 0, done.output
    return done


def answer(project, *arguments):
    return json.loads(document(project, "--format", "json", *arguments).stdout)


def by_column(items, key="message"):
    return {f"{item['node'].partition('.')[2]}.{item['column']}": item[key] for item in items}


def yaml_files(project):
    files = filter(Path.is_file, project.rglob("*.yml"))
    return {path.relative_to(project).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = shutil.copytree(PROJECT, tmp_path_factory.mktemp("documented") / "project")
    run_dbt(folder, "seed", forked=True)
    run_dbt(folder, "docs", "generate", forked=True)
    done = CliRunner().invoke(
        main, ["build", "--project-dir", str(folder), "--out", f"{folder}/target/lineage"]
    )
    assert done.exit_code == 0, done.output
    return folder


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")


@pytest.fixture(scope="module")
def written(built, tmp_path_factory):
    """The project after `--prune --write`, and the answer."""
    folder = shutil.copytree(built, tmp_path_factory.mktemp("written") / "project")
    return folder, answer(folder, "--prune", "--write")


@pytest.fixture(scope="module")
def columns(written, tmp_path_factory):
    """As dbt then reads them. It has no deprecation to report, or it would fail."""
    folder = shutil.copytree(written[0], tmp_path_factory.mktemp("parsed") / "project")
    run_dbt(folder, "parse", "--warn-error", "--no-partial-parse", forked=True)
    nodes = json.loads((folder / "target" / "manifest.json").read_text())["nodes"]
    return {
        f"{key.split('.', 2)[2]}.{name}": column
        for key, node in nodes.items()
        for name, column in node["columns"].items()
    }


@pytest.mark.parametrize(
    ("column", "description"),
    [
        ("stg_people.person_id", "Who it is."),  # Renamed, and by way of doc().
        ("stg_people.email", "The author's own words."),
        ("stg_people.loud_name", None),
        ("contacts.contact_id", "Who it is."),  # The model had no entry, and its parent no description.
        ("contacts.E-Mail", "The author's own words."),
        ("contacts.city", "A city in Norway."),  # From a package's model.
        ("alone.person_id", "Who it is."),  # Its folder had no YAML.
        ("everyone.id", "Who it is."),
        ("everyone.padded", "Full name,\nin two lines."),
        ("everyone.label", ""),
        ("everyone.defaulted", None),
        ("everyone.half_known", None),
        ("members.v1.person_id", "Who it is."),
        ("members.v2.person_id", "Who it is."),
        ("members.v1.contact", ""),
        ("members.v2.name", "Full name,\nin two lines."),
        ("members.v1.name", None),
        ("history.person_id", "Who it is."),
        ("history.dbt_valid_from", None),
        ("anchored.person_id", ""),
        ("cities.town", None),
    ],
)
def test_a_copy_gets_its_parents_description(columns, column, description):
    found = columns.get(column, {}).get("description")
    assert (found and found.strip()) == description


def test_tags_and_meta_follow_copies_and_any_branch_of_a_union(columns):
    email = columns["contacts.E-Mail"]
    assert (sorted(email["tags"]), email["quote"]) == (["own", "pii"], True)
    assert email["meta"] == {"owner": "marketing", "masked": "no"}
    assert (columns["everyone.label"]["tags"], columns["everyone.label"]["meta"]) == (
        ["pii"],
        {"masked": "no"},
    )


def test_what_it_cannot_settle_is_reported(written):
    left = by_column(written[1]["left"])
    assert {name: message.partition(":")[0].rpartition(", as ")[2] for name, message in left.items()} == {
        "everyone.label": "its parents disagree on the description",
        "everyone.half_known": "it copies main.raw_people.name, but also main.raw_staff.note,"
        " without a description",
        "members_v1.contact": "the model's versions share its entry, but don't copy the same thing",
        "anchored.person_id": "a YAML anchor shares its entry",
        "anchored_too.person_id": "a YAML anchor shares its entry",
        "stg_people.tested": "it has data_tests",
        "stg_people.optional": "an `if` in models/staging/stg_people.sql may make it under other vars",
        "promised.gone": "the model's contract promises it",
        "members_v2.only_in_v1": "another version of the model has the column",
    }
    assert any("disagree on the meta owner" in note["message"] for note in written[1]["left"])


def test_prune_removes_what_is_surely_gone(written, columns):
    assert set(by_column(written[1]["pruned"])) == {"stg_people.gone", "members_v1.gone"}
    assert "stg_people.gone" not in columns and "stg_people.tested" in columns


def test_a_call_stays_a_call_and_a_package_stays_as_it_is(written, built):
    before, after = yaml_files(built), yaml_files(written[0])
    assert {path for path in after if after[path] != before.get(path)} == {
        "models/staging/staging.yml",
        "models/marts/marts.yml",
        "models/other/_models.yml",
        "snapshots/history.yml",
    }
    assert after["models/other/_models.yml"].decode() == (
        "version: 2\nmodels:\n  - name: alone\n    columns:\n      - name: person_id\n"
        "        description: \"{{ doc('person') }}\"\n"
    )


def test_a_second_run_changes_nothing_without_dbt_between(written):
    again = document(written[0], "--prune", "--write")
    assert not again.stdout and again.stderr.endswith("Nothing to change.\n")
    assert "out of date" not in again.stderr


def test_the_printed_patch_is_what_write_writes(project, built, written):
    patch = document(project, "--prune").stdout_bytes
    assert yaml_files(project) == yaml_files(built)
    subprocess.run(["git", "apply"], input=patch, cwd=project, check=True)
    assert yaml_files(project) == yaml_files(written[0])


def test_select_narrows_what_is_written_but_not_where_it_comes_from(project):
    narrowed = answer(project, "--select", "alone", "--prune")
    assert by_column(narrowed["documented"], "description") == {"alone.person_id": "{{ doc('person') }}"}
    assert narrowed["pruned"] == narrowed["left"] == []


def test_yaml_is_read_as_it_is_now(project):
    seeds = project / "seeds" / "seeds.yml"
    seeds.write_text(seeds.read_text().replace("{{ doc('person') }}", "Reworded."))
    assert by_column(answer(project)["documented"], "description")["alone.person_id"] == "Reworded."


def test_an_edited_model_copies_nothing_and_nothing_is_pruned(project):
    (project / "models" / "other" / "alone.sql").write_text("select 1 as person_id")
    stale = answer(project, "--prune")
    assert "alone.person_id" not in by_column(stale["documented"], "path")
    assert not stale["pruned"] and by_column(stale["left"])["stg_people.gone"].endswith("out of date")


def test_before_dbt_1_10_tags_go_at_the_top(project):
    manifest = project / "target" / "manifest.json"
    content = json.loads(manifest.read_text())
    content["metadata"]["dbt_version"] = "1.9.4"
    manifest.write_text(json.dumps(content))
    document(project, "--write", "--select", "contacts")
    models = yaml.safe_load((project / "models" / "marts" / "marts.yml").read_text())["models"]
    email = next(column for column in models[-1]["columns"] if column["name"] == "E-Mail")
    assert "config" not in email and email["tags"] == ["own", "pii"]


def test_invalid_yaml_stops_it_before_anything_is_written(project):
    (project / "seeds" / "seeds.yml").write_text("seeds: [\n")
    before = yaml_files(project)
    done = ask(project / "target" / "lineage", "document", "--write")
    assert done.exit_code == 2 and "seeds/seeds.yml isn't valid YAML" in done.stderr
    assert yaml_files(project) == before


def test_a_lineage_without_its_project_is_refused(tmp_path):
    done = ask(saved(small({"s.m": "select a from raw.x"}), tmp_path), "document")
    assert done.exit_code == 2 and "project" in done.stderr


@pytest.mark.parametrize(
    "hook", yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()), ids=lambda h: h["id"]
)
def test_a_pre_commit_hook_is_a_valid_command(hook):
    _, name, *arguments = [*hook["entry"].split(), *hook.get("args", ())]
    assert main.get_command(None, name).make_context(name, arguments).params
    assert hook["pass_filenames"] is False


@pytest.mark.parametrize(
    ("dialect", "stored", "neighbour", "expected"),
    [
        ("snowflake", "ORDER_ID", "id", {"name": "order_id"}),
        ("snowflake", "ORDER_ID", "ID", {"name": "ORDER_ID"}),
        ("snowflake", "order_id", "id", {"name": "order_id", "quote": True}),
        ("postgres", "OrderId", "id", {"name": "OrderId", "quote": True}),
        ("bigquery", "OrderId", "id", {"name": "OrderId"}),
    ],
)
def test_a_new_entry_is_spelled_so_that_the_warehouse_finds_it(
    tmp_path, dialect, stored, neighbour, expected
):
    model = YamlPlace(YamlFile(SavedFile(tmp_path, f"columns: [{{name: {neighbour}}}]".encode()), "a.yml"))
    entry = NodeEntry(model, (ColumnEntry(model / "columns" / 0),))
    assert Properties(small({}, dialect), tmp_path, ()).new_column(entry, stored) == expected


def test_damaged_yaml_is_edited_or_refused_with_a_reason(project):
    paths = sorted(path for path in project.rglob("*.yml") if path.is_file() and path.stem != "profiles")
    for chance in rounds(30):
        with one_damaged(paths, chance) as path:
            done = ask(project / "target" / "lineage", "document", "--prune")
            assert done.exit_code == 0 or re.search(f"{path.name}|too long", done.stderr), path.read_text()


@pytest.mark.parametrize(
    ("rule", "is_taken"),
    [("{include: [person_id]}", True), ("{include: 1}", False), ("{include: all, exclude: 1}", True)],
)
def test_a_version_takes_only_the_entries_that_its_rule_names(project, rule, is_taken):
    file = project / "models/marts/marts.yml"
    file.write_text(file.read_text().replace("- v: 2\n", f"- v: 2\n        columns: [{rule}]\n"))
    lineage = load(project / "target/lineage").lineage
    entry = Properties(lineage, project, ()).entry(lineage.by_dbt_id()["model.people.members.v2"])
    assert ("person_id" in (column.name for column in entry.columns)) == is_taken

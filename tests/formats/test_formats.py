"""What a release stored opens, whole, in every later one. Samples are frozen: a new version adds its own."""

import json
from pathlib import Path

import jsonschema
import msgspec
import pytest

import dbt_lineagex
from dbt_lineagex.inputs.lineage_file import read_lineage
from dbt_lineagex.outputs.json_files import lineage_json, output_dict
from dbt_lineagex.review.findings import Diff
from scripts import schemas

HERE = Path(__file__).parent
LINEAGES = sorted(HERE.glob("v*/*/lineage.json"))
DIFFS = sorted(HERE.glob("v*/*/lineage_diff.json"))


def label(path):
    return str(path.parent.relative_to(HERE))


def published_schema(name):
    return json.loads((schemas.FOLDER / f"{name}.schema.json").read_text())


def holds(whole, stored):
    """Later versions may add keys, but lose none."""
    if isinstance(stored, dict):
        return all(holds(whole[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(whole) == len(stored) and all(map(holds, whole, stored))
    return whole == stored


@pytest.mark.parametrize("path", LINEAGES, ids=label)
def test_a_stored_lineage_opens_whole(path):
    lineage = read_lineage(path)
    assert holds(json.loads(b"".join(lineage_json(lineage))), json.loads(path.read_bytes()))
    assert output_dict(lineage) == json.loads(path.with_name("output.json").read_bytes())


@pytest.mark.parametrize("path", DIFFS, ids=label)
def test_a_stored_diff_opens_whole(path):
    diff = msgspec.json.decode(path.read_bytes(), type=Diff)
    assert holds(json.loads(msgspec.json.encode(diff)), json.loads(path.read_bytes()))


def test_a_stored_lineage_still_answers_questions():
    impact = dbt_lineagex.load(HERE / "v1/dbt").impact("raw.orders.is_deleted")
    assert [exposure.name for exposure in impact.exposures] == ["revenue_dashboard"]


@pytest.mark.parametrize("path", LINEAGES + DIFFS, ids=lambda path: f"{label(path)}/{path.name}")
def test_a_stored_file_is_valid_against_the_published_schema(path):
    jsonschema.validate(json.loads(path.read_bytes()), published_schema(path.stem))


@pytest.mark.parametrize("name", schemas.FORMATS)
def test_the_published_schema_has_every_field(name):
    """If not, run `python -m scripts.schemas`."""

    def fields(schema):
        return {
            title: list(part["properties"]) for title, part in schema["$defs"].items() if "properties" in part
        }

    assert fields(published_schema(name)) == fields(schemas.schema(name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_lineage_saved_by_other_tools_reads_like_a_clean_one(encoding, tmp_path):
    document = json.loads(LINEAGES[0].read_bytes()) | {"added_later": None}
    text = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "lineage.json").write_bytes(text.encode(encoding))
    assert read_lineage(tmp_path) == read_lineage(LINEAGES[0])


def test_a_lineage_from_a_newer_version_says_to_upgrade(tmp_path):
    (tmp_path / "lineage.json").write_text('{"format_version": 99, "nodes": "another shape"}')
    with pytest.raises(dbt_lineagex.InputError, match=r"format version 99.*upgrade"):
        dbt_lineagex.load(tmp_path)

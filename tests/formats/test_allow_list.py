"""A field is private until someone decides what it can hold."""

import msgspec

from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.outputs import redaction
from dbt_lineagex.outputs.allow_list import ALLOWED
from dbt_lineagex.review.findings import Diff
from tests.support.build import lineage_of


def stored_types(kind):
    yield kind
    for field in msgspec.structs.fields(kind):
        for inner in redaction.types_in(field.type):
            yield from stored_types(inner)


def test_every_stored_field_has_been_decided_on():
    """If not, add it to outputs/allow_list.py."""
    kinds = {*stored_types(Lineage), *stored_types(Diff)}
    assert {kind.__name__: set(kind.__struct_fields__) for kind in kinds} == {
        name: set(fields) for name, fields in ALLOWED.items()
    }


def test_a_field_that_is_not_listed_is_not_published(monkeypatch):
    lineage = lineage_of({"s.t": "select a + 1 as b from raw.x"}, {"raw.x": "a"})
    monkeypatch.delitem(ALLOWED["Step"], "text")
    monkeypatch.setattr(redaction, "_fields_to_visit", redaction._fields_to_visit.__wrapped__)
    published = redaction.Redactor("postgres", include_sql=True).lineage(lineage)
    assert [[step.text for step in one.nodes[1].steps] for one in (lineage, published)] == [["a + 1"], [""]]

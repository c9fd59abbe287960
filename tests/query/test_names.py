import pytest

from dbt_lineagex import InputError, LineageGraph
from dbt_lineagex.data.lineage import About
from tests.support.questions import small, with_node


@pytest.fixture(scope="module")
def graph():
    lineage = small(
        {
            "s.orders": 'select a as total, b as "Ship.To", c as "Qty", c as qty from raw.x',
            "s.y": "select d from raw.y",
        }
    )
    lineage = with_node(lineage, "s.orders", database="db", about=About(dbt_ids=("model.shop.sales.v2",)))
    return LineageGraph(with_node(lineage, "raw.x", about=About(dbt_ids=("source.shop.erp.things",))))


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("s.orders.total", "s.orders.total"),
        ("ORDERS.Total", "s.orders.total"),
        ("db.s.orders.total", "s.orders.total"),
        ('"s"."orders"."total"', "s.orders.total"),
        ("model.shop.sales.v2.total", "s.orders.total"),
        ("sales.total", "s.orders.total"),
        ("total", "s.orders.total"),
        ("orders.ship.to", 's.orders."Ship.To"'),
        ('s.orders."Ship.To"', 's.orders."Ship.To"'),
        ("orders.Qty", "s.orders.Qty"),
        ("orders.qty", "s.orders.qty"),
        ("erp.things.a", "raw.x.a"),
        ("source.shop.erp.things", "raw.x"),
        ("Orders", "s.orders"),
    ],
)
def test_a_name_can_be_short_in_any_case_or_a_dbt_id(graph, name, meant):
    assert str(graph.impact(name).changed[0]) == meant


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("y.d", ["raw.y.d", "s.y.d"]),
        ("orders.QTY", ["s.orders.Qty", "s.orders.qty"]),
        ("orders.totl", ["s.orders.total"]),
        ("ordrs.total", ["s.orders.total"]),
        ("nowhere.total", ["s.orders.total"]),
        ("raw.y", ["raw.y.a", "raw.y.d"]),
        ("", []),
        ("...", []),
    ],
)
def test_an_unknown_or_ambiguous_name_gets_the_nearest_matches(graph, name, offered):
    with pytest.raises(InputError) as raised:
        graph.trace(name)
    assert str(raised.value).split("\n  ")[1:] == offered

"""`--values-only` and `--certain`."""

import pytest

from catalog.api.execute import execute
from tests.sources.dbt.projects import manifest, model


@pytest.fixture
def shop(catalog, tmp_path):
    models = (
        model("orders", "select 1 as id, 2 as price, true as paid, 3 as city_id"),
        model("cities", "select 1 as id, 'Oslo' as city"),
        model(
            "sales",
            "select o.id, price, count(paid) over () as payments from {{ ref('orders') }} o "
            "join {{ ref('cities') }} c on c.id = o.city_id where price > 0 and paid",
        ),
        model("totals", "select id, sum(price) as total from {{ ref('sales') }} group by 1"),
        model("guess", "", parents=["model.shop.totals"], language="python"),
    )
    catalog.sync(dbt=manifest(tmp_path, *models))
    return catalog


def names(answer):
    return {hit.id.rpartition(".")[2] for hit in answer.hits}


def test_only_where_the_value_flows(shop):
    whole = shop.origins("totals", column="total")
    values = shop.origins("totals", column="total", values_only=True)
    assert names(values) == {"sales#price", "orders#price"}
    assert {"cities#id", "orders#paid"} < names(whole)
    assert values.total + values.filtered_out == whole.total
    path = values.path("column:duckdb/lake.marts.orders#price")
    assert [each.derivation for edge in path for each in edge.evidence] == ["copied", "aggregated"]
    assert names(shop.impact("orders", column="paid", values_only=True)) == {"sales#payments"}


def test_a_column_that_only_joins_is_not_said_to_reach_nothing(shop):
    answer = shop.impact("cities", column="id", values_only=True)
    assert (answer.total, answer.notify.unowned) == (0, [])
    assert answer.filtered_out == shop.impact("cities", column="id").total > 0
    assert "NONE_DECLARED" not in {gap.code for gap in answer.gaps}


def test_what_is_possible_is_counted_and_named_when_left_out(shop):
    values = shop.impact("orders", column="price", values_only=True)
    certain = shop.impact("orders", column="price", values_only=True, certain=True)
    assert names(values) - names(certain) == {"guess"}
    assert names(certain) == {"sales#price", "totals#total"}
    assert certain.filtered_out == values.filtered_out + 1
    (gap,) = (each for each in certain.gaps if each.code == "POSSIBLE_HITS")
    assert gap.nodes == ("dataset:duckdb/lake.marts.guess",)


def test_a_table_that_only_joins_gives_no_value(shop):
    assert names(shop.origins("totals", values_only=True)) == {"sales", "orders"}
    assert names(shop.impact("cities", values_only=True)) == set()
    assert names(shop.impact("sales", values_only=True)) == {"totals", "guess"}
    assert names(shop.impact("sales", values_only=True, certain=True)) == {"totals"}


@pytest.mark.parametrize("catalog", ["sqlite"], indirect=True)
def test_the_command_line_and_graphql(shop, cli):
    answer = cli("impact", "orders.price", "--values-only", "--certain", "--json").json
    query = """{ impact(ref: "orders.price", valuesOnly: true, certain: true) {
        totalCount filteredOut } }"""
    assert answer["total"] == 2
    expected = {"totalCount": 2, "filteredOut": answer["filteredOut"]}
    assert execute(shop, query)["data"]["impact"] == expected

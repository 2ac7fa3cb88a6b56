"""Every question follows column → field → measure → chart → report."""

from random import Random

import networkx as nx
import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.errors import AmbiguousRef
from catalog.model.kinds import NodeKind
from catalog.model.runs import Outcome, Run
from catalog.questions.freshness.marks import flags
from catalog.sources.bi.model import ANY, ROWS, Content, Field, Model, Use
from catalog.sources.bi.native_sql import Query
from catalog.sql.relation import Derivation
from catalog.store.statements import statement
from tests.sources.bi.shop import (
    CUSTOMERS,
    FILTERS,
    SALES,
    SERVER,
    SQL,
    chart,
    model,
    names,
    reports,
    stored,
    sync_bi,
    sync_database,
)
from tests.stores import driver_of

EVERY_CHART = {"total", "by city", "in Oslo", "head count", "contacts", "goals"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with Catalog(folder / "home") as catalog:
        sync_database(catalog, folder)
        sync_bi(catalog)
        yield catalog


def of_kind(answer, kind):
    return {
        e.node.qualified_name.removeprefix("public.") for e in answer.hits if e.node.kind is kind
    }


def errors(catalog):
    return [each.message for each in catalog.findings() if each.severity == "error"]


@pytest.mark.parametrize(
    ("column", "charts", "with_the_value"),
    [
        ("orders.amount", {"total", "by city"}, {"total", "by city"}),
        ("customers.city", {"by city", "in Oslo"}, {"by city"}),
        ("customers.email", {"contacts"}, {"contacts"}),
        ("orders.customer_id", {"by city"}, set()),  # only that chart crosses the relationship
        ("orders.test", {"total", "by city"}, set()),
        ("orders.paid", {"total", "by city"}, set()),
        ("customers.active", {"by city", "in Oslo", "head count", "contacts"}, set()),
        ("orders.note", set(), set()),
    ],
)
def test_a_column_reaches_exactly_the_charts_that_use_it(shop, column, charts, with_the_value):
    answer = shop.impact(column)
    assert names(answer) == charts
    assert names(answer, "report") == ({"Weekly"} if charts & {"total", "by city"} else set())
    assert names(shop.impact(column, values_only=True)) == with_the_value


def test_a_table_reaches_only_the_charts_that_use_its_fields(shop):
    answer = shop.impact("orders")
    assert (names(answer), names(answer, "semantic_model")) == ({"total", "by city"}, {"Sales"})
    assert [edge.end for edge in answer.path("consumer:power_bi/report/7")][1] == (
        "consumer:power_bi/semantic_model/sales"
    )
    assert names(shop.impact("customers", values_only=True)) == {"by city", "contacts"}
    assert names(shop.impact("targets.xlsx!2026")) == {"goals"}
    assert names(shop.impact("Sales")) == EVERY_CHART


def test_the_origins_of_a_chart_are_its_fields_and_their_tables(shop):
    answer = shop.origins("total")
    assert of_kind(answer, NodeKind.DATASET) == {"paid_orders", "orders"}
    assert of_kind(answer, NodeKind.COLUMN) == {
        *("Sales.Doubled", "Sales.Revenue", "Sales.Amount"),
        *("paid_orders.amount", "paid_orders.test"),
    }
    assert of_kind(shop.origins("head count"), NodeKind.DATASET) == {
        "active_customers",
        "customers",
    }
    assert of_kind(shop.origins("goals"), NodeKind.SOURCE) == {"targets.xlsx!2026"}
    assert len(of_kind(shop.origins("Weekly"), NodeKind.DATASET)) == 4
    assert {each.node.name for each in shop.origins("total", max_depth=1).hits} == {
        "Doubled",
        "Sales",
    }


@pytest.mark.parametrize(
    ("ref", "column"),
    [("Revenue", None), ("Sales.Revenue", None), ("Sales", "revenue"), ("by city", "Revenue")],
)
def test_the_origins_of_a_field_by_any_of_its_names(shop, ref, column):
    answer = shop.origins(ref, column=column, values_only=True)
    assert of_kind(answer, NodeKind.COLUMN) == {
        *("Sales.Amount", "paid_orders.amount", "orders.amount")
    }


def test_two_fields_of_one_name_are_told_apart_by_their_keys(shop):
    with pytest.raises(AmbiguousRef):
        shop.impact("Sales", column="Key")
    answer = shop.impact("Sales.Orders[Key]")
    assert (answer.start.qualified_name, names(answer)) == ("Sales.Orders[Key]", {"by city"})


def test_a_path_from_a_column_to_a_report(shop):
    path = shop.paths("orders.amount", "Weekly").paths[0]
    assert [each.name for each in path.nodes] == [
        *("amount", "amount", "Amount", "Revenue", "by city", "Weekly")
    ]
    assert not shop.paths("customers.email", "Weekly").paths
    assert not shop.paths("customers", "total").paths


def test_explain_gives_the_formulas_and_tables_behind_a_chart(shop):
    found = shop.explain("total")
    assert [(each.column.name, each.expression) for each in found.formulas] == [
        ("Doubled", "[Revenue] * 2"),
        ("Revenue", "SUM(Orders[Amount])"),
        *[(name, None) for name in ("Amount", "amount", "amount")],
    ]
    for start in (found, shop.explain("Revenue")):
        assert [each.table.name for each in start.stages] == ["paid_orders", "orders"]


def test_graphql_has_a_models_fields(shop):
    asked = "... on Consumer { columns { name formula dataset { name } } }"
    fields = execute(shop, '{ node(ref: "Sales") { ' + asked + " } }")["data"]["node"]["columns"]
    assert fields[6] == {
        "name": "Revenue",
        "formula": "SUM(Orders[Amount])",
        "dataset": {"name": "Sales"},
    }


def test_a_stale_table_flags_only_the_charts_that_use_it(sqlite_catalog, tmp_path):
    sync_database(sqlite_catalog, tmp_path)
    sync_bi(sqlite_catalog)
    sqlite_catalog.mark_stale("orders", "loaded twice")
    flagged = sqlite_catalog.read(lambda view: set(view.nodes(flags(view))))
    assert {each.rpartition("/")[2] for each in flagged if "/chart/" in each} == {
        "weekly%2ftotal",
        "weekly%2fby city",
    }


def test_an_outdated_or_late_table_affects_only_the_charts_that_use_it(sqlite_catalog, tmp_path):
    catalog, at = sqlite_catalog, "2026-01-01T00:00:00.000000Z"
    sync_database(catalog, tmp_path)
    sync_bi(catalog)
    orders, paid = (catalog.node(each).id for each in ("orders", "paid_orders"))
    written = {"version": {"id": "2", "at": at}, "slo": {"row_count": {"min_rows": 1}}}
    nodes = [
        NodeClaim(orders, props=written),
        NodeClaim(paid, props={"input_versions": {orders: "1"}}),
    ]
    empty = Run("run:r", orders, Outcome.SUCCEEDED, at, at, rows_written=0)
    catalog.sync_claims(Claims("openlineage", {"": Unit(nodes)}, runs=[empty]), "runs")

    affected = {hit.id for hit in catalog.impact("orders").hits if hit.id.startswith("consumer:")}
    assert {catalog.node(each).name for each in affected} & EVERY_CHART == {"total", "by city"}
    assert {each.id for each in catalog.slos().tables[0].at_risk} == affected
    assert catalog.outdated().keys() == {paid, *affected}
    assert catalog.show("total").outdated_by
    assert not catalog.show("contacts").outdated_by


def test_tables_may_arrive_after_the_reports(catalog, tmp_path):
    sync_bi(catalog)
    assert names(catalog.impact("paid_orders.amount", certain=True)) == {"total", "by city"}
    assert catalog.coverage().fields.certain_share == 1
    assert [each.code for each in catalog.findings()] == ["unresolved-reference"] * 2
    sync_database(catalog, tmp_path)
    assert names(catalog.impact("orders.amount")) == {"total", "by city"}
    assert names(catalog.impact("orders")) == {"total", "by city"}
    assert not errors(catalog)


def test_a_report_may_be_in_another_source_than_its_model(sqlite_catalog, tmp_path):
    sync_bi(sqlite_catalog, "reports", reports=Content(reports=reports()))
    assert "unresolved-reference" in {each.code for each in sqlite_catalog.findings()}
    sync_database(sqlite_catalog, tmp_path)
    sync_bi(sqlite_catalog, "models", model=Content([model()]))
    assert names(sqlite_catalog.impact("orders.amount")) == {"total", "by city"}
    assert names(sqlite_catalog.impact("orders.customer_id")) == {f"{e}?" for e in EVERY_CHART}
    assert not sqlite_catalog.findings()


def test_what_cannot_be_traced_is_possible_and_says_why(sqlite_catalog, tmp_path):
    dynamic = Field(key="Score", table="Orders", opaque="it calls the function Rate")
    unread = chart("custom", opaque="its visual is not known")
    sync_database(sqlite_catalog, tmp_path)
    content = Content([model(dynamic)], reports(chart("scores", "Score"), unread))
    sync_bi(sqlite_catalog, all=content)
    answer = sqlite_catalog.impact("orders.note")
    assert names(answer) == {"scores?", "custom?"}
    assert {each.doubt for each in answer.hits} == {None, "it calls the function Rate"}
    assert names(sqlite_catalog.impact("customers.email")) == {"contacts", "custom?"}
    assert not names(sqlite_catalog.impact("orders.note", certain=True))
    coverage = sqlite_catalog.coverage(source="bi")
    assert (coverage.fields.certain, coverage.fields.total) == (9, 10)
    [short] = [each for each in coverage.shortfalls if "power_bi" in each.node]
    assert short.message == "it calls the function Rate"


def test_a_model_with_an_unknown_source_is_a_gap_in_every_answer(sqlite_catalog, tmp_path):
    sync_database(sqlite_catalog, tmp_path)
    blind = Model(type="semantic_model", key="Blind", fields=[Field(key="x", opaque="R script")])
    sync_bi(sqlite_catalog, all=Content([blind]))
    gaps = sqlite_catalog.impact("orders.amount").gaps
    assert ("consumer:power_bi/semantic_model/blind",) in [each.nodes for each in gaps]


def test_a_filter_of_the_whole_model_reaches_every_chart(sqlite_catalog, tmp_path):
    sync_database(sqlite_catalog, tmp_path)
    filtered = model(uses=[Use("Customers[Email]", how=FILTERS)])
    sync_bi(sqlite_catalog, all=Content([filtered], reports(chart("rows", Use(ROWS)))))
    assert names(sqlite_catalog.impact("customers.email")) == {*EVERY_CHART, "rows"}
    assert names(sqlite_catalog.impact("customers.email", values_only=True)) == {"contacts"}


def test_native_sql_is_traced(sqlite_catalog, tmp_path):
    sql = "SELECT city, amount FROM orders o JOIN customers c ON c.id = customer_id WHERE paid"
    query = Query(sql, SERVER)
    fields = [Field(key=each, uses=query.column(each)) for each in query.names]
    dataset = Model(type=SALES.type, key=SALES.key, fields=fields, uses=query.rows)
    charts = [chart("cities", "city"), chart("sums", "amount"), chart("all", ANY)]
    sync_database(sqlite_catalog, tmp_path)
    sync_bi(sqlite_catalog, all=Content([dataset], charts))
    assert query.column("email") is None
    assert names(sqlite_catalog.impact("orders.amount")) == {"sums", "all"}
    assert names(sqlite_catalog.impact("orders.paid")) == {"cities", "sums", "all"}
    assert not names(sqlite_catalog.impact("customers.email"))
    assert not sqlite_catalog.findings()


def test_a_missing_column_or_field_is_an_error(sqlite_catalog, tmp_path):
    sync_database(
        sqlite_catalog, tmp_path, SQL.replace("SELECT id, city, email", "SELECT id, city")
    )
    lenient = stored("Customers", "Age", CUSTOMERS, "age")
    lenient.uses = [Use("age", CUSTOMERS, optional=True)]
    broken = Content(reports=reports(chart("old", "Revenu")), context=[model()])
    sync_bi(sqlite_catalog, model=Content([model(lenient)]), reports=broken)
    chart_error, field_error = sorted(errors(sqlite_catalog))
    assert chart_error.startswith("the chart 'old' names the column 'revenu'")
    assert chart_error.endswith("did you mean 'revenue'?")
    assert field_error.startswith("the field 'Email' names the column 'email'")
    reasons = [e.reason for e in sqlite_catalog.coverage().shortfalls if "power_bi" in e.node]
    assert reasons == ["MISSING", "MISSING"]


def test_the_recipe_for_column_impact_agrees(neo4j_catalog, neo4j, tmp_path):
    sync_database(neo4j_catalog, tmp_path)
    sync_bi(neo4j_catalog)
    with driver_of(neo4j) as driver, driver.session() as session:
        for column in neo4j_catalog.nodes(NodeKind.COLUMN):
            certain = {hit.id for hit in neo4j_catalog.impact(column.id, certain=True).hits}
            found = session.run(statement("recipes/column_impact"), column=column.id).value()
            assert set(found) == certain, column.id


def test_the_owners_upstream_of_a_chart_are_those_of_its_tables(shop):
    chain = [each.node.name for each in shop.owners("total", upstream=True)]
    assert chain == ["total", "Sales", "paid_orders", "orders"]


def test_a_count_of_rows_is_never_dropped(sqlite_catalog, tmp_path):
    sync_database(sqlite_catalog, tmp_path)
    sync_bi(sqlite_catalog, all=Content([model(base="Orders")], [chart("rows", Use(ROWS))]))
    elsewhere = chart("heads", Use(ROWS, table="Customers"))
    sync_bi(sqlite_catalog, "other", all=Content(reports=[elsewhere]))
    assert names(sqlite_catalog.impact("orders")) == {"rows", "heads?"}
    assert names(sqlite_catalog.impact("customers.active")) == {"heads?"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_models_against_networkx(sqlite_catalog, seed):
    draw, flow = Random(seed), nx.DiGraph()
    columns = [(table, f"c{number}") for table in "pqr" for number in range(3)]
    fields = [Field(key=t + c, uses=[Use(c, SERVER.table_named(t))]) for t, c in columns]
    flow.add_edges_from(edge for t, c in columns for edge in ((t, (t, c)), ((t, c), t + c)))

    def uses(reader):
        picked = [each.key for each in draw.sample(fields, draw.randint(1, 2))]
        flow.add_edges_from((each, reader) for each in picked)
        return [Use(each, how=draw.choice(list(Derivation))) for each in picked]

    for name in (f"m{number}" for number in range(6)):
        fields.append(Field(key=name, uses=uses(name)))
    charts = {name: chart(name, *uses(name)) for name in (f"chart {n}" for n in range(8))}
    sales = Model(type=SALES.type, key=SALES.key, fields=fields)
    sync_bi(sqlite_catalog, model=Content([sales]), charts=Content(reports=[*charts.values()]))
    for table, column in [*columns, *((each, None) for each in "pqr")]:
        expected = nx.descendants(flow, (table, column) if column else table) & charts.keys()
        assert names(sqlite_catalog.impact(table, column=column)) == expected
    for name in charts:
        origins = of_kind(sqlite_catalog.origins(name), NodeKind.DATASET)
        assert origins == nx.ancestors(flow, name) & set("pqr")

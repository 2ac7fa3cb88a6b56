"""A report that a contract or an exposure names is the one that its tool describes."""

from itertools import permutations

import pytest

from catalog import Catalog
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.consumers import url_key
from catalog.model.kinds import NodeKind, Precedence
from catalog.sources.bi.model import Content, Report
from catalog.sync.link import _Linker
from tests.graphs import whole_graph
from tests.olc.columns.meshes import contract, write_mesh
from tests.sources.bi.shop import model, reports, sync_bi
from tests.sources.dbt import projects

URL = "https://BI.example.com/reports/7/?filter=x"


def sync_contracts(catalog, folder, *consumers):
    tables = {
        "paid_orders": contract("id customer_id amount test note") | {"downstream": [*consumers]},
        "active_customers": contract("id city email+pii"),
    }
    for name, each in tables.items():
        each["materialization"] = {"target_path": f"table:shop.public.{name}"}
    catalog.sync(write_mesh(folder / "mesh", **tables))


def sync_exposure(catalog, folder, **given):
    place = {"database": "shop", "schema": "public"}
    table = projects.model("paid_orders", "select 1 as amount, 2 as note", **place)
    owner = {"email": "ada@example.com"}
    exposure = projects.model(
        "kpis", "", "exposure", ["model.shop.paid_orders"], type="dashboard", owner=owner, **given
    )
    path = projects.manifest(folder / "dbt", table, exposure)
    path.write_text(path.read_text().replace('"duckdb"', '"postgres"'))
    catalog.sync(dbt=path)


def dashboard(name="KPIs", **more):
    return {"type": "dashboard", "name": name, "platform": "PowerBI", "owner": "finance"} | more


def dashboards(answer):
    hits = [e for e in answer.hits if e.node.props.get("type") in ("dashboard", "report")]
    return {(e.node.name, e.certain, *sorted(o.principal.name for o in e.owners)) for e in hits}


@pytest.mark.parametrize("declared", [dashboard(url=URL), dashboard("weekly")])
def test_a_contracts_dashboard_keeps_its_id_and_owner_and_gains_its_charts(
    sqlite_catalog, tmp_path, declared
):
    catalog = sqlite_catalog
    sync_contracts(catalog, tmp_path, declared)
    [before] = catalog.impact("paid_orders", column="note").hits
    assert not before.certain
    sync_bi(catalog)
    assert not catalog.impact("paid_orders", column="note").hits
    answer = catalog.impact("paid_orders", column="amount")
    assert dashboards(answer) == {("Weekly", True, "finance")}
    assert answer.notify.unowned == []  # A chart has its dashboard's owners.
    for ref in (before.id, declared["name"], "Weekly", "consumer:power_bi/report/7"):
        assert catalog.origins(ref).start.id == before.id
    catalog.forget("bi")
    assert catalog.impact("paid_orders", column="note").hits == [before]


def test_an_exposure_is_joined_by_its_url(catalog, tmp_path):
    sync_exposure(catalog, tmp_path, url=URL)
    sync_bi(catalog)
    answer = catalog.impact("paid_orders", column="amount")
    assert dashboards(answer) == {("Weekly", True, "ada@example.com")}
    assert not catalog.impact("paid_orders", column="note").hits
    assert catalog.origins("kpis").start.props["platform"] == "power_bi"


def test_a_table_that_the_tool_does_not_show_is_still_possibly_read(sqlite_catalog, tmp_path):
    sync_contracts(sqlite_catalog, tmp_path, dashboard("Empty"))
    sync_bi(sqlite_catalog, all=Content([model()], [Report(type="report", key="8", name="Empty")]))
    answer = sqlite_catalog.impact("paid_orders", column="note")
    assert dashboards(answer) == {("Empty", False, "finance")}


def test_a_name_that_two_reports_have_joins_neither(sqlite_catalog, tmp_path):
    sync_contracts(sqlite_catalog, tmp_path, dashboard("Weekly"))
    twin = Report(type="report", key="8", name="Weekly")
    sync_bi(sqlite_catalog, all=Content([model()], [*reports(), twin]))
    assert [each.name for each in sqlite_catalog.nodes(NodeKind.CONSUMER)].count("Weekly") == 3
    [finding] = [each for each in sqlite_catalog.findings() if each.code == "ambiguous-reference"]
    assert "consumer:power_bi/report/7, consumer:power_bi/report/8" in finding.message
    sync_bi(sqlite_catalog, all=Content([model()], reports()))
    assert "ambiguous-reference" not in {each.code for each in sqlite_catalog.findings()}


def test_a_contracts_model_gains_its_fields(sqlite_catalog, tmp_path):
    declared = dashboard("Finance", type="semantic_model", url="https://bi.example.com/models/1")
    sync_contracts(sqlite_catalog, tmp_path, declared)
    described = model(other_urls=[declared["url"]], owners=[])
    sync_bi(sqlite_catalog, model=Content([described]), reports=Content(reports=reports()))
    hits = sqlite_catalog.impact("paid_orders", column="amount").hits
    [revenue] = [each for each in hits if each.node.name == "Revenue"]
    assert revenue.node.props["dataset"] == "consumer:power_bi/semantic_model/finance"
    assert [each.principal.name for each in revenue.owners] == ["finance"]
    assert {each.node.name for each in hits if each.certain} >= {"total", "Weekly"}
    assert not sqlite_catalog.impact("paid_orders", column="note").hits
    assert "unknown-column" not in {each.code for each in sqlite_catalog.findings()}


@pytest.mark.slow
def test_all_three_are_one_node_in_any_order(tmp_path):
    steps = (
        lambda catalog: sync_contracts(catalog, tmp_path, dashboard("Weekly")),
        lambda catalog: sync_exposure(catalog, tmp_path, url=URL),
        sync_bi,
    )
    graphs = []
    for number, order in enumerate(permutations(steps)):
        with Catalog(tmp_path / str(number)) as catalog:
            for step in order:
                step(catalog)
            graphs.append(whole_graph(catalog))
            answer = catalog.impact("paid_orders", column="amount")
    assert all(each == graphs[0] for each in graphs)
    assert dashboards(answer) == {("Weekly", True, "ada@example.com", "finance")}


def test_pii_is_exposed_in_the_field_and_the_chart_that_show_it(sqlite_catalog, tmp_path):
    sync_contracts(sqlite_catalog, tmp_path)
    sync_bi(sqlite_catalog)
    for ref, exposed in (
        (None, {"Email", "contacts"}),
        ("contacts", {"contacts"}),
        ("Weekly", set()),
    ):
        assert {each.node.name for each in sqlite_catalog.pii(ref).report.exposures} == exposed


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("https://t.example.com/#/views/A/B?:iid=1", "https://t.example.com/#/views/A/B", True),
        ("https://t.example.com/#/views/A/B", "https://t.example.com/#/views/A/C", False),
        ("http://s.example.com/explore/?slice_id=1", "http://s.example.com/explore/?slice_id=2", 0),
        ("https://p.example.com/r/1?ctid=5#top", "p.example.com/r/1/", True),
    ],
)
def test_which_urls_are_one(one, other, same):
    assert (url_key(one) == url_key(other)) == same


@pytest.mark.parametrize("traced", [True, False])
def test_one_more_report_of_a_common_name_links_no_other_again(sqlite_catalog, monkeypatch, traced):
    def sync(source, count):
        props = {"platform": "power_bi", "type": "page", "traced": traced}
        made = (
            NodeClaim(f"consumer:power_bi/page/{source}{n}", "Page 1", props) for n in range(count)
        )
        rank = Precedence.APPLICATION if traced else Precedence.CONTRACT
        units = {each.id: Unit([each]) for each in made}
        sqlite_catalog.sync_claims(Claims("bi", units, precedence=rank), source)

    sync("a", 30)
    linked, link = [], _Linker.link
    monkeypatch.setattr(_Linker, "link", lambda self: linked.append(1) or link(self))
    sync("b", 1)
    assert (len(linked), len(sqlite_catalog.nodes(NodeKind.CONSUMER))) == (1, 31)

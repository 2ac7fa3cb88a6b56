"""Impact and origins, including the faults that other lineage tools have had."""

import csv
from io import StringIO

import pytest

from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import BadInput
from catalog.model.findings import Finding, Severity
from catalog.model.kinds import NodeKind, SourceKind
from catalog.questions.filters import Filter
from catalog.questions.spreadsheet import lineage_csv
from tests.graphs import (
    bare_ref,
    claims,
    depths,
    diamonds,
    edge,
    gap_codes,
    table,
    table_claim,
    tables,
)


def rows_of(answer):
    return list(csv.DictReader(StringIO(lineage_csv(answer))))


def test_each_direction_keeps_to_itself(catalog):
    catalog.sync_claims(tables("a>b>d a>c>d"))
    assert depths(catalog.impact("b")) == {"d": 1}
    assert depths(catalog.origins("b")) == {"a": 1}
    assert [each.node.name for each in catalog.neighborhood("b").nodes] == ["a", "b", "d"]


def test_forty_diamonds_are_walked_once_each(catalog):
    catalog.sync_claims(tables(diamonds(40)))
    impact = catalog.impact("n0")
    assert impact.total == 120
    assert len(impact.path(table("n40"))) == 80
    assert catalog.origins("n40").total == 120


@pytest.mark.slow
def test_a_chain_two_thousand_deep_is_complete(catalog):
    catalog.sync_claims(tables(">".join(f"t{i}" for i in range(2001))))
    assert depths(catalog.impact("t0")) == {f"t{i}": i for i in range(1, 2001)}
    origins = catalog.origins("t2000")
    assert [each.start for each in origins.path(table("t0"))] == [
        table(f"t{i}") for i in range(2000)
    ]
    assert [path.length for path in catalog.paths("t0", "t2000").paths] == [2000]


@pytest.mark.parametrize(("shape", "reached"), [("a>b>a", {"b": 1}), ("a>a", {})])
def test_a_cycle_is_named_and_walks_end(catalog, shape, reached):
    report = catalog.sync_claims(tables(shape))
    (finding,) = report.new_findings
    assert finding.message == "cycle: " + " → ".join(map(table, shape.split(">")))
    assert depths(catalog.impact("a")) == depths(catalog.origins("a")) == reached


def test_a_depth_limit_cuts_answer_and_export_alike_and_says_so(catalog):
    catalog.sync_claims(tables("a>b>c"))
    limited = catalog.impact("a", max_depth=1)
    assert depths(limited) == {"b": 1}
    assert [row["id"] for row in rows_of(limited)] == [table("b")]
    assert "DEPTH_LIMIT" in gap_codes(limited)
    assert "DEPTH_LIMIT" not in gap_codes(catalog.impact("a", max_depth=2))
    with pytest.raises(BadInput):
        catalog.impact("a", max_depth=0)


def test_ordering_is_followed_labelled_and_can_be_left_out(catalog):
    catalog.sync_claims(tables("a>b>c a~c a~d>e"))
    impact = catalog.impact("a")
    assert {hit.node.name for hit in impact.hits if hit.ordering_only} == {"d", "e"}
    assert depths(catalog.impact("a", data_only=True)) == {"b": 1, "c": 2}


def test_filters_list_fewer_hits_but_walk_through_the_rest(catalog):
    nodes = [
        table_claim("raw", domain="sales", layer="bronze"),
        table_claim("clean", domain="sales", layer="silver"),
        table_claim("mart", domain="finance", layer="gold"),
        NodeClaim("analysis:1"),
        NodeClaim("insight:1", "seen", {"published": True, "verified": False, "decision": False}),
        NodeClaim("insight:2", "act", {"published": False, "verified": True, "decision": True}),
    ]
    kinds = ["FEEDS", "FEEDS", "ANALYZED_IN", "PRODUCED", "SUPPORTS"]
    edges = [edge(nodes[i].id, kind, nodes[i + 1].id) for i, kind in enumerate(kinds)]
    catalog.sync_claims(claims(Unit(nodes, edges)))

    def only(**wanted):
        return depths(catalog.impact("raw", only=Filter(**wanted)))

    assert only(kinds=(NodeKind.INSIGHT,)) == {"seen": 4, "act": 5}
    of_the_mart = {"mart": 2, "1": 3, "seen": 4, "act": 5}
    assert only(domains=("Finance",)) == only(layers=("GOLD",)) == of_the_mart
    assert only(domains=("sales",)) == {"clean": 1}
    assert only(domains=("finance",), decision=True) == {"act": 5}
    assert only(published=True) == only(verified=False) == {"seen": 4}
    assert only(decision=True) == {"act": 5}
    upstream = catalog.impact("raw", only=Filter(layers=("bronze",)))
    assert (upstream.total, upstream.filtered_out) == (0, 5)
    with pytest.raises(BadInput, match=r"'finanse' is not a known domain.*finance, sales"):
        only(domains=("sales", "finanse"))
    with pytest.raises(BadInput, match="Did you mean gold"):
        only(layers=("glod",))
    counts = catalog.impact("raw").counts
    assert counts == {NodeKind.DATASET: 2, NodeKind.ANALYSIS: 1, NodeKind.INSIGHT: 2}


def test_a_reader_is_in_the_domain_and_layer_of_any_one_table_that_it_reads(catalog):
    model, board = "consumer:-/model/model", "consumer:-/dashboard/board"
    nodes = [
        table_claim("orders", domain="sales", layer="silver"),
        table_claim("budget", domain="finance", layer="gold"),
        *map(NodeClaim, (model, board)),
    ]
    served = [(table("orders"), model), (table("budget"), model), (model, board)]
    catalog.sync_claims(claims(Unit(nodes, [edge(a, "SERVES", b) for a, b in served])))

    def only(domain, layer):
        return depths(catalog.impact("orders", only=Filter(domains=(domain,), layers=(layer,))))

    assert only("sales", "silver") == only("finance", "gold") == {"model": 1, "board": 2}
    assert only("sales", "gold") == {}


def test_no_hits_reads_as_none_declared(catalog):
    catalog.sync_claims(tables("alone"))
    assert gap_codes(catalog.impact("alone")) == {"NONE_DECLARED", "NO_DECLARED_CONSUMER"}
    assert gap_codes(catalog.origins("alone")) == {"NONE_DECLARED", "NO_DECLARED_ORIGIN"}


def test_gaps_name_placeholders_and_analyses_that_may_read_anything(catalog):
    blind = Finding("analysis-without-table", Severity.WARNING, "no table", "analysis:1")
    catalog.sync_claims(claims(Unit([NodeClaim("analysis:1")], [], [blind]), kind=SourceKind.APP))
    nodes = [table_claim("a"), NodeClaim("consumer:-/report/r")]
    edges = [edge(bare_ref("lost"), "FEEDS", table("a")), edge(table("a"), "SERVES", nodes[1].id)]
    catalog.sync_claims(claims(Unit(nodes, edges)))

    gaps = [(gap.code, gap.nodes) for gap in catalog.origins("r").gaps]
    assert gaps == [("PLACEHOLDER", ("dataset:-.lost",))]
    gaps = [(gap.code, gap.nodes) for gap in catalog.impact("a").gaps]
    assert gaps == [("ANALYSIS_WITHOUT_TABLE", ("analysis:1",))]


def test_a_reference_that_might_mean_a_table_is_a_gap_in_its_impact(catalog):
    twin = NodeClaim("dataset:other.a", "a", aliases=("dataset:-.a",))
    reader = Unit([table_claim("b")], [edge(bare_ref("a"), "FEEDS", table("b"))])
    catalog.sync_claims(claims(Unit([table_claim("a"), twin]), reader))
    impact = catalog.impact("d.a")
    assert impact.total == 0
    assert "UNCERTAIN_REFERENCE" in gap_codes(impact)


def test_a_removed_edge_is_gone_from_the_very_next_answer(catalog):
    catalog.sync_claims(tables("a>c b>c"))
    assert depths(catalog.impact("b")) == {"c": 1}
    catalog.sync_claims(tables("a>c b"))
    assert depths(catalog.impact("b")) == {}


@pytest.mark.parametrize("name", ["=cmd|' /C calc'!A0", "+1", "-1", "@SUM(A1)", " =1"])
def test_a_spreadsheet_never_sees_a_formula(sqlite_catalog, name):
    consumer = NodeClaim("consumer:-/report/r", name)
    unit = Unit([table_claim("a"), consumer], [edge(table("a"), "SERVES", consumer.id)])
    sqlite_catalog.sync_claims(claims(unit))
    assert [row["name"] for row in rows_of(sqlite_catalog.impact("a"))] == [f"'{name}"]


def test_paths_come_shortest_first_and_say_when_there_are_more(catalog):
    catalog.sync_claims(tables("a>b>d a>c>d a~b a>x>y>d lone"))
    found = catalog.paths("a", "d")
    assert ["".join(n.name for n in path.nodes) for path in found.paths][2:] == ["axyd"]
    assert (len(found.paths), found.has_more, found.reversed) == (3, False, False)
    through_b = next(path for path in found.paths if path.nodes[1].name == "b")
    assert [each.kind for each in through_b.edges] == ["FEEDS", "PRECEDES", "FEEDS"]

    one = catalog.paths("d", "a", limit=1)
    assert (len(one.paths), one.has_more, one.reversed) == (1, True, True)
    assert catalog.paths("a", "lone").paths == []


def test_paths_through_forty_diamonds_are_not_all_enumerated(catalog):
    catalog.sync_claims(tables(diamonds(40)))
    found = catalog.paths("n0", "n40", limit=3)
    assert len({tuple(node.id for node in path.nodes) for path in found.paths}) == 3
    assert found.has_more


def test_a_hub_opens_bounded_and_counts_what_it_hides(catalog):
    catalog.sync_claims(tables(" ".join(f"hub>child{i}" for i in range(1000))))
    around = catalog.neighborhood("hub", fan_out=10)
    assert (len(around.nodes), len(around.edges)) == (11, 10)
    assert around.nodes[0].hidden_downstream == 990

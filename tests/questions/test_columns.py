from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog import Catalog
from catalog.graph.column_flow import flow_from
from catalog.graph.column_walks import column_reach
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import ColumnRef, NodeClaim, Unit
from catalog.model.coverage import AllColumns, ListedColumns, UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import Direction, NodeKind, Precedence, SourceKind
from catalog.questions.pii.report import qualified
from tests.graphs import claims, edge, gap_codes, table
from tests.olc.columns.meshes import contract, reached, write_mesh
from tests.shared_data import shared


@pytest.fixture
def mesh(sqlite_catalog, tmp_path):
    def sync(**contracts):
        sqlite_catalog.sync(write_mesh(tmp_path / "mesh", **contracts))
        return sqlite_catalog

    return sync


def test_a_column_is_followed_past_one_hop_and_back(catalog, tmp_path):
    a, b, c = contract("x y"), contract("x y", "a"), contract("x y", "b")
    catalog.sync(write_mesh(tmp_path / "mesh", a=a, b=b, c=c))
    down, up = catalog.impact("a", column="x"), catalog.origins("c", column="x")
    assert [(hit.id, hit.depth) for hit in down.hits] == [("column:d.b#x", 1), ("column:d.c#x", 2)]
    assert [(hit.id, hit.depth) for hit in up.hits] == [("column:d.b#x", 1), ("column:d.a#x", 2)]
    assert down.path("column:d.c#x") == up.path("column:d.a#x")

    near = catalog.impact("a", column="x", max_depth=1)
    assert reached(near) == {"b.x"}
    assert "DEPTH_LIMIT" in gap_codes(near)


def test_a_removed_column_edge_is_gone_at_once(mesh):
    assert reached(mesh(a=contract("x"), b=contract("x", "a")).impact("a.x")) == {"b.x"}
    assert (
        reached(mesh(b=contract("x", "a", "transformations: [drop: [x]]")).impact("a.x")) == set()
    )


def test_letter_case_makes_no_second_column(mesh):
    step = "transformations: [sql: SELECT amount * 2 AS TWICE FROM source]"
    catalog = mesh(a=contract("Amount"), b=contract("twice", "a", step))
    assert reached(catalog.origins("b.twice")) == {"a.Amount"}
    assert len(catalog.nodes(NodeKind.COLUMN)) == 2


def test_an_upstream_that_is_synced_later_settles_the_candidates(sqlite_catalog, tmp_path):
    sqlite_catalog.sync(write_mesh(tmp_path / "two", b=contract("x own", "a")), name="two")
    sqlite_catalog.sync(write_mesh(tmp_path / "one", a=contract("x")), name="one")
    assert reached(sqlite_catalog.origins("b.x")) == {"a.x"}
    assert reached(sqlite_catalog.origins("b.own")) == set()


def test_a_filter_bears_on_every_column_and_on_counts_downstream(mesh):
    catalog = mesh(
        a=contract("x y ok"),
        b=contract("x y", "a", "transformations: [filter: ok]"),
        c=contract("n", "b", "transformations: [sql: SELECT COUNT(*) AS n FROM source]"),
    )
    answer = catalog.impact("a.ok")
    assert reached(answer) == {"b.x", "b.y", "c.n"}
    assert [e.derivation for e in answer.path("column:d.b#y")[0].evidence] == ["filters"]
    assert reached(catalog.impact("a.x")) == {"b.x"}
    assert reached(catalog.origins("c.n")) == {"a.ok"}


def test_a_cast_filters_only_a_column_of_another_type(mesh):
    catalog = mesh(a=contract("text number:int"), b=contract("text:int number:double", "a"))
    assert reached(catalog.impact("a.text")) == {"b.text", "b.number"}
    assert reached(catalog.impact("a.number")) == {"b.number"}


def test_opaque_logic_and_all_beyond_it_are_possibly_hit(catalog, tmp_path):
    contracts = {
        "a": contract("x"),
        "b": contract("p", "a", "transformations: [sql: 'SELECT (']"),
        "c": contract("p", "b", "downstream: [{name: board, type: dashboard, columns_used: [p]}]"),
    }
    catalog.sync(write_mesh(tmp_path / "mesh", **contracts))
    answer = catalog.impact("a.x")
    assert reached(answer) == {"b?", "b.p?", "c?", "c.p?", "board?"}
    assert all("cannot be parsed" in hit.doubt for hit in answer.hits)
    assert reached(catalog.origins("c.p")) == {"b.p", "a?", "a.x?"}


def test_a_certain_route_outweighs_a_shorter_possible_one(mesh):
    catalog = mesh(a=contract("x"), b=contract("x", "a"), c=contract("x y", "b", "upstream: [a]"))
    answer = catalog.impact("a.x")
    assert reached(answer) == {"b.x", "c.x", "c.y?", "c?"}
    assert [each.kind for each in answer.path("column:d.c#x")] == ["DERIVES", "DERIVES"]


def test_only_the_listed_columns_of_a_link_reach_opaque_logic(mesh):
    more = "{links: [{name: r, table: d.a, columns: [x]}], external_logic: {path: x.py}}"
    catalog = mesh(a=contract("x y"), b=contract("p", more=more))
    assert reached(catalog.impact("a.x")) == {"b?", "b.p?"}
    assert reached(catalog.impact("a.y")) == set()


def test_an_undeclared_column_that_a_table_keeps_is_not_lost(mesh):
    catalog = mesh(
        a=contract("x hidden"),
        b=contract("x", "a", unknown_fields="allow"),
        c=contract("x hidden", "b"),
    )
    assert reached(catalog.impact("a.hidden")) == {"b?", "c.hidden?"}
    assert reached(catalog.impact("a.x")) == {"b.x", "c.x"}


def test_columns_pass_through_a_contract_with_no_fields(mesh):
    catalog = mesh(a=contract("x y"), b=contract("", "a"), c=contract("x", "b"))
    assert reached(catalog.origins("c.x")) == {"b.x", "a.x"}


def test_consumers_by_the_columns_that_they_use(mesh):
    downstream = """
    downstream:
      - {name: silent, type: api}
      - name: model
        type: semantic_model
        columns_used: [x, y]
        consumers:
          - {name: on_x, type: report, columns_used: [x]}
          - {name: on_measure, type: report, columns_used: [margin]}
          - {name: unlisted, type: report}
    """
    catalog = mesh(a=contract("x y z", more=downstream))
    doubtful = {"silent?", "on_measure?", "unlisted?"}
    assert reached(catalog.impact("a.x")) == {"model", "on_x"} | doubtful
    assert reached(catalog.impact("a.y")) == {"model"} | doubtful
    assert reached(catalog.impact("a.z")) == {"silent?"}


def test_a_nested_consumer_is_reached_from_its_parents_other_tables(mesh):
    nested = "consumers: [{name: report, type: report, columns_used: [x]}]"
    model = "name: model, type: semantic_model, columns_used: [x, y]"
    catalog = mesh(
        a=contract("x y", more=f"downstream: [{{{model}, {nested}}}]"),
        b=contract("x y", more=f"downstream: [{{{model}}}]"),
    )
    assert reached(catalog.impact("b.x")) == {"model", "report?"}
    assert reached(catalog.impact("b.y")) == {"model"}


def test_a_column_is_followed_from_the_source_system(mesh):
    more = """
    source: {type: landing, path: /landing/orders}
    transformations: [{phase: pre, rename: {from: amt, to: amount}}]
    upstream_sources:
      - name: drop
        type: landing
        path: /landing/orders
        upstream_sources: [{name: erp, type: source_system, columns_used: [amt, id, legacy]}]
    """
    catalog = mesh(a=contract("id amount", more=more))
    assert reached(catalog.impact("erp", column="amt")) == {"drop.amt", "a.amount"}
    assert reached(catalog.impact("erp", column="legacy")) == {
        *("drop.legacy", "a?", "a.id?", "a.amount?")
    }


def test_a_column_leads_back_to_the_file_that_was_loaded(cli, sqlite_catalog, tmp_path):
    (tmp_path / "orders.csv").write_text("id,amount\n1,5\n")
    assert cli("ingest", "orders.csv", "--table", "s_shop.orders").code == 0
    assert reached(sqlite_catalog.origins("s_shop.orders", column="amount")) == {"orders.csv"}


def test_analyses_by_what_is_known_of_their_sql(mesh):
    catalog = mesh(a=contract("x y"))
    known = {
        "star": AllColumns(),
        "star_but_x": AllColumns(without=("x",)),
        "python": UnknownColumns(),
        "uses_y": ListedColumns(),
    }
    unit = Unit([NodeClaim(ids.insight("found"), "found")])
    for name, coverage in known.items():
        unit.nodes.append(NodeClaim(ids.analysis(name), name))
        unit.edges.append(edge(table("a"), "ANALYZED_IN", ids.analysis(name), coverage=coverage))
    unit.edges.append(edge(ColumnRef(table("a"), "y"), "USED_BY", ids.analysis("uses_y")))
    unit.edges.append(edge(ids.analysis("uses_y"), "PRODUCED", ids.insight("found")))
    catalog.sync_claims(claims(unit, kind=SourceKind.APP))
    assert reached(catalog.impact("a.x")) == {"star", "python?"}
    assert reached(catalog.impact("a.y")) == {"star", "star_but_x", "python?", "uses_y", "found"}


def test_depends_on_reaches_tables_and_their_readers_but_no_column(mesh):
    board = "downstream: [{name: board, type: dashboard, columns_used: [p]}]"
    catalog = mesh(a=contract("x"), b=contract("p"), c=contract("p", "b", board))
    catalog.sync_claims(claims(Unit(edges=[edge(table("a"), "PRECEDES", table("b"))])), "order")
    assert reached(catalog.impact("a.x")) == {"b?", "c?", "board?"}
    assert reached(catalog.origins("c.p")) == {"b.p", "a?"}
    start = catalog.node("a.x")
    walk = catalog.read(lambda view: column_reach(view, start, Direction.DOWNSTREAM, None, True))
    assert walk.depths == {}


def test_a_cycle_ends(mesh):
    catalog = mesh(a=contract("x", "b"), b=contract("x", "a"))
    assert reached(catalog.impact("a.x")) == reached(catalog.origins("a.x")) == {"b.x"}


def test_round_trips_do_not_grow_with_the_hits(mesh):
    class Counting:
        def __init__(self, reader):
            self.reader, self.calls = reader, Counter()

        def __getattr__(self, name):
            self.calls[name] += 1
            return getattr(self.reader, name)

    def calls_for(length):
        chain = {f"t{n + 1}": contract("x:int y+required", f"t{n}") for n in range(length)}
        catalog = mesh(t0=contract("x y"), **chain)
        start = catalog.node("t0.y")

        def question(view):
            reader = Counting(view.reader)
            assert len(column_reach(View(reader), start, Direction.DOWNSTREAM, None)) == 2 * length
            return reader.calls

        return catalog.read(question)

    assert calls_for(2) == calls_for(30)


LOGIC = [
    "",
    "transformations: [filter: x > 0]",
    "transformations: [rename: {from: x, to: y}]",
    "transformations: [derive: {field: z, sql: x + y}]",
    "transformations: [sql: 'SELECT (']",
    "transformations: [sql: SELECT COUNT(*) AS z FROM source]",
    "transformations: [sql: SELECT DISTINCT * FROM source]",
    "upstream: [t0]",
    "{links: [{name: r, table: d.t1}], transformations: [sql: 'SELECT * FROM source, r']}",
]
CONTRACTS = st.builds(
    contract,
    st.sampled_from(["x y z", "x:int y", "y+required z", ""]),
    st.sampled_from([None, "t0", "t1", "t2", "t3"]),
    st.sampled_from(LOGIC),
    st.sampled_from(["drop", "allow"]),
)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(CONTRACTS, min_size=4, max_size=4))
def test_impact_and_origins_are_mirror_images(tmp_path_factory, contracts):
    folder = tmp_path_factory.mktemp("mirror")
    with Catalog(folder / "home") as catalog:
        catalog.sync(write_mesh(folder / "mesh", **{f"t{n}": c for n, c in enumerate(contracts)}))
        down, up = set(), set()
        for column in catalog.nodes(NodeKind.COLUMN):
            for hit in catalog.impact(column.id).hits:
                down.add((column.id, hit.id, hit.depth, hit.certain))
            for hit in catalog.origins(column.id).hits:
                up.add((hit.id, column.id, hit.depth, hit.certain))

    def between_columns(pairs):
        return {each for each in pairs if all(end.startswith("column:") for end in each[:2])}

    assert between_columns(down) == between_columns(up)


@pytest.mark.slow
def test_the_real_mesh(cli):
    cli("sync", shared("rideflow-mesh"))
    hits = cli("impact", "silver_rideflow_trips", "--column", "fare_amount", "--json").json["hits"]
    kpis = {
        (hit["name"], hit["certain"], hit["via"]["evidence"][0]["expression"])
        for hit in hits
        if hit.get("dataset") == "dataset:marketplace.gold_rideflow_fact_trip_daily_kpis"
    }
    assert kpis == {
        ("total_revenue", True, "SUM(fare_amount)"),
        ("avg_fare", True, "AVG(fare_amount)"),
    }
    (dashboard,) = (hit for hit in hits if hit["name"] == "Executive Daily KPI Dashboard")
    assert not dashboard["certain"]
    assert "columns_used" in dashboard["doubt"]

    # Silver's rule `fare_amount >= 0` is about bronze's column, which so bears on every total.
    hits = cli("impact", "bronze_rideflow_trip_completed.fare_amount", "--json").json["hits"]
    assert ("total_distance_km", True) in {(hit["name"], hit["certain"]) for hit in hits}


def test_a_consumer_under_a_table_uses_that_tables_columns_once_it_has_a_contract(mesh):
    report = "{name: report, columns_used: [y]}"
    a = contract("x y", more=f"downstream: [{{name: b, type: table, consumers: [{report}]}}]")
    assert "report" in reached(mesh(a=a).impact("a.y"))

    catalog = mesh(b=contract("y", "a", "transformations: [sql: SELECT x AS y FROM source]"))
    assert reached(catalog.impact("a.x")) == {"b.y", "report"}
    assert reached(catalog.impact("a.y")) == set()
    assert catalog.findings() == []


def test_whatever_comes_through_outside_code_says_that_its_inputs_may_be_more(catalog, tmp_path):
    coded = contract("x", "a", "external_logic: {path: build.py}")
    contracts = {"a": contract("x"), "b": coded, "c": contract("x", "b"), "lone": contract("x")}
    catalog.sync(write_mesh(tmp_path / "mesh", **contracts))

    def untraced(answer):
        return [gap.nodes for gap in answer.gaps if gap.code == "UNKNOWN_LOGIC"]

    for answer in (
        catalog.origins("b"),
        catalog.origins("c"),
        catalog.origins("c.x"),
        catalog.paths("lone", "c"),
        catalog.monitoring.pii("c").report,
    ):
        assert untraced(answer) == [(table("b"),)]
    assert untraced(catalog.origins("a")) == []

    # It may read any table, which adds nothing where it is a hit or lies upstream.
    for ref in ("lone", "lone.x"):
        assert untraced(catalog.impact(ref)) == [(table("b"),)]
    for ref in ("a", "a.x", "b", "c", "c.x"):
        assert untraced(catalog.impact(ref)) == []


def test_any_source_can_say_that_its_code_reads_undeclared_tables(mesh):
    catalog = mesh(a=contract("x"), broken=contract("x", more="transformations: [filter: 'x >']"))
    assert "UNKNOWN_LOGIC" not in gap_codes(catalog.impact("a"))
    script = NodeClaim(ids.consumer("cron", "export", "nightly"), "nightly")
    blind = Finding(FindingCode.UNDECLARED_READS, Severity.INFO, "it is a shell script", script.id)
    catalog.sync_claims(claims(Unit([script], [], [blind]), kind="cron"), "cron")
    for answer in (catalog.impact("a"), catalog.origins("nightly")):
        assert [gap.nodes for gap in answer.gaps if gap.code == "UNKNOWN_LOGIC"] == [(script.id,)]


def test_a_denied_edge_is_a_gap_in_the_answers_that_it_shortens(catalog, tmp_path):
    board = "downstream: [{name: board, columns_used: [x]}]"
    contracts = {
        "a": contract("x+pii y"),
        "b": contract("x y", "a"),
        "c": contract("x", "b", board),
    }
    catalog.sync(write_mesh(tmp_path / "mesh", **contracts))

    def deny(*edges):
        denials = Unit(edges=[edge(*each, denies=True) for each in edges])
        catalog.sync_claims(claims(denials, precedence=Precedence.CORRECTION), "steward")

    def cut_off(answer):
        return [node for gap in answer.gaps if gap.code == "DENIED_EDGE" for node in gap.nodes]

    def exposed(*ref):
        return [
            (each.node.name, each.certain) for each in catalog.monitoring.pii(*ref).report.exposures
        ]

    ax, bx = (ids.column(table(each), "x") for each in "ab")
    deny((ax, "DERIVES", bx))
    assert (reached(catalog.impact("a.x")), cut_off(catalog.impact("a.x"))) == (set(), [bx])
    assert cut_off(catalog.origins("c.x")) == [ax]
    assert cut_off(catalog.impact("a.y")) == cut_off(catalog.impact("a")) == []
    assert exposed() == exposed("a") == exposed("board") == [("board", False)]

    deny((table("a"), "FEEDS", table("b")))
    assert cut_off(catalog.impact("a")) == cut_off(catalog.paths("a", "c")) == [table("b")]
    assert cut_off(catalog.origins("board")) == [table("a")]
    assert cut_off(catalog.impact("b")) == []
    assert [name for name, _ in exposed("board")] == ["board"]


def test_a_columns_neighbours_include_those_that_do_not_name_it(catalog, tmp_path):
    readers = "downstream: [{name: silent}, {name: on_y, columns_used: [y]}]"
    contracts = {
        "a": contract("x y", more=readers),
        "b": contract("", "a", "transformations: [sql: SELECT * FROM source]", "allow"),
        "c": contract("x", "b"),
        "coded": contract("p", "a", "external_logic: {path: build.py}"),
    }
    catalog.sync(write_mesh(tmp_path / "mesh", **contracts))
    star = ids.analysis("star")
    reads_all = edge(table("a"), "ANALYZED_IN", star, coverage=AllColumns())
    catalog.sync_claims(claims(Unit([NodeClaim(star)], [reads_all]), kind=SourceKind.APP))

    def around(ref, **options):
        found = catalog.neighborhood(ref, **options)
        joined = {end for each in found.edges for end in (each.start, each.end)}
        assert joined == {each.node.id for each in found.nodes}
        return {qualified(n.node) + "?" * bool(n.doubt): n.depth for n in found.nodes}

    next_to_x = {"a.x": 0, "b.x": 1, "star": 1, "silent?": 1, "coded?": 1}
    assert around("a.x") == next_to_x
    assert around("a.x", downstream=2) == next_to_x | {"c.x": 2}
    assert around("coded.p") == {"a?": -1, "coded.p": 0}
    assert around("a.x", fan_out=2) == {"a.x": 0, "b.x": 1, "star": 1}
    assert catalog.neighborhood("a.x", fan_out=2).nodes[0].hidden_downstream == 2


def test_a_column_reads_only_the_tables_that_it_reaches(mesh):
    chain = {f"t{n + 1}": contract("x", f"t{n}") for n in range(30)}
    catalog = mesh(t0=contract("x rare"), near=contract("rare", "t0"), **chain)
    start = catalog.node("t0.rare")
    read = catalog.read(lambda view: flow_from(view, start, Direction.DOWNSTREAM).subgraph.holders)
    assert read == {table("t0"), table("near")}


def test_a_long_route_that_no_column_edge_shows_is_followed_to_its_end(mesh):
    chain = {f"t{n + 1}": contract("x", f"t{n}", unknown_fields="allow") for n in range(25)}
    catalog = mesh(t0=contract("x hidden"), last=contract("hidden", "t25"), **chain)
    assert reached(catalog.impact("t0.hidden")) == {f"{name}?" for name in (*chain, "last.hidden")}


def test_an_undeclared_input_is_an_origin_whatever_its_first_letter(mesh):
    step = "transformations: [sql: 'SELECT _synced AS x, synced AS y FROM source']"
    catalog = mesh(a=contract("x", unknown_fields="allow"), b=contract("x y", "a", step))
    assert "a.synced" in reached(catalog.origins("b.y"))
    assert "a._synced" in reached(catalog.origins("b.x"))

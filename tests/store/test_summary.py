"""What every write keeps up to date equals what reading the whole catalog gives."""

from collections import Counter
from itertools import product

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from catalog.api.execute import execute
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.findings import Finding, Severity, reading_order
from catalog.model.kinds import TABLE_DATA_FLOW, NodeKind
from catalog.model.runs import Outcome, Run
from catalog.questions import listings, overview
from catalog.questions.areas import areas_in, contents_of
from catalog.questions.freshness.outdated import outdated_by
from catalog.questions.owners import owners_of
from catalog.questions.responsibility import OWNABLE, unowned
from catalog.store.collections import FINDINGS, RUNS
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write
from catalog.store.summary import records as summary
from catalog.sync.rebuild import differences, rebuild
from tests.graphs import edge, table, table_claim, tables, whole_graph

# Each node with the area that it has when it names no domain.
HOMES = {
    "dataset:postgres/db/shop.public.a": "database:postgres/db/shop#public",
    "dataset:postgres/db/shop.stage.b": "database:postgres/db/shop#stage",
    "dataset:s3/lake/raw%2fc": "storage:s3/lake#raw",
    "dataset:x.d": "other:tables#x",
    "source:file/e": "other:origins#file",
    "consumer:tableau/dashboard/f": "tool:tableau#dashboard",
    "analysis:g": "other:analyses#analysis",
    "insight:h": "other:analyses#insight",
}
*TABLES, ORIGIN, DASHBOARD, ANALYSIS, INSIGHT = HOMES
COLUMN = ids.column("dataset:x.d", "p")
HOLDERS = ["system:x/s", "domain:x"]
LINKS = [
    *product([ORIGIN, *TABLES], ["FEEDS", "PRECEDES"], TABLES[1:]),
    *product(TABLES, ["SERVES"], [DASHBOARD]),
    (TABLES[0], "ANALYZED_IN", ANALYSIS),
]
TIES = [
    *product([*TABLES[2:], ORIGIN, HOLDERS[0]], ["PART_OF"], [*HOLDERS, TABLES[3]]),
    *product([*HOLDERS, TABLES[3], ANALYSIS], ["OWNED_BY"], ["group:team"]),
    (ANALYSIS, "CREATED_BY", "user:a@example.com"),
    (ANALYSIS, "PRODUCED", INSIGHT),
]
PROPS = st.fixed_dictionaries(
    {},
    optional={
        "domain": st.sampled_from("xy"),
        "system": st.sampled_from("st"),
        "layer": st.sampled_from(["gold", "silver"]),
        "description": st.sampled_from(["Paid orders", "Open orders"]),
        "slo": st.just({"row_count": {"min_rows": 1}}),
        "pii": st.booleans(),
        "decision": st.booleans(),
    },
)
UNITS = st.builds(
    lambda nodes, links, ties, findings: Unit(
        [
            *(NodeClaim(each, props=props) for each, props in nodes.items()),
            *(NodeClaim(end, placeholder=True) for link in links | ties for end in link[::2]),
            NodeClaim("domain:x", props={"domain": "x"}),
        ],
        [edge(*link) for link in sorted(links | ties)],
        [Finding("misplaced", severity, "Here", node) for severity, node in findings],
    ),
    st.dictionaries(st.sampled_from(sorted(HOMES)), PROPS, max_size=5),
    st.sets(st.sampled_from(LINKS), max_size=6),
    st.sets(st.sampled_from(TIES), max_size=5),
    st.lists(
        st.tuples(st.sampled_from(Severity), st.sampled_from([None, COLUMN, "domain:x", *TABLES])),
        max_size=4,
    ),
)


def area_of(node):
    if "domain" in node.props:
        return f"domain:{node.props['domain']}#{node.props.get('system', '-')}"
    return HOMES.get(node.id)


def outer(area):
    return area.partition("#")[0]


def paged(view, within):
    """All areas and flows, two areas at a time."""
    areas, flows, after = [], [], None
    while True:
        page = areas_in(view, within, 2, after)
        areas += page.areas.items
        flows += ((each.start, each.end, each.edges) for each in page.flows)
        if not page.areas.has_next:
            return areas, flows
        after = page.areas.end_cursor


def check_areas(view, nodes, links, findings):
    inner = {each: area_of(nodes[each]) for each in nodes.keys() & HOMES.keys()}
    holders = (nodes.get(ids.dataset_of(each.node)) for each in findings if each.node)
    concerned = [area_of(holder) for holder in holders if holder]
    for within in (None, *{outer(each) for each in inner.values()}):
        shown = {each: it if outer(it) == within else outer(it) for each, it in inner.items()}
        own = {shown[each] for each in inner if within in (None, outer(inner[each]))}
        pairs = ((shown[a], shown[b]) for a, kind, b in links if kind in TABLE_DATA_FLOW)
        expected = Counter(pair for pair in pairs if len({*pair}) == 2 and own & {*pair})
        areas, flows = paged(view, within)
        assert sorted(flows) == sorted((*pair, count) for pair, count in expected.items())
        assert sorted(area.id for area in areas) == sorted(own)
        for area in areas:
            members = [nodes[each] for each in sorted(shown) if shown[each] == area.id]
            found = contents_of(view, area.id, 50, None)
            assert sorted(found.items, key=lambda node: node.id) == members
            assert area.total == found.total == len(members)
            assert dict(area.counts) == Counter(node.kind for node in members)
            datasets = (node for node in members if node.kind is NodeKind.DATASET)
            assert dict(area.layers) == Counter(node.props.get("layer") for node in datasets)
            assert area.findings == sum(area.id in (each, outer(each)) for each in concerned)
            assert area.edges_out == sum(
                n for (start, _), n in expected.items() if start == area.id
            )


def check_against_whole_graph(view, nodes, links):
    findings = sorted(set(FINDINGS.scan(view.reader).values()), key=reading_order)
    listed = listings.findings(view)
    assert (len(listed), set(listed)) == (len(findings), set(findings))
    assert [*map(reading_order, listed)] == [*map(reading_order, findings)]
    assert listed[1:3] == list(listed)[1:3]
    assert {*listings.findings_on(view, [COLUMN])[COLUMN]} == {
        each for each in findings if each.node == COLUMN
    }
    ownable = [each for kind in OWNABLE for each in nodes if nodes[each].kind is kind]
    nobodys = [each for each, owners in owners_of(view, ownable).items() if not owners]
    assert (len(unowned(view)), list(unowned(view))) == (len(nobodys), nobodys)
    assert unowned(view)[1:3] == nobodys[1:3]
    kinds = Counter(node.kind for node in nodes.values())
    assert all(count == kinds[kind] for kind, count in overview.counts(view).items())
    decided = [INSIGHT] * (INSIGHT in nodes and nodes[INSIGHT].props.get("decision", False))
    assert (len(overview.decisions(view)), [*overview.decisions(view)]) == (len(decided), decided)
    check_areas(view, nodes, links, findings)


def whole_summary(reader):
    return reader.scan(summary.LOW, summary.HIGH)


@pytest.mark.slow
def test_the_summary_follows_any_sequence_of_syncs(catalog, request):
    @settings(max_examples=8 if "neo4j" in request.node.name else 80, phases=[Phase.generate])
    @given(st.lists(st.tuples(st.sampled_from("ab"), UNITS), min_size=2, max_size=5))
    def check(syncs):
        try:
            for source, unit in syncs:
                catalog.sync_claims(Claims("mesh", {"only": unit}), source, force=True)
            nodes, links, _ = whole_graph(catalog)
            catalog.read(lambda view: check_against_whole_graph(view, nodes, links))
            assert catalog.store.read(differences) == []
        finally:
            for source in {source for source, _ in syncs}:
                catalog.forget(source)
        assert catalog.store.read(whole_summary) == []

    check()


def test_a_rebuild_restores_a_lost_summary(sqlite_catalog):

    store = sqlite_catalog.store
    sqlite_catalog.sync_claims(tables("a>b"))
    sound = store.read(whole_summary)
    store.write(lambda _: (Write(records=dict.fromkeys(dict(sound))), None))
    assert rebuild(store) == [f"the summary differs from the graph in {len(sound)} of its records"]
    assert store.read(whole_summary) == sound


def test_an_overlay_has_the_summary_of_its_write(sqlite_catalog):

    sqlite_catalog.sync_claims(tables("a b"))
    without_a = Write(removed_nodes=["dataset:d.a", "dataset:d.never"])
    left = sqlite_catalog.read(lambda view: [*unowned(View(Overlay(view.reader, without_a)))])
    assert left == ["dataset:d.b"]


NAMES = st.sampled_from([table(each) for each in "abcd"])
DAYS = st.sampled_from([f"2026-01-0{day}T00:00:00.000000Z" for day in (1, 2, 3)])
READS = st.sampled_from("12") | st.fixed_dictionaries({"at": DAYS})
WRITES = st.fixed_dictionaries(
    {},
    optional={
        "version": st.fixed_dictionaries(
            {"id": st.sampled_from("12"), "at": DAYS},
            optional={"replaces": st.just(True), "run": st.just("run:r")},
        ),
        "input_versions": st.dictionaries(NAMES | st.just("dataset:also.a"), READS, max_size=2),
    },
)


@st.composite
def loads(draw):
    unit = Unit([NodeClaim("run:r", props={"created_at": draw(DAYS)}), NodeClaim(ANALYSIS)])
    unit.nodes.append(NodeClaim(INSIGHT, props={"created_at": draw(DAYS)}))
    for name in "abcd":
        unit.nodes.append(NodeClaim(table(name), name, draw(WRITES), (f"dataset:also.{name}",)))
    links = draw(st.sets(st.tuples(NAMES, st.just("FEEDS"), NAMES), max_size=4))
    links |= {(draw(NAMES), "ANALYZED_IN", ANALYSIS), (ANALYSIS, "PRODUCED", INSIGHT)}
    unit.edges += (edge(*link) for link in sorted(links))
    ran = draw(st.sets(st.tuples(NAMES, DAYS), max_size=3))
    runs = [Run(f"run:{at}", name, Outcome.SUCCEEDED, at, at, job="j") for name, at in sorted(ran)]
    return Claims("mesh", {"only": unit}, runs=runs)


@pytest.mark.slow
def test_what_is_outdated_is_found_without_looking_at_every_table(catalog, request):
    def every_run(view):
        write = Write()
        for each in RUNS.scan(view.reader):
            RUNS.remove(write, each)
        return write, None

    @settings(max_examples=8 if "neo4j" in request.node.name else 80, phases=[Phase.generate])
    @given(st.lists(st.tuples(st.sampled_from("ab"), loads()), min_size=1, max_size=3))
    def check(syncs):
        try:
            for source, claims in syncs:
                catalog.sync_claims(claims, source, force=True)
            nodes = whole_graph(catalog)[0]
            one_by_one = catalog.read(lambda view: outdated_by(view, nodes))
            expected = {each: set(causes) for each, causes in one_by_one.items() if causes}
            assert {each: set(causes) for each, causes in catalog.outdated().items()} == expected
            assert catalog.store.read(differences) == []
        finally:
            catalog.write(every_run)
            for source in {source for source, _ in syncs}:
                catalog.forget(source)
        assert catalog.store.read(whole_summary) == []

    check()


def test_tables_that_have_caught_up_are_not_looked_at(sqlite_catalog):
    def load(name, version, **read):
        written = {"id": version, "at": "2026-01-01T00:00:00.000000Z"}
        read = {table(each): seen for each, seen in read.items()}
        return table_claim(name, version=written, input_versions=read)

    def looked_at(*nodes):
        feeds = [edge(table(a), "FEEDS", table(b)) for a, b in ("ra", "ab")]
        sqlite_catalog.sync_claims(Claims("mesh", {"": Unit([table_claim("r"), *nodes], feeds)}))
        return sqlite_catalog.store.read(lambda it: summary.listed(it, summary.Listed.BEHIND))

    assert looked_at(load("a", "1", r="0"), load("b", "1", a="1")) == []
    assert looked_at(load("a", "2", r="0"), load("b", "1", a="1")) == [table("b")]
    assert looked_at(load("a", "2", r="0"), load("b", "2", a="2")) == []


def test_areas_open_by_name_down_to_their_tables_on_every_interface(cli, sqlite_catalog):
    orders, report = "dataset:postgres/db/shop.public.orders", DASHBOARD
    nodes = [NodeClaim(orders), NodeClaim(report), table_claim("a", domain="sales", system="crm")]
    edges = [edge(orders, "FEEDS", table("a")), edge(table("a"), "SERVES", report)]
    sqlite_catalog.sync_claims(Claims("mesh", {"": Unit(nodes, edges)}))
    opened = cli("areas", "Sales", "--json").json
    assert [(each["kind"], each["name"]) for each in opened["areas"]["items"]] == [
        ("system", "crm")
    ]
    assert [each["name"] for each in opened["neighbors"]] == ["postgres/db/shop", "tableau"]
    query = """{ areas(within: "domain:sales") { flows { start end edges } }
                 contents(area: "sales#crm") { nodes { id } } }"""
    asked = execute(sqlite_catalog, query)["data"]
    assert asked == {
        "areas": {"flows": opened["flows"]},
        "contents": {"nodes": [{"id": table("a")}]},
    }
    assert "3 of 3 areas" in cli("areas").out
    assert orders in cli("contents", "postgres/db/shop#public").out
    assert "Did you mean domain:sales?" in cli("areas", "domain:sale").err

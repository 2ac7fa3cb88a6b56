"""Random sequences of syncs, compared with networkx and with a fresh build."""

import tempfile
from collections import defaultdict
from functools import partial
from itertools import combinations, islice

import networkx as nx
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from catalog import Catalog
from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import Claims, ColumnRef, Evidence, NodeClaim, Override, Ref, Rename, Unit
from catalog.model.kinds import BY_HAND, TABLE_FLOW, EdgeKind, NodeKind, Precedence, SourceKind
from catalog.operations.correcting import plan_correction
from catalog.sources.corrections.action import unit_of as correction_unit
from catalog.sources.corrections.actions.edit import Edit
from catalog.sources.corrections.actions.link import Link
from catalog.sources.corrections.actions.match import Match
from catalog.sources.corrections.actions.unlink import Unlink
from catalog.store.collections import NAMES, RULES, UNITS
from catalog.sync.rebuild import differences
from tests.graphs import bare_ref, edge, whole_graph

NAMES_OF_TABLES = st.sampled_from("abcde")
DOMAINS = st.sampled_from("xy")
COLUMNS = st.sampled_from("pq")
SOURCES = {"one": SourceKind.MESH, "two": SourceKind.MESH, "models": SourceKind.DBT}

# A reference is (domain or None, table, whether it only orders runs, a column that it copies).
REFERENCES = st.tuples(st.none() | DOMAINS, NAMES_OF_TABLES, st.booleans(), st.none() | COLUMNS)
CONTRACTS = st.tuples(
    st.frozensets(COLUMNS), st.lists(REFERENCES, max_size=3), st.sampled_from(["old", "new"])
)
SYNCS = st.lists(
    st.tuples(
        st.sampled_from(sorted(SOURCES)),
        st.dictionaries(st.tuples(DOMAINS, NAMES_OF_TABLES), CONTRACTS, max_size=6),
    ),
    min_size=1,
    max_size=5,
)


def reference(domain, name):
    if domain is None:
        return bare_ref(name)
    qualified = ids.dataset(domain, name)
    return Ref(name, (qualified,), NodeClaim(qualified, name, placeholder=True))


def unit_of(source, domain, name, contract):
    columns, references, description = contract
    own, aliases, same_as = ids.dataset(domain, name), (ids.dataset(None, name),), ()
    if SOURCES[source] is SourceKind.DBT:
        own, aliases, same_as = ids.dataset("dbt", domain, name), (own, *aliases), (own,)
    unit = Unit([NodeClaim(own, name, {"description": description}, aliases, same_as)])
    for column in sorted(columns):
        unit.nodes.append(NodeClaim(ids.column(own, column), column, {"dataset": own}))
        unit.edges.append(edge(own, "HAS_COLUMN", ids.column(own, column)))
    for line, (its_domain, its_name, ordering, column) in enumerate(references):
        upstream = reference(its_domain, its_name)
        unit.edges.append(edge(upstream, "PRECEDES" if ordering else "FEEDS", own, line=line))
        if column in columns:
            candidate = ColumnRef(upstream, column, optional=ordering)
            unit.edges.append(edge(candidate, "DERIVES", ids.column(own, column)))
    return unit


def sync(catalog, source, contracts):
    units = {f"{d}/{n}": unit_of(source, d, n, each) for (d, n), each in contracts.items()}
    return catalog.sync_claims(Claims(SOURCES[source], units), source, force=True)


def expected_graph(current):
    """The rules of the manual, restated with no incremental step and none of the product's code."""
    contracted = {key for s in ("one", "two") for key in current.get(s, {})}
    declared = {key for contracts in current.values() for key in contracts}
    id_of = {
        key: "dataset:" + ".".join(key if key in contracted else ("dbt", *key)) for key in declared
    }
    by_name = defaultdict(set)
    for key in declared:
        by_name[key[1]].add(id_of[key])

    graph = nx.MultiDiGraph()
    graph.add_nodes_from(id_of.values())
    for contracts in current.values():
        for key, (_, references, _) in contracts.items():
            for domain, name, ordering, _ in references:
                if domain is not None:
                    start = id_of.get((domain, name), f"dataset:{domain}.{name}")
                else:
                    start = min(by_name[name]) if len(by_name[name]) == 1 else f"dataset:-.{name}"
                graph.add_edge(start, id_of[key], key=ordering)
    return graph


def distances(graph, start):
    found = nx.single_source_shortest_path_length(graph, start)
    return sorted(((depth, node) for node, depth in found.items() if node != start))


def check_against_networkx(catalog, graph):
    assert {node.id for node in catalog.nodes(NodeKind.DATASET)} == set(graph)
    data_only = nx.subgraph_view(graph, filter_edge=lambda start, end, ordering: not ordering)
    for start in sorted(graph)[:4]:
        impact = catalog.impact(start)
        assert [(hit.depth, hit.id) for hit in impact.hits] == distances(graph, start)
        by_data = nx.descendants(data_only, start)
        assert {hit.id for hit in impact.hits if not hit.ordering_only} == by_data
        for hit in impact.hits:
            route = [start, *(each.end for each in impact.path(hit.id))]
            assert (len(route) - 1, route[-1]) == (hit.depth, hit.id)
            assert nx.is_path(graph, route)
        origins = catalog.origins(start, data_only=True)
        assert [(h.depth, h.id) for h in origins.hits] == distances(
            nx.reverse_view(data_only), start
        )
        for hit in islice(reversed(impact.hits), 1):
            found = [
                [n.id for n in path.nodes] for path in catalog.paths(start, hit.id, limit=100).paths
            ]
            assert sorted(found) == sorted(nx.all_simple_paths(nx.DiGraph(graph), start, hit.id))
            assert found == sorted(found, key=len)

    components = nx.strongly_connected_components(graph)
    cycles = {frozenset(c) for c in components if len(c) > 1 or graph.has_edge(min(c), min(c))}
    assert {frozenset(f.candidates) for f in catalog.findings(codes=["cycle"])} == cycles


def check_against_fresh_build(catalog, current):
    with tempfile.TemporaryDirectory() as home, Catalog(home) as fresh:
        for source in sorted(current, reverse=True):
            sync(fresh, source, current[source])
        assert whole_graph(catalog) == whole_graph(fresh)
        for each in fresh.nodes(NodeKind.DATASET)[:2]:
            assert catalog.impact(each.id).gaps == fresh.impact(each.id).gaps
            assert catalog.origins(each.id).gaps == fresh.origins(each.id).gaps


@pytest.mark.slow
def test_any_sequence_of_syncs_gives_the_graph_of_the_latest_claims(catalog, request):
    @settings(max_examples=20 if "neo4j" in request.node.name else 200)
    @given(SYNCS)
    def check(syncs):
        current = {}
        try:
            for source, contracts in syncs:
                sync(catalog, source, contracts)
                current[source] = contracts
            check_against_networkx(catalog, expected_graph(current))
            check_against_fresh_build(catalog, current)
            assert not any(sync(catalog, source, each).changed for source, each in current.items())
        finally:
            for source in current:
                catalog.forget(source)
        assert whole_graph(catalog) == ({}, {}, [])
        assert catalog.read(lambda view: NAMES.scan(view.reader) | UNITS.scan(view.reader)) == {}

    check()


TABLES = st.builds(ids.dataset, DOMAINS, NAMES_OF_TABLES)
DBT_TABLES = st.builds(ids.dataset, st.just("dbt"), DOMAINS, NAMES_OF_TABLES)
WHY = Evidence("correction")
RENAMES = st.tuples(TABLES | DBT_TABLES, TABLES | DBT_TABLES).filter(lambda ab: ab[0] != ab[1])
ENDS = TABLES | st.builds(reference, st.none() | DOMAINS, NAMES_OF_TABLES)
DENIAL = st.builds(partial(edge, denies=True), ENDS, st.sampled_from(["FEEDS", "PRECEDES"]), ENDS)
OVERRIDE = st.builds(
    lambda node, text: Override(node, {"description": text}, WHY),
    ENDS | st.builds(ColumnRef, ENDS, COLUMNS),
    st.sampled_from(["right", "righter"]),
)
COLUMN_RENAMES = st.builds(
    lambda table, names: tuple(ids.column(table, name) for name in names),
    TABLES,
    st.permutations("pq"),
)
CORRECTIONS = st.builds(
    lambda denials, overrides, renames: Unit(
        [], denials, [], overrides, [Rename(*each, WHY) for each in renames]
    ),
    st.lists(DENIAL, max_size=8),
    st.lists(OVERRIDE, max_size=2),
    st.lists(RENAMES | COLUMN_RENAMES, max_size=3),
)


def denials_of(edges):
    return [edge(start, kind, end, denies=True) for start, kind, end in edges]


@pytest.mark.slow
def test_corrections_and_renames_give_one_graph_in_any_order(catalog, request):
    # Shrinking one of these examples takes minutes.
    @settings(max_examples=8 if "neo4j" in request.node.name else 100, phases=[Phase.generate])
    @given(SYNCS, st.data())
    def check(syncs, data):
        latest = {}
        try:
            for source, contracts in syncs:
                units = {f"{d}/{n}": unit_of(source, d, n, c) for (d, n), c in contracts.items()}
                own = data.draw(st.lists(RENAMES, max_size=1))
                units["renames"] = Unit(renames=[Rename(*each, WHY) for each in own])
                latest[source] = Claims(SOURCES[source], units)
                catalog.sync_claims(latest[source], source, force=True)

                there = [
                    link for link in sorted(whole_graph(catalog)[1]) if link.kind in TABLE_FLOW
                ]
                fixes = data.draw(CORRECTIONS)
                fixes.edges += denials_of(there[:: data.draw(st.integers(1, 4))])
                latest["fixes"] = Claims("fixes", {"": fixes}, precedence=Precedence.CORRECTION)
                catalog.sync_claims(latest["fixes"], "fixes", force=True)
                assert catalog.store.read(differences) == []

            nodes, edges, _ = graph = whole_graph(catalog)
            assert {end for link in edges for end in (link.start, link.end)} <= nodes.keys()
            for link, each in edges.items():
                assert any(one.denies for one in each.evidence) == (link.kind is EdgeKind.DENIED)
                assert not any((link.start, one.kind, link.end) in edges for one in each.evidence)
            for node in nodes.values():
                for old in {claim.renamed_from for claim in node.claims} - {None}:
                    assert old in nodes or catalog.node(old) == node
            with tempfile.TemporaryDirectory() as home, Catalog(home) as fresh:
                for source in sorted(latest):
                    fresh.sync_claims(latest[source], source)
                assert whole_graph(fresh) == graph
        finally:
            for source in latest:
                catalog.forget(source)
        assert whole_graph(catalog) == ({}, {}, [])
        assert catalog.read(lambda view: NAMES.scan(view.reader)) == {}

    check()


NAMED = TABLES | DBT_TABLES | NAMES_OF_TABLES
ITS_COLUMNS = st.builds("{}#{}".format, NAMED, COLUMNS)
VALUES = {
    "description": st.sampled_from([None, "old", "right"]),
    "owners": st.sampled_from([(), ("Ops",), ("group:ops", "ana@example.com")]),
    "pii": st.booleans(),
    "tags": st.sampled_from([(), ("t",)]),
}
PAIRS = st.one_of(
    st.lists(each, min_size=2, max_size=2, unique=True) for each in (NAMED, ITS_COLUMNS)
)
ACTIONS = st.one_of(
    st.builds(Edit, NAMED | ITS_COLUMNS, **VALUES),
    st.builds(Match, st.sampled_from(["*", "x.*", "a", "*#p", "y.*#*"]), **VALUES),
    PAIRS.map(lambda ends: Link(*ends)),
    PAIRS.map(lambda ends: Unlink(*ends)),
)


@pytest.mark.slow
def test_stewards_corrections_give_one_graph_in_any_order(catalog, request):
    @settings(max_examples=3 if "neo4j" in request.node.name else 25, phases=[Phase.generate])
    @given(SYNCS, st.data())
    def check(syncs, data):
        current, in_file = {}, []
        try:
            for source, contracts in syncs:
                kept = in_file[data.draw(st.integers(0, 2)) :]
                in_file = kept + data.draw(st.lists(ACTIONS, max_size=4))
                units = {
                    str(line): correction_unit(each, str(line), "ana", "why", None, "f.yaml", line)
                    for line, each in enumerate(in_file)
                }
                fixes = Claims("corrections", units, precedence=Precedence.CORRECTION)
                catalog.sync_claims(fixes, force=True)
                sync(catalog, source, contracts)
                current[source] = contracts
                for made in catalog.corrections()[:1]:
                    if made.source == BY_HAND and data.draw(st.booleans()):
                        catalog.undo(made.id)
                action = data.draw(ACTIONS)
                catalog.write(
                    partial(plan_correction, action=action, by="bo", reason="why", dry_run=False)
                )
                assert catalog.store.read(differences) == []

            graph = whole_graph(catalog)
            assert {end for link in graph[1] for end in (link.start, link.end)} <= graph[0].keys()
            catalog.forget(BY_HAND)
            assert len(catalog.corrections()) == len(in_file)
            with tempfile.TemporaryDirectory() as home, Catalog(home) as fresh:
                for source in sorted(current):
                    sync(fresh, source, current[source])
                fresh.sync_claims(fixes)
                assert whole_graph(fresh) == whole_graph(catalog)
        finally:
            for each in catalog.sources():
                catalog.forget(each.name)
        assert whole_graph(catalog) == ({}, {}, [])
        assert catalog.read(lambda view: NAMES.scan(view.reader) | RULES.scan(view.reader)) == {}

    check()


def located(host, database, name):
    return Address.of("postgres", host, database, "s", name)


WHOLE = st.builds(located, st.sampled_from("gh"), st.sampled_from("de"), st.sampled_from("tTu"))
ADDRESSES = WHOLE | st.builds(
    located, st.none() | st.just("g"), st.none() | st.sampled_from("de"), st.sampled_from("tTu")
)
KINDS = {"db": Precedence.DATABASE, "jobs": Precedence.RUNTIME, "log": Precedence.QUERY_LOG}
# A table is (its addresses, its columns, the tables that it reads).
LOCATED = st.tuples(
    st.lists(ADDRESSES, min_size=1, max_size=2, unique=True),
    st.frozensets(COLUMNS, max_size=1),
    st.lists(ADDRESSES, max_size=2),
)


def located_unit(addresses, columns, reads):
    own = addresses[0].id
    unit = Unit([NodeClaim(own, addresses=tuple(addresses))])
    unit.edges += [edge(Ref.to(each), "FEEDS", own) for each in reads]
    for name in columns:
        unit.nodes.append(NodeClaim(column := ids.column(own, name), name, {"dataset": own}))
        unit.edges.append(edge(own, "HAS_COLUMN", column))
        unit.edges += [edge(ColumnRef(Ref.to(each), name), "DERIVES", column) for each in reads]
    return unit


def check_addresses(catalog, tables):
    """What must hold however addresses are matched."""
    node_of = {at[0]: catalog.node(at[0].id).id for at, _, _ in tables}
    for addresses, _, _ in tables:
        whole = [each for each in addresses if each.host and each.database and each in node_of]
        assert {node_of[each] for each in whole} <= {node_of[addresses[0]]}
    if all(len(addresses) == 1 for addresses, _, _ in tables):
        for one, other in combinations(node_of, 2):
            assert one.agrees_with(other) or node_of[one] != node_of[other]
        if not any(columns or reads for _, columns, reads in tables):
            for one in node_of:
                fits = [each for each in node_of if each != one and each.agrees_with(one)]
                whole = [each for each in fits if each.host and each.database]
                if fits == whole and not (one.host and one.database):
                    in_doubt = catalog.show(node_of[one]).findings
                    assert bool(in_doubt) == (len(whole) > 1)
                    assert len(whole) != 1 or node_of[one] == node_of[whole[0]]


@pytest.mark.slow
def test_addresses_give_one_graph_in_any_order(catalog, request):
    plain = st.tuples(st.tuples(ADDRESSES), st.just(()), st.just(()))
    sources = st.sampled_from(sorted(KINDS))

    @settings(max_examples=8 if "neo4j" in request.node.name else 120)
    @given(st.sampled_from([plain, LOCATED]), st.data())
    def check(table, data):
        syncs = st.lists(st.tuples(sources, st.lists(table, max_size=4)), min_size=2, max_size=4)
        latest, current = {}, {}
        try:
            for source, tables in data.draw(syncs):
                units = {str(number): located_unit(*each) for number, each in enumerate(tables)}
                latest[source] = Claims(source, units, precedence=KINDS[source])
                current[source] = tables
                catalog.sync_claims(latest[source], source, force=True)
                assert catalog.store.read(differences) == []
            nodes, edges, _ = graph = whole_graph(catalog)
            assert {end for link in edges for end in (link.start, link.end)} <= nodes.keys()
            check_addresses(catalog, [each for tables in current.values() for each in tables])
            with tempfile.TemporaryDirectory() as home, Catalog(home) as fresh:
                for source in sorted(latest):
                    fresh.sync_claims(latest[source], source)
                assert whole_graph(fresh) == graph
        finally:
            for source in latest:
                catalog.forget(source)
        assert catalog.read(lambda view: NAMES.scan(view.reader)) == {}

    check()

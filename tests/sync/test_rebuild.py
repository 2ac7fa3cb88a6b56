"""The graph is built again from the stored claims: under new rules, and to repair it."""

import sqlite3
from contextlib import closing
from random import Random

import pytest

from catalog import Catalog
from catalog.model.claims import Claims, Evidence, Override, Rename, Unit
from catalog.model.graph import Claimed, Link, Node
from catalog.model.kinds import EdgeKind, NodeKind, Precedence, SourceKind
from catalog.service.doctor.checks import examine
from catalog.store.collections import NAMES
from catalog.store.protocol import FORMAT, LINKER, Write
from catalog.store.upkeep import Rewrite, Versions
from catalog.sync import link
from catalog.sync.units import digest
from tests.graphs import claims, depths, table, table_claim, tables, whole_graph
from tests.sync.test_random_syncs import SOURCES, denials_of, sync


def as_if_another_linker_had_built(catalog):
    state = catalog.store.read(lambda reader: reader.state)
    catalog.store.rewrite(lambda *_: Rewrite([], Versions(FORMAT, LINKER - 1), state))


def graph_check(catalog, **options):
    return next(each for each in examine(catalog, **options) if each.name == "graph")


def test_a_kind_that_nobody_knows_links_by_its_precedence(sqlite_catalog):
    def says(title):
        return Unit([table_claim("a", title=title)])

    sqlite_catalog.sync_claims(claims(says("dbt"), kind=SourceKind.DBT))
    sqlite_catalog.sync_claims(Claims("odcs", {"a": says("odcs")}))
    assert sqlite_catalog.node("a").props["title"] == "dbt"
    sqlite_catalog.sync_claims(Claims("odcs", {"a": says("odcs")}, precedence=Precedence.CONTRACT))
    as_if_another_linker_had_built(sqlite_catalog)
    assert sqlite_catalog.node("a").props["title"] == "odcs"


def test_a_new_linker_that_links_alike_makes_no_revision(catalog):
    catalog.sync_claims(tables("a>b>c>a"))
    graph = whole_graph(catalog)
    as_if_another_linker_had_built(catalog)
    assert (whole_graph(catalog), catalog.revision) == (graph, 1)


def test_a_new_linker_rebuilds_the_graph_and_history_says_so(catalog, monkeypatch):
    with monkeypatch.context() as old_rules:
        old_rules.setattr(link._Linker, "_link_edge", lambda *_: None)
        catalog.sync_claims(tables("a>b>a"))
    assert depths(catalog.impact("a")) == {}
    as_if_another_linker_had_built(catalog)

    assert depths(catalog.impact("a")) == {"b": 1}
    assert [each.code for each in catalog.findings()] == ["cycle"]
    assert {each.revision.source for each in catalog.history.log(since="r1").entries} == {
        "(upgrade)"
    }
    catalog.forget("mesh")
    assert whole_graph(catalog) == ({}, {}, [])


def test_a_rebuild_repairs_the_graph_and_leaves_history_alone(catalog):
    catalog.sync_claims(tables("a>b>c"))
    catalog.mark_stale("a", "late")
    graph, marks = whole_graph(catalog), catalog.marks()
    stray = Node.merged(table("z"), [Claimed("mesh", Precedence.CONTRACT)])
    damage = Write(
        [stray], [], [table("c")], [], [], [Link(table("b"), EdgeKind.FEEDS, table("c"))]
    )
    NAMES.remove(damage, table("a"))
    catalog.store.write(lambda _: (damage, None))
    assert depths(catalog.impact("a")) == {"b": 1}
    assert "doctor --rebuild" in graph_check(catalog, deep=True).remedy

    assert "the node dataset:d.c is missing" in graph_check(catalog, rebuild=True).message
    assert (whole_graph(catalog), catalog.marks(), catalog.revision) == (graph, marks, 1)
    assert depths(catalog.impact("a")) == {"b": 1, "c": 2}
    assert graph_check(catalog, deep=True).status == "ok"


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE nodes SET claims = 'x'",
        "UPDATE edges SET evidence = '{}'",
        "UPDATE records SET value = 'x' WHERE key GLOB 'name*'",
    ],
)
def test_the_command_repairs_what_cannot_be_decoded(cli, tmp_path, sql):
    with Catalog() as catalog:
        catalog.sync_claims(tables("a>b"))
    with closing(sqlite3.connect(tmp_path / "home" / "catalog.sqlite")) as db, db:
        db.execute(sql)
    assert cli("doctor", "--deep").code == 1
    assert "repaired" in cli("doctor", "--rebuild").out
    assert cli("doctor", "--deep").code == 0


def test_a_rebuild_renews_what_the_store_filters_by(sqlite_catalog):
    sqlite_catalog.sync_claims(claims(Unit([table_claim("a", layer="gold")])))
    with closing(sqlite3.connect(sqlite_catalog.home / "catalog.sqlite")) as db, db:
        db.execute("UPDATE nodes SET props = '{}', search = ''")
    graph_check(sqlite_catalog, rebuild=True)
    assert sqlite_catalog.search("a").total == 1
    gold = sqlite_catalog.read(lambda view: view.reader.find(NodeKind.DATASET, {"layer": ["gold"]}))
    assert gold == [table("a")]


# What each released linker makes of the claims below. Add a line; never change a released one.
LINKINGS = {1: "104c790868f165ef9599a021", 2: "2413730e7a72209f72cc1da3"}


def test_linking_changes_only_with_the_linkers_version(sqlite_catalog):
    draw = Random(0)

    def pick(options):
        return options[int(draw.random() * len(options))]  # the same on every Python

    def contract():
        references = [
            (pick([None, *"xy"]), pick("abcde"), pick([False, True]), pick([None, *"pqr"]))
            for _ in range(3)
        ]
        return set(pick(["", "p", "pq", "qr"])), references, pick(["old", "new"])

    for source in SOURCES:
        sync(sqlite_catalog, source, {(pick("xy"), pick("abcde")): contract() for _ in range(5)})
    why, tables_ = Evidence("test"), [each.id for each in sqlite_catalog.nodes(NodeKind.DATASET)]
    feeds = sorted(each for each in whole_graph(sqlite_catalog)[1] if each.kind is EdgeKind.FEEDS)
    fixes = Unit(
        edges=denials_of(feeds[::5]),
        overrides=[Override(tables_[0], {"description": "right"}, why)],
        renames=[Rename(tables_[-1], tables_[-2], why)],
    )
    sqlite_catalog.sync_claims(Claims("fixes", {"": fixes}, precedence=Precedence.CORRECTION))

    nodes, edges, findings = whole_graph(sqlite_catalog)
    linked = [nodes, [edges[each] for each in sorted(edges)], sorted(findings, key=link.canonical)]
    assert digest(link.canonical(linked)) == LINKINGS[LINKER], (
        "The same claims now give another graph. Raise LINKER, so that stored catalogs are rebuilt."
    )

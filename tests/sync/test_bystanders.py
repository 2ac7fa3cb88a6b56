"""Trying a few of a unit's edges gives what linking all of them again would."""

import os
from random import Random

import pytest

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, Evidence, NodeClaim, Ref, Rename, Unit
from catalog.model.kinds import Precedence
from catalog.store.collections import UNITS, StoredUnit
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write
from catalog.store.sqlite import empty_reader
from catalog.sync import bystanders, relink
from catalog.sync.plan import save_graph
from tests.graphs import bare_ref, edge

SCALE = int(float(os.environ.get("LINEAGE_TEST_FUZZ", "1")))
NAMES = "abcdefgh"
RANKS = [Precedence.CONTRACT, Precedence.DATABASE, Precedence.TRANSFORMATION, Precedence.RUNTIME]


def address(random, name):
    host, schema = random.choice([None, "one", "two"]), random.choices(["s.", ""], [30, 1])[0]
    database = random.choice([None, "lake"]) if schema else None
    return Address.from_sql(schema + name, "postgres", host=host, database=database)


def table_id(random, name):
    return random.choice([ids.dataset("d", name), address(random, name).id])


def declaration(random):
    name, other = random.sample(NAMES, 2)
    own, at = table_id(random, name), [address(random, name), address(random, other)]
    claim = NodeClaim(
        own,
        aliases=random.choice([(), (ids.dataset(None, name),)]),
        same_as=random.choice([(), (own,), (table_id(random, name),), (table_id(random, other),)]),
        addresses=tuple(at[: random.choice([0, 1, 1, 1, 2])]),
    )
    columns = [NodeClaim(ids.column(own, each), each, {"dataset": own}) for each in "pq"]
    renames = [Rename(ids.dataset("d", other), own, Evidence("test"))] * (random.random() < 0.1)
    return Unit([claim, *random.sample(columns, random.randrange(3))], renames=renames)


def reader_of_many(random):
    def reference(name):
        return random.choice(
            [table_id(random, name), bare_ref(name), Ref.to(address(random, name))]
        )

    unit = Unit([NodeClaim(own := ids.dataset("d", "hub"))])
    for name in random.choices(NAMES, k=10):
        table, end = reference(name), random.choice([own] * 9 + [reference(random.choice(NAMES))])
        columns = ColumnRef(table, random.choice("pq"), optional=True), ColumnRef(end, "p")
        unit.edges.append(
            random.choice([edge(table, "FEEDS", end), edge(columns[0], "DERIVES", columns[1])])
        )
    return unit


@pytest.mark.slow
def test_the_graph_and_the_name_index_are_the_same(monkeypatch):
    random, spared = Random(17), []

    def counted(units, names):
        kept = bystanders.disturbed(units, names)
        spared.extend(units.keys() - kept.keys())
        return kept

    def planned(reader, new, disturbed):
        monkeypatch.setattr(relink, "disturbed", disturbed)
        diff = relink.relink(reader, UNITS.get(reader, new), new, write := Write())
        save_graph(write, diff)
        for name, unit in new.items():
            UNITS.put(write, name, unit)
        return write

    for _ in range(8 * SCALE):
        with empty_reader() as empty:
            catalog = Overlay(empty, Write())
            hubs = {f"hub {n}": StoredUnit("hubs", RANKS[0], reader_of_many(random)) for n in "123"}
            catalog.add(planned(catalog, hubs, counted))
            for source in random.choices("123456", k=10):
                new = {source: StoredUnit(source, random.choice(RANKS), declaration(random))}
                write = planned(catalog, new, counted)
                assert write == planned(catalog, new, lambda units, _: units)
                catalog.add(write)
    assert len(spared) >= 5

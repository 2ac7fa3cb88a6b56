"""A sync traces only the models that may have changed."""

import random

import pytest

from catalog import Catalog
from catalog.sources.dbt import columns
from tests.graphs import whole_graph
from tests.sources.dbt.projects import documented, manifest, model, source, stored

SHAPES = [
    "select * from {a}",
    "select x, y from {a}",
    "select x + 1 as x, z from {a} where y",
    "select w, l.x from {a} l join {b} r on l.y = r.y",
    "select * exclude (x) from {a}",
    "select x from lake.marts.m0",
    "{{{{ macro() }}}} {a}",
]


def draw(number, chance):
    tables = ["{{ source('raw', 's') }}", *(f"{{{{ ref('m{n}') }}}}" for n in range(number))]
    sql = chance.choice(SHAPES).format(a=chance.choice(tables), b=chance.choice(tables))
    return model(f"m{number}", sql, columns=documented(*chance.sample("wxyz", chance.randrange(2))))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_graph_is_that_of_a_first_sync(sqlite_catalog, tmp_path, seed):
    chance = random.Random(seed)
    models = [draw(number, chance) for number in range(6)]
    for turn in range(8):
        edited = chance.randrange(6)
        models[edited] = draw(edited, chance)
        file = manifest(tmp_path / "target", source("raw", "s"), *models)
        if chance.random() < 0.3:
            types = dict.fromkeys(chance.sample("wxyz", 3), "int")
            stored(file.parent, chance.choice(["2020-01-01", "2030-01-01"]), raw_s=types, m1=types)
        sqlite_catalog.sync(dbt=file, force=True)
        with Catalog(tmp_path / str(turn)) as fresh:
            fresh.sync(dbt=file)
            assert whole_graph(sqlite_catalog) == whole_graph(fresh)


def test_only_an_edited_model_is_traced_again(sqlite_catalog, tmp_path, monkeypatch):
    def sync(rate):
        first = model("a", "select * from {{ source('raw', 's') }}")
        second = model("b", f"select x * {rate} as fee from {{{{ ref('a') }}}}")
        third = model("c", "select fee from {{ ref('b') }}")
        sqlite_catalog.sync(dbt=manifest(tmp_path, source("raw", "s"), first, second, third))

    sync(1)
    traced, trace = [], columns.trace_query
    monkeypatch.setattr(columns, "trace_query", lambda *it: traced.append(it[0]) or trace(*it))
    sync(1)
    assert traced == []
    sync(2)
    assert traced == ['select x * 2 as fee from "lake"."marts"."a"']

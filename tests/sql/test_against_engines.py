"""The tracer against real engines: their names for columns, and what really changes each one."""

import random
from pathlib import Path

import duckdb
import psycopg
import pytest

from catalog.sql.parse import dialect_named, parse_one
from catalog.sql.queries import Queries
from catalog.sql.relation import Relation
from catalog.sql.split import split
from catalog.sql.trace import trace_query

TABLES = {
    "sales": ["id", "shop_id", "net", "tax", "note"],
    "shops": ["shop_id", "area", "rent", "city"],
}
TEXT = ("note", "city")
COLUMNS = [(table, name) for table, names in TABLES.items() for name in names]

pytestmark = pytest.mark.slow


def corpus(dialect):
    files = (Path(__file__).parent / "corpus" / f"{name}.sql" for name in ("both", dialect))
    return [each.sql for file in files for each in split(file.read_text(), dialect)]


def values(name, seed):
    rng = random.Random(f"{name} {seed}")
    if name == "shop_id":
        return [rng.randrange(1, 9) for _ in range(8)]
    numbers = rng.sample(range(1, 12 if name == "id" else 1000), 8)
    return [f"n{each}" for each in numbers] if name in TEXT else numbers


def fill(database, changed=None, seed=0):
    for table, names in TABLES.items():
        columns = [values(n, (table, seed if (table, n) == changed else 0)) for n in names]
        rows = ", ".join(map(repr, zip(*columns, strict=True)))
        database.execute(f"DELETE FROM {table}; INSERT INTO {table} VALUES {rows}")


def create(database):
    for table, names in TABLES.items():
        columns = ", ".join(f"{name} {'text' if name in TEXT else 'int'}" for name in names)
        database.execute(f"CREATE TEMP TABLE {table} ({columns})")


def result(database, sql):
    cursor = database.execute(sql)
    rows = cursor.fetchall()
    return [sorted(repr(row[at]) for row in rows) for at in range(len(cursor.description))]


def observed(database, queries):
    """For each query and each of its columns, the stored columns that changed it."""
    fill(database)
    before = [result(database, sql) for sql in queries]
    sources = [[set() for _ in each] for each in before]
    for column in COLUMNS:
        for seed in (1, 2):
            fill(database, column, seed)
            for sql, old, found in zip(queries, before, sources, strict=True):
                for was, now, each in zip(old, result(database, sql), found, strict=True):
                    if was != now:
                        each.add(column)
    return sources


def keys(inputs):
    return {(each.table, each.column) for each in inputs}


def differences(database, dialect):
    create(database)
    queries, wrong = corpus(dialect), {}
    for sql, sources in zip(queries, observed(database, queries), strict=True):
        database.execute(f"DROP TABLE IF EXISTS made; CREATE TEMP TABLE made AS {sql}")
        names = [each[0] for each in database.execute("SELECT * FROM made").description]
        traced = trace_query(sql, dialect, TABLES)
        columns, rows = traced.relation.columns, keys(traced.relation.conditions)
        if traced.opaque or [each.name for each in columns] != names:
            wrong[sql] = traced.opaque or ([each.name for each in columns], names)
            continue
        for column, real in zip(columns, sources, strict=True):
            # A key or a test need not change a result on every sample of rows. A value must.
            given = keys(
                e for e in column.inputs if e.derivation.gives_value and e.reveals == "value"
            )
            if not given <= real <= keys(column.inputs) | rows:
                wrong[sql] = column.name, keys(column.inputs), real
    return [f"{sql}: {why}" for sql, why in wrong.items()]


@pytest.fixture
def server(postgres):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        yield connection


def test_names_and_sources_are_duckdbs():
    assert differences(duckdb.connect(config={"threads": 1}), "duckdb") == []


def test_names_and_sources_are_postgresqls(server):
    assert differences(server, "postgres") == []


def test_the_columns_read_are_those_that_postgresql_records(server):
    create(server)
    recorded = """
        SELECT d.refobjid::regclass::text, a.attname FROM pg_depend d
        JOIN pg_rewrite r ON r.oid = d.objid AND d.classid = 'pg_rewrite'::regclass
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
        WHERE r.ev_class = 'v'::regclass"""
    traced, real = {}, {}
    for sql in corpus("postgres"):
        server.execute(f"DROP VIEW IF EXISTS v; CREATE TEMP VIEW v AS {sql}")
        real[sql] = set(server.execute(recorded).fetchall())
        tracer = Queries(
            dialect_named("postgres"),
            lambda parts: Relation.of_table(parts[0], TABLES[parts[0]], complete=True),
        )
        relation = tracer.trace(parse_one(sql, "postgres"))
        selected = (each for column in relation.columns for each in column.inputs)
        traced[sql] = keys([*selected, *relation.conditions, *tracer.notes.named])
    assert {sql: (traced[sql], real[sql]) for sql in real if traced[sql] != real[sql]} == {}


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
def test_with_no_schema_nothing_certain_is_wrong(dialect):
    """What the tracer is sure of, it must also find once it knows the tables' columns."""
    wrong = {}
    for sql in corpus(dialect):
        blind, informed = trace_query(sql, dialect), trace_query(sql, dialect, TABLES).relation
        for column in () if blind.opaque else blind.relation.columns:
            sure = keys(e for e in column.inputs if not (e.candidate or e.doubt or e.column == "*"))
            if not sure <= keys(e for c in informed.named(column.name) for e in c.inputs):
                wrong[sql] = column.name, sure
    assert wrong == {}

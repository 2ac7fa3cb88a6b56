import re
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pytest

from catalog.model.errors import BadInput
from catalog.olc.provenance import LineageConfig
from ingest_jobs.frames import stamp
from ingest_jobs.loading import load
from ingest_jobs.provenance import Stamp
from tests.ingest_jobs.jobs import digest, rows_of, write
from tests.ingest_jobs.spark import spark  # noqa: F401

# From the reference implementation's documentation: each toggle, its name field, and the default.
COLUMNS = [
    ("capture_source_path", "source_column_name", "_lakelogic_source"),
    ("capture_timestamp", "timestamp_column_name", "_lakelogic_processed_at"),
    ("capture_run_id", "run_id_column_name", "_lakelogic_run_id"),
    ("capture_contract_name", "contract_name_column_name", "_lakelogic_contract_name"),
    ("capture_domain", "domain_column_name", "_lakelogic_domain"),
    ("capture_system", "system_column_name", "_lakelogic_system"),
    ("capture_created_at", "created_at_column_name", "_lakelogic_created_at"),
    ("capture_created_by", "created_by_column_name", "_lakelogic_created_by"),
]
DEFAULTS = [default for *_, default in COLUMNS]
CONTEXT = {"contract_name": "trips (v1.0)", "domain": "market", "system": "rides"}


@pytest.fixture(params=["duckdb", "polars", "polars-lazy", "pyspark"])
def frame_of(request):
    make = {
        "duckdb": lambda: duckdb.connect().from_arrow,
        "polars": lambda: pl.from_arrow,
        "polars-lazy": lambda: lambda table: pl.from_arrow(table).lazy(),
        "pyspark": lambda: request.getfixturevalue("spark").createDataFrame,
    }[request.param]()
    return lambda columns: make(pa.table(columns))


def records(frame):
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect().to_dicts()
    rows = frame.fetchall() if isinstance(frame, duckdb.DuckDBPyRelation) else frame.collect()
    return [dict(zip(frame.columns, row, strict=True)) for row in rows]


@pytest.mark.slow
def test_every_engine_stamps_the_same_columns_natively(frame_of):
    frame = frame_of({"id": [1]})
    url = "https://example.com/it's\\a?token=hunter2"
    stamped = stamp(frame, source=url, run_id="r1", by="ana", masked={"email": "hash"}, **CONTEXT)

    assert type(stamped) is type(frame)
    [row] = records(stamped)
    moment = row["_lakelogic_processed_at"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00", moment)
    assert list(row.items()) == [
        ("id", 1),
        ("_lakelogic_source", "https://example.com/it's\\a?token=***"),
        ("_lakelogic_processed_at", moment),
        ("_lakelogic_run_id", "r1"),
        ("_lakelogic_contract_name", "trips (v1.0)"),
        ("_lakelogic_domain", "market"),
        ("_lakelogic_system", "rides"),
        ("_lakelogic_created_at", moment),
        ("_lakelogic_created_by", "ana"),
        ("_lakelogic_masked", '{"email": "hash"}'),
    ]


def test_the_earliest_hop_is_preserved_and_the_source_is_per_row(frame_of):
    config = {"enabled": True, "preserve_upstream": ["_lakelogic_source", "absent"]}
    bronze = stamp(frame_of({"file": ["a.csv", "b.csv"]}), source_column="file")
    silver = stamp(bronze, config, source="table:bronze")
    gold = records(stamp(silver, config, source="table:silver"))

    assert list(gold[0])[:3] == ["file", "_upstream_lakelogic_source", "_lakelogic_source"]
    assert [row["_upstream_lakelogic_source"] for row in gold] == ["a.csv", "b.csv"]
    assert {row["_lakelogic_source"] for row in gold} == {"table:silver"}


def test_odd_column_names_survive(frame_of):
    columns = {name: [number] for number, name in enumerate(["a.b", "c`d", 'e"f', "^a$", "g h"])}
    [row] = records(stamp(frame_of(columns)))
    assert {name: [row[name]] for name in columns} == columns


def test_an_empty_frame_gains_no_row(frame_of):
    assert records(stamp(frame_of({"id": pa.array([], pa.int64())}), source="x")) == []


@pytest.mark.slow
def test_any_frame_loads_with_its_types_and_a_ledger_entry(frame_of, warehouse, tmp_path):
    values = (2**62 + 1, "007", Decimal("1.10"), date(2026, 3, 1), datetime(2026, 3, 1, tzinfo=UTC))
    frame = frame_of({name: [value] for name, value in zip("abcde", values, strict=True)})
    file = write(tmp_path / "one.csv", "whatever the frame was read from")

    entry = load(warehouse, frame, "s_x.t", files=[file])

    loaded = rows_of(warehouse, "SELECT a, b, c, d, e, _lakelogic_source FROM s_x.t")
    assert loaded == [(*values, str(file))]
    assert warehouse.history("s_x.t") == [entry]
    assert [each.sha256 for each in entry.files] == [digest(file)]


def test_the_sql_form_gives_the_same_stamp_on_spark_and_duckdb(spark):  # noqa: F811
    config = LineageConfig(enabled=True, preserve_upstream=["n"])
    chosen = Stamp.of(config, by="o'neill\\n", masked={"a": "hash"})
    columns = chosen.expressions(["n"], "C:\\new\\it's.csv")

    def query(dialect):
        return f"SELECT {', '.join(each.sql(dialect) for each in columns)} FROM (SELECT 1 AS n)"

    expected = [{"_upstream_n": 1, **chosen.values("C:\\new\\it's.csv")}]
    assert records(spark.sql(query("spark"))) == records(duckdb.sql(query("duckdb"))) == expected


@pytest.mark.parametrize(("toggle", "name_field", "default"), COLUMNS)
def test_each_column_can_be_switched_off_or_renamed(toggle, name_field, default):
    def columns(**config):
        return stamp(pl.DataFrame({"id": [1]}), {"enabled": True, **config}, **CONTEXT).columns[1:]

    assert columns(**{toggle: False}) == [name for name in DEFAULTS if name != default]
    assert columns(**{name_field: "mine"}) == ["mine" if n == default else n for n in DEFAULTS]


def test_the_other_fields():
    frame = pl.DataFrame({"_ingested_at": ["then"]})
    config = {
        "enabled": True,
        "created_by_override": "etl",
        "run_id_source": "pipeline_run_id",
        "preserve_upstream": ["_ingested_at"],
        "upstream_prefix": "src_",
    }
    [row] = records(stamp(frame, config, by="ana", run_id="own", pipeline_run_id="shared"))
    assert (row["_lakelogic_created_by"], row["_lakelogic_run_id"]) == ("etl", "shared")
    assert (row["src__ingested_at"], row["_lakelogic_source"]) == ("then", None)
    assert "_lakelogic_domain" not in row
    assert records(stamp(frame, config, run_id="own"))[0]["_lakelogic_run_id"] == "own"
    assert stamp(frame, LineageConfig()).columns == ["_ingested_at"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": {"enabled": True, "capture_sauce": False}}, "capture_sauce"),
        ({"config": {"enabled": "perhaps"}}, "lineage.enabled"),
        ({"config": {"enabled": True, "run_id_column_name": "_LAKELOGIC_SOURCE"}}, "two"),
        ({"source_column": "nope"}, "no column 'nope'"),
        ({"frame": [1]}, "builtins.list"),
    ],
)
def test_a_bad_stamp_is_refused(arguments, message):
    with pytest.raises(BadInput, match=message):
        stamp(**{"frame": pl.DataFrame({"id": [1]}), **arguments})


def test_a_merge_keeps_who_created_a_row_and_when(warehouse):
    load(warehouse, pa.table({"id": [1, 2], "v": ["a", "b"]}), "s_x.t", by="ana")
    with warehouse.write() as db:
        db.execute("UPDATE s_x.t SET _lakelogic_created_at = 'long ago'")
    later = pa.table({"id": [2, 3], "v": ["B", "C"], "new": [True, False]})
    run = load(warehouse, later, "s_x.t", mode="merge", key="id", by="bo").run_id

    query = f"""SELECT id, v, new, _lakelogic_created_by, _lakelogic_created_at = 'long ago',
        _lakelogic_run_id = '{run}' FROM s_x.t ORDER BY id"""
    assert rows_of(warehouse, query) == [
        (1, "a", None, "ana", True, False),
        (2, "B", True, "ana", True, True),
        (3, "C", False, "bo", False, True),
    ]
    assert not load(warehouse, later, "s_x.t", mode="merge", key="id").changed


def test_a_relation_keeps_the_types_that_arrow_lacks(warehouse):
    select = f"""SELECT {2**127 - 1}::HUGEINT AS h, '{{"a": 1}}'::JSON AS j, uuid() AS u,
        '12:00:00+02'::TIMETZ AS t, NULL AS nothing"""
    entry = load(warehouse, duckdb.connect().sql(select), "s_x.t")

    assert [entry.columns[name] for name in "hju"] == ["HUGEINT", "JSON", "UUID"]
    assert rows_of(warehouse, "SELECT h, t::TEXT FROM s_x.t") == [(2**127 - 1, "12:00:00+02")]


def test_rows_of_several_files_name_their_own(warehouse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [write(tmp_path / f"{name}.csv", f"v\n{name}\n").name for name in "ab"]
    frame = pl.scan_csv(files, include_file_paths="path")
    load(warehouse, frame, "s_x.t", files=files, source_column="path")

    assert rows_of(warehouse, "SELECT v, _lakelogic_source FROM s_x.t ORDER BY v") == [
        ("a", str(tmp_path / "a.csv")),
        ("b", str(tmp_path / "b.csv")),
    ]


def test_a_frame_that_is_already_stamped_keeps_its_source(warehouse):
    frame = stamp(pl.DataFrame({"id": [1]}), source="s3://bucket/a.csv", masked={"id": "hash"})
    entry = load(warehouse, frame, "s_x.t")

    query = "SELECT _lakelogic_source, _lakelogic_run_id, _lakelogic_masked FROM s_x.t"
    assert rows_of(warehouse, query) == [("s3://bucket/a.csv", entry.run_id, '{"id": "hash"}')]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1.5]}, {}, "would alter 1 of these DOUBLE values"),
        ({"id": ["007"]}, {}, "would alter 1 of these VARCHAR values"),
        ({"id": [1], "ID": [2]}, {}, "'id' and 'ID' would be one"),
        ({"id": [2, 2]}, {"mode": "merge", "key": "id"}, "in more than one row"),
        ({"id": [2]}, {"mode": "merge", "key": "nope"}, "'nope' is not a column"),
        ({"id": [2]}, {"mode": "merge"}, "needs `key`"),
        ({"id": [2]}, {"mode": "upsert"}, "not 'upsert'"),
        ({"id": [2]}, {"upstream": "s_x.absent"}, "not in the warehouse"),
    ],
)
def test_a_load_that_would_lose_something_is_refused(warehouse, columns, options, message):
    load(warehouse, pa.table({"id": [1]}), "s_x.t")
    with pytest.raises(BadInput, match=message):
        load(warehouse, pa.table(columns), "s_x.t", **options)
    assert rows_of(warehouse, "SELECT id FROM s_x.t") == [(1,)]

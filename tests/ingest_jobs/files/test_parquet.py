import io
from datetime import timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

WAIT = timedelta(seconds=90)
AMOUNT = Decimal("12345678901234567890.12")


def ingest(cli, path, type_):
    pq.write_table(pa.table({"amount": pa.array([AMOUNT], type_)}), path)
    return cli("ingest", str(path))


def test_a_decimal_is_exact_or_refused(cli, sql, tmp_path):
    refused = ingest(cli, tmp_path / "wide.parquet", pa.decimal256(39, 2))
    assert refused.code == 2
    assert "'amount' is a decimal of more than 38 digits" in refused.err
    assert ingest(cli, tmp_path / "fits.parquet", pa.decimal128(38, 2)).code == 0
    assert sql("SELECT amount FROM s_files.fits") == [(AMOUNT,)]


def parquet(options=None, **columns):
    pq.write_table(pa.table(columns), saved := io.BytesIO(), **(options or {}))
    return saved.getvalue()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_an_interval_at_any_depth(read, unit):
    span, duration = timedelta(seconds=-90), pa.duration(unit)
    columns = {
        "plain": ([span, None], duration),
        "listed": ([[[span, None]], None], pa.list_(pa.large_list(duration))),
        "member": ([{"n": 1, "it's": span}, None], pa.struct({"n": pa.int8(), "it's": duration})),
        "mapped": ([{"k": span}, None], pa.map_(pa.string(), duration)),
    }
    table = read(parquet(**{name: pa.array(*each) for name, each in columns.items()}), "a.parquet")
    assert table.types["plain"] == "INTERVAL"
    assert table.rows == list(zip(*(values for values, _ in columns.values()), strict=True))


def test_files_in_different_units_agree(cli, sql, write):
    for unit in ("s", "ns"):
        write(f"in/{unit}.parquet", parquet(wait=pa.array([WAIT], pa.duration(unit))))
    assert cli("ingest", "in", "--table", "s_a.t").code == 0
    assert sql("SELECT wait FROM s_a.t") == [(WAIT,), (WAIT,)]


def test_a_duration_keeps_its_nanoseconds(read):
    table = read(parquet(d=pa.array([-90_000_000_001, 7, None], pa.duration("ns"))), "a.parquet")
    assert table.column("d") == ["-00:01:30.000000001", "00:00:00.000000007", None]
    assert "'d' stays text" in table.notes


@pytest.mark.parametrize(
    ("ticks", "unit", "text"),
    [
        (1_700_000_000_123_456_789, "ns", "2023-11-14 22:13:20.123456789"),
        (253_402_214_400, "s", "9999-12-31 00:00:00"),
    ],
)
def test_the_timestamps_of_hive_and_spark_are_exact(read, ticks, unit, text):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    content = parquet(options, at=pa.array([ticks], pa.timestamp(unit)), n=[1])
    assert read(content, "a.parquet", all_text=True).rows == [(text, "1")]


def test_other_logical_types_are_kept_or_named(read):
    period = pa.field("month", pa.int64(), metadata={"ARROW:extension:name": "pandas.period"})
    schema = pa.schema([("ok", pa.bool8()), ("none", pa.null()), period, ("OK", pa.int8())])
    pq.write_table(pa.table([[1], [None], [648], [2]], schema=schema), saved := io.BytesIO())
    table = read(saved.getvalue(), "a.parquet")
    assert list(table.types.values()) == ["BOOLEAN", "VARCHAR", "BIGINT", "TINYINT"]
    assert "'month' has the type pandas.period" in table.notes
    assert "is called 'OK' in the file" in table.notes


def test_types_that_arrow_lacks_are_read(read_all, tmp_path):
    values = "SELECT INTERVAL 90 SECOND AS i, 1::VARIANT AS v, 'a'::ENUM('a') AS e"
    duckdb.sql(values).write_parquet(str(tmp_path / "a.parquet"))
    assert read_all(tmp_path / "a.parquet")[0].rows == [(WAIT, 1, "a")]

"""A contract reads a file as `lineage ingest` does."""

from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from catalog.model.errors import LineageError
from tests.ingest_jobs.contracts.workbench import Workbench


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


def test_durations_in_different_units_agree(bench):
    for unit in ("s", "ns"):
        wait = pa.array([timedelta(seconds=90)], pa.duration(unit))
        pq.write_table(pa.table({"wait": wait}), bench.file(f"in/{unit}.parquet", ""))
    bench.contract(fields="wait:string")
    bench.run(input=bench.folder / "in")
    assert [row["wait"] for row in bench.rows()] == ["00:01:30", "00:01:30"]


def test_a_workbook_with_a_title_an_escape_and_a_hidden_row(bench):
    book = Workbook()
    for row in (["Places", "exported 2026"], [], ["id", "v"], [1, "a_x000D_b"], [2, "c"]):
        book.active.append(row)
    book.active.row_dimensions[5].hidden = True
    book.save(path := bench.folder / "in.xlsx")
    bench.contract(fields="id:int v:string")
    report = bench.run(input=path)
    assert [(row["id"], row["v"]) for row in bench.rows()] == [(1, "a\rb"), (2, "c")]
    assert "1 hidden row" in str(report)


def test_a_repeated_key_stays_out_of_the_ledger(bench):
    bench.contract(fields="seen:string")
    path = bench.file("in.jsonl", '{"seen": {"ann@example.com": 1, "ann@example.com": 2}}')
    with pytest.raises(LineageError, match="twice"):
        bench.run(input=path)
    assert "ann@" not in bench.warehouse.history("shop.t")[-1].error

"""The cost of loading twenty rows, as their columns grow from 500 to 2,000.

    python -m benchmarks.ingest_wide

The ratio is of CPU time in one process. It is 4 if the cost grows as the columns do, and 16 if it
grows as their square.
"""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook

from ingest_jobs.files import ReadOptions, ingest_files
from ingest_jobs.warehouse import Warehouse

ROWS, NARROW, WIDE = 20, 500, 2_000
MAX_RATIO = 6
MIXED = (7, 2.5, "2024-01-15", "word", "01/02/2024", None)
CASES = {
    "CSV of integers": ("csv", (7,), ReadOptions()),
    "CSV of mixed types": ("csv", MIXED, ReadOptions()),
    "CSV with --null": ("csv", MIXED, ReadOptions(nulls=("n/a",))),
    "JSON": ("json", MIXED, ReadOptions()),
    "XLSX": ("xlsx", MIXED, ReadOptions()),
    "Parquet": ("parquet", MIXED, ReadOptions()),
}


def write(path: Path, width: int, values: Sequence[object]) -> None:
    record = {f"c{n}": values[n % len(values)] for n in range(width)}
    rows = [list(record), *[list(record.values())] * ROWS]
    if path.suffix == ".csv":
        path.write_text("".join(",".join(str(cell or "") for cell in row) + "\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps([record] * ROWS))
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist([record] * ROWS), path)
    else:
        book = Workbook()
        for row in rows:
            book.worksheets[0].append(row)
        book.save(path)


def cost(width: int, suffix: str, values: Sequence[object], options: ReadOptions) -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder, f"wide.{suffix}")
        write(path, width, values)
        started = time.process_time()
        done = ingest_files(Warehouse(Path(folder, "home")), path, options=options)
        seconds = time.process_time() - started
    if done.files[0].rows_written != ROWS:
        raise SystemExit(f"{path.name}: {done.files[0].rows_written} rows were written.")
    return seconds


def main() -> None:
    print(f"| File | {NARROW} columns | {WIDE:,} columns | Ratio | Target | Result |")
    print("|---|--:|--:|--:|--:|---|")
    for name, case in CASES.items():
        cost(len(MIXED), *case)  # so that neither side pays for imports
        narrow, wide = cost(NARROW, *case), cost(WIDE, *case)
        result = "met" if wide / narrow <= MAX_RATIO else "missed"
        figures = f"{narrow:.2f} s | {wide:.2f} s | {wide / narrow:.1f}× | ≤ {MAX_RATIO}×"
        print(f"| {name} | {figures} | {result} |")


if __name__ == "__main__":
    main()

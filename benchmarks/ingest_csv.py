"""`lineage ingest` of a CSV file, against a bare DuckDB load and against lakelogic.

    python -m benchmarks.ingest_csv [--rows 1000000 10000000] [--lakelogic VENV/bin/python]

Every side is a whole process, from interpreter start to exit, that reads the same file and leaves
the same 13 columns (8 of data, 5 of stamps) in a new DuckDB file.

- bare: `CREATE TABLE AS` over `read_csv`, with the stamps as constants. It guesses types from a
  sample, and does not hash, copy, check or record anything.
- lineage ingest: the command. It also copies and hashes the file, checks that every value
  survives its type, writes the ledger, creates the graph and syncs the run into it.
- ingest_files: the same without the command line and the graph. It shows where the time goes, and
  has no target.
- lakelogic: `run_source` and `materialize` of a contract with the 8 typed fields, lineage on and no
  rules, on each of its two local engines. It does not hash or copy. It is slow, so it runs once;
  it needs nearly 2 GB for a million rows. Install it in an environment of its own:
  `uv venv VENV && uv pip install -p VENV lakelogic`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile

MAX_TIME_RATIO = 1.25
MAX_MEMORY_RATIO = 1.5

GENERATE = """
import duckdb, sys
duckdb.sql(f'''
    SELECT i AS order_id, 'C' || hash(i) % 100000 AS customer,
           ['Berlin', 'Paris', 'Oslo', 'Lisbon, Centro'][1 + (hash(i, 1) % 4)::INT] AS city,
           (hash(i, 2) % 100000 / 100)::DECIMAL(9, 2) AS amount, hash(i, 3) % 20 AS quantity,
           DATE '2024-01-01' + (hash(i, 4) % 700)::INT AS due_on,
           TIMESTAMP '2024-01-01' + to_seconds(i * 3) AS ordered_at, hash(i, 5) % 3 = 0 AS is_paid
    FROM range({sys.argv[2]}) AS t(i)
''').write_csv(sys.argv[1])
"""
BARE = """
import duckdb, sys, uuid
with duckdb.connect("warehouse.duckdb") as db:
    db.execute(f'''
        CREATE TABLE orders AS
        SELECT *, '{sys.argv[1]}' AS _lakelogic_source,
               '2026-01-01T00:00:00+00:00' AS _lakelogic_processed_at,
               '{uuid.uuid4()}' AS _lakelogic_run_id,
               '2026-01-01T00:00:00+00:00' AS _lakelogic_created_at,
               'someone' AS _lakelogic_created_by
        FROM read_csv('{sys.argv[1]}')
    ''')
"""
COMMAND = """
import sys
from catalog.cli import main
main(["ingest", sys.argv[1], "--table", "s_shop.orders", "--home", "."])
"""
LIBRARY = """
import sys
from ingest_jobs.files import ingest_files
from ingest_jobs.warehouse import Warehouse
ingest_files(Warehouse("."), sys.argv[1], table="s_shop.orders")
"""
LAKELOGIC = """
import sys
from lakelogic import DataProcessor
types = dict(order_id="long", customer="string", city="string", amount="double", quantity="long",
             due_on="date", ordered_at="timestamp", is_paid="boolean")
processor = DataProcessor(engine=sys.argv[2], contract={
    "version": "1.0.0",
    "dataset": "orders",
    "model": {"fields": [{"name": name, "type": type} for name, type in types.items()]},
    "lineage": {"enabled": True, "capture_contract_name": False},
    "materialization": {"strategy": "overwrite", "format": "duckdb", "target_path": "t.duckdb"},
})
result = processor.run_source(sys.argv[1])
processor.materialize(result.good)
"""
INSPECT = """
import duckdb, json, pathlib
[path] = pathlib.Path().rglob("*.duckdb")
db = duckdb.connect(path, read_only=True)
[(schema, name)] = db.sql("SELECT schema_name, table_name FROM duckdb_tables() "
                          "WHERE schema_name <> '_lineage'").fetchall()
table = db.sql(f"FROM {schema}.{name}")
print(json.dumps([*table.shape, table.sum("quantity").fetchall()[0][0]]))
"""
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("NEO4J_", "LINEAGE", "LAKELOGIC_", "PYTHONDONTWRITEBYTECODE"))
} | {"LAKELOGIC_REMOTE_OBSERVER": "false", "LAKELOGIC_OFFLINE": "true", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str]) -> tuple[Cost, list[int]]:
    """Run a side in an empty folder. Returns its cost, and the rows, columns and sum it left."""
    with TemporaryDirectory() as folder, TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            sys.exit(f"A side ended with {child.returncode}:\n{log.read().decode()[-2000:]}")
        left = json.loads(subprocess.check_output(python(INSPECT), cwd=folder))
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak), left


def python(script: str, *arguments: object, interpreter: str = sys.executable) -> list[str]:
    return [interpreter, "-c", script, *map(str, arguments)]


def compare(rows: int, repeats: int, lakelogic: str | None) -> dict[str, Cost]:
    """The median cost of each side. The sides take turns, so that noise falls on all alike."""
    with TemporaryDirectory() as folder:
        csv = Path(folder, "orders.csv")
        subprocess.run(python(GENERATE, csv, rows), check=True, stdout=subprocess.DEVNULL)
        sides = {
            "bare DuckDB": python(BARE, csv),
            "lineage ingest": python(COMMAND, csv),
            "ingest_files": python(LIBRARY, csv),
        }
        for engine in ("polars", "duckdb") if lakelogic else ():
            sides[f"lakelogic ({engine})"] = python(
                LAKELOGIC, csv, engine, interpreter=str(lakelogic)
            )
        costs: dict[str, list[Cost]] = {name: [] for name in sides}
        expected = None
        for _ in range(repeats):
            for name, command in sides.items():
                if name.startswith("lakelogic") and costs[name]:
                    continue
                cost, left = measure(command)
                expected = expected or [rows, 13, left[2]]
                if left != expected:
                    sys.exit(f"{name} left (rows, columns, sum) {left}, not {expected}.")
                costs[name].append(cost)
    return {
        name: Cost(
            median(cost.seconds for cost in runs),
            median(cost.cpu_seconds for cost in runs),
            median(cost.megabytes for cost in runs),
        )
        for name, runs in costs.items()
    }


def report(rows: int, costs: dict[str, Cost]) -> None:
    print(f"\n### {rows:,} rows\n\n| Side | Time | CPU time | Peak memory |\n|---|--:|--:|--:|")
    for name, cost in costs.items():
        figures = f"{cost.seconds:.2f} s | {cost.cpu_seconds:.2f} s | {cost.megabytes:,.0f} MB"
        print(f"| {name} | {figures} |")
    print("\n| lineage ingest against | Measure | Ratio | Target | Result |\n|---|---|--:|--:|---|")
    ours = costs["lineage ingest"]
    peers = {"bare DuckDB": (MAX_TIME_RATIO, MAX_MEMORY_RATIO)}
    peers |= {name: (1, 1) for name in costs if name.startswith("lakelogic")}
    for name, (max_time, max_memory) in peers.items():
        for what, ratio, target in (
            ("time", ours.seconds / costs[name].seconds, max_time),
            ("peak memory", ours.megabytes / costs[name].megabytes, max_memory),
        ):
            result = "met" if ratio <= target else "missed"
            print(f"| {name} | {what} | {ratio:.2f}× | ≤ {target}× | {result} |")
    if len(peers) == 1:
        print("| lakelogic | both | | ≤ 1× | not measured: pass --lakelogic |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--lakelogic", metavar="PYTHON", help="an interpreter that has lakelogic")
    arguments = parser.parse_args()
    lakelogic = arguments.lakelogic and str(Path(arguments.lakelogic).absolute())
    compare(1_000, 1, lakelogic)  # so that no side pays for compiling its bytecode
    for rows in arguments.rows:
        report(rows, compare(rows, arguments.repeats, lakelogic))


if __name__ == "__main__":
    main()

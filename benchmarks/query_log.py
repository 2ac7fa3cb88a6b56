"""Syncing a long query log, against only reading it and tracing each of its shapes once.

python -m benchmarks.query_log [STATEMENTS [SHAPES]]
"""

import csv
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import LINEAGE, Report, deployment
from catalog.questions.usage import history_of
from catalog.sql.script import trace_script

TABLES = 300
WRITES = 10  # One shape in this many writes a table.


def shape(number: int) -> str:
    """A join with a filter and a sum. `{}` stands for each literal."""
    chance = random.Random(number)
    left, right = sorted(chance.sample(range(TABLES), 2))
    a, b, c = (f"column_{each}" for each in chance.sample(range(20), 3))
    query = (
        f"SELECT l.{a} AS name, sum(r.{b} * {{}}) AS total FROM sales.table_{left} AS l "
        f"JOIN sales.table_{right} AS r ON r.id = l.id WHERE l.{c} = 'customer {{}}' "
        "AND r.day > {} GROUP BY 1"
    )
    insert = f"INSERT INTO marts.table_{number} (name, total) "
    return query if number % WRITES else insert + query


def write_log(path: Path, statements: int, shapes: list[str]) -> None:
    """PostgreSQL's csvlog, of 30 days. Each shape has its application."""
    chance, start = random.Random(0), datetime.now(UTC) - timedelta(days=30)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        for number in range(statements):
            at = f"{start + timedelta(days=30 * number / statements):%Y-%m-%d %H:%M:%S.%f}"[:-3]
            which, process = number % len(shapes), chance.randrange(100)
            sql = shapes[which].format(*(chance.randrange(10**6) for _ in range(3)))
            sender = [f"{at} UTC", "reader", "shop", process, "", f"6a.{process}", number]
            said = ["idle", "", "", 0, "LOG", "00000", f"statement: {sql}", *[""] * 8]
            rows.writerow([*sender, *said, f"application_{which % 25}", "client backend", "", 0])


def read_and_trace(path: Path, shapes: list[str]) -> float:
    started = time.process_time()
    with path.open(newline="") as file:
        for _ in csv.reader(file):
            pass
    for each in shapes:
        trace_script(each.format(1, 2, 3), "postgres")
    return time.process_time() - started


def main(statements: int = 1_000_000, count: int = 2_000) -> None:
    shapes, report = list(map(shape, range(count))), Report()
    with TemporaryDirectory() as folder, deployment("SQLite") as where:
        write_log(log := Path(folder, "postgresql.csv"), statements, shapes)
        base = read_and_trace(log, shapes)
        command = [*LINEAGE, "sync", "--query-log", str(log)]
        child = subprocess.Popen(command, env=where.environment, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(child.pid, 0)
        child.returncode = status
        counted = where.catalog.read(lambda view: sum(e.count for e in history_of(view).observed))
        assert (status, counted) == (0, statements), (status, counted)
    work = f"Sync {statements:,} statements in {count:,} shapes (CPU time)"
    report.ratio(work, where.store, used.ru_utime + used.ru_stime, base, at_most=5)
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cells = (f"{megabytes:,.0f} MB", "", "", "< 1,024 MB")
    report.row("Its peak memory", where.store, *cells, met=megabytes < 1024)
    report.print()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

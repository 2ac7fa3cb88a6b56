"""For random contracts and random arrivals of files, an incremental table equals a rebuild."""

import os
import random
import shutil

import pytest

from catalog.model.errors import Refused
from tests.ingest_jobs.contracts.workbench import Workbench

pytestmark = pytest.mark.slow

# Each keeps `k`, `v` and `day`. Some look at one row, and some at several.
ROW_WISE = [
    "filter: v <> 3",
    "derive: {field: v, sql: v * 2}",
    "lookup: {field: label, reference: l, on: k, key: k, value: label}",
    "sql: 'SELECT s.* FROM source s JOIN l ON s.k = l.k'",
    "sql: 'WITH x AS (SELECT * FROM source) SELECT * FROM x WHERE k IN (SELECT k FROM l)'",
]
ACROSS_ROWS = [
    "deduplicate: {by: [k]}",
    "deduplicate: {by: [k], sort_by: [day], order: desc}",
    "deduplicate: {by: [k], sort_by: [v, day], order: asc}",
    "rollup: {group_by: [k], aggregations: {v: SUM(v), day: MAX(day)}}",
    "sql: 'SELECT k, SUM(v) AS v, MIN(day) AS day FROM source GROUP BY k'",
    "sql: 'SELECT k, COUNT(*) AS v, MAX(day) AS day FROM source GROUP BY k HAVING COUNT(*) > 1'",
    "sql: 'SELECT DISTINCT k, v, day FROM source'",
    "sql: 'SELECT * FROM source WHERE v >= (SELECT AVG(v) FROM source)'",
    "sql: 'SELECT l.k, s.v, s.day FROM l LEFT JOIN source s ON s.k = l.k WHERE l.k < 2'",
    "derive: {field: total, sql: SUM(v) OVER (PARTITION BY k)}",
]
STRATEGIES = [
    "{strategy: append}",
    "{strategy: merge, merge_dedup_guard: true}",
    "{strategy: merge, merge_dedup_guard: true}",
    "{strategy: scd2, merge_dedup_guard: true, scd2: {timestamp_field: day, surrogate_key: sk}}",
]
EVENTS = ["new", "new", "new", "grow", "link", "correct", "copy"]
SEEDS = range(int(os.environ.get("LINEAGE_TEST_SEEDS", "16")))


def write_contracts(bench, dice):
    """Returns the tables to run, in order. The last is the one under test."""
    strategy = dice.choice(STRATEGIES)
    steps = dice.sample(ROW_WISE, dice.randint(0, 1))
    if "scd2" not in strategy:
        steps += dice.sample(ACROSS_ROWS, dice.choice([0, 1, 1, 1]))
    dice.shuffle(steps)
    parent = dice.choice([None, None, "append", "overwrite"])
    landing = "type: landing, path: in/, load_mode: incremental"
    stamps = "lineage: {enabled: true}\n"
    if parent:
        write = f"materialization: {{strategy: {parent}}}"
        bench.contract(f"source: {{{landing}}}\n{stamps}{write}", "p")
    source = "path: 'table:shop.p', load_mode: incremental" if parent else landing
    bench.contract(
        f"source: {{{source}{dice.choice(['', ', watermark_field: day'])}}}\n{stamps}"
        f"links: [{{name: l, path: l.csv}}]\nprimary_key: [k]\nmaterialization: {strategy}\n"
        f"transformations: [{', '.join(f'{{{step}}}' for step in steps)}]\n"
        + dice.choice(["", "quality: {row_rules: [{name: r, sql: v <> 2}]}"]),
        fields="k:int v:long day:date",
    )
    return ["p", "t"] if parent else ["t"]


def arrive(bench, dice, files):
    def lines():
        pick = dice.randint
        return [f"{pick(1, 4)},{pick(1, 5)},2026-01-0{pick(1, 9)}" for _ in range(pick(1, 3))]

    event = dice.choice(EVENTS) if files else "new"
    free = dice.choice([number for number in range(7, 14) if number not in files])
    if event == "link" or not files:
        labels = (f"{k},{dice.choice('ab')}" for k in [1, *dice.sample([2, 3, 4], 2)])
        bench.file("l.csv", "\n".join(["k,label", *labels]))
    if event == "grow":
        files[dice.choice(list(files))] += lines()
    elif event == "correct":
        rows = dice.choice(list(files.values()))
        key, _, day = rows[0].split(",")
        rows[0] = f"{key},{dice.randint(1, 5)},{day}"
    elif event != "link":
        files[free] = lines() if event == "new" else list(dice.choice(list(files.values())))
    for number, rows in files.items():
        bench.file(f"in/part_{number}.csv", "\n".join(["k,v,day", *rows, ""]))
    return event


def contents(bench):
    tables = [t for t in ("t", "t_quarantine") if bench.warehouse.latest(f"shop.{t}")]
    found = {
        table: sorted(
            repr([(name, value) for name, value in sorted(row.items()) if name[0] != "_"])
            for row in bench.rows(table)
        )
        for table in tables
    }
    return {table: rows for table, rows in found.items() if rows}


def current(bench):
    return {(row["k"], row["v"]) for row in bench.rows() if row["is_current"]}


@pytest.mark.parametrize("seed", SEEDS)
def test_an_incremental_table_equals_a_rebuild(bench, tmp_path, seed):
    dice, files, corrected = random.Random(seed), {}, False
    tables = write_contracts(bench, dice)
    for _ in range(dice.randint(2, 4)):
        corrected |= arrive(bench, dice, files) == "correct"
        before = contents(bench) if corrected else None
        try:
            for table in tables:
                bench.run(name=table)
        except Refused:  # a correction may take a row away, which only a rebuild may do
            assert contents(bench) == before
            return
    assert bench.is_up_to_date()

    fresh = Workbench(tmp_path / "fresh", bench.engine)
    shutil.copytree(bench.folder, fresh.folder, dirs_exist_ok=True)
    for table in tables:
        fresh.run(name=table, full_refresh=True)
    contract = (bench.folder / "t.yaml").read_text()
    if "scd2" in contract and any(step in contract for step in ROW_WISE[3:]):
        # A key that leaves a join keeps its history, which a rebuild does not see.
        assert current(fresh) <= current(bench), contract
    else:
        assert contents(bench) == contents(fresh), contract

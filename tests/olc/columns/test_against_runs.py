"""The independent check: change one input column, run the contract, and see which outputs moved."""

from collections import Counter
from textwrap import dedent

import pytest

from catalog.olc.mesh import load_mesh
from catalog.olc.neighbours import inputs
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.runner import run_contract
from ingest_jobs.sql import Table, quote
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.contracts.landing import write_landing
from tests.ingest_jobs.contracts.workbench import Workbench, rows_of
from tests.shared_data import shared

pytestmark = pytest.mark.slow


class Experiment:
    """A mesh that has been synced and run."""

    def __init__(self, folder, warehouse, catalog):
        self.mesh, self.warehouse, self.catalog = load_mesh(folder), warehouse, catalog
        catalog.sync(folder)

    def contract(self, table):
        return next(each for each in self.mesh.contracts if each.table == table)

    def outcomes(self, table):
        """For each input column: the outputs that moved with it, and those that were predicted."""
        contract = self.contract(table)
        before = self._output(contract)
        parents = {p.table: p for each in inputs(contract) for p in self.mesh.resolve(each.node)}
        for parent in parents.values():
            for name in _declared(parent):
                after = self._output_with_changed(parent, name, contract)
                hits = self.catalog.impact(parent.dataset_id, column=name).hits
                predicted = {
                    hit.node.name
                    for hit in hits
                    if hit.certain and hit.node.props.get("dataset") == contract.dataset_id
                }
                moved = {each for each in before if before[each] != after[each]}
                yield f"{parent.table}.{name}", moved, predicted

    def _output_with_changed(self, parent, name, contract):
        """Every third value becomes null, and every third the column's greatest."""
        table, column = Table(parent.domain, parent.table).sql, quote(name)
        changed = f"IF(rowid % 3 = 0, NULL, (SELECT MAX({column}) FROM {table}))"
        self._execute(
            f"CREATE TABLE main.saved AS FROM {table}",
            f"UPDATE {table} SET {column} = {changed} WHERE rowid % 3 < 2",
        )
        try:
            return self._output(contract)
        finally:
            self._execute(f"CREATE OR REPLACE TABLE {table} AS FROM saved", "DROP TABLE saved")

    def _execute(self, *statements):
        with self.warehouse.write() as db:
            for statement in statements:
                db.execute(statement)

    def _output(self, contract):
        options = RunOptions(full_refresh=True)
        run_contract(self.warehouse, contract, mesh=self.mesh, options=options)
        rows = rows_of(self.warehouse, Table(contract.domain, contract.table))
        return {
            name: Counter(_comparable(row[name]) for row in rows) for name in _declared(contract)
        }


def _declared(contract):
    return [each.name for each in contract.contract.model.fields if not each.name.startswith("_")]


def _comparable(value):
    return round(value, 6) if isinstance(value, float) else repr(value)


def assert_all_predicted(outcomes):
    assert any(moved for _, moved, _ in outcomes)
    assert {
        name: moved - predicted for name, moved, predicted in outcomes if moved - predicted
    } == {}


# The fields of a contract over `s` and the link `r`, and the rest of it.
CONTRACTS = {
    "row_steps": (
        "key:string net:int label:string band:string days:int",
        """
        transformations:
          - rename: {from: k, to: key}
          - derive: {field: net, sql: a - b}
          - map_values: {field: word, mapping: {w1: one}, output: label}
          - bucket: {field: band, source: b, bins: [{label: low, lt: 3}], default: high}
          - date_diff: {field: days, from_col: day, to_col: day}
        """,
    ),
    "rules_and_keys": (
        "id:int a:int name:string",
        """
        links: [{name: r, table: shop.r}]
        quality: {row_rules: [{name: small, sql: b < 6}]}
        transformations:
          - deduplicate: {by: [k], sort_by: [id]}
          - lookup: {field: name, reference: r, 'on': k, key: k, value: name}
        """,
    ),
    "rollup": (
        "k:string total:int n:int",
        "transformations: [rollup: {group_by: [k], aggregations: {total: SUM(a), n: COUNT(b)}}]",
    ),
    "windows_and_subqueries": (
        "id:int running:int best:string",
        """
        links: [{name: r, table: shop.r}]
        transformations:
          - sql: WITH t AS (SELECT * FROM source WHERE b > 0) SELECT *, a * 2 AS twice FROM t
          - sql: >
              SELECT id, SUM(twice) OVER (PARTITION BY word ORDER BY day) AS running,
                     (SELECT MAX(name) FROM r WHERE r.k = s.k) AS best
              FROM source s
        """,
    ),
}


@pytest.mark.parametrize(("fields", "text"), CONTRACTS.values(), ids=CONTRACTS)
def test_steps(tmp_path, sqlite_catalog, fields, text):
    bench = Workbench(tmp_path / "bench")
    bench.contract(name="s", fields="id:int k:string a:int b:int word:string day:date")
    bench.contract(name="r", fields="k:string name:string")
    rows = (f"{n},k{n % 4},{n * 7},{n},w{n % 2},2026-03-0{n + 1}" for n in range(9))
    bench.run("\n".join(["id,k,a,b,word,day", *rows]), name="s")
    bench.run("k,name\nk0,zero\nk1,one\nk2,two", name="r")
    bench.contract(dedent(text) + "\nsource: {type: table, path: 'table:shop.s'}", fields=fields)
    experiment = Experiment(bench.folder, bench.warehouse, sqlite_catalog)
    with bench.warehouse.write():
        assert_all_predicted(list(experiment.outcomes("t")))


@pytest.mark.long
def test_the_real_trips_from_bronze_to_gold(tmp_path, sqlite_catalog):
    chain = [
        "bronze_rideflow_trip_completed",
        "silver_rideflow_trips",
        "gold_rideflow_fact_trip_daily_kpis",
    ]
    real = Experiment(shared("rideflow-mesh"), Warehouse(tmp_path / "runs"), sqlite_catalog)
    write_landing(real.mesh, tmp_path / "landing")
    options = RunOptions(landing_root=tmp_path / "landing")
    with real.warehouse.write():
        for table in chain:
            run_contract(real.warehouse, real.contract(table), mesh=real.mesh, options=options)
        gold, silver = (list(real.outcomes(table)) for table in (chain[2], chain[1]))
    assert_all_predicted(gold)
    assert_all_predicted(silver)
    revenue = {"total_revenue", "avg_fare"}
    assert ("silver_rideflow_trips.fare_amount", revenue, revenue) in gold

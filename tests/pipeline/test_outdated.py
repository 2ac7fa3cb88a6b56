"""A table is not called up to date while anything known says otherwise."""

import pytest

from catalog import Catalog
from catalog.model import time
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.kinds import SourceKind
from tests.ingest_jobs.contracts.workbench import Workbench

pytestmark = pytest.mark.slow

LANDING = "source: {type: landing, path: in/, load_mode: incremental}\n"
CHILD = "source: {path: 'table:shop.t'}\nmaterialization: {strategy: overwrite}"
BOTH = ["dataset:shop.child", "dataset:shop.t"]


@pytest.fixture
def bench(cli, tmp_path):
    bench = Workbench(tmp_path / "bench")
    bench.contract(LANDING)
    bench.contract(CHILD, "child")
    bench.file("in/a.csv", "n\n1\n")
    assert cli("run", bench.folder).code == 0
    return bench


def planned(cli, bench):
    waves = cli("plan", bench.folder, "--outdated", "--json").json["waves"]
    return sorted(each for wave in waves for each in wave)


def listed(cli):
    return [each["node"] for each in cli("stale", "--json").json["outdated"]]


def test_rows_of_an_earlier_contract_keep_a_table_outdated_until_it_is_rebuilt(cli, bench):
    bench.contract(LANDING + "transformations: [{derive: {field: n, sql: n * 100}}]")
    bench.file("in/b.csv", "n\n2\n")
    cli("run", bench.folder)
    again = cli("run", bench.folder, "--json")
    assert (again.code, [s["status"] for s in again.json["steps"]]) == (
        0,
        ["outdated", "up-to-date"],
    )
    assert planned(cli, bench) == listed(cli) == BOTH
    cli("run", bench.folder, "--full-refresh")
    assert planned(cli, bench) == listed(cli) == []


def test_a_plan_counts_what_only_the_catalog_knows(cli, bench):
    written_elsewhere = NodeClaim("dataset:shop.t", "t", {"version": {"id": "v", "at": time.now()}})
    with Catalog() as catalog:
        catalog.sync_claims(Claims(SourceKind.APP, {"t": Unit([written_elsewhere], [])}), "other")
    assert planned(cli, bench) == listed(cli) == ["dataset:shop.child"]

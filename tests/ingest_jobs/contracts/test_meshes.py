import hashlib

import pytest

from catalog.olc.mesh import load_mesh
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.runner import is_up_to_date
from ingest_jobs.sql import Table
from ingest_jobs.trace.walk import trace
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.contracts.landing import ROWS, write_landing
from tests.ingest_jobs.contracts.workbench import rows_of, run_mesh
from tests.shared_data import shared

pytestmark = pytest.mark.slow


class RideFlow:
    def __init__(self, folder):
        self.mesh = load_mesh(shared("rideflow-mesh"))
        self.files = write_landing(self.mesh, folder / "landing", faults=True)
        self.warehouse = Warehouse(folder / "home")
        self.options = RunOptions(landing_root=folder / "landing")
        with self.warehouse.write():
            self.results, self.refused = run_mesh(self.warehouse, self.mesh, self.options)

    def rows(self, table):
        return rows_of(self.warehouse, self.results[table].table)


@pytest.fixture(scope="module")
def rideflow(tmp_path_factory):
    return RideFlow(tmp_path_factory.mktemp("rideflow"))


def test_all_of_it_runs_but_what_is_refused_by_name(rideflow):
    assert rideflow.refused == {
        "bronze_checkr_driver_licences": "uses `extraction`, which is not supported",
        "silver_checkr_driver_licences": "needs bronze_checkr_driver_licences",
        "gold_internal_dim_date": "uses `external_logic`, which is not supported",
    }
    assert len(rideflow.results) == 58
    assert all(each.entry.rows_in_table for each in rideflow.results.values())
    assert not any(each.failed_dataset_rules for each in rideflow.results.values())
    assert [name for name, each in rideflow.results.items() if each.quarantine] == [
        "silver_rideflow_trips"
    ]


def test_it_is_up_to_date_afterwards(rideflow):
    built = [each for each in rideflow.mesh.contracts if each.table in rideflow.results]
    with rideflow.warehouse.write():
        assert all(
            is_up_to_date(rideflow.warehouse, each, mesh=rideflow.mesh, options=rideflow.options)
            for each in built
        )


def test_revenue_is_that_of_the_good_trips(rideflow):
    trips = rideflow.results["silver_rideflow_trips"].counts
    assert str(trips) == "14 read = 12 written + 1 quarantined + 1 deduplicated"
    fares = sum(10.5 + n for n in range(ROWS))
    assert (
        sum(row["total_revenue"] for row in rideflow.rows("gold_rideflow_fact_trip_daily_kpis"))
        == fares
    )
    assert (
        sum(row["gross_revenue_amount"] for row in rideflow.rows("gold_shared_fact_revenue_daily"))
        == fares
    )


def test_facts_find_their_dimension(rideflow):
    riders = {row["rider_sk"]: row["rider_id"] for row in rideflow.rows("gold_rideflow_dim_rider")}
    facts = rideflow.rows("gold_rideflow_fact_rider_daily_metrics")
    assert [riders[row["rider_sk"]] for row in facts] == [row["rider_id"] for row in facts]
    assert len(facts) == ROWS


def test_pii_stays_masked_in_another_domain(rideflow):
    row = rideflow.rows("gold_shared_dim_driver_360")[0]
    salt = (rideflow.warehouse.home / "salt").read_bytes()
    assert row["email"] == hashlib.sha256(salt + b"person0@example.com").hexdigest()
    assert row["_lakelogic_masked"] == '{"email": "hash", "full_name": "redact"}'


def test_a_gold_row_leads_back_to_the_hash_of_its_file(rideflow):
    with rideflow.warehouse.sandbox() as db:
        found = trace(
            db, Table("marketplace", "gold_rideflow_dim_driver"), "driver_id = 'driver_3'"
        )
    file = rideflow.files["bronze_rideflow_driver_profiles"]
    assert [each.sha256 for each in found.origins] == [
        hashlib.sha256(file.read_bytes()).hexdigest()
    ]
    assert found.certainty == "exact"

import pytest

from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.contracts.conformance import CASES, check_case
from tests.shared_data import shared


def test_no_case_is_left_out():
    assert sorted(each.name for each in shared("olc/conformance").iterdir()) == CASES


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_case(name, tmp_path):
    assert check_case(name, Warehouse(tmp_path), "duckdb")

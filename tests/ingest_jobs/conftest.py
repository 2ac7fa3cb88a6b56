import pytest

from ingest_jobs.warehouse import Warehouse


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "home")


@pytest.fixture
def sql(warehouse):
    def rows(query):
        with warehouse.read() as db:
            return db.execute(query).fetchall()

    return rows

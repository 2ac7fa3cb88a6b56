import pytest

from tests.sources.app.databases import CURRENT, AppDatabase


@pytest.fixture(params=["duckdb", "postgres"])
def new_app(request, tmp_path):
    """Makes an app database of some vintage; the test runs once on each kind of database."""
    if request.param == "duckdb":
        location = tmp_path / "app.duckdb"
    else:
        location = request.getfixturevalue("postgres").new_database()
    return lambda schema=CURRENT: AppDatabase(location, schema)


@pytest.fixture
def app(tmp_path):
    """An empty DuckDB file, for what does not depend on the kind of database."""
    return AppDatabase(tmp_path / "ravioli.duckdb")

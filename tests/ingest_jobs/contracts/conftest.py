import os

import pytest

from tests.ingest_jobs.contracts.workbench import Workbench
from tests.ingest_jobs.spark import spark  # noqa: F401


@pytest.fixture
def bench(tmp_path, request, monkeypatch):
    """On DuckDB. With LINEAGE_TEST_ENGINE=spark the same tests run on Spark, which is slow."""
    monkeypatch.delenv("LAKELOGIC_PII_SALT", raising=False)
    monkeypatch.delenv("LAKELOGIC_PII_KEY", raising=False)
    engine = os.environ.get("LINEAGE_TEST_ENGINE", "duckdb")
    if engine == "spark":
        request.getfixturevalue("spark")
    return Workbench(tmp_path, engine)

"""One local Spark session for all tests, as each takes many seconds to start."""

import os
import shutil
import sys
import tempfile
from functools import cache

import pytest

from tests.shared_data import missing


@pytest.fixture(scope="session")
def spark():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        missing("Spark needs Java")
    try:
        return _session()
    except ImportError:
        missing("pyspark is not installed")


@cache
def _session():
    """Cached, because pytest takes each import of a fixture for a fixture of its own."""
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    return (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", f"{tempfile.gettempdir()}/lineage-spark")
        .getOrCreate()
    )

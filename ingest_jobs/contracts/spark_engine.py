"""Runs the plan on PySpark. Rows go to a new Parquet folder, and the commit publishes it."""

import os
import re
import shutil
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from py4j.protocol import Py4JError  # type: ignore[import-untyped, unused-ignore]
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession, functions
from sqlglot import exp

from catalog.model.errors import RunFailed, Unavailable
from ingest_jobs.causes import WITHHELD
from ingest_jobs.contracts import folders, stored
from ingest_jobs.contracts.casts import Type, portable
from ingest_jobs.contracts.dialects import for_spark
from ingest_jobs.contracts.engine import EngineError, Schema
from ingest_jobs.contracts.writes import Write
from ingest_jobs.entries import Entry
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import WarehouseRun
from ingest_jobs.scratch import Scratch
from ingest_jobs.sql import Table, first_line, literal
from ingest_jobs.warehouse import Warehouse
from ingest_jobs.workspace import workspace

# For a session that nobody else has set up. Under `spark-submit`, its settings hold instead.
_LOCAL = {
    "spark.master": "local[*]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",  # Spark logs the values on which a task failed
    "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
    # Never written to. Spark would otherwise make one in the working folder.
    "spark.sql.warehouse.dir": str(Path(tempfile.gettempdir(), "lineage-spark-warehouse")),
}
# What the plan's meaning depends on.
_SEMANTICS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}
_STARTING = threading.Lock()


class SparkEngine:
    """The Spark engine. It locks the warehouse only to find its inputs, and to publish."""

    def __init__(self, warehouse: Warehouse, run: WarehouseRun) -> None:
        self._warehouse = warehouse
        self._run = run
        self._spark = _session()
        self._names = (f"__rows_{uuid.UUID(run.id).hex}_{number}" for number in count())
        self._views: list[str] = []
        # Workers on other machines may reach only the home, but plain values must not be there.
        self._scratch = workspace(warehouse.home) if run.keeps_copies else Scratch()
        self._unpublished: list[Path] = []
        self._folders: dict[Table, list[str]] = {}

    @contextmanager
    def reading(self) -> Iterator[DuckDBPyConnection]:
        with self._warehouse.write() as db:
            yield db.begin()

    def adopt(self, db: DuckDBPyConnection, query: str) -> tuple[str, Schema]:
        file = self._scratch.path / f"{uuid.uuid4()}.parquet"
        rows = stored.with_portable_types(db, query)
        db.execute(f"COPY ({rows}) TO {literal(str(file))} (FORMAT parquet)")
        with _engine_errors():
            return self._register(self._read([file], stored.described(db, rows)))

    def open(self, db: DuckDBPyConnection, table: Table, last: Entry | None) -> tuple[str, Schema]:
        paths = [self._warehouse.home / folder for folder in folders.published(last)]
        if not paths or not stored.is_view(db, table):
            return self.adopt(db, f"SELECT * FROM {table.sql}")
        with _engine_errors():
            return self._register(self._read(paths, stored.described(db, table.sql)))

    def define(self, query: exp.Query, *, keep: bool) -> tuple[str, Schema]:
        with _engine_errors():
            frame = self._spark.sql(for_spark(query))
            return self._register(frame.localCheckpoint(eager=False) if keep else frame)

    def fetch(self, query: exp.Query) -> list[tuple[Any, ...]]:
        with _engine_errors():
            return [tuple(row) for row in self._spark.sql(for_spark(query)).collect()]

    def apply(self, name: str, functions: Mapping[str, Callable[[str], str]]) -> str:
        frame = self._spark.table(name)
        with _engine_errors():
            for column, function in functions.items():
                frame = frame.withColumn(column, _udf(function)(f"`{column.replace('`', '``')}`"))
            return self._register(frame.localCheckpoint(eager=False))[0]

    def prepare(self, write: Write) -> dict[str, Any]:
        kept = folders.published(write.last) if write.in_place and not write.key else []
        folder = folders.folder_for(write.table, self._run.id)
        path = self._warehouse.home / folder
        self._unpublished.append(path)
        with _engine_errors():
            self._spark.table((write.added if kept else write.result).name).write.parquet(str(path))
        self._folders[write.table] = [*kept, folder]
        return {"folders": self._folders[write.table]}

    def publish(self, write: Write) -> None:
        db = self._run.db
        now = Ledger(db).latest(write.table)
        if (now and now.sequence) != (write.last and write.last.sequence):
            raise RunFailed(f"Another run wrote {write.table} meanwhile. Run this again.")
        stored.drop(db, write.table)
        db.execute(folders.view_over(write.table, self._warehouse.home, self._folders[write.table]))

    def restart(self) -> None:
        pass

    def close(self) -> None:
        self._scratch.close()
        for path in [] if self._run.entries else self._unpublished:
            shutil.rmtree(path, ignore_errors=True)
        with suppress(PySparkException, Py4JError):
            for view in self._views:
                self._spark.catalog.dropTempView(view)

    def _read(self, paths: list[Path], schema: Schema) -> DataFrame:
        """Given the schema, Spark need not start a job to find it."""
        fields = ", ".join(
            f"{for_spark(exp.to_identifier(name, quoted=True))} {for_spark(portable(type_))}"
            for name, type_ in schema.items()
        )
        return self._spark.read.schema(fields).parquet(*map(_escaped, paths))

    def _register(self, frame: DataFrame) -> tuple[str, Schema]:
        name = next(self._names)
        frame.createTempView(name)
        self._views.append(name)
        schema = {field.name: _type_of(field.dataType.simpleString()) for field in frame.schema}
        if len({name.lower() for name in schema}) < len(frame.columns):
            raise EngineError("two of its columns have the same name")
        return name, schema


def _session() -> SparkSession:
    with _STARTING:
        with suppress(PySparkException):
            return _own(SparkSession.active())
        try:
            return _own(_started())
        except (PySparkException, Py4JError, OSError) as error:
            cause = first_line(error)
            raise Unavailable(f"Spark did not start; it needs Java 17 or later. {cause}") from error


def _started() -> SparkSession:
    builder = SparkSession.builder.appName("lineage")
    if "PYSPARK_GATEWAY_PORT" in os.environ or "PYSPARK_SUBMIT_ARGS" in os.environ:
        return builder.getOrCreate()
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    return builder.config(map={**_LOCAL, "spark.local.dir": str(_spill().path)}).getOrCreate()


@cache
def _spill() -> Scratch:
    """For Spark's shuffle files, which hold rows before they are masked. Lasts until exit."""
    return Scratch(secret=True)


@cache
def _own(shared: SparkSession) -> SparkSession:
    """A session beside the caller's, so that neither changes the other's settings."""
    session = shared.newSession()
    for key, value in _SEMANTICS.items():
        session.conf.set(key, value)
    return session


def _udf(function: Callable[[str], str]) -> Callable[[str], Any]:
    return functions.udf(lambda v: None if v is None else function(v), "string", useArrow=False)


def _type_of(name: str) -> Type:
    return Type.build("null" if name == "void" else name, dialect="spark", udt=True)


def _escaped(path: Path) -> str:
    """Spark reads a path as a glob."""
    return re.sub(r"[*?\[\]{}]", r"\\\g<0>", str(path))


@contextmanager
def _engine_errors() -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:  # raised before any row is read
        raise EngineError(first_line(error).partition(" SQLSTATE")[0]) from None
    except PySparkException as error:
        raise EngineError(f"{error.getCondition() or type(error).__name__}. {WITHHELD}.") from None
    except Py4JError as error:
        java = getattr(error, "java_exception", None)
        kind = java.getClass().getName() if java else type(error).__name__
        raise EngineError(f"{kind}. {WITHHELD}.") from None

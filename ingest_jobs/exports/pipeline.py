"""The dlt pipeline, which extracts, normalises and loads an export into a scratch folder.

dlt keeps no state between runs. It is given the warehouse's tables as its schema each time, so a
run that is rolled back leaves no column behind in it.
"""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dlt
import pyarrow as pa
from dlt.common.runtime.telemetry import stop_telemetry
from dlt.common.schema.exceptions import DataValidationError
from dlt.pipeline.exceptions import PipelineStepFailed

from catalog.model.errors import LineageError, RunFailed
from ingest_jobs.exports.connector import VARIANT, Connector, TableSpec
from ingest_jobs.exports.scratch import ScratchTable, parent_of
from ingest_jobs.sql import first_line

Item = tuple[TableSpec, pa.Table | list[dict[str, Any]]]

_DATASET = "tables"
_FROM_DUCKDB = {
    "BIGINT": "bigint",
    "DOUBLE": "double",
    "BOOLEAN": "bool",
    "DATE": "date",
    "TIMESTAMP WITH TIME ZONE": "timestamp",
}
_HINTS = {"timestamp": "timestamp", "integer": "bigint"}
_ONE_AT_A_TIME = threading.Lock()  # dlt reads its settings from the process's environment


def normalise(
    connector: Connector,
    items: Iterable[Item],
    existing: Mapping[str, Mapping[str, str]],
    rules: Mapping[str, str],
    folder: Path,
) -> dict[str, ScratchTable]:
    """The tables that `items` give under `rules`, beside tables with the `existing` columns."""
    with _ONE_AT_A_TIME, _settings(folder):
        pipeline = dlt.pipeline(
            connector.name,
            pipelines_dir=str(folder / "pipeline"),
            destination=dlt.destinations.filesystem(folder.as_uri()),
            dataset_name=_DATASET,
        )
        stop_telemetry()  # in case the program that called us had started it
        try:
            pipeline.run(
                dlt.resource(_hinted(items), name=f"_{connector.name}"),
                schema=_schema(connector, existing),
                schema_contract=dict(rules),  # type: ignore[arg-type]
                loader_file_format="parquet",
            )
        except PipelineStepFailed as failure:
            raise _explained(failure) from None
        finally:
            pipeline.deactivate()
    found = {path.name: sorted(path.glob("*.parquet")) for path in (folder / _DATASET).glob("*")}
    return {
        table: ScratchTable(table, files)
        for table, files in sorted(found.items())
        if files and not table.startswith("_")
    }


@contextmanager
def _settings(folder: Path) -> Iterator[None]:
    ours = {
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        "RUNTIME__LOG_LEVEL": "CRITICAL",  # a failure is raised, and dlt's log would quote rows
        "DLT_DATA_DIR": str(folder),
        "DLT_PROJECT_DIR": str(folder),
        "SCHEMA__NAMING": "duck_case",  # leaves our names as they are, in any script
        "RESTORE_FROM_DESTINATION": "false",
        "NORMALIZE__WORKERS": "1",
        "LOAD__WORKERS": "1",
    }
    theirs = {name: os.environ[name] for name in ours if name in os.environ}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update(theirs)


def _schema(connector: Connector, existing: Mapping[str, Mapping[str, str]]) -> dlt.Schema:
    schema = dlt.Schema(connector.name)
    schema.remove_type_detection("iso_timestamp")  # a title may look like a time
    for table, columns in sorted(existing.items()):
        known: Any = {
            "name": table,
            "columns": {c: _column(c, _FROM_DUCKDB.get(t, "text")) for c, t in columns.items()},
            "x-normalizer": {"seen-data": True},
        }
        parent = parent_of(table, existing) if connector.dlt_flattens else None
        schema.update_table(known | ({"parent": parent} if parent else {}))
    return schema


def _column(name: str, data_type: str) -> Any:
    variant = {"variant": True} if VARIANT in name else {}
    return {"name": name, "data_type": data_type, "nullable": True, **variant}


def _hinted(items: Iterable[Item]) -> Iterator[Any]:
    for spec, rows in items:
        if isinstance(rows, list):
            types = {name: _HINTS[type_] for name, type_ in spec.types.items()}
        else:  # marked as variants, these come under the rule for types and not that for columns
            types = {name: "text" for name in rows.column_names if VARIANT in name}
        columns = {name: _column(name, type_) for name, type_ in types.items()}
        hints = dlt.mark.make_hints(table_name=spec.name, columns=columns)
        yield dlt.mark.with_hints(rows, hints, create_table_variant=True)


def _explained(failure: PipelineStepFailed) -> BaseException:
    """Our own error if a reader raised one. dlt's messages are not shown, as they quote rows."""
    cause: BaseException = failure
    while not isinstance(cause, LineageError | DataValidationError | KeyboardInterrupt):
        if (deeper := cause.__cause__ or cause.__context__) is None:
            return RunFailed(f"dlt failed to {failure.step} the export: {first_line(cause)}")
        cause = deeper
    if not isinstance(cause, DataValidationError):
        return cause
    column, _, type_ = (cause.column_name or "").partition(VARIANT)
    what = {
        "tables": f"a new table, {cause.table_name}",
        "columns": f"a new column, {cause.table_name}.{cause.column_name}",
        "data_type": f"a value of another type ({type_}) in {cause.table_name}.{column}",
    }[cause.schema_entity]
    flag = cause.schema_entity.replace("_", "-")
    return RunFailed(
        f"The export has {what}, and the rule for {cause.schema_entity} is freeze. "
        f"Nothing was written. To accept it, pass --{flag} evolve."
    )

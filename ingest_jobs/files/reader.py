"""One file, of any supported format, as DuckDB relations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from duckdb import DuckDBPyConnection

from ingest_jobs.files.content import checked_format, unpack
from ingest_jobs.files.extract import Extract, OpenFile
from ingest_jobs.files.options import Format, ReadOptions
from ingest_jobs.scratch import Scratch


@contextmanager
def read_file(
    connection: DuckDBPyConnection,
    path: str | PathLike[str],
    options: ReadOptions | None = None,
    *,
    name: str | None = None,
    trust_sample: bool = False,
) -> Iterator[list[Extract]]:
    """Yield the file's tables: one, or one for each sheet. They last until the block ends.

    The whole file is checked first, so a fault in it is raised here and not by a relation.
    `name` stands for the path in messages, and its suffix gives the format.

    With `trust_sample`, a large CSV file is typed from its first rows and is not counted. Its
    relation then raises one of `SCAN_ERRORS` at any row that does not fit those types exactly, and
    the caller is to read the file again without.
    """
    with Scratch() as scratch, connection.cursor() as probe:
        options = options or ReadOptions()
        file = OpenFile(
            Path(path), name or str(path), options, connection, probe, scratch, trust_sample
        )
        try:
            file = unpack(file)
            format = checked_format(file)
            extracts = _reader(format)(replace(file, options=replace(options, format=format)))
        except OSError as error:
            raise file.fault(f"Cannot be read: {error.strerror or error}.") from None
        yield extracts


def _reader(format: Format) -> Callable[[OpenFile], list[Extract]]:
    """Imported when needed, so that a CSV file does not wait for the Excel library."""
    match format:
        case Format.CSV | Format.TSV:
            from ingest_jobs.files.delimited import read_delimited

            return read_delimited
        case Format.JSON | Format.JSONL | Format.GEOJSON:
            from ingest_jobs.files.json_records import read_json

            return read_json
        case Format.XLSX:
            from ingest_jobs.files.xlsx import read_xlsx

            return read_xlsx
        case Format.PARQUET:
            from ingest_jobs.files.parquet import read_parquet

            return read_parquet
        case Format.GPX:
            from ingest_jobs.files.gpx import read_gpx

            return read_gpx

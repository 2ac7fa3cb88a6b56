"""Holds a run's pages on disk until all have come, so that memory holds one page at a time."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ingest_jobs.web.flatten import FlatTable, Flattening, Row
from ingest_jobs.web.pages import Page

SOURCE = "_source"
_BATCH_ROWS = 10_000
_ARROW_TYPES = {"BOOLEAN": pa.bool_(), "BIGINT": pa.int64(), "DOUBLE": pa.float64()}


class PageSpool:
    def __init__(self, folder: Path) -> None:
        self.pages = 0
        self.records = 0
        self._folder = folder

    def add(self, page: Page) -> None:
        with (self._folder / "pages").open("ab") as file:
            pickle.dump(page, file)
        self.pages += 1
        self.records += len(page.records)

    def flatten(self, flattening: Flattening) -> dict[FlatTable, Path]:
        """One Parquet file for each table, with each row's page in the column `SOURCE`."""
        files = {t: self._folder / f"{n}.parquet" for n, t in enumerate(flattening.tables)}
        with ExitStack() as stack:
            writers = {
                table: stack.enter_context(pq.ParquetWriter(file, _schema(table)))
                for table, file in files.items()
            }
            for batch in _batches(self._rows(flattening)):
                for table, rows in batch.items():
                    writers[table].write_table(pa.Table.from_pylist(rows, writers[table].schema))
        return files

    def _rows(self, flattening: Flattening) -> Iterator[tuple[FlatTable, Row]]:
        with (self._folder / "pages").open("rb") as file:
            for _ in range(self.pages):
                page: Page = pickle.load(file)
                for record in page.records:
                    for table, row in flattening.rows(record):
                        yield table, row | {SOURCE: page.source}


def _batches(rows: Iterable[tuple[FlatTable, Row]]) -> Iterator[dict[FlatTable, list[Row]]]:
    batch: dict[FlatTable, list[Row]] = {}
    for number, (table, row) in enumerate(rows, 1):
        batch.setdefault(table, []).append(row)
        if number % _BATCH_ROWS == 0:
            yield batch
            batch = {}
    yield batch


def _schema(table: FlatTable) -> pa.Schema:
    columns = table.columns | {SOURCE: "VARCHAR"}
    return pa.schema(
        {name: _ARROW_TYPES.get(type_, pa.string()) for name, type_ in columns.items()}
    )

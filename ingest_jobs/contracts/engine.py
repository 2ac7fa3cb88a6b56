"""The interface that DuckDB and Spark implement for the runner."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from duckdb import DuckDBPyConnection
from sqlglot import exp

from ingest_jobs.contracts.casts import Type
from ingest_jobs.entries import Entry
from ingest_jobs.sql import Table

Schema = dict[str, Type]


class EngineError(Exception):
    """SQL that an engine refused, or data on which it failed. It quotes no row's value."""


class Engine(Protocol):
    """One run's scratch space on an engine. Relations in it are known by name."""

    def reading(self) -> AbstractContextManager[DuckDBPyConnection]:
        """A connection to the warehouse, which sees one state of it, for finding the inputs."""

    def adopt(self, db: DuckDBPyConnection, query: str) -> tuple[str, Schema]:
        """The rows of a DuckDB query, which need not outlast `db`."""

    def open(self, db: DuckDBPyConnection, table: Table, last: Entry | None) -> tuple[str, Schema]:
        """A table of the warehouse, given the last run that wrote it."""

    def define(self, query: exp.Query, *, keep: bool) -> tuple[str, Schema]:
        """A query as a relation. With `keep` it is computed once, however often it is read."""

    def fetch(self, query: exp.Query) -> list[tuple[Any, ...]]: ...

    def apply(self, name: str, functions: Mapping[str, Callable[[str], str]]) -> str:
        """A relation with the values of some text columns passed through Python functions."""

    def restart(self) -> None:
        """Makes the engine usable after a failure. All that the run had done is undone."""

    def close(self) -> None:
        """Called after the run has committed or failed."""

"""`catalog.exports`: load the exports of Spotify, Apple Health, LinkedIn and Substack."""

from collections.abc import Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

from catalog.model.errors import MissingExtra
from catalog.service.warehouse import WarehouseService
from ingest_jobs.exports import apple_health, linkedin, spotify, substack
from ingest_jobs.exports.connector import Connector
from ingest_jobs.exports.rules import Evolution
from ingest_jobs.report import LoadReport

__all__ = ["Evolution", "Exports", "LoadReport"]

StrPath = str | PathLike[str]


class Options(TypedDict, total=False):
    evolution: Evolution
    skip: Sequence[str]  # glob patterns of files to leave out
    replace: bool  # drop what earlier exports put in the tables that this one has rows for
    by: str | None


class Exports:
    """Loads personal data exports, adding only the rows that are new.

    In every method, `path` is the zip as downloaded, its unpacked folder or one of its files, and
    `options` are the keys of `Options`.
    """

    def __init__(self, warehouse: WarehouseService) -> None:
        self._warehouse = warehouse

    def spotify(self, path: StrPath, **options: Unpack[Options]) -> LoadReport:
        """Load the extended streaming history or the account data into `s_spotify`."""
        return self._load(spotify.CONNECTOR, path, options)

    def apple_health(self, path: StrPath, **options: Unpack[Options]) -> LoadReport:
        """Load records, workouts, routes and activity into `s_apple_health`."""
        return self._load(apple_health.CONNECTOR, path, options)

    def linkedin(self, path: StrPath, **options: Unpack[Options]) -> LoadReport:
        """Load the data archive or a workbook of analytics into `s_linkedin`."""
        return self._load(linkedin.CONNECTOR, path, options)

    def substack(self, path: StrPath, **options: Unpack[Options]) -> LoadReport:
        """Load posts, subscribers, deliveries and opens into `s_substack`."""
        return self._load(substack.CONNECTOR, path, options)

    def _load(self, connector: Connector, path: StrPath, options: Options) -> LoadReport:
        if find_spec("dlt") is None:
            raise MissingExtra("dlt", f"Loading an export from {connector.title}")
        from ingest_jobs.exports.load import load_export

        with self._warehouse.writing() as warehouse:
            return load_export(warehouse, connector, Path(path), **options)

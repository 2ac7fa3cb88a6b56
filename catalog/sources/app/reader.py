"""From a database's address to the claims that its rows make."""

import re
from contextlib import AbstractContextManager

from catalog.model.claims import Claims
from catalog.model.kinds import SourceKind
from catalog.sources.app.analyses import analysis_units
from catalog.sources.app.data_sources import data_source_units
from catalog.sources.app.insights import insight_units, page_units
from catalog.sources.app.people import People
from catalog.sources.app.snapshot import Database, take_snapshot

_SERVER_ADDRESS = re.compile(
    r"://|^\s*postgres(ql)?[:+]|(^|\s)(host|hostaddr|dbname|service|user|password)\s*=",
    re.IGNORECASE,
)


def read_app(location: str) -> Claims:
    """Read the `app` schema at a PostgreSQL URL, or in the DuckDB file at a path.

    Raises `BadInput` or `Unavailable` rather than return a part of it.
    """
    with _opened(location) as database:
        snapshot = take_snapshot(database)
    people = People(snapshot)
    units = {
        **dict(people.units()),
        **dict(data_source_units(snapshot, people)),
        **dict(analysis_units(snapshot, people)),
        **dict(insight_units(snapshot, people)),
        **dict(page_units(snapshot, people)),
    }
    return Claims(SourceKind.APP, units, database.location)


def app_location(location: str) -> str:
    """What `read_app` gives as the location, without connecting: it holds no credentials."""
    if _SERVER_ADDRESS.search(location):
        from catalog.sources.database.postgres.driver import server_of
    else:
        from catalog.sources.database.duckdb.driver import server_of
    return server_of(location).location


def _opened(location: str) -> AbstractContextManager[Database]:
    # Each driver is slow to import, and a sync needs only one.
    if _SERVER_ADDRESS.search(location):
        from catalog.sources.app.postgres import open_postgres

        return open_postgres(location)
    from catalog.sources.app.duckdb_file import open_duckdb

    return open_duckdb(location)

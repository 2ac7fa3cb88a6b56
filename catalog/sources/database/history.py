"""Adds a server's query history to the claims about its tables."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from catalog.model.address import Address
from catalog.model.claims import Claims
from catalog.model.errors import BadInput
from catalog.model.ids import fold
from catalog.sources.database.description import Name, Table
from catalog.sources.database.drivers import connect
from catalog.sources.database.settings import Settings
from catalog.sources.interface import Context
from catalog.sources.query_history.claims import claims_of
from catalog.sources.query_history.live import read_history
from catalog.sources.query_history.tally import Tally
from catalog.sql.relation import digest
from catalog.sql.session import SqlSession


def with_history(
    claims: Claims,
    settings: Settings,
    context: Context,
    server: Address,
    tables: Mapping[Name, Table],
    is_wanted: Callable[[str], bool],
    read_by_routine: Callable[[str], list[Address] | None],
) -> Claims:
    """A sync without `--history` keeps what was seen, which the server could not tell again."""
    if settings.history and settings.export:
        raise BadInput("--history needs a server. Sync an export of history with --query-log.")
    known = {_key(*name): table for table in tables.values() for name in _names(table)}
    databases = {database for database, _, _ in known}

    def columns(address: Address) -> list[str] | None:
        table = known.get(_key(*address.parts))
        return [each.name for each in table.columns] if table else None

    def exists(address: Address) -> bool | None:
        is_ours = fold(address.database) in databases and is_wanted(address.schema)
        return _key(*address.parts) in known if is_ours else None

    def routines(name: str) -> list[Address] | None:
        found = read_by_routine(name)
        return found and [structs.replace(each, host="") for each in found]

    # What `*` stands for is traced again when a table changes.
    layout = (f"{name} {[each.name for each in table.columns]}" for name, table in known.items())
    stored: Any = (context.state or {}).get("history")
    session = SqlSession(None, server, columns, routines=routines)
    tally = Tally(stored, digest(context.version, *sorted(layout)), session)
    if settings.history:
        with connect(settings.database) as connection:
            read_history(connection, tally, {name.schema for name in tables})
    units, usage = claims_of(tally.state, server.host, settings.ignore_reader, exists)
    units = {f"history {name}": unit for name, unit in units.items()}
    state = claims.state | {"history": tally.stored()}
    return replace(claims, units={**claims.units, **units}, state=state, usage=usage)


def _names(table: Table) -> list[Name]:
    return [*table.formerly, *table.partitions, table.name]


def _key(database: str, schema: str, table: str) -> tuple[str, str, str]:
    return fold(database), fold(schema), fold(table)

"""From a database's URL to claims."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module

from msgspec import to_builtins

from catalog.model.address import Address
from catalog.model.claims import Claims
from catalog.model.errors import BadInput, UnknownValue
from catalog.model.ids import fold
from catalog.sources.database.code import Tracer
from catalog.sources.database.connection import Server
from catalog.sources.database.description import Description
from catalog.sources.database.drivers import connect
from catalog.sources.database.export import read_export
from catalog.sources.database.history import with_history
from catalog.sources.database.settings import KIND, Settings
from catalog.sources.database.state import State
from catalog.sources.database.tables import table_unit
from catalog.sources.database.visibility import Visibility
from catalog.sources.interface import Context
from catalog.sql.parse import dialect_named
from catalog.sql.relation import Untraceable


def read_database(settings: Settings, context: Context) -> Claims:
    """Raises a LineageError rather than return a part of what the login sees."""
    server, found = _described(settings)
    host = server.location if server.platform == "duckdb" else context.host or server.host
    address = Address.of(server.platform, host)
    last = State.of(context.state)
    visibility = Visibility(found, State() if settings.drop_unseen else last)

    included = settings.include_schema
    if server.platform == "mysql" and server.database and not included:
        included = [server.database]
    schemas = found.schemas | {name.schema for name in visibility.tables}
    for pattern in included:  # A slip of the keyboard would pass for an empty database.
        if not any(_matches(schema, [pattern]) for schema in schemas):
            raise UnknownValue("schema", pattern, schemas)

    @cache
    def is_wanted(schema: str) -> bool:
        return _matches(schema, included or ["*"]) and not _matches(schema, settings.exclude_schema)

    tables = [table for name, table in visibility.tables.items() if is_wanted(name.schema)]
    last.note_renames(tables)
    tracer = Tracer(server.platform, address, visibility.tables, found.code)
    code = (each for each in found.code if is_wanted(each.name.schema))
    seen = tracer.trace(code, last.traced, context.version)
    traced = [each for each in visibility.with_kept(seen) if is_wanted(each.name.schema)]

    writes = defaultdict(list)
    for name, logic in (write for each in traced for write in each.writes):
        writes[name].append(logic)
    units = {
        f"table {each.name.on(address).id}": table_unit(each, address, writes[each.name])
        for each in tables
    }
    units |= {each.key: each.unit for each in traced}
    units["visibility"] = visibility.unit(server, address, is_wanted)
    claims = Claims(KIND, units, server.location, state=to_builtins(State(tables, traced)))
    if settings.history or "history" in (context.state or ()):
        known = visibility.tables, is_wanted, tracer.read_by_routine
        return with_history(claims, settings, context, address, *known)
    return claims


def _described(settings: Settings) -> tuple[Server, Description]:
    if path := settings.export:
        if not settings.dialect:
            raise BadInput("an export needs --dialect, such as bigquery or databricks", file=path)
        try:
            dialect_named(settings.dialect.lower())
        except Untraceable as reason:
            raise BadInput(str(reason)) from None
        return Server(settings.dialect.lower(), None, None, str(path)), read_export(path)
    with connect(settings.database) as connection:
        platform = import_module(f"{__package__}.{connection.server.platform}.describe")
        return connection.server, platform.describe(connection)


def _matches(schema: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(fold(schema), fold(each)) for each in patterns)

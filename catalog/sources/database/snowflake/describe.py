"""Reads INFORMATION_SCHEMA, which lists only what the role has a privilege on.

ACCOUNT_USAGE lists everything, but hours late, so it only tells hidden tables from dropped ones.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from catalog.sources.database.connection import Connection, NotAllowed
from catalog.sources.database.description import Code, Description, Kind, Name, Table

_USERS = "table_schema <> 'INFORMATION_SCHEMA'"
_SCHEMAS = """
    SELECT schema_name, CURRENT_ROLE() IN (schema_owner, 'ACCOUNTADMIN')
    FROM information_schema.schemata WHERE schema_name <> 'INFORMATION_SCHEMA'
"""
_TABLES = f"""
    SELECT table_schema, table_name, IFF(is_dynamic = 'YES', 'DYNAMIC TABLE', table_type),
           table_owner, comment
    FROM information_schema.tables WHERE {_USERS} AND table_type <> 'TEMPORARY TABLE'
"""
_VIEWS = f"""
    SELECT table_schema, table_name, table_owner, comment, view_definition
    FROM information_schema.views WHERE {_USERS}
"""
_COLUMNS = f"""
    SELECT table_schema, table_name, column_name, data_type, is_nullable = 'NO', comment,
           numeric_precision, numeric_scale
    FROM information_schema.columns WHERE {_USERS} ORDER BY ordinal_position
"""
_EXISTING = """
    SELECT table_schema, table_name FROM snowflake.account_usage.tables
    WHERE table_catalog = CURRENT_DATABASE() AND deleted IS NULL
"""
_ROUTINES = """
    SELECT {0}_schema, {0}_name, argument_signature, {0}_language, {0}_definition
    FROM information_schema.{0}s
"""
_SHOWN = "SELECT {} FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))"
_KEYS = (
    '"fk_schema_name", "fk_table_name", "fk_name", "pk_database_name", "pk_schema_name", '
    '"pk_table_name", "fk_column_name", "pk_column_name"'
)
_TEXT = '"schema_name", "name", "text"'
_PARAMETER = re.compile(r'[(,]\s*("[^"]+"|[^\W\d][\w$]*)\s')


def describe(connection: Connection) -> Description:
    found, named = Description(), partial(Name, connection.server.database or "")

    def optional(*statements: str) -> list[Any] | None:
        """An edition or a role may lack it. Its last result is then kept, with a gap."""
        try:
            return [connection.rows(each) for each in statements][-1]
        except NotAllowed:
            return None

    def shown(what: str, columns: str) -> list[Any] | None:
        return optional(f"SHOW {what} IN DATABASE", _SHOWN.format(columns))

    owns = dict(connection.rows(_SCHEMAS))
    found.schemas.update(owns)
    tables, definitions = {}, {}
    for schema, name, type_, owner, comment in connection.rows(_TABLES):
        type_ = type_.lower().removeprefix("base ")
        tables[schema, name] = Table(named(schema, name), type_, owner, comment)
    for schema, name, owner, comment, sql in connection.rows(_VIEWS):
        tables.setdefault((schema, name), Table(named(schema, name), "view", owner, comment))
        definitions[schema, name] = sql
    for type_ in {each.type for each in tables.values()} & {"dynamic table", "materialized view"}:
        definitions |= {
            (schema, name): sql for schema, name, sql in shown(f"{type_}s", _TEXT) or ()
        }
    for key, table in tables.items():
        found.add_table(table, definitions.get(key))
    found.add_columns(map(_with_precision, connection.rows(_COLUMNS)), named)
    keys = shown("IMPORTED KEYS", _KEYS)
    found.add_foreign_keys((named(s, t), k, Name(*to), a, b) for s, t, k, *to, a, b in keys or ())
    if (existing := optional(_EXISTING)) is not None:
        found.existing = {named(*each) for each in existing}

    routines = [optional(_ROUTINES.format(each)) for each in ("procedure", "function")]
    for row in (row for rows in routines for row in rows or ()):
        _add_routine(found, named, *row)
    tasks = shown("TASKS", '"schema_name", "name", "definition"')
    found.code += (Code(Kind.TASK, named(schema, name), sql) for schema, name, sql in tasks or ())
    unread = {Kind.ROUTINE: None in routines, Kind.TASK: tasks is None}
    everywhere = {Kind.COLUMN: True, Kind.TRIGGER: True, Kind.KEY: keys is not None}
    found.sees = lambda kind, name: everywhere.get(
        kind, bool(owns.get(name.schema)) and not unread.get(kind)
    )
    return found


def _with_precision(row: Any) -> tuple[Any, ...]:
    schema, table, name, type_, required, comment, precision, scale = row
    type_ = f"NUMBER({precision},{scale})" if type_ == "NUMBER" else type_
    return schema, table, name, type_, required, comment


def _add_routine(found: Description, named: Callable[[str, str], Name], *row: Any) -> None:
    schema, name, signature, language, body = row
    routine = named(schema, name + signature)
    if language == "SQL":
        found.add_routine(routine, _PARAMETER.findall(signature), body and f"AS $${body}$$")
    else:
        found.code.append(Code(Kind.ROUTINE, routine, body, language.lower()))

"""Reads DuckDB's metadata functions. A file has no logins, so nothing in it is hidden."""

from functools import partial

from catalog.sources.database.connection import Connection
from catalog.sources.database.description import Description, ForeignKey, Name, Table

_OWN = "database_name = current_database()"
_TABLES = f"""
    SELECT schema_name, table_name, 'table', comment, NULL FROM duckdb_tables() WHERE {_OWN}
    UNION ALL
    SELECT schema_name, view_name, 'view', comment, sql FROM duckdb_views()
    WHERE {_OWN} AND NOT internal
"""
_COLUMNS = f"""
    SELECT c.schema_name, c.table_name, column_name, data_type, NOT is_nullable, comment,
           list_contains(k.constraint_column_names, column_name)
    FROM duckdb_columns() c
    LEFT JOIN duckdb_constraints() k
      ON k.table_oid = c.table_oid AND k.constraint_type = 'PRIMARY KEY'
    WHERE c.{_OWN} ORDER BY column_index
"""
_FOREIGN_KEYS = f"""
    SELECT schema_name, table_name, constraint_column_names, referenced_table,
           referenced_column_names
    FROM duckdb_constraints() WHERE {_OWN} AND constraint_type = 'FOREIGN KEY' ORDER BY ALL
"""
_MACROS = f"""
    SELECT schema_name, function_name, parameters,
           if(function_type = 'macro', 'SELECT ', '') || macro_definition
    FROM duckdb_functions() WHERE {_OWN} AND NOT internal AND macro_definition IS NOT NULL
"""


def describe(connection: Connection) -> Description:
    found, named = Description(), partial(Name, connection.server.database or "")
    for schema, name, type_, comment, sql in connection.rows(_TABLES):
        found.add_table(Table(named(schema, name), type_, comment=comment), sql)
    found.add_columns(connection.rows(_COLUMNS), named)
    for schema, name, columns, other, referenced in connection.rows(_FOREIGN_KEYS):
        key = ForeignKey(tuple(columns), named(schema, other), tuple(referenced))
        found.tables[named(schema, name)].foreign_keys.append(key)
    for schema, name, parameters, sql in connection.rows(_MACROS):
        macro = named(schema, f"{name}({', '.join(parameters)})")
        found.add_routine(macro, parameters, f"AS $body$ {sql} $body$")
    for code in found.code:
        code.search_path = (code.name.schema, "main")
    return found

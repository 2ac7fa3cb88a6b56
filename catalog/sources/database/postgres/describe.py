"""Reads pg_catalog, which unlike information_schema lists what the login may not query too."""

import re
from collections.abc import Iterator
from dataclasses import replace

from catalog.model.ids import split_name
from catalog.sources.database.connection import Connection, NotAllowed
from catalog.sources.database.description import (
    Code,
    Column,
    Description,
    ForeignKey,
    Kind,
    Name,
    Table,
)

_TYPES = {"v": "view", "m": "materialized view", "f": "foreign table", "p": "partitioned table"}
_USERS_SCHEMA = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"
_NOT_AN_EXTENSIONS = """NOT EXISTS (
    SELECT FROM pg_depend e WHERE e.classid = '{}'::regclass AND e.objid = {} AND e.deptype = 'e'
)"""

_SCHEMAS = f"SELECT nspname FROM pg_namespace n WHERE {_USERS_SCHEMA}"
_DATABASE = """
    SELECT oid, has_function_privilege(to_regproc('pg_control_system'), 'execute')
    FROM pg_database WHERE datname = current_database()
"""
_CLUSTER = "SELECT system_identifier FROM pg_control_system()"
_TABLES = f"""
    SELECT c.oid, n.nspname, c.relname, c.relkind, pg_get_userbyid(c.relowner), d.description,
           CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END,
           ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_description d
      ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {_USERS_SCHEMA}
      AND {_NOT_AN_EXTENSIONS.format("pg_class", "c.oid")}
    ORDER BY 2, 3
"""
# Printing a view locks its tables, and the server has room for only some thousands of locks. A
# rollback frees them after each batch, and all batches go in one round trip.
_DEFINITIONS = "SELECT v, pg_get_viewdef(v) FROM unnest(ARRAY{}::oid[]) v; ROLLBACK TO views;"
_BATCH = 100
_COLUMNS = f"""
    SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
           d.description, coalesce(a.attnum = ANY (k.conkey), false), a.attnum
    FROM pg_attribute a
    JOIN pg_class c ON c.oid = a.attrelid AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
    LEFT JOIN pg_description d
      ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
    WHERE a.attnum > 0 AND NOT a.attisdropped AND NOT c.relispartition AND {_USERS_SCHEMA}
    ORDER BY a.attrelid, a.attnum
"""
_NAMES_OF = """ARRAY(
    SELECT attname FROM unnest({}) WITH ORDINALITY AS key (number, place)
    JOIN pg_attribute ON attrelid = {} AND attnum = number ORDER BY place
)"""
_FOREIGN_KEYS = f"""
    SELECT conrelid, {_NAMES_OF.format("conkey", "conrelid")},
           confrelid, {_NAMES_OF.format("confkey", "confrelid")}
    FROM pg_constraint WHERE contype = 'f' ORDER BY conname, conrelid
"""
_FORMULAS = """
    SELECT attrelid, attname,
           format('UPDATE %s SET %I = %s', attrelid::regclass, attname, pg_get_expr(adbin, adrelid))
    FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attgenerated <> '' ORDER BY 1, 2
"""
_VIEWS_READ = """
    SELECT DISTINCT r.ev_class, d.refobjid, a.attname
    FROM pg_rewrite r
    JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
    LEFT JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    WHERE r.ev_type = '1' AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> r.ev_class
      AND d.refobjsubid >= 0
    ORDER BY 1, 2, 3
"""
_ROUTINES = f"""
    SELECT p.oid, n.nspname, p.proname || '(' || oidvectortypes(p.proargtypes) || ')', l.lanname,
           CASE WHEN p.prorettype = 'trigger'::regtype THEN p.prosrc
                ELSE pg_get_functiondef(p.oid) END,
           p.prorettype = 'trigger'::regtype,
           coalesce(
               (SELECT substr(s, 13) FROM unnest(p.proconfig) s WHERE s LIKE 'search_path=%'),
               (SELECT reset_val FROM pg_settings WHERE name = 'search_path'))
    FROM pg_proc p
    JOIN pg_namespace n ON n.oid = p.pronamespace
    JOIN pg_language l ON l.oid = p.prolang
    WHERE p.prokind IN ('f', 'p') AND l.lanname <> 'internal' AND {_USERS_SCHEMA}
      AND ({_NOT_AN_EXTENSIONS.format("pg_proc", "p.oid")} OR p.prorettype = 'trigger'::regtype)
    ORDER BY 2, 3
"""
_TRIGGERS = "SELECT tgname, tgrelid, tgfoid FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1, 2"
_RULES = """
    SELECT rulename, ev_class, pg_get_ruledef(oid) FROM pg_rewrite
    WHERE ev_type <> '1' ORDER BY 1, 2
"""
_RULES_ACTION = re.compile(r"\sDO\s+(?:INSTEAD\s+)?(?:NOTHING|\((.*)\);|(.*))", re.DOTALL)


def describe(connection: Connection) -> Description:
    found, database = Description(), connection.server.database or ""
    tables: dict[int, Table] = {}  # by object id; a partition's leads to its parent
    rows, space = connection.rows(_TABLES), _id_space(connection)
    oids = [oid for oid, _, _, kind, *_ in rows if kind in ("v", "m")]
    batches = (_DEFINITIONS.format(oids[at : at + _BATCH]) for at in range(0, len(oids), _BATCH))
    definitions = dict(connection.rows(f"SAVEPOINT views; {''.join(batches)}"))
    for oid, schema, name, kind, owner, comment, root, _ in rows:
        if root is None:
            type_, object_id = _TYPES.get(kind, "table"), f"{space}/{oid}"
            tables[oid] = Table(Name(database, schema, name), type_, owner, comment, object_id)
            found.add_table(tables[oid], definitions.get(oid))
    for oid, *column in connection.rows(_COLUMNS):
        if oid in tables:
            tables[oid].columns.append(Column(*column))
    for oid, column, sql in connection.rows(_FORMULAS):
        if oid in tables:
            formula = tables[oid].name.part(column)
            found.code.append(Code(Kind.FORMULA, formula, sql))
    for oid, schema, name, *_, root, parents in rows:
        if root is None:
            tables[oid].inherits = [tables[each].name for each in parents if each in tables]
        elif root in tables:
            tables[oid] = tables[root]
            tables[root].partitions.append(Name(database, schema, name))
    for oid, columns, other, referenced in connection.rows(_FOREIGN_KEYS):
        if oid in tables and other in tables:
            key = ForeignKey(tuple(columns), tables[other].name, tuple(referenced))
            if key not in tables[oid].foreign_keys:
                tables[oid].foreign_keys.append(key)
    found.schemas.update(schema for (schema,) in connection.rows(_SCHEMAS))
    views = {each.name: each for each in found.code if each.kind is Kind.VIEW}
    for view in views.values():
        view.search_path = ("pg_catalog",)  # Every other name is printed with its schema.
    for oid, other, column in connection.rows(_VIEWS_READ):
        if oid in tables and other in tables:
            views[tables[oid].name].reads.append((tables[other].name, column))
    try:
        found.code += {each.name: each for each in _code(connection, tables)}.values()
    except NotAllowed:  # A hardened server keeps pg_proc from its users.
        found.sees = lambda kind, _: kind not in (Kind.ROUTINE, Kind.TRIGGER)
    return found


def _id_space(connection: Connection) -> str:
    """Another server, or a database that is restored from a dump, hands out the same object ids."""
    [(database, may_ask)] = connection.rows(_DATABASE)
    return f"{connection.rows(_CLUSTER)[0][0] if may_ask else ''}/{database}"


def _code(connection: Connection, tables: dict[int, Table]) -> Iterator[Code]:
    database, routines = connection.server.database or "", {}
    for oid, schema, name, language, sql, fires, path in connection.rows(_ROUTINES):
        schemas = (split_name(each) for each in path.split(","))
        search_path = tuple(each[0] for each in schemas if each and each[0] not in ("", "$user"))
        routine = Name(database, schema, name)
        routines[oid] = Code(Kind.ROUTINE, routine, sql, language, search_path, is_body=fires)
        if not fires:
            yield routines[oid]

    def on_table(name: str, oid: int, code: Code) -> Code:
        table = tables[oid].name
        return replace(code, kind=Kind.TRIGGER, name=table.part(name), table=table)

    for name, oid, function in connection.rows(_TRIGGERS):
        if oid in tables and function in routines:  # The server's own write no other table.
            yield on_table(name, oid, routines[function])
    for name, oid, rule in connection.rows(_RULES):
        if oid in tables and (action := _RULES_ACTION.search(rule)) and action.lastindex:
            code = Code(Kind.TRIGGER, tables[oid].name, action[action.lastindex])
            yield on_table(name, oid, code)

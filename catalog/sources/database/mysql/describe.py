"""Reads information_schema, which silently omits what the login has no grant for."""

import re
from collections import defaultdict
from functools import cache, partial

from catalog.sources.database.connection import Connection
from catalog.sources.database.description import Code, Description, Kind, Name, Table

_USERS = "NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
_SCHEMAS = f"SELECT schema_name FROM information_schema.schemata WHERE schema_name {_USERS}"
_TABLES = f"""
    SELECT table_schema, table_name, table_comment FROM information_schema.tables
    WHERE table_schema {_USERS} AND table_type NOT IN ('VIEW', 'SEQUENCE', 'TEMPORARY')
"""
_VIEWS = f"""
    SELECT table_schema, table_name, definer, view_definition FROM information_schema.views
    WHERE table_schema {_USERS}
"""
_COLUMNS = f"""
    SELECT table_schema, table_name, column_name, column_type, is_nullable = 'NO', column_comment,
           column_key = 'PRI'
    FROM information_schema.columns WHERE table_schema {_USERS} ORDER BY ordinal_position
"""
_FOREIGN_KEYS = f"""
    SELECT table_schema, table_name, constraint_name, referenced_table_schema,
           referenced_table_name, column_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE table_schema {_USERS} AND referenced_table_name IS NOT NULL
    ORDER BY constraint_name, ordinal_position
"""
_FORMULAS = f"""
    SELECT table_schema, table_name, column_name, generation_expression
    FROM information_schema.columns
    WHERE table_schema {_USERS} AND generation_expression NOT IN ('', 'ROW START', 'ROW END')
"""
_ROUTINES = f"""
    SELECT routine_schema, routine_name, routine_type, routine_definition
    FROM information_schema.routines WHERE routine_schema {_USERS}
"""
_PARAMETERS = f"""
    SELECT specific_schema, specific_name, routine_type, parameter_name
    FROM information_schema.parameters WHERE specific_schema {_USERS} AND ordinal_position > 0
    ORDER BY ordinal_position
"""
_TRIGGERS = f"""
    SELECT trigger_schema, trigger_name, event_object_table, action_statement
    FROM information_schema.triggers WHERE trigger_schema {_USERS}
"""
_EVENTS = "SELECT event_schema, event_name, event_definition FROM information_schema.events"

_GRANT = re.compile(r"(GRANT|REVOKE) (.+?) ON (\*|[`\"].+[`\"])\.(\*|[`\"].+?[`\"]) (?:TO|FROM) ")
# Any one of these privileges shows the objects of a kind.
_SHOWN_BY = {
    **{kind: {"SELECT", "INSERT", "REFERENCES"} for kind in Kind},
    Kind.ROUTINE: {"EXECUTE", "ALTER ROUTINE", "SHOW_ROUTINE", "SHOW CREATE ROUTINE"},
    Kind.TRIGGER: {"TRIGGER"},
    Kind.TASK: {"EVENT"},
}
_name = partial(Name, "")


def describe(connection: Connection) -> Description:
    found, rows = Description(), connection.rows
    for schema, name, comment in rows(_TABLES):
        found.add_table(Table(_name(schema, name), comment=comment))
    for schema, name, definer, sql in rows(_VIEWS):
        found.add_table(Table(_name(schema, name), "view", definer.rpartition("@")[0]), sql)
    found.add_columns(rows(_COLUMNS), _name)
    keys = rows(_FOREIGN_KEYS)
    found.add_foreign_keys((_name(s, t), key, _name(*to), a, b) for s, t, key, *to, a, b in keys)
    _add_code(found, connection)
    grants = [match for (line,) in rows("SHOW GRANTS") if (match := _GRANT.match(line))]
    found.sees = partial(_sees, grants)
    found.schemas.update(schema for (schema,) in rows(_SCHEMAS))
    return found


def _add_code(found: Description, connection: Connection) -> None:
    parameters = defaultdict(list)
    for *routine, parameter in connection.rows(_PARAMETERS):
        parameters[tuple(routine)].append(
            parameter if parameter.isidentifier() else f"`{parameter}`"
        )
    for schema, name, type_, body in connection.rows(_ROUTINES):
        routine = _name(schema, f"{name}()" if type_ == "FUNCTION" else name)
        found.add_routine(routine, parameters[schema, name, type_], body)
    for schema, name, table, body in connection.rows(_TRIGGERS):
        on = _name(schema, table)
        found.code.append(Code(Kind.TRIGGER, on.part(name), body, table=on))
    for schema, table, column, formula in connection.rows(_FORMULAS):
        sql = f"UPDATE `{table}` SET `{column}` = {formula}"
        found.code.append(Code(Kind.FORMULA, _name(schema, table).part(column), sql))
    for schema, name, body in connection.rows(_EVENTS):
        found.code.append(Code(Kind.TASK, _name(schema, name), body))


def _sees(grants: list[re.Match[str]], kind: Kind, name: Name) -> bool:
    verbs = set()
    for verb, listed, schema, table in (each.groups() for each in grants):
        privileges = {each.strip() for each in listed.split(",")}
        if "ALL PRIVILEGES" in privileges:
            privileges = {"SELECT", *_SHOWN_BY[kind]}
        covers = _matches(schema, name.schema) and (table == "*" or table[1:-1] == name.name)
        # Routines are rows of a system table too.
        has_rows = _matches(schema, "mysql") and table.strip('`"') in ("*", "proc")
        if (covers and privileges & _SHOWN_BY[kind]) or (
            kind is Kind.ROUTINE and has_rows and "SELECT" in privileges
        ):
            verbs.add(verb)
    return verbs == {"GRANT"}


@cache
def _matches(where: str, schema: str) -> bool:
    """A grant names its schemas with the wildcards of LIKE."""
    wildcards = {"%": ".*", "_": "."}
    letters = re.findall(r"\\?.", "%" if where == "*" else where[1:-1])
    pattern = "".join(wildcards.get(each) or re.escape(each[-1]) for each in letters)
    return re.fullmatch(pattern, schema) is not None

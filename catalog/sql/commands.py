"""The statements that are read by their shape, since the parser does not know them in all dialects.

Options are never read, so the credentials among them go no further.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from catalog.sql.boundaries import Tokens
from catalog.sql.lexer import unquoted
from catalog.sql.relation import Untraceable

DYNAMIC = "it runs SQL that is built in a string"


class Use(NamedTuple):
    kind: str  # database, schema, path, or empty where the platform decides
    names: tuple[str, ...]


class Rename(NamedTuple):
    old: str
    new: str
    how: str = "name"  # or: swap, schema (`new` is one), partition (`new` is the parent)


class Drop(NamedTuple):
    name: str
    only_rows: bool = False


class DropRoutine(NamedTuple):
    name: str
    parameters: int | None  # how many, if it says


class ChangeColumn(NamedTuple):
    table: str
    old: str  # empty if it is added
    new: str  # empty if it is dropped
    type: str = ""


class Load(NamedTuple):
    """From a file or a stage into a table."""

    table: str
    columns: str
    location: str


class Unload(NamedTuple):
    query: str
    location: str


class Call(NamedTuple):
    name: str
    arguments: str
    into: str = ""  # the table that takes its rows


# Text is for the parser.
Command = str | Use | Rename | Drop | DropRoutine | ChangeColumn | Load | Unload | Call

_PART = r"""(?:"[^"]*+"|`[^`]*+`|\[[^\]]*+\]|[\w$#@-]++)"""
_SHORTHANDS = {
    "<name>": rf"(IDENTIFIER\s*\(|{_PART}(?:\.\.?{_PART})*+)",
    "<place>": r"(N?'[^']*+'|\"[^\"]*+\"|@[^\s()]++)",
    "<columns>": r"(\([^()]*+\))?",
    "<table>": r"(?:(?:MATERIALIZED|DYNAMIC|FOREIGN|EXTERNAL|ICEBERG) )?(?:TABLE|VIEW|STREAM)S?"
    r" (?:IF EXISTS )?(?:ONLY )?",
    "<create>": r"CREATE (?:OR (?:REPLACE|ALTER) )?",
    " ": r"\s++",
    "~": r"\s*+",
}
_NO_DATA = (
    "ABORT|ALTER|ANALYZE|ASSERT|ATTACH|BEGIN|BREAK|CHECKPOINT|CLOSE|CLUSTER|COMMENT|COMMIT|CONTINUE"
    "|DBCC|DEALLOCATE|DENY|DESC|DESCRIBE|DETACH|DISCARD|DROP|END|EXIT|EXPLAIN|FLUSH|GET|GOTO|GRANT"
    "|INSTALL|ITERATE|LEAVE|LIST|LISTEN|LOCK|LS|MOVE|MSCK|NOTIFY|NULL|OPEN|OPTIMIZE|PRAGMA|PRINT"
    "|PUT|RAISE|RAISERROR|REASSIGN|REFRESH|REINDEX|RELEASE|REMOVE|RESET|RESIGNAL|RETURN|REVOKE|RM"
    "|ROLLBACK|SAVE|SAVEPOINT|SECURITY|SET|SHOW|SIGNAL|START|THROW|UNCACHE|UNDROP|UNLOCK|UNSET|USE"
    "|VACUUM|WAITFOR|WHENEVER|LOAD(?! DATA)|EXECUTE TASK|IMPORT FOREIGN"
)
_OUTPUT_INTO = r"(.*?\s)(OUTPUT (?:(?!\bINTO\b).)*+)INTO <name>~<columns>(.*)"
_NOT_A_COLUMN = {
    *("CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK", "INDEX", "KEY", "PARTITION", "SEARCH"),
    *("EXCLUDE", "ROW", "CLUSTERING", "DEFAULT", "LIKE", "FULLTEXT", "SPATIAL", "PERIOD", "DATA"),
}


def commands_of(sql: str, dialect: str | None, *, in_body: bool) -> list[Command]:
    """What a statement comes to: nothing, if it moves no data. Raises Untraceable."""
    for pattern, meaning in _shapes(dialect, in_body):
        if found := pattern.match(sql):
            return meaning(*(each or "" for each in found.groups()))
    return [sql]


def written_table(sql: str) -> tuple[str, bool] | None:
    """The target of a statement that cannot be parsed, and whether it is temporary."""
    found = _compiled(
        r"(?:(?:INSERT|MERGE) (?:INTO|OVERWRITE(?: TABLE| INTO)?)|UPDATE(?= \S+ SET)"
        r"|\\?COPY(?= \S+~(?:\([^()]*\)~)?FROM)"
        r"|CREATE ((?:\w+ ){0,4}?)(?:TABLE|VIEW)(?: IF NOT EXISTS)?) <name>"
    ).match(sql)
    return (found[2], bool(re.search("(?i)TEMP|VOLATILE", found[1] or ""))) if found else None


def without_options(sql: str, dialect: str | None) -> str | None:
    """A CREATE with only its name, the names of its columns, and its query."""
    head = r"(CREATE (?:\w+ ){0,5}?(?:TABLE|VIEW) (?:IF NOT EXISTS )?)<name>"
    if not (found := _compiled(head).match(sql)):
        return None
    rest, columns = Tokens(sql[found.end() :], dialect), ""
    if rest.key() == "(":
        items = rest.items(1, rest.find((")",), 1))
        names = [rest.text(a, a + 1) for a, _ in items if rest.key(a) not in _NOT_A_COLUMN]
        columns = f"({', '.join(names)})"
    start = rest.find(("AS", "SELECT"))
    start += rest.key(start) == "AS"
    end = rest.find(("WITH",), start + 1)
    query = rest.text(start, end if len(rest.tokens) - end < 6 else len(rest.tokens))
    if re.search(r"(?i)\b(CLONE|LIKE)\b", rest.text(0, start, strings=False)) or not (
        query or columns
    ):
        return None
    words = re.findall(r"(?i)\b(?:TEMP|TEMPORARY|MATERIALIZED|TABLE|VIEW)\b", found[1])
    return f"CREATE {' '.join(words)} {found[2]} {columns} {'AS' if query else ''} {query}"


@cache
def _compiled(shape: str) -> re.Pattern[str]:
    for short, long in _SHORTHANDS.items():
        shape = shape.replace(short, long)
    return re.compile(shape, re.IGNORECASE | re.DOTALL)


_Meaning = Callable[..., list[Command]]


@cache
def _shapes(dialect: str | None, in_body: bool) -> list[tuple[re.Pattern[str], _Meaning]]:
    def again(*pieces: str) -> list[Command]:
        return commands_of("".join(pieces), dialect, in_body=in_body)

    def listed(text: str) -> list[str]:
        tokens = Tokens(text, dialect)
        return [tokens.text(*each) for each in tokens.items(0, len(tokens.tokens))]

    def names(text: str) -> list[str]:
        return [found[1] for each in listed(text) if (found := _compiled("<name>").match(each))]

    def path(text: str) -> list[Command]:
        inner = text[1:-1] if re.fullmatch("'[^']*'", text) else text.replace("'", '"')
        return [Use("path", tuple(listed(inner)))]

    def renames(text: str) -> list[Command]:
        pairs = map(_compiled("<name> TO <name>").match, listed(text))
        return [Rename(each[1], each[2]) if each else f"RENAME {text}" for each in pairs]

    def sp_rename(old: str, new: str, kind: str) -> list[Command]:
        table, _, column = old.rpartition(".")
        if kind.upper() == "COLUMN":
            return [ChangeColumn(table, column, new)]
        return [] if kind.upper() == "INDEX" else [Rename(old, new)]

    def unload(query: str, place: str) -> list[Command]:
        return [Unload(unquoted(query) if query[:1] in "'$" else query, place)]

    def copy_into(table: str, columns: str, source: str) -> list[Command]:
        stage = _compiled(r"(?:\(.*?\bFROM )?<place>").match(source)
        return [Load(table, columns, stage[1] if stage else f"@%{table}")]

    def as_query(query: str) -> list[Command]:
        tokens = Tokens(query, dialect)
        query = tokens.text(*tokens.unbracketed(0, len(tokens.tokens)))
        is_whole = re.match(r"(?i)(SELECT|WITH|EXECUTE|INSERT|UPDATE|DELETE)\b", query)
        return again(query) if is_whole else again("SELECT ", query)

    def refuse(reason: str) -> _Meaning:
        def raising(*_: str) -> list[Command]:
            raise Untraceable(reason)

        return raising

    def nothing(*_: str) -> list[Command]:
        return []

    in_tsql: list[tuple[str, _Meaning]] = [
        (r"UPDATE STATISTICS ", nothing),
        (r"(INSERT (?:INTO )?)<name>( )WITH~\([^()]*\)(.*)", again),  # a hint
        (r"DELETE FROM <name>( FROM .*)", lambda table, rest: again("DELETE ", table, rest)),
        (r"DELETE (?!FROM\b)<name>( (?:WHERE|OUTPUT) .*|\Z)", partial(again, "DELETE FROM ")),
        (r"(UPDATE .*?(?:\sSET |,~))<name>~([-+*/])=(.*)", lambda *e: again(_adding(*e))),
        (_OUTPUT_INTO, _output_into),
    ]
    has_prepared = dialect in ("postgres", "duckdb", "redshift", None) and not in_body
    shapes: list[tuple[str, _Meaning]] = [
        (r"SELECT (?:pg_catalog\.)?set_config\(~'search_path',~('[^']*')", path),
        *(in_tsql if dialect == "tsql" else ()),
        (
            r"(SELECT .*?)\bINTO (?:OUT|DUMP)FILE ('[^']*')(?:.*?(\sFROM .*))?"
            if dialect == "mysql"
            else "(?!)",
            lambda items, place, rest: [Unload(items + rest, place)],
        ),
        (r"EXPLAIN ANALY[SZ]E (?:VERBOSE )?(.*)", again),
        (r"(?=SELECT|WITH|MERGE|UPDATE|DELETE)(.*)", lambda sql: [sql]),
        (
            r"INSERT (?:INTO )?<name>~<columns>~EXEC(?:UTE)? (?!@|sp_executesql)<name>(.*)",
            lambda table, _, name, arguments: [Call(name, arguments, table)],
        ),
        (r"INSERT (?:INTO )?<name>~<columns>~EXEC(?:UTE)?\b", refuse(DYNAMIC)),
        (
            r"INSERT OVERWRITE (?:LOCAL )?DIRECTORY <place>.*?\b((?:SELECT|WITH)\b.*)",
            lambda place, query: [Unload(query, place)],
        ),
        (r"(?:REPLACE|UPSERT) (?:INTO )?(.*)", lambda rest: [f"INSERT INTO {rest}"]),
        (r"USE (?:ROLE|WAREHOUSE|SECONDARY) ", nothing),
        (
            r"USE (?:(DATABASE|CATALOG|SCHEMA) )?<name>",
            lambda kind, name: [Use(kind.lower().replace("catalog", "database"), (name,))],
        ),
        (r"\\c(?:onnect)? (?!-)<name>", lambda name: [Use("database", (name,))]),
        (r"SET (?:SESSION |LOCAL )?(?:search_path|schema)\b~(?:TO\b|=)?~(.*)", path),
        (r"RESET search_path", lambda: [Use("path", ())]),
        (r"ALTER SESSION SET CURRENT_SCHEMA~=~(.*)", path),
        (
            r"DROP (?:TASK|PIPE|PROC|PROCEDURE|FUNCTION|EVENT) (?:IF EXISTS )?<name>~(\(.*\))?",
            lambda name, types: [DropRoutine(name, len(listed(types[1:-1])) if types else None)],
        ),
        (r"DROP (?:TEMPORARY )?<table>(.*)", lambda text: [*map(Drop, names(text))]),
        (
            r"TRUNCATE (?:<table>)?(.*)",
            lambda text: [Drop(each, only_rows=True) for each in names(text)],
        ),
        (r"RENAME (?:<table>)?(?:OBJECT~::~)?(.*)", renames),
        (r"ALTER <table><name> RENAME (?:TO|AS) <name>", lambda a, b: [Rename(a, b)]),
        (r"ALTER <table><name> RENAME <name>\Z", lambda a, b: [Rename(a, b)]),
        (r"ALTER <table><name> SWAP WITH <name>", lambda a, b: [Rename(a, b, "swap")]),
        (r"EXCHANGE <table><name> AND <name>", lambda a, b: [Rename(a, b, "swap")]),
        (r"ALTER <table><name> SET SCHEMA <name>", lambda a, b: [Rename(a, b, "schema")]),
        (
            r"ALTER SCHEMA <name> TRANSFER (?:OBJECT::)?<name>",
            lambda a, b: [Rename(b, a, "schema")],
        ),
        (r"ALTER <table><name> ATTACH PARTITION <name> (?:FOR|DEFAULT)", _partition),
        (
            r"CREATE (?:\w+ )?TABLE (?:IF NOT EXISTS )?<name> PARTITION OF <name>",
            lambda part, whole: _partition(whole, part),
        ),
        (r"ALTER TABLE <name> SWITCH .*?\bTO <name>", _moved),
        (
            r"ALTER TABLE <name> (?:APPEND|(?:EXCHANGE|REPLACE|ATTACH) PARTITION) .*?"
            r"\b(?:FROM|WITH TABLE) <name>",
            lambda target, source: _moved(source, target),
        ),
        (r"ALTER VIEW <name>(~(?:\([^()]*\)~)?AS\b.*)", lambda a, b: [f"CREATE VIEW {a}{b}"]),
        (r"ALTER <table><name>~(.*)", lambda table, text: _changes(table, listed(text), dialect)),
        (
            r"<create>STREAM (?:IF NOT EXISTS )?<name>.*?\bON <table><name>",
            lambda stream, table: [
                f"CREATE VIEW {stream} AS SELECT *, NULL AS METADATA$ACTION,"
                f" NULL AS METADATA$ISUPDATE, NULL AS METADATA$ROW_ID FROM {table}"
            ],
        ),
        (r"<create>RULE\b", refuse("a rule is not traced")),
        (r"<create>(?:\w+ )?(?:SCHEMA|DATABASE) .*\bCLONE\b", refuse("it clones a whole schema")),
        (
            r"CREATE SYNONYM <name> FOR <name>",
            lambda a, b: [f"CREATE VIEW {a} AS SELECT * FROM {b}"],
        ),
        (r"CREATE (?!(?:(?!AS |ON |FOR )\S+ ){0,8}?(?:TABLE|VIEW)\b)", nothing),
        (
            r"CACHE (?:LAZY )?TABLE <name>(?: AS)? (.*)",
            lambda a, b: [f"CREATE TEMP VIEW {a} AS {b}"],
        ),
        (r"\\?COPY .*\b(?:FROM|TO) PROGRAM\b", refuse("it copies from or to a program")),
        (r"\\?COPY <name>~<columns>~FROM P?STDIN", lambda a, b: [Load(a, b, "")]),
        (r"\\?COPY~(?:<name>~<columns>|\(.*\))~TO STDOUT", lambda *_: []),
        (r"COPY INTO <place> FROM~(.*)", lambda a, b: [Unload(_rows_of(b, dialect), a)]),
        (r"COPY INTO <name>~<columns>~(?:FROM~)?(.*)", copy_into),
        (r"\\?COPY <name>~<columns>~FROM~(?:LOCAL )?(N?'[^']*'|\S+)", lambda *a: [Load(*a)]),
        (
            r"\\?COPY <name>~<columns>~TO ('[^']*'|\S+)",
            lambda a, b, c: [Unload(f"SELECT {b[1:-1] or '*'} FROM {a}", c)],
        ),
        (r"(?:\\?COPY|UNLOAD)~\(~(.*)\)~TO ('[^']*'|\S+)", lambda a, b: unload(a.strip(), b)),
        (r"BULK INSERT <name> FROM <place>", lambda table, place: [Load(table, "", place)]),
        (
            r"LOAD DATA .*?\bIN(?:FILE|PATH) <place>.*?\bINTO TABLE <name>",
            lambda place, table: [Load(table, "", place)],
        ),
        (
            r"LOAD DATA (?:INTO|OVERWRITE) <name>.*?\buris~=~\[(.*?)\]",
            lambda table, places: [Load(table, "", each) for each in listed(places)],
        ),
        (
            r"EXPORT DATA .*?\buri~=~<place>.*?\)~AS\b(.*)",
            lambda place, query: [Unload(query, place)],
        ),
        (r"PREPARE \w+~(?:\([^()]*\))?~AS (.*)", again),
        (
            r"EXEC(?:UTE)? (?:\w+\.)*sp_rename (?:@\w+~=~)?N?'([^']*)'~,~(?:@\w+~=~)?N?'([^']*)'"
            r"(?:~,~(?:@\w+~=~)?N?'(\w+)')?",
            sp_rename,
        ),
        (r"EXEC(?:UTE)? (?:[\w\[\]]+\.)*\[?sp_(?:executesql|msforeach|rename)", refuse(DYNAMIC)),
        (r"CALL SYSTEM\$", nothing),
        (r"EXEC(?:UTE)? (?:(?:sys|msdb\.dbo)\.|sp_\w+extendedproperty|AS )", nothing),
        (
            r"(?:CALL|EXECUTE (?:FUNCTION|PROCEDURE)) <name>~(?:\((.*)\))?",
            lambda name, arguments: [Call(name, arguments)],
        ),
        (
            r"EXEC(?:UTE)? (?:@\w+~=~)?(?!@)<name>(.*)" if dialect == "tsql" else "(?!)",
            lambda name, arguments: [Call(name, arguments)],
        ),
        (r"EXECUTE (?!IMMEDIATE)\w+~(?:\(|\Z)" if has_prepared else "EXECUTE TASK ", nothing),
        (r"\(?~(?:EXEC(?:UTE)?|PREPARE)\b|\\gexec", refuse(DYNAMIC)),
        (r"\\gset", refuse("the variables that \\gset fills are not followed")),
        (r"\\(?!copy)|[:!]\w", nothing),  # A file that it includes is read by itself.
        (r"RETURN (?:QUERY|NEXT)\b~(.+)", as_query),
        (r"(?:RETURN(?! NEXT\Z)|PERFORM|DO)\b~(?:TABLE\b)?(?=\S)(.+)", as_query),
        (r"FETCH (?:.* )?(@?\w+)~\Z", lambda cursor: [f"SELECT * FROM {cursor}"]),
        (r"TABLE (.*)", lambda table: [f"SELECT * FROM {table}"]),
        (rf"(?:{_NO_DATA})\b", nothing),
    ]
    return [(_compiled(shape), meaning) for shape, meaning in shapes]


def _adding(before: str, column: str, sign: str, after: str) -> str:
    """`SET n += 1`"""
    return f"{before}{column} = {column} {sign} {after}"


def _output_into(before: str, output: str, table: str, columns: str, after: str) -> list[Command]:
    output = re.sub(r"(?i)\$action\b", "NULL", output)
    is_delete = before.upper().startswith("DELETE")  # The parser wants its OUTPUT last.
    write = f"{before} {after} {output}" if is_delete else f"{before} {output} {after}"
    return [f"WITH written AS ({write}) INSERT INTO {table} {columns} SELECT * FROM written"]


def _partition(whole: str, part: str) -> list[Command]:
    return [Rename(part, whole, "partition")]


def _moved(source: str, target: str) -> list[Command]:
    return [f"INSERT INTO {target} BY NAME SELECT * FROM {source}"]


def _rows_of(source: str, dialect: str | None) -> str:
    """A table or a query in brackets, without the options after it."""
    tokens = Tokens(source, dialect)
    if tokens.key() == "(":
        return tokens.text(1, tokens.find((")",), 1))
    return f"SELECT * FROM {tokens.text(0, tokens.name_end(0))}"


def _changes(table: str, actions: list[str], dialect: str | None) -> list[Command]:
    """An action with no verb goes on with the last, as in `ADD a INT, b INT`."""
    found: list[Command] = []
    verb = ""
    shape = _compiled(
        r"(?:(ADD|DROP|RENAME|CHANGE|ALTER|MODIFY|SET|UNSET|OWNER)\b~)?(COLUMNS?\b~)?"
        r"(?:IF (?:NOT )?EXISTS )?(?:\((.*)\)\Z|<name>~(?:TO )?(.*))"
    )
    for action in filter(None, map(shape.match, actions)):
        verb, name, rest = (action[1] or verb).upper(), action[4] or "", action[5] or ""
        word = _compiled(r"<name>(?:\([\d,\s]*\))?").match(rest)
        if action[3] and verb == "ADD":
            tokens = Tokens(action[3], dialect)
            items = tokens.items(0, len(tokens.tokens))
            found += _changes(table, [f"ADD {tokens.text(*each)}" for each in items], dialect)
        elif not name or (name.upper() in _NOT_A_COLUMN and not action[2]):
            verb = ""
        elif verb == "ADD":
            found.append(ChangeColumn(table, "", name, word[0] if word else ""))
        elif verb == "DROP":
            found.append(ChangeColumn(table, name, ""))
        elif verb in ("RENAME", "CHANGE") and word:
            found.append(ChangeColumn(table, name, word[1]))
    return found

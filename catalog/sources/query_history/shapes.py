"""A statement's shape: its text without literals or comments. Nothing else of it is kept.

>>> shaper("postgres").shape("SELECT a1 FROM t WHERE b IN ('x', 'y') AND c > 5 ORDER BY 1").sql
"SELECT a1 FROM t WHERE b IN ('') AND c > 0 ORDER BY 1"
"""

import re
from enum import Enum, auto
from functools import cache, lru_cache
from hashlib import blake2b

from msgspec import Struct

_ESCAPED = r"{0}(?:[^{0}\\]++|\\.|{0}{0})*+{0}"
_DOUBLED = r"{0}(?:[^{0}]++|{0}{0})*+{0}"
_NUMBER = r"\d[\w.]*+(?:(?<=[eE])[+-]\d++)?"
_STRINGS_IN_DOUBLE_QUOTES = {"mysql", "bigquery", "databricks", "spark", "hive"}
_BACKSLASH_ESCAPES = {*_STRINGS_IN_DOUBLE_QUOTES, "snowflake", "redshift", "clickhouse"}
_DOLLAR_QUOTES = {"postgres", "redshift", "snowflake", "duckdb"}
_NESTS_COMMENTS = {"postgres", "redshift", "duckdb", "databricks", "spark", "tsql"}
_COMMENT = r"/\*(?:[^/*]++|\*(?!/)|/(?!\*)|{})*+\*/"
_NESTED_COMMENT = _COMMENT.format(_COMMENT.format(_COMMENT.format("(?!)")))
_LINE_COMMENTS = {"mysql": r"#|--(?!\S)", "bigquery": "#|--", "snowflake": "//|--"}
_CACHED_SHAPES = 50_000
_CACHED_PIECES = 500_000  # A bulk INSERT has one for each value.


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


# A number says something of the statement where it is a column's position or a type's size.
_POSITIONS = _words(r"\b(?:(?:GROUP|ORDER)\s+BY|DISTINCT\s+ON)\b.*?(?=\bLIMIT\b|\bFROM\b|$)")
_POSITION = _words(r"((?:\bBY|\bON\s*\(|,)\s*)\x00(\d{1,3})\x01(?=\s*(?:[,);]|$|[a-z]))")
_TYPE = _words(r"(?:::|\bAS\s+)(?:n?(?:var)?char|numeric|number|decimal)\([\x00\x01\d, ]{1,12}\)")
_LIST = re.compile(r"(\bIN\s*\(\s*|\[\s*)(-?0|''|\?)(?:\s*,\s*(?:-?0|''|\?))++", re.IGNORECASE)
_VALUES = _words(r"^INSERT [^;]*?\bVALUES ?(?=\()")
_CONSTANT = _words(r"(?:(?<=[(,])|(?<=[(,] ))(?:-0|''|NULL|TRUE|FALSE|DEFAULT)(?= ?[,)])")
_ROWS = re.compile(r"(\([^()]*+\))(?:\s*,\s*\1)++")
_BLOCK = _words(r"\s*DO\s+(?:LANGUAGE\s+\w+\s+)?(\$\w*\$)(.*)\1")
_WRAPPER = _words(
    r"PREPARE [^\s(]++(?: ?\([^;]*?\))? AS |DECLARE \S+ [\w ]*?CURSOR [\w ]*?FOR "
    r"|EXPLAIN (?:ANALY[SZ]E (?:VERBOSE )?|\((?=[^)]*\bANALY[SZ]E\b)[^)]*+\) ?)"
)
_ROUTINE = _words(
    r"CREATE (?:(?!TABLE |VIEW )\S+ ){0,8}?(?:FUNCTION|PROCEDURE|TRIGGER|EVENT|TASK|RULE|MACRO) "
)
_MAKES_A_TABLE = r"CREATE (?:(?!FOR |ON )\S+ ){0,12}?(?:TABLE|VIEW) "
_SETS_NAMES = _words(
    r"USE\b|DISCARD (?:ALL|TEMP)|RESET (?:ALL|search_path|application_name)"
    r"|SET (?:SESSION |LOCAL )?(?:\"?search_path|application_name|SCHEMA )"
    r"|SELECT (?:pg_catalog\.)?set_config\([^()]*\)$|COMMIT|END\b|ROLLBACK(?! TO)|ABORT"
)
_MOVES_NOTHING = _words(
    r"$|(?:BEGIN|START|SAVEPOINT|RELEASE|ROLLBACK|RESET|SHOW|DISCARD|DEALLOCATE|CLOSE|FETCH|MOVE"
    r"|LOCK|UNLOCK|VACUUM|ANALY[SZ]E|GRANT|REVOKE|COMMENT|(?:UN)?LISTEN|NOTIFY|CHECKPOINT|TRUNCATE"
    r"|EXPLAIN|DESC|DESCRIBE|FLUSH|OPTIMIZE|KILL|REINDEX|CLUSTER|REFRESH|PUT|GET|LIST|LS|REMOVE|XA"
    r"|SHUTDOWN|REASSIGN|UNDROP|PREPARE TRANSACTION|SET(?!.*\bSELECT\b)"
    r"|DROP(?! (?:TEMPORARY |MATERIALIZED )?(?:TABLE|VIEW) )"
    r"|ALTER(?! (?:TABLE|(?:MATERIALIZED )?VIEW) .* (?:RENAME TO|SWAP WITH) ))\b"
    rf"|(?!{_MAKES_A_TABLE})CREATE\b"
)
# What pg_dump and mysqldump send. A log need not say who sent it.
_BACKUP = re.compile(
    r"COPY [^\s.]++\.\S++ (?:\(.*\) )?TO stdout$|DECLARE _pg_dump_cursor "
    r"|SELECT SQL_NO_CACHE (?:\*|`[^`]+`(?: ?, `[^`]+`)*) FROM `[^`]+`(?: ORDER BY .*)?$"
)
_MYSQL_VERSIONED = re.compile(r"/\*M?!\d*(.*?)\*/", re.DOTALL)  # a comment that is run


class Role(Enum):
    DATA = auto()  # it may read or write tables
    SESSION = auto()  # it may change what names mean
    SCRIPT = auto()  # it holds several statements
    NOTHING = auto()
    CUT_OFF = auto()


class Shape(Struct, frozen=True, eq=False):
    sql: str
    role: Role
    digest: bytes


CUT_OFF = Shape("", Role.CUT_OFF, b"")


class Shaper:
    """Normalizes statements. It runs on each one, so is one regular expression and a cache."""

    def __init__(self, dialect: str | None) -> None:
        self._is_mysql, self._is_postgres = dialect == "mysql", dialect == "postgres"
        quoted = _ESCAPED if dialect in _BACKSLASH_ESCAPES else _DOUBLED
        strings, names = [quoted.format("'")], ["`[^`]*+`"]
        if dialect in _STRINGS_IN_DOUBLE_QUOTES:
            strings.append(quoted.format('"'))
        else:
            names.append('"[^"]*+"')
        if dialect == "bigquery":
            strings[:0] = ["'''.*?'''", '""".*?"""']
        if dialect in ("bigquery", "databricks", "spark"):
            strings.insert(0, r"""(?<=\b[rR])(?:'(?!'')[^']*+'|"(?!"")[^"]*+")""")
        if dialect in _DOLLAR_QUOTES:
            strings.insert(0, r"(?<=\b[eE])" + _ESCAPED.format("'"))
            strings.append(r"\$(?P<tag>(?:[^\W\d]\w*+)?)\$.*?\$(?P=tag)\$")
        block = _NESTED_COMMENT if dialect in _NESTS_COMMENTS else r"/\*.*?\*/"
        comment = rf"{block}|(?:{_LINE_COMMENTS.get(dialect or '', '--')})[^\n]*+"
        opening = r"""['"`]|/\*""" + (r"|\$\w*+\$" if dialect in _DOLLAR_QUOTES else "")
        name_part = r"(?<=[\w$])[\d$]++|(?<=[a-zA-Z_`]\.)\d++|(?<= [bB][yY] )\d\d?\b(?!\.)"
        if dialect == "bigquery":
            name_part += r"|(?<=[a-z]-)\d++(?=[\w-]*\.[a-zA-Z_])"
        other = rf"(?!{comment}|{opening})[-/#$]"
        code = rf"""[^-'"`/#$\d;]++|{name_part}|{"|".join(names)}|{other}"""
        literal = rf"{'|'.join(strings)}|{_NUMBER}"
        # Each match is code, and then what ends it: nothing at the end of the text.
        ending = rf"(?=(?P<first>\D?))(?:{literal}|{comment}|;|(?P<cut>.).*|\Z)"
        self._pieces = re.compile(rf"((?:{code})*+){ending}", re.DOTALL)
        self._by_pieces: dict[tuple[tuple[str, ...], ...], Shape] = {}
        self._cached = 0

    def shape(self, text: str) -> Shape:
        if self._is_mysql and "!" in text:
            text = _MYSQL_VERSIONED.sub(r" \1 ", text)
        key = tuple(self._pieces.findall(text))
        return self._by_pieces.get(key) or self._learn(text, key)

    def split(self, text: str) -> list[str]:
        ends = [each.end() for each in self._pieces.finditer(text) if each["first"] == ";"]
        return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]

    def _learn(self, text: str, key: tuple[tuple[str, ...], ...]) -> Shape:
        if block := _BLOCK.match(text):  # Its body is quoted, but is no literal.
            body = self._scrubbed(block[2])
            return _shape_of(body and f"DO $$ {body} $$")
        found = _shape_of(self._scrubbed(text))
        self._cached += len(key)
        if self._cached > _CACHED_PIECES:
            self._by_pieces, self._cached = {}, len(key)
        return self._by_pieces.setdefault(key, found)

    def _scrubbed(self, text: str) -> str | None:
        """None if it ends inside a quote or a comment."""
        parts: list[str] = []
        for piece in self._pieces.finditer(text):
            if piece["cut"]:
                return None
            first, rest = piece["first"], text[piece.end(1) : piece.end()]
            if rest and not first:
                parts += piece[1], f"\x00{rest}\x01"
            else:
                parts += piece[1], ";" if first == ";" else " " if first in "-/#" else "''"
        sql = _POSITIONS.sub(lambda clause: _with_positions(clause[0]), "".join(parts))
        sql = _TYPE.sub(lambda found: re.sub("[\x00\x01]", "", found[0]), sql)
        if self._is_postgres:
            sql = re.sub(r"(?<![\w$])\$\d+", "''", sql)
        sql = " ".join(re.sub("\x00[^\x00\x01]*\x01", "0", sql).split()).strip("; ")
        if values := _VALUES.search(sql):
            sql = sql[: values.end()] + _CONSTANT.sub("0", sql[values.end() :])
        return _ROWS.sub(r"\1", _LIST.sub(r"\1\2", sql))


@cache
def shaper(dialect: str | None) -> Shaper:
    return Shaper(dialect)


@lru_cache(maxsize=_CACHED_SHAPES)
def _shape_of(sql: str | None) -> Shape:
    if sql is None or sql.endswith("..."):
        return CUT_OFF
    digest = blake2b(sql.encode(errors="replace"), digest_size=8).digest()
    if _BACKUP.match(sql) or _ROUTINE.match(sql):
        return Shape("", Role.NOTHING, digest)
    if ";" in re.sub('"[^"]*"|`[^`]*`', "", sql) and not sql.startswith("DO $$"):
        return Shape(sql, Role.SCRIPT, digest)
    if wrapper := _WRAPPER.match(sql):
        return _shape_of(sql[wrapper.end() :])
    if _SETS_NAMES.match(sql):
        return Shape(sql, Role.SESSION, digest)
    return Shape(sql, Role.NOTHING if _MOVES_NOTHING.match(sql) else Role.DATA, digest)


def _with_positions(clause: str) -> str:
    """Keeps the numbers that are whole items of the clause, and not a function's arguments."""

    def restored(number: re.Match[str]) -> str:
        before = clause[: number.start(2)]
        depth = before.count("(") - before.count(")") - clause.upper().startswith("DISTINCT")
        return number[1] + number[2] if depth == 0 else number[0]

    return _POSITION.sub(restored, clause[:2000]) + clause[2000:]

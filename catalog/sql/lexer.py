"""Cuts a script into tokens. Unlike the parser's tokenizer, it reads any text to its end."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

_BACKSLASHES = ("bigquery", "clickhouse", "databricks", "hive", "mysql", "snowflake", "spark")
_NESTED_COMMENTS = ("postgres", "tsql", "duckdb", "spark", "databricks")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_END_OF_ROWS = re.compile(r"^\\\.[ \t\r]*$", re.MULTILINE)
_ENDS_A_LINE = re.compile(r";[ \t\r]*\n")
_AFTER_A_STRING = re.compile(r"[\s;,)+|:\]]|\Z")
_FROM_STDIN = re.compile(r"\\?copy\s[^;]*?\bfrom\s+stdin\b", re.IGNORECASE)
# Lines that are for the client, and not for the server.
_CLIENT = (
    r"(?P<batch>(?:GO(?:[ \t]+\d+)?[ \t]*;?[ \t]*(?:--[^\n]*)?|/)(?=[ \t\r]*(?:\n|\Z)))"
    r"|DELIMITER[ \t]+(?P<delimiter>[^\s'\"]+)(?=[ \t\r]*(?:\n|\Z))"
    r"|(?P<client>(?:\\[a-z!]|:(?:setvar|r|on[ \t]+error|connect)\b"
    r"|!(?:set|define|source|print)\b)[^\n]*)"
)


class Kind(Enum):
    WORD = auto()
    QUOTED = auto()  # a name
    STRING = auto()
    SYMBOL = auto()
    END = auto()  # of a statement
    BATCH = auto()  # `GO`, or the client's delimiter: it ends all that is open
    CLIENT = auto()  # a whole line, such as psql's `\copy`


class Token(NamedTuple):
    kind: Kind
    key: str  # a word in upper case, or a symbol; empty for names, strings and lines
    start: int
    end: int


def tokens_of(sql: str, dialect: str | None) -> Iterator[Token]:
    """Comments are left out."""
    pattern, at, delimiter, first = _pattern(dialect, ";"), 0, ";", None
    last = Token(Kind.BATCH, "", 0, 0)
    while found := pattern.search(sql, at):
        group = found.lastgroup or ""
        start, at = found.span(group)
        kind, key = Kind.SYMBOL, found[group].upper()
        match group:
            case "word":  # `t.end` is a name
                kind, key = (Kind.QUOTED, "") if last.key == "." else (Kind.WORD, key)
            case "comment":
                continue
            case "opening":
                if (closed := _comment_end(sql, at, dialect in _NESTED_COMMENTS)) is not None:
                    at = closed
                    continue
                at = len(sql)
            case "string" if _is_stray(sql, start, at):
                key, at = "'", start + 1
            case "dollars":
                closed = sql.find(found[group], at)
                kind, key, at = Kind.STRING, "", len(sql) if closed < 0 else closed + len(key)
            case "string" | "quoted" | "client":
                kind, key = Kind[group.upper()], ""
            case "sends":
                kind, key = Kind.CLIENT, ""
            case "batch" if key == "/" and dialect != "oracle" and last.kind is not Kind.END:
                pass
            case "batch" | "delimiter":
                delimiter = found["delimiter"] or delimiter
                kind, key, pattern = Kind.BATCH, "", _pattern(dialect, delimiter)
                start = found.start()
            case "end":
                kind, key = (Kind.END, ";") if key == ";" else (Kind.BATCH, "")
        yield (last := Token(kind, key, start, at))
        first = start if first is None else first
        if kind in (Kind.END, Kind.BATCH, Kind.CLIENT):
            if _FROM_STDIN.match(sql, first, at) and (rows := _END_OF_ROWS.search(sql, at)):
                at = rows.end()
            first = None


def unquoted(literal: str) -> str:
    """The text of a string, in any kind of quotes."""
    opening = re.match(r"(\w*)(\$\w*\$|'''(?=[^'].*'''\Z)|\"\"\"|['\"])", literal, re.DOTALL)
    assert opening is not None
    quote, text = opening[2], literal[opening.end() :].removesuffix(opening[2])
    if len(quote) == 1:
        text = text.replace(quote * 2, quote).replace(f"\\{quote}", quote)
    return text


@cache
def _pattern(dialect: str | None, delimiter: str) -> re.Pattern[str]:
    escaped = r"'(?:[^'\\]++|\\.|'')*+'"
    strings = [f"E{escaped}", "N?" + (escaped if dialect in _BACKSLASHES else "'(?:[^']++|'')*+'")]
    names, comments = [r'"(?:[^"]++|"")*+"', r"`[^`\n]*+`"], ["--"]
    if dialect == "bigquery":
        strings = [r"R?'''.*?'''", r'R?""".*?"""', *strings]
    if dialect in ("bigquery", "mysql", "spark", "databricks", "hive"):
        strings.append(escaped.replace("'", '"'))
    if dialect in ("tsql", "sqlite"):
        names.append(r"\[[^\]\n]{0,255}+\]")
    comments += ["#"] * (dialect in ("mysql", "bigquery", "clickhouse"))
    comments += ["(?<!:)//"] * (dialect == "snowflake")
    ending = re.escape(delimiter)
    letter = r"[\w$#@]" if dialect == "tsql" else rf"(?:(?!{ending})[\w$])"
    parts = (
        rf"^[ \t]*+(?:{_CLIENT})",
        rf"(?P<comment>(?:{'|'.join(comments)})[^\n]*+)",
        rf"(?P<end>{ending}|;)",
        r"(?P<sends>\\g(?:set|exec|x)?\b[^\n]*)",  # psql's other ways to end a statement
        r"(?P<opening>/\*)",
        rf"(?P<string>{'|'.join(strings)})",
        rf"(?P<quoted>{'|'.join(names)})",
        *([r"(?P<dollars>\$(?:[^\W\d]\w*+)?\$)"] * (dialect not in ("tsql", "mysql"))),
        rf"(?P<word>[@#]{{0,2}}\w{letter}*+)",
        r"(?P<symbol>:=|::|<<|>>|\S)",
    )
    return re.compile("|".join(parts), re.IGNORECASE | re.MULTILINE | re.DOTALL)


def _comment_end(sql: str, at: int, nests: bool) -> int | None:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(sql, at):
        depth += -1 if edge[0] == "*/" else nests
        if not depth:
            return edge.end()
    return None


def _is_stray(sql: str, start: int, end: int) -> bool:
    """A quote that was never closed runs past its statement, to where another string starts."""
    return bool(_ENDS_A_LINE.search(sql, start, end)) and not _AFTER_A_STRING.match(sql, end)

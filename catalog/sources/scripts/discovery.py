"""Finds the SQL scripts in a repository, and their likely dialect."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from catalog.sources.discovery import Found, Repository
from catalog.sources.scripts.reader import SUFFIXES

# What one dialect has, and the others lack or seldom use.
_SIGNS = {
    "postgres": r"\b(?:plpgsql|search_path|bigserial|serial(?= +(?:primary|not))|jsonb|bytea|"
    r"create extension|on conflict|owner to)\b|^\\\w+",
    "mysql": r"\b(?:auto_increment|engine ?= ?innodb|on duplicate key)\b|^delimiter ",
    "tsql": r"^go\b *\r?$|\b(?:nvarchar|set nocount|nolock|dbo(?=\]?\.))\b",
    "snowflake": r"\b(?:lateral flatten|use warehouse|transient|timestamp_[nl]tz|iff(?=\())\b",
    "bigquery": r"`[\w-]+\.\w+\.\w+`|\b(?:int64|float64|safe_cast|safe_divide)\b",
    "databricks": r"\b(?:using delta|zorder by)\b",
    "hive": r"\b(?:stored as|row format)\b",
    "redshift": r"\b(?:distkey|sortkey|diststyle)\b",
    "duckdb": r"\bread_(?:parquet|csv|csv_auto|json_auto)\b",
    "oracle": r"\b(?:varchar2|connect by prior)\b",
}
_PATTERNS = {
    name: re.compile(signs, re.IGNORECASE | re.MULTILINE) for name, signs in _SIGNS.items()
}
_COMMENT = re.compile(r"--.*|/\*(?s:.*?)\*/")
_CONFIGURED = re.compile(r"^dialect *= *(\w+)", re.MULTILINE)


def discover(repository: Repository) -> Iterator[Found]:
    projects = [each.parent for each in repository.files("dbt_project.yml")]
    scripts = [
        each for each in repository.files(*SUFFIXES) if not any(map(each.is_relative_to, projects))
    ]
    signs = {each: _signs_in(repository.head(each)) for each in scripts}

    def dialects(files: list[Path]) -> Counter[str]:
        return Counter(signs[each][0] for each in files if signs[each])

    def is_whole(folder: Path, files: list[Path]) -> bool:
        return len(dialects(files)) < 2 or any(each.parent == folder for each in files)

    for place, files in repository.places(scripts, is_whole):
        votes, dialect = dialects(files).most_common(), _configured(place, repository)
        if dialect:
            why = "is that of .sqlfluff"
        elif votes:
            dialect = votes[0][0]
            file = next(each for each in files if signs[each][:1] == (dialect,))
            why = f"is a guess, from '{signs[file][1]}' in {file.name}"
            why += "".join(f"; {count} look like {other}" for other, count in votes[1:])
        elif (dialect := repository.platform) in _SIGNS:
            why = "is a guess, from the other sources"
        elif usual := dialects(scripts).most_common(1):
            dialect, why = usual[0][0], "is a guess, from the other scripts"
        else:
            dialect, why = None, "could not be told: add `dialect:`"
        settings = {"sql": place} | ({"dialect": dialect} if dialect else {})
        yield Found(settings, f"SQL scripts: {len(files)}. The dialect {why}.", platform=dialect)


def _signs_in(text: str) -> tuple[str, ...]:
    """The dialect with the most different signs, and one of them; empty if there is none."""
    code = _COMMENT.sub("", text)
    found = {name: {it.strip().lower() for it in p.findall(code)} for name, p in _PATTERNS.items()}
    best = max(found, key=lambda name: len(found[name]))
    return (best, min(found[best])) if found[best] else ()


def _configured(place: Path, repository: Repository) -> str | None:
    files = (each for each in repository.files(".sqlfluff") if place.is_relative_to(each.parent))
    named = [it[1] for each in files if (it := _CONFIGURED.search(repository.head(each)))]
    return named[-1] if named and named[-1] in _SIGNS else None

"""Finds servers' logs and exports of query history in a repository."""

import re
from collections.abc import Iterator
from pathlib import Path

from catalog.sources.discovery import Found, Repository
from catalog.sources.query_history.exports import COLUMNS, DIALECTS

_ENDINGS = (".log", ".csv", ".json", ".jsonl", ".ndjson", ".gz", *(f".log.{n}" for n in range(10)))
_POSTGRES = re.compile(
    r'LOG:  (?:duration: \S+ ms  )?(?:statement:|execute)|,LOG,00000,|"error_severity":'
)
_MYSQL = re.compile(r"\nTime\s+Id Command\s+Argument|\t *\d+ Query\t")
_STATEMENT = re.compile(r"\b(?:select|insert into|merge into|create table)\s", re.IGNORECASE)
_UNKNOWN_DIALECT = ""


def discover(repository: Repository) -> Iterator[Found]:
    dialects = {each: _dialect(repository.head(each)) for each in repository.files(*_ENDINGS)}
    logs = [each for each, dialect in dialects.items() if dialect is not None]

    def is_whole(folder: Path, files: list[Path]) -> bool:
        """The reader takes all of a folder's files, and none of its folders."""
        is_alike = len({(each.parent, dialects[each]) for each in files}) == 1
        return is_alike and folder != repository.root and repository.holds_only(folder, files, "")

    for place, files in repository.places(logs, is_whole):
        if dialect := dialects[files[0]]:
            yield Found({"query_log": place, "dialect": dialect}, f"Query history of {dialect}.")
        elif dialect := repository.platform:
            note = "Query history. The dialect is a guess, from the other sources."
            yield Found({"query_log": place, "dialect": dialect}, note)
        else:
            yield Found({"query_log": place}, "Query history.", "add its `dialect:`")


def _dialect(head: str) -> str | None:
    """None if the file is no history."""
    if _POSTGRES.search(head) or _MYSQL.search(head):
        return "postgres" if _POSTGRES.search(head) else "mysql"
    first = head.partition("\n")[0].lower()
    names = set(re.findall(r'"(\w+)"\s*:' if first.startswith("{") else r"\w+", first))
    if all(names.intersection(COLUMNS[each]) for each in ("text", "time")) and _STATEMENT.search(
        head
    ):
        return next((DIALECTS[each] for each in DIALECTS if each in names), _UNKNOWN_DIALECT)
    return None

"""Detects the format of logs and exports, and reads them into a source's tally."""

import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterable
from hashlib import blake2b, file_digest
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.errors import BadInput
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.sources.interface import Context
from catalog.sources.query_history import exports, mysql_log, postgres_log
from catalog.sources.query_history.claims import claims_of
from catalog.sources.query_history.executions import Execution, LogFile
from catalog.sources.query_history.fields import csv_rows
from catalog.sources.query_history.tally import Tally
from catalog.sql.parse import known_dialect

_SNIFFED_LINES = 200
_JSON_ARRAY = re.compile(r"\[\s*(?:[{\]]|$)")


def read_logs(
    path: Path, dialect: str | None, ignored: Collection[str], context: Context
) -> Claims:
    """All that the source has seen so far, with what is new in a file or a folder of them."""
    dialect = dialect and known_dialect(dialect)
    tally, read = Tally(context.state, context.version), []
    each = path
    try:
        for each in _files(path):
            read.append(digest := f"{dialect} {_digest(each)}")
            if digest not in tally.state.files:
                _read(each, LogFile(each.name, dialect), tally)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInput("this gzip file is damaged or cut short", file=each) from None
    except OSError as error:
        raise BadInput(f"it cannot be read: {error.strerror}", file=each) from None
    tally.state.files = read
    units, usage = claims_of(tally.state, context.host, ignored)
    return Claims("query_log", units, state=tally.stored(), usage=usage)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [each for each in path.iterdir() if each.is_file() and each.name[0] not in "._"]
    if not found:
        raise BadInput("this folder has no files", file=path)
    return sorted(found, key=lambda each: (each.stat().st_mtime_ns, each.name))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, lambda: blake2b(digest_size=12)).hexdigest()


def _read(path: Path, file: LogFile, tally: Tally) -> None:
    with path.open("rb") as raw:
        start = raw.peek(4)[:4]
        if start == b"PAR1":
            tally.read(exports.executions(exports.parquet_rows(path, file), file), file)
        else:
            content = gzip.GzipFile(fileobj=raw) if start.startswith(b"\x1f\x8b") else raw
            # A server logs whatever bytes its clients send, mostly in literals.
            encoding = json.detect_encoding(content.peek(4)[:4].replace(b"\0\0", b"  "))
            with TextIOWrapper(content, encoding, errors="replace", newline="\n") as lines:
                tally.read(_executions(lines, file), file)
    state = tally.state
    if file.only_slow is not None:
        state.only_slow = file.only_slow and state.only_slow is not False
    state.damage.pop(file.name, None)
    if damage := file.damage.lines:
        cause = f"{damage:,} of its entries, the first on this line, are damaged or cut short"
        state.damage[file.name] = Finding(
            FindingCode.INCOMPLETE_HISTORY,
            Severity.WARNING,
            cause,
            None,
            file.name,
            file.damage.first,
        )


def _executions(lines: Iterable[str], file: LogFile) -> Iterable[Execution]:
    lines = iter(lines)
    head = list(islice(lines, _SNIFFED_LINES))
    lines = chain(head, lines)
    for line in head:
        start = line[:2000].lstrip()
        if start.startswith("{") and '"error_severity":' in line:
            entries = postgres_log.json_entries
        elif start.startswith('{"') or (line is head[0] and _JSON_ARRAY.match(start)):
            return exports.executions(exports.json_rows(lines, file), file)
        elif line is head[0] and (delimiter := exports.delimiter_of(start)):
            return exports.executions(csv_rows(lines, file, delimiter), file)
        elif mysql_log.ENTRY.match(line) or mysql_log.BANNER.match(start):
            file.dialect = file.dialect or "mysql"
            return mysql_log.executions(lines, file)
        elif postgres_log.CSV_LINE.match(start):
            entries = postgres_log.csv_entries
        elif postgres_log.is_stderr_line(start):
            entries = postgres_log.stderr_entries
        else:
            continue
        file.dialect = file.dialect or "postgres"
        return postgres_log.executions(entries(lines, file), file)
    return exports.executions(csv_rows(lines, file), file)

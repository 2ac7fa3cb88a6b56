"""PostgreSQL's server log, as stderr, csvlog or jsonlog."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import DecodeError, Struct, json

from catalog.sources.query_history.executions import Client, Execution, LogFile
from catalog.sources.query_history.fields import TIME, csv_rows, parse_time
from catalog.sources.query_history.shapes import shaper

_FIELDS = ("DETAIL", "HINT", "CONTEXT", "STATEMENT", "QUERY", "LOCATION")  # of the entry before
_SEVERITIES = "|".join(["LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG", *_FIELDS])
_SEVERITY = re.compile(rf"(?<![A-Z])({_SEVERITIES}):  (?:[0-9A-Z]{{5}}: )?")
CSV_LINE = re.compile(rf'"?{TIME}"?,(?:(?:"[^"]*"|[^,"]*),){{2}}"?\d+"?,')

_STATEMENT = re.compile(
    r"(?:duration: (\d+)\.\d+ ms  )?(?:statement|execute (?!fetch from )[^:\n]*): "
)
_SLOW = 10  # milliseconds; any log of all statements has a quicker one
_PREFIX = re.compile(rf"(.*?)({TIME})(.*)")
_PROCESS = re.compile(r"\[(\d+)(?:-\d+)?\]")
_LOGIN_AT_DATABASE = re.compile(r"(?<![^\s:])([^\s:\[]+)@([^\s:@/,\[]+)")
_SETTING = re.compile(r"\b(user|db|database|app|application_name)=(.*?)(?=[, ]+\w+=| SSL |,?\s*$)")
_CSV_FIELDS = 23


class Entry(NamedTuple):
    time: str
    line: int
    process: str
    client: Client
    severity: str
    message: str
    detail: str = ""
    connection: str = ""
    statement: str = ""  # that an error is about


class _JsonEntry(Struct):
    timestamp: str
    error_severity: str
    message: str = ""
    pid: int = 0
    user: str = ""
    dbname: str = ""
    application_name: str = ""
    detail: str = ""
    session_id: str = ""
    statement: str = ""


def executions(entries: Iterable[Entry], file: LogFile) -> Iterator[Execution]:
    """A statement is logged before it runs, so is held until its process logs no error for it."""
    shape, running = shaper(file.dialect).shape, dict[str, Execution]()
    quickest = None
    for time, line, process, client, severity, message, detail, connection, failed in entries:
        if severity in ("ERROR", "FATAL") and process in running:
            # A statement that cannot be parsed was never logged, and is not the one that is held.
            is_held = failed.strip() == running[process].text.strip()
            if is_held or (severity == "ERROR" and not failed):
                del running[process]
        if severity != "LOG":
            continue
        found = _STATEMENT.match(message)
        if not (found or message.startswith(("connection authorized: ", "disconnection: "))):
            if message.startswith("duration: ") and process in running:
                yield running.pop(process)
            continue
        if process in running:
            yield running.pop(process)
        if (moment := parse_time(time)) is None:
            file.damage.note(line)
        elif not found:
            opened = _client_in(message) if message.startswith("connection") else Client()
            yield Execution(moment, line, process, opened, connection=connection)
        elif not (text := message[found.end() :])[:8].upper().startswith("PREPARE "):
            text = detail.removeprefix("prepare: ") if detail.startswith("prepare: ") else text
            run = Execution(moment, line, process, client, shape(text), text, "", connection)
            if text.lstrip()[:6].upper() == "SELECT":
                quickest = min(_SLOW if quickest is None else quickest, int(found[1] or 0))
            if found[1]:  # It has finished.
                yield run
            else:
                running[process] = run
    yield from running.values()
    file.only_slow = None if quickest is None else quickest == _SLOW


def is_stderr_line(line: str) -> bool:
    severity = _SEVERITY.search(line)
    return bool(severity and _PREFIX.match(line, 0, severity.start()))


def stderr_entries(lines: Iterable[str], file: LogFile) -> Iterator[Entry]:
    """Any `log_line_prefix` with a time will do. A message's later lines start with a tab."""
    held: Entry | None = None
    for number, text in _joined(lines, file):
        severity = _SEVERITY.search(text, 0, 500)
        prefix = severity and _PREFIX.match(text, 0, severity.start())
        if not (severity and prefix):
            file.damage.note(number)
            continue
        message = text[severity.end() :]
        if held and severity[1] in _FIELDS:
            if severity[1] == "DETAIL":
                held = held._replace(detail=message)
            elif severity[1] == "STATEMENT":
                held = held._replace(statement=message)
            continue
        if held:
            yield held
        process, client = _sender(prefix[1] + prefix[3])
        connection = f"{client.login}@{client.database}" if client.login else ""
        held = Entry(prefix[2], number, process, client, severity[1], message, "", connection)
    if held:
        yield held


def csv_entries(lines: Iterable[str], file: LogFile) -> Iterator[Entry]:
    for number, row in csv_rows(lines, file):
        if len(row) < _CSV_FIELDS:
            file.damage.note(number)
        else:
            client = Client(row[1], row[22], row[2])
            said = row[11], row[13], row[14], row[5], row[19]
            yield Entry(row[0], number, row[3], client, *said)


def json_entries(lines: Iterable[str], file: LogFile) -> Iterator[Entry]:
    decode = json.Decoder(_JsonEntry).decode
    for number, line in enumerate(lines, 1):
        try:
            it = decode(line)
        except (DecodeError, RecursionError):
            if line.strip():
                file.damage.note(number)
            continue
        client = Client(it.user, it.application_name, it.dbname)
        said = it.error_severity, it.message, it.detail, it.session_id, it.statement
        yield Entry(it.timestamp, number, str(it.pid), client, *said)


def _joined(lines: Iterable[str], file: LogFile) -> Iterator[tuple[int, str]]:
    first, parts = 0, list[str]()
    for number, line in enumerate(lines, 1):
        if parts and line.startswith("\t"):
            parts.append(line[1:])
        elif line.strip():
            if parts:
                yield first, "".join(parts)
            first, parts = number, [line]
    if parts and parts[-1].endswith("\n"):
        yield first, "".join(parts)
    elif parts:  # The server may be writing it now.
        file.damage.note(first)


@lru_cache(maxsize=4096)
def _sender(prefix: str) -> tuple[str, Client]:
    process, client = _PROCESS.search(prefix), _client_in(prefix)
    if not client.login and (found := _LOGIN_AT_DATABASE.search(prefix)):
        client = Client(found[1], "", found[2])
    return process[1] if process else "", client


def _client_in(text: str) -> Client:
    said = {key: value for key, value in _SETTING.findall(text) if value != "[unknown]"}
    application = said.get("app") or said.get("application_name", "")
    return Client(said.get("user", ""), application, said.get("db") or said.get("database", ""))

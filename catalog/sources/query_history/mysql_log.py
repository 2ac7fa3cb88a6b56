"""The general query log of MySQL and MariaDB."""

import re
from collections.abc import Iterable, Iterator

from catalog.sources.query_history.executions import Client, Execution, LogFile
from catalog.sources.query_history.fields import TIME, parse_time
from catalog.sources.query_history.shapes import shaper

# MariaDB writes a short time, and only when it has changed.
ENTRY = re.compile(
    rf"(?:({TIME})|(\d\d)(\d\d)(\d\d) ([ \d]\d):(\d\d:\d\d)|\t)\t *(\d+) ([A-Z][A-Za-z ]*)\t"
)
BANNER = re.compile(
    r"(?>.*?, Version: ).* started with:\s*$|Tcp port: \d+ |Time\s+Id Command\s+Argument"
)
_CONNECT = re.compile(r"(.*)@[^\s@]*(?: as \S+)? on (\S*)")


def executions(lines: Iterable[str], file: LogFile) -> Iterator[Execution]:
    shape, moment = shaper(file.dialect).shape, None
    for line, entry, text in _entries(lines, file):
        full, year, month, day, hour, rest, session, command = entry.groups()
        if full or year:
            moment = parse_time(full or f"20{year}-{month}-{day} {int(hour):02}:{rest}")
        if moment is None:
            file.damage.note(line)
        elif command in ("Query", "Execute", "Init DB"):
            text = f"USE `{text.strip()}`" if command == "Init DB" else text
            # MySQL logs what these prepare and run as entries of their own.
            if not text.lstrip()[:8].upper().startswith(("PREPARE ", "EXECUTE ")):
                yield Execution(moment, line, session, Client(), shape(text), text)
        elif command in ("Connect", "Change user") and (found := _CONNECT.match(text)):
            yield Execution(moment, line, session, Client(found[1], "", found[2]))
        elif command == "Quit":
            yield Execution(moment, line, session, Client())


def _entries(lines: Iterable[str], file: LogFile) -> Iterator[tuple[int, re.Match[str], str]]:
    """Nothing marks a statement's later lines."""
    first, held, parts = 0, None, list[str]()
    for number, line in enumerate(lines, 1):
        if (entry := ENTRY.match(line)) or BANNER.match(line):
            if held:
                yield first, held, "".join(parts)
            first, held, parts = number, entry, [line[entry.end() :]] if entry else []
        elif held:
            parts.append(line)
        elif line.strip():
            file.damage.note(number)
    if held and parts[-1].endswith("\n"):
        yield first, held, "".join(parts)
    elif held:  # The server may be writing it now.
        file.damage.note(first)

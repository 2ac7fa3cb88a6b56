"""Apple's export.xml as a stream of well-formed text."""

import io
import json
import re
from collections.abc import Iterator

from ingest_jobs.exports.archive import Member

ROOT = "<HealthData"
CHUNK = 2 << 20
_LONGEST_TAG = 8 << 20
_FIRST_ELEMENT = re.compile(r"<!--.*?-->|(<[A-Za-z_][\w:.-]*)", re.DOTALL)
# iOS 16 wrote the end of a WorkoutStatistics as a second startDate.
_SECOND_START = re.compile(r'(<WorkoutStatistics [^<>]*?startDate="[^"]*"[^<>]*? )startDate=')


def is_health_data(member: Member) -> bool:
    """The file's name is translated, so it is known by its start."""
    with member.open() as stream:
        head = stream.read(1 << 16).replace(b"\0", b"")
    return b"<!DOCTYPE HealthData" in head or ROOT.encode() in head


class Repaired:
    """Yields the text in chunks that end between tags, with every line where it was.

    The DTD is dropped unread, since some versions' is malformed. So no entity can be defined.
    """

    def __init__(self, member: Member) -> None:
        self.vertical_tabs = 0
        self.second_starts = 0
        self._member = member

    def __iter__(self) -> Iterator[str]:
        with self._member.open() as stream:
            buffered = io.BufferedReader(stream)  # type: ignore[type-var]
            try:
                text = io.TextIOWrapper(
                    buffered, json.detect_encoding(buffered.peek(4)), newline=""
                )
                pending = self._from_root(text.read(CHUNK))
                while more := text.read(CHUNK):
                    whole, bracket, rest = pending.rpartition("<")
                    if len(rest) > _LONGEST_TAG:
                        raise self._member.fault(f"A tag is longer than {_LONGEST_TAG >> 20} MB.")
                    yield self._repaired(whole)
                    pending = bracket + rest + more
            except UnicodeError as error:
                raise self._member.fault(f"Cannot be read as text: {error}.") from None
        yield self._repaired(pending)

    def _from_root(self, head: str) -> str:
        if not head.strip():
            raise self._member.fault("The file is empty.")
        first = next((match for match in _FIRST_ELEMENT.finditer(head) if match[1]), None)
        prolog = head[: first.start()] if first else head
        if "<!ENTITY" in prolog:
            raise self._member.fault("Declares XML entities, which are refused as unsafe.")
        if first is None or first[1] != ROOT:
            raise self._member.fault("This is not Apple Health data: it has no <HealthData>.")
        return "\n" * prolog.count("\n") + head[first.start() :]

    def _repaired(self, text: str) -> str:
        if "\v" in text:
            self.vertical_tabs += text.count("\v")
            text = text.replace("\v", " ")
        text, found = _SECOND_START.subn(r"\1endDate=", text)
        self.second_starts += found
        return text

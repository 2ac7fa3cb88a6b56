"""The text of a file whose format does not fix its encoding."""

import codecs
import re
from collections.abc import Iterator

from ingest_jobs.files.extract import OpenFile

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SAMPLE = 128
_NOT_ASCII = re.compile(rb"[^\x01-\x7f]")
# No Western word has four accents in a row. Offered other scripts, chardet misreads Western files.
_NOT_WESTERN = re.compile(rb"[\xa1-\xfe]{4}")


def encoding_of(file: OpenFile, *, whole: bool = True) -> str:
    """Judged where the file, or unless `whole` its first megabyte, stops being ASCII."""
    if file.options.encoding:
        return codecs.lookup(file.options.encoding).name
    if not (sample := _first_non_ascii(file, whole)):
        return "utf-8"
    from chardet import detect

    found = detect(sample, max_bytes=_SAMPLE, include_encodings=_ENCODINGS, no_match_encoding=None)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name.removesuffix("-sig")
    if encoding == "cp1252" and _NOT_WESTERN.search(sample):
        raise file.fault("This is not UTF-8 or Western text. Name its encoding with --encoding.")
    return encoding


def encoding_notes(file: OpenFile, encoding: str) -> list[str]:
    note = "Not UTF-8, so read as Windows-1252. If accents look wrong, pass --encoding."
    return [note] if encoding == "cp1252" and not file.options.encoding else []


def _first_non_ascii(file: OpenFile, whole: bool) -> bytes:
    with file.path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            if (b"\0" in chunk or not chunk.isascii()) and (found := _NOT_ASCII.search(chunk)):
                start = max(found.start() - 32, 0) // 4 * 4
                return (chunk + stream.read(2 * _SAMPLE))[start : start + 2 * _SAMPLE]
            if not whole:
                break
    return b""


def read_lines(file: OpenFile, encoding: str) -> Iterator[str]:
    """Each line with its own line end, less any byte-order mark."""
    with file.path.open(encoding=encoding, errors="surrogateescape", newline="") as stream:
        number = 1
        try:
            for line in stream:
                line.encode()  # fails on a byte that was escaped, and so gives its line
                yield line.lstrip("\ufeff") if number == 1 else line
                number += 1
        except UnicodeError:
            raise file.fault(
                f"These bytes are not {encoding} text. The file is cut short, mixes encodings, "
                "or needs another --encoding.",
                number,
            ) from None

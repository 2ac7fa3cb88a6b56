"""From a file's name and first bytes to its format, unpacking gzip on the way."""

import gzip
import re
import zlib
from dataclasses import replace
from pathlib import PurePath

from catalog.model.errors import LimitExceeded
from ingest_jobs.files.extract import OpenFile
from ingest_jobs.files.options import Format

SUFFIXES = {f".{format}": format for format in Format} | {
    ".txt": Format.CSV,
    ".tab": Format.TSV,
    ".xlsm": Format.XLSX,
    ".pq": Format.PARQUET,
    ".ndjson": Format.JSONL,
    ".geojsonl": Format.JSONL,
}

# Real tables pack 3 to 50 times, and a run of one byte 1,000 times.
MAX_EXPANSION = 200
ALWAYS_ALLOWED = 32 << 20

_GZIP = b"\x1f\x8b"
_ZIP = "a zip archive or an XLSX workbook"
_PARQUET = "a Parquet file"
_XML = "XML"
_JSON = "JSON"
_TEXT = r"(?:\xef\xbb\xbf)?\s*"
_SIGNATURES = {
    _ZIP: r"PK\x03\x04",
    _PARQUET: r"PAR1[\x00-\x1f]",
    "a gzip file inside a gzip file": r"\x1f\x8b",
    "an old (.xls) or password-protected Office file": r"\xd0\xcf\x11\xe0",
    "a PDF document": r"%PDF-",
    "an image": r"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a SQLite database": r"SQLite format 3\x00",
    "an archive of another kind than gzip": r"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|(?s:.{257})ustar",
    "a web page (HTML)": _TEXT + r"(?i:<!doctype html|<html|<table)",
    _XML: _TEXT + r"<(?:\?xml|gpx|!DOCTYPE)",
    _JSON: _TEXT + r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:',
}
_EXPECTED: dict[Format, set[str | None]] = {
    Format.XLSX: {_ZIP},
    Format.PARQUET: {_PARQUET},
    Format.GPX: {_XML, None},
    Format.CSV: {None},
    Format.TSV: {None},
    Format.JSON: {_JSON, None},
    Format.JSONL: {_JSON, None},
    Format.GEOJSON: {_JSON, None},
}


def without_gzip(name: str) -> PurePath:
    return PurePath(re.sub(r"(?i)\.gz(ip)?$", "", name))


def format_of(name: str) -> Format | None:
    return SUFFIXES.get(without_gzip(name).suffix.lower())


def unpack(file: OpenFile) -> OpenFile:
    """The file itself, or what it holds if it is gzip."""
    if file.head(2) != _GZIP:
        return file
    target = file.scratch_file()
    packed_size = file.path.stat().st_size
    try:
        with gzip.open(file.path) as packed, target.open("wb") as unpacked:
            while chunk := packed.read(1 << 20):
                unpacked.write(chunk)
                check_expansion(file, packed_size, unpacked.tell())
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise file.fault(f"This gzip file is cut short or damaged ({error}).") from None
    return replace(file, path=target)


def check_expansion(file: OpenFile, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_ALLOWED, packed * MAX_EXPANSION):
        raise LimitExceeded(
            f"{file.name}: Unpacks to more than {MAX_EXPANSION} times its size, as a "
            "decompression bomb does. If you trust it, save it uncompressed and load that."
        )


def checked_format(file: OpenFile) -> Format:
    """The format that the user or the name gives, provided that the bytes agree."""
    format = file.options.format or format_of(file.name)
    if format is None:
        raise file.fault(
            f"The name does not say what format this is. Pass --format: {', '.join(Format)}."
        )
    format = Format(format)
    head = file.head(4096).decode("latin-1")
    if not head:
        raise file.fault("The file is empty.")
    found = next((kind for kind, start in _SIGNATURES.items() if re.match(start, head)), None)
    if found not in _EXPECTED[format]:
        content = f"It looks like {found}" if found else "It does not begin like one"
        raise file.fault(
            f"This is not {format.upper()}. {content}. "
            "Export it again, or pass --format if only its name is wrong."
        )
    return format

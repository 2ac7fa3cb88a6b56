"""Finds the files that a contract names, and reads them into the warehouse's scratch space."""

import glob
import re
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from catalog.model.errors import BadInput
from catalog.model.secrets import redact
from catalog.olc.mesh import LoadedContract
from catalog.olc.placeholders import unfilled
from ingest_jobs.causes import BadContent, edited
from ingest_jobs.contracts import casts, stored
from ingest_jobs.contracts.dialects import for_duckdb
from ingest_jobs.contracts.engine import Schema
from ingest_jobs.contracts.expressions import column, select
from ingest_jobs.contracts.frames import POSITION, SOURCE, is_hidden
from ingest_jobs.entries import FileInput
from ingest_jobs.files import DateOrder, Extract, Format, ReadOptions, find_files, read_file
from ingest_jobs.files.content import format_of
from ingest_jobs.files.discovery import natural_order
from ingest_jobs.files.extract import Field
from ingest_jobs.sql import count_rows, literal, quote
from ingest_jobs.staging import StagedFile

_JSON = (Format.JSON, Format.JSONL, Format.GEOJSON)
_DELIMITED = (Format.CSV, Format.TSV)
# A contract's word for a format → the formats of the files that it covers.
FORMATS: Mapping[str, Sequence[Format]] = {
    **{str(each): (each,) for each in Format},
    **dict.fromkeys(("csv", "tsv"), _DELIMITED),
    **dict.fromkeys(("json", "jsonl", "ndjson"), _JSON),
    "excel": (Format.XLSX,),
}
# A key of `source.options`, without case or underscores → the ReadOptions field that it sets.
# None is for Spark's ways to ask for what the readers do anyway.
SOURCE_OPTIONS = {
    **dict.fromkeys(("delimiter", "sep", "separator"), "delimiter"),
    **dict.fromkeys(("encoding", "charset"), "encoding"),
    **dict.fromkeys(("header", "hasheader", "headerrow"), "header_row"),
    **dict.fromkeys(("nullvalue", "nullvalues", "nulls"), "nulls"),
    **dict.fromkeys(("sheet", "sheetname"), "sheet"),
    "decimal": "decimal",
    "dateorder": "date_order",
    "records": "records",
    "ragged": "ragged",
    **dict.fromkeys(
        ("recursivefilelookup", "recursive", "multiline", "inferschema", "mergeschema")
    ),
}
_NO_HEADER = (
    "has no column that the contract names. If it has no header, set `source.options.header: "
    "false` and rename the columns"
)
_FLAG = re.compile(r"--(delimiter|encoding|header-row|decimal|date-order|sheet|records|ragged)\b")


@dataclass(frozen=True)
class KeptFile:
    """A file that an earlier run read, and where its bytes are now."""

    input: FileInput
    original: Path

    @property
    def source(self) -> str:
        return self.input.source

    @property
    def sha256(self) -> str:
        return self.input.sha256


@dataclass
class Loaded:
    """Files as one DuckDB query."""

    query: str = ""
    rows: int = 0
    empty_rows: int = 0
    notes: list[str] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)
    rows_by_file: list[int] = field(default_factory=list)
    filled: set[str] = field(default_factory=set)  # the columns that have a value, lower-cased


def locate(path: str, loaded: LoadedContract, root: Path, landing_root: Path | None) -> Path:
    """Where a contract's path is on this machine. Of several places, the first that exists."""
    landing = loaded.home.variables.get("landing_root", loaded.document) or "{landing_root}"
    landing = landing.rstrip("/")
    if landing_root and f"{path}/".startswith(f"{landing}/"):
        path, domain, system = path[len(landing) :].lstrip("/"), loaded.domain, loaded.system
        below = (f"{domain}/{system}", f"landing_{domain}/{system}", f"{system}", "")
        folders = [landing_root / each for each in below]
    else:
        path = path.removeprefix("file://")
        folders = [root, *loaded.path.absolute().parents[:3]]
    if unfilled(path) or "://" in path:
        cause = (
            f"has no value for {', '.join(unfilled(path))}" if unfilled(path) else "is not local"
        )
        raise BadInput(f"{redact(path)} {cause}. Use --landing-root FOLDER or --set NAME=VALUE")
    places = [folder / Path(path).expanduser() for folder in folders]
    return next((each for each in places if exists(each)), places[0 if not landing_root else -1])


def files_at(
    place: Path, format_: str | None, pattern: str | None
) -> tuple[list[Path], list[Path]]:
    """The files to read, and those in a folder that are not, being of another format."""
    if place.is_dir() and not any(
        each.is_file() and each.name[0] not in "._" for each in place.rglob("*")
    ):
        return [], []
    found = find_files([place])
    if not place.is_dir():
        return found.files, found.passed_over
    named = [
        each
        for each in (*found.files, *found.passed_over)
        if not each.name.startswith("_")  # such as Spark's _SUCCESS
        and (not pattern or fnmatch(each.name, pattern) or each.match(pattern))
    ]
    covered = FORMATS.get(format_ or "", tuple(Format))
    data = set(found.files)
    wanted = {each for each in named if each in data and format_of(each.name) in covered}
    return sorted(wanted, key=natural_order), [each for each in named if each not in wanted]


def read_options(
    given: Mapping[str, Any], text_columns: Sequence[str], *, all_text: bool
) -> ReadOptions:
    settings: dict[str, Any] = {}
    for key, value in given.items():
        match SOURCE_OPTIONS.get(key.lower().replace("_", "")):
            case "header_row" if str(value).lower() in ("true", "false"):
                settings["header_row"] = None if str(value).lower() == "true" else 0
            case "header_row" if not str(value).isdigit():
                raise BadInput(f"`{key}` takes true, false or a line number")
            case "header_row":
                settings["header_row"] = int(value)
            case "ragged":
                settings["ragged"] = str(value).lower() == "true"
            case "nulls":
                settings["nulls"] = tuple(map(str, value if isinstance(value, list) else [value]))
            case "date_order" if value not in tuple(DateOrder):
                raise BadInput(f"`{key}` takes dmy or mdy")
            case str(name):
                settings[name] = "\t" if value in ("\\t", "tab") else str(value)
    return ReadOptions(all_text=all_text, text_columns=tuple(text_columns), **settings)


def load(
    db: DuckDBPyConnection,
    files: Sequence[StagedFile | KeptFile],
    options: ReadOptions,
    format_: str | None,
    *,
    numbered: bool = False,
    secret: Collection[str] = (),
    is_header: Callable[[Sequence[str]], bool] | None = None,
    declared: Mapping[str, casts.Type | None],
) -> Loaded:
    """All rows, each with its file. Files of one shape share a temporary table.

    A note on a column may quote its values, so there are none on those that are `secret`.
    A file whose column names fail `is_header` is refused, since they may be a row's values.
    """
    loaded = Loaded()
    tables: dict[tuple[tuple[str, str], ...], str] = {}
    names: dict[str, str] = {}
    for file in files:
        file_name, before = Path(file.source).name, loaded.rows
        unknown = format_ in FORMATS and not format_of(file_name)
        chosen = replace(options, format=FORMATS[format_ or ""][0]) if unknown else options
        with _read(db, file, chosen) as extracts:
            for found in extracts:
                extract = replace(found, fields=[_for(declared, each) for each in found.fields])
                for name in filter(is_hidden, (each.name for each in extract.fields)):
                    raise BadInput(f"the column name {name} is reserved", file=file.source)
                if is_header and not is_header([each.name for each in extract.fields]):
                    raise BadInput(_NO_HEADER, file=file.source)
                _refuse_repeats(extract, secret if is_header else (), declared, file.source)
                names |= {
                    each.name.lower(): names.get(each.name.lower(), each.name)
                    for each in extract.fields
                }
                shape = tuple(
                    (each.name, each.type) for each in extract.fields if not each.is_empty
                )
                rows = _rows(extract, file, loaded.rows if numbered else None)
                if shape in tables:
                    db.execute(f"INSERT INTO {tables[shape]} {rows}")
                else:
                    tables[shape] = f"__file_{uuid.uuid4().hex}"
                    db.execute(f"CREATE TEMP TABLE {tables[shape]} AS {rows}")
                loaded.rows += extract.rows or 0
                loaded.empty_rows += extract.empty_rows
                hidden = {each.note for each in extract.fields if each.name.lower() in secret}
                notes = (note for note in extract.notes if note not in hidden)
                loaded.notes += [f"{file_name}: " + edited(note, _reworded) for note in notes]
        loaded.rows_by_file.append(loaded.rows - before)
    loaded.hashes = [file.sha256 for file in files]
    loaded.filled = {name.lower() for shape in tables for name, _ in shape}
    loaded.query = _united(
        db, list(tables.values()), [*names.values(), SOURCE, *[POSITION][:numbered]]
    )
    return loaded


def _refuse_repeats(
    extract: Extract, secret: Collection[str], declared: Collection[str], source: str
) -> None:
    """The reader numbers a repeated name, and that column would be stored with no mask."""
    names = [each.name.lower() for each in extract.fields]
    for name in names:
        first, _, number = name.rpartition("_")
        if number.isdigit() and first in secret and first in names and name not in declared:
            raise BadInput(f"has {first} twice. Declare the other one, as {name}", file=source)


@contextmanager
def _read(
    db: DuckDBPyConnection, file: StagedFile | KeptFile, options: ReadOptions
) -> Iterator[list[Extract]]:
    try:
        with read_file(db, file.original, options, name=file.source) as extracts:
            yield extracts
    except BadContent as error:
        raise BadContent(edited(error.cause, _reworded), file=error.file, line=error.line) from None


def _reworded(message: str) -> str:
    """A reader suggests the flags of `lineage ingest`, for which a contract has settings."""
    message = message.replace("--format", "`source.format`")
    return _FLAG.sub(lambda flag: f"`source.options.{flag[1].replace('-', '_')}`", message)


def _for(declared: Mapping[str, casts.Type | None], found: Field) -> Field:
    """A column in the form from which its declared type can be had without a change of meaning."""
    want = declared.get(found.name.lower())
    if want == casts.DATE and found.type == "TIMESTAMP WITH TIME ZONE":  # the day as written
        return replace(found, type="VARCHAR", value=found.text)
    if want and want != casts.TEXT and found.respelled:
        return replace(found, value=found.respelled)
    return found


def _rows(extract: Extract, file: StagedFile | KeptFile, offset: int | None) -> str:
    """A column with no value is left out, so that its lack of a type does not make others text."""
    source = f"{file.source}!{extract.sheet}" if extract.sheet else file.source
    items = [quote(each.name) for each in extract.fields if not each.is_empty]
    items.append(f"{literal(source)} AS {SOURCE}")
    if offset is not None:
        items.append(f"{offset} + row_number() OVER () AS {POSITION}")
    return f"SELECT {', '.join(items)} FROM ({extract.sql})"


def _united(db: DuckDBPyConnection, tables: Sequence[str], names: Sequence[str]) -> str:
    schemas = [{n.lower(): t for n, t in stored.described(db, each).items()} for each in tables]
    types = {
        name: casts.common({casts.portable(s[name.lower()]) for s in schemas if name.lower() in s})
        for name in names
    }
    for table, schema in zip(tables, schemas, strict=True):
        types |= dict.fromkeys(_rounded(db, table, schema, types), casts.TEXT)
    branches = []
    for table, schema in zip(tables, schemas, strict=True):
        values = {
            name: casts.converted(column(name), casts.portable(schema[name.lower()]), want)
            if name.lower() in schema
            else casts.null(want)
            for name, want in types.items()
        }
        rows = stored.with_portable_types(db, f"SELECT * FROM {table}")
        branches.append(f"(WITH file AS ({rows}) {for_duckdb(select(values, 'file'))})")
    return " UNION ALL ".join(branches)


def _rounded(
    db: DuckDBPyConnection, table: str, schema: Schema, types: Mapping[str, casts.Type]
) -> Iterator[str]:
    """The columns that other files would make doubles, and that have a value too long for one."""
    for name, want in types.items():
        have = casts.portable(schema.get(name.lower(), want))
        if want == casts.DOUBLE and have != want:
            same = for_duckdb(casts.survives(column(name), have, want))
            if count_rows(db, f"{table} WHERE NOT ({same})"):
                yield name


def exists(place: Path) -> bool:
    return place.exists() or any(glob.iglob(str(place), recursive=True))  # noqa: PTH207

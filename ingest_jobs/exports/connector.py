"""What a connector is: which files it reads, and into which tables."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from ingest_jobs.exports.archive import Member

Type = Literal["timestamp", "date", "us_date", "integer", "number", "boolean"]

# Columns that every row carries through dlt, whose rules let `_dlt` columns pass.
ID, PARENT_ID, LIST_INDEX = "_dlt_id", "_dlt_parent_id", "_dlt_list_idx"
KEY, HASH, MEMBER = "_dlt_key", "_dlt_hash", "_dlt_member"
VARIANT = "__v_"  # as in `ms_played__v_text`, where dlt puts a value of another type


@dataclass(frozen=True)
class TableSpec:
    """A table, and how to know a row of it in another export. With no `key`, by all its values."""

    name: str
    key: Sequence[str] = ()
    mutable: bool = False  # a later export may bring new values for the same key
    types: Mapping[str, Type] = field(default_factory=dict)  # any other column is text
    required: Sequence[str] = ()  # a file without these columns is not what its name says


@dataclass(frozen=True)
class TextRows:
    """Flat rows of text, with columns named as in the file."""

    table: TableSpec
    values: pa.Table
    # For a reader that makes child tables itself: ID, and on a child PARENT_ID and LIST_INDEX.
    links: Mapping[str, Sequence[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class JsonRows:
    """Nested records, which dlt flattens."""

    table: TableSpec
    records: Sequence[Any]


@dataclass(frozen=True)
class Note:
    """Something about a file that the user should know."""

    text: str


Found = TextRows | JsonRows | Note
Reader = Callable[[Member, Path], Iterator[Found]]  # the path is a scratch folder


def original_name(member: Member) -> str:
    """Without the ` (1)` that a browser gives a second download."""
    return re.sub(r" ?\(\d+\)", "", member.path.name)


@dataclass(frozen=True)
class Connector:
    name: str
    title: str
    main_table: str  # under which a failed run is recorded
    expects: str  # for the message when an export has no file that `recognises` matches
    recognises: Callable[[Member], bool]
    reader_for: Callable[[Member], Reader | str]  # or why the file is not loaded
    identity: Callable[[Member], str] = original_name  # what an export has only one of
    is_huge: bool = False  # millions of short rows, to be written within a fixed memory
    dlt_flattens: bool = False  # its child tables come from JsonRows

    @property
    def schema(self) -> str:
        return f"s_{self.name}"


def is_named(member: Member, pattern: str) -> bool:
    return re.fullmatch(pattern, member.path.name, re.IGNORECASE) is not None

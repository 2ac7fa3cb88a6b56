"""A Substack publication's export: posts, subscribers, deliveries and opens."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from catalog.model.text import decode
from ingest_jobs.exports.archive import Member
from ingest_jobs.exports.connector import (
    Connector,
    Found,
    Reader,
    TableSpec,
    TextRows,
    Type,
    is_named,
)
from ingest_jobs.exports.tabular import read_csv
from ingest_jobs.names import snake_case

MAX_POST_BYTES = 32 << 20

POSTS = TableSpec(
    "posts",
    key=("post_number",),
    mutable=True,
    types={
        "post_number": "integer",
        "post_date": "timestamp",
        "is_published": "boolean",
        "email_sent_at": "timestamp",
        "inbox_sent_at": "timestamp",
    },
    required=("post_id",),
)
EMAILS = TableSpec(
    "emails",
    key=("email",),
    mutable=True,
    types={
        "active_subscription": "boolean",
        "email_disabled": "boolean",
        "expiry": "timestamp",
        "created_at": "timestamp",
        "first_payment_at": "timestamp",
    },
    required=("email",),
)
_EVENT_TYPES: dict[str, Type] = {
    "post_number": "integer",
    "timestamp": "timestamp",
    "active_subscription": "boolean",
}
DELIVERS = TableSpec(
    "post_delivers",
    key=("post_number", "timestamp", "email"),
    types=_EVENT_TYPES,
    required=("post_id", "timestamp"),
)
OPENS = replace(DELIVERS, name="post_opens")
BODIES = TableSpec("post_bodies", ("post_number",), mutable=True, types={"post_number": "integer"})

_TABLES = {
    r"posts\.csv": POSTS,
    r"email_list.*\.csv": EMAILS,
    r".*\.delivers\.csv": DELIVERS,
    r".*\.opens\.csv": OPENS,
}
_BODY = r"\d+\..*html"


def _read_table(table: TableSpec, member: Member, folder: Path) -> Iterator[Found]:
    for found in read_csv(table, member, folder):
        yield (
            replace(found, values=_numbered(found.values)) if isinstance(found, TextRows) else found
        )


def _numbered(rows: pa.Table) -> pa.Table:
    """Adds the number in `post_id`, by which the tables join: only some have the slug after it."""
    for label in rows.column_names:
        if snake_case(label) == "post_id":
            number = pc.replace_substring_regex(rows[label], r"^\s*(\d+)\..*", r"\1")
            return rows.append_column("post_number", number)
    return rows


def _read_body(member: Member, _: Path) -> Iterator[Found]:
    if member.size > MAX_POST_BYTES:
        raise member.fault(f"A post cannot be larger than {MAX_POST_BYTES >> 20} MB.")
    with member.open() as stream:
        html = decode(stream.read(), str(member))
    yield TextRows(BODIES, _numbered(pa.table({"post_id": [member.path.stem], "html": [html]})))


def _reader_for(member: Member) -> Reader | str:
    for pattern, table in _TABLES.items():
        if is_named(member, pattern):
            return partial(_read_table, table)
    if is_named(member, r".*\.csv"):
        name = snake_case(re.sub(r"^\d+\.", "post.", member.path.stem))
        return partial(_read_table, TableSpec(name))
    return _read_body if is_named(member, _BODY) else "neither a CSV file nor a post"


CONNECTOR = Connector(
    name="substack",
    title="Substack",
    main_table=POSTS.name,
    expects="posts.csv or email list",
    recognises=lambda member: is_named(member, "|".join(_TABLES)),
    reader_for=_reader_for,
)

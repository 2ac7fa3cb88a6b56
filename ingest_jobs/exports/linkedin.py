"""LinkedIn's data archive of CSV files, and its workbooks of content analytics."""

import re
from functools import partial

from ingest_jobs.exports.archive import Member
from ingest_jobs.exports.connector import Connector, Reader, TableSpec, is_named, original_name
from ingest_jobs.exports.linkedin_analytics import read_workbook
from ingest_jobs.exports.tabular import read_csv
from ingest_jobs.names import snake_case

CONNECTIONS = TableSpec(
    "connections",
    key=("url",),
    mutable=True,
    types={"connected_on": "date"},
    required=("first_name", "connected_on"),
)
# The names of people and the folder can change after a message is sent.
MESSAGES = TableSpec(
    "messages",
    key=("conversation_id", "date", "subject", "content"),
    types={"date": "timestamp"},
    required=("date", "content"),
)
_DATED = [
    TableSpec(name, types={"date": "timestamp"}) for name in ("shares", "comments", "reactions")
]
_TABLES = {table.name: table for table in (CONNECTIONS, MESSAGES, *_DATED)}
_USUAL = {*_TABLES, "profile", "positions", "education", "skills", "invitations", "registration"}
_WORKBOOK = r".*\.xlsx"


def _table_name(member: Member) -> str:
    """Without the member's number that newer archives append, or a browser's ` (1)`."""
    return snake_case(re.sub(r"(_\d+| \(\d+\))$", "", member.path.stem))


def _recognises(member: Member) -> bool:
    is_usual = is_named(member, r".*\.csv") and _table_name(member) in _USUAL
    return is_usual or is_named(member, _WORKBOOK)


def _reader_for(member: Member) -> Reader | str:
    if is_named(member, r".*\.csv"):
        name = _table_name(member)
        return partial(read_csv, _TABLES.get(name, TableSpec(name)))
    return read_workbook if is_named(member, _WORKBOOK) else "neither a CSV file nor a workbook"


CONNECTOR = Connector(
    name="linkedin",
    title="LinkedIn",
    main_table=CONNECTIONS.name,
    expects="Connections.csv, messages.csv, Profile.csv or analytics workbook",
    recognises=_recognises,
    reader_for=_reader_for,
    identity=lambda member: "analytics" if is_named(member, _WORKBOOK) else original_name(member),
)

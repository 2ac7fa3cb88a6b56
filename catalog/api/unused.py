"""What nothing reads."""

from catalog.api.fields import Connection
from catalog.api.records import Record
from catalog.questions import unused


class Unread(Record):
    record: unused.Unread


class Unused(Record):
    record: unused.Unused
    tables: Connection[Unread]
    columns: Connection[Unread]

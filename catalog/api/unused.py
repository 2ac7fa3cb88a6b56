"""What nothing reads."""

from catalog.api.fields import Connection
from catalog.api.records import Record, at
from catalog.questions import unused


class Unread(Record):
    record: unused.Unread


class Unused(Record):
    record: unused.Unused
    tables: Connection[Unread]
    columns: Connection[Unread]
    unused_tables: int = at(lambda it: _proved(it.tables), "How many of `tables` are not unknown.")
    unused_columns: int = at(lambda it: _proved(it.columns), "The same, of `columns`.")


def _proved(found: list[unused.Unread]) -> int:
    return sum(each.state is unused.Verdict.UNUSED for each in found)

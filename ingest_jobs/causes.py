"""Error messages and notes that are safe to store in the ledger, which the graph shows.

A message is built from parts that are known to hold no row's value. Text from a library that
has seen the rows is never one of them.
"""

from collections.abc import Callable
from typing import Self

import duckdb

from catalog.model.errors import BadInput, LineageError, RunFailed
from ingest_jobs.sql import first_line

# These name tables, columns and files, and are raised before or apart from any row.
_NOT_OF_DATA = (
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.ParserException,
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.OutOfMemoryException,
    duckdb.PermissionException,
    OSError,
)
_OF_DATA = {
    duckdb.ConversionException: "Conversion Error: a value is not of the type that is needed",
    duckdb.OutOfRangeException: "Out of Range Error: a value is too large or too small",
    duckdb.ConstraintException: "Constraint Error: a row breaks a constraint of the table",
    duckdb.InvalidInputException: "Invalid Input Error: a function refused a value",
}
WITHHELD = "The message is left out, since it may quote a value"


class Message(str):
    """Text with `…` for each value that it quotes. The values survive only `+`.

    >>> note = "Column pay has " + excerpt("1.200") + "."
    >>> print(note, f"{note}", with_values(note), sep=" | ")
    Column pay has …. | Column pay has …. | Column pay has '1.200'.
    """

    whole: str

    def __new__(cls, text: str, whole: str = "") -> Self:
        message = super().__new__(cls, text)
        message.whole = whole or text
        return message

    def __add__(self, other: str) -> "Message":
        return Message(f"{self}{other}", self.whole + with_values(other))

    def __radd__(self, other: str) -> "Message":
        return Message(f"{other}{self}", other + self.whole)


def excerpt(value: str, limit: int = 60) -> Message:
    """A value, short enough for a message."""
    return Message("…", repr(value if len(value) <= limit else value[:limit] + "…"))


def edited(text: str, edit: Callable[[str], str]) -> Message:
    return Message(edit(str(text)), edit(with_values(text)))


def with_values(text: str) -> str:
    """For the user who has the file, and never for the ledger."""
    return text.whole if isinstance(text, Message) else text


class BadContent(BadInput):
    """A fault in a file's rows. The values in its `Message` are only for the caller."""

    def __init__(self, cause: str, *, file: str | None, line: int | None = None) -> None:
        super().__init__(with_values(cause), file=file, line=line)
        self.cause = cause

    def without_values(self) -> BadInput:
        return BadInput(str(self.cause), file=self.file, line=self.line)


class BadReply(RunFailed):
    """A fault in a server's reply. Its `excerpt` may hold records, and is only for the caller."""

    def __init__(self, cause: str, excerpt: str = "") -> None:
        super().__init__(f"{cause} It begins: {excerpt}" if excerpt else cause)
        self.without_excerpt = cause


def cause_of(error: BaseException) -> str:
    """What can be said of an error without the data that it may quote.

    >>> cause_of(ValueError("bad customer ann@example.com"))
    'ValueError. The message is left out, since it may quote a value.'
    >>> cause_of(BadContent("The last value is " + excerpt("Ann"), file="people.csv", line=1200))
    'people.csv:1200: The last value is …'
    """
    if isinstance(error, BadContent):
        return str(error.without_values())
    if isinstance(error, BadReply):
        return error.without_excerpt
    if isinstance(error, LineageError):
        return str(error)
    if isinstance(error, _NOT_OF_DATA) or not error.args:
        return first_line(error)
    kind = next((text for of, text in _OF_DATA.items() if isinstance(error, of)), None)
    return f"{kind or type(error).__name__}. {WITHHELD}."

"""Why a run failed and what it noticed, in words fit for the ledger, which the graph shows."""

import re

import duckdb

from catalog.model.errors import BadInput, LineageError, RunFailed
from ingest_jobs.sql import first_line

# From the first quote to the last, since the value may hold quotes of its own; and long numbers.
_ANY_VALUE = re.compile(r"""(?<!\w)(?:'.*'|".*"|['"].*)|(?<!\w)(?<![A-Z]\()\d[\d.:-]{3,}""")
# In DuckDB's messages, a second colon may introduce a value that has no quotes.
_AFTER_COLON = re.compile(r"^([\w ]+ Error: .*?): (?!…).*")
_REPR = re.compile(r"""(Column |Sheet )?(?<!\w)(?:'(?:\\.|[^'\\])+'|"(?:\\.|[^"\\])+")""")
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


class BadContent(BadInput):
    """A fault in a file's rows. It may quote one of their values, as `repr` does."""


class BadReply(RunFailed):
    """A fault in a server's reply. Its `excerpt` may hold records, and is only for the caller."""

    def __init__(self, cause: str, excerpt: str = "") -> None:
        super().__init__(f"{cause} It begins: {excerpt}" if excerpt else cause)
        self.without_excerpt = cause


def cause_of(error: BaseException) -> str:
    """An error's message without the data that it quotes, which may be personal.

    >>> cause_of(duckdb.ConversionException("Could not convert string 'ann@example.com' to INT32"))
    'Could not convert string … to INT32'
    >>> cause_of(BadContent("This row's last value is 'Ann'.", file="people.csv", line=1200))
    "people.csv:1200: This row's last value is …."
    """
    if isinstance(error, BadContent):
        return str(BadInput(unquoted(error.cause), file=error.file, line=error.line))
    if isinstance(error, BadReply):
        return error.without_excerpt
    if isinstance(error, LineageError):
        return str(error)
    return without_values(first_line(error)) if is_of_data(error) else first_line(error)


def unquoted(message: str) -> str:
    """A reader's message without the values that it quotes. Columns and sheets keep their names.

    >>> unquoted("Column 'pay' stays text: '1.200' on line 2 can be read in two ways.")
    "Column 'pay' stays text: … on line 2 can be read in two ways."
    """
    return _REPR.sub(lambda quoted: quoted[0] if quoted[1] else "…", message)


def is_of_data(error: BaseException) -> bool:
    return not isinstance(error, _NOT_OF_DATA)


def without_values(message: str) -> str:
    """An engine's message, which quotes the value on which it failed."""
    return _AFTER_COLON.sub(r"\1: …", _ANY_VALUE.sub("…", message.partition(" Input: ")[0]))

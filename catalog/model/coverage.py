"""What a source knows of how columns flow along an edge between two tables, or into a reader.

It goes on the evidence of a FEEDS, SERVES or ANALYZED_IN edge. Evidence with no coverage says
nothing of columns, and leaves them to the edge's other evidence.
"""

from msgspec import Struct


class _Coverage(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    # Reported by a job or a run, rather than read from the definition of the table or reader. It
    # counts only where no definition covers the edge.
    observed: bool = False


class AllColumns(_Coverage, frozen=True, tag="all"):
    """Every column is read, as by `SELECT *` in a report, or by loading a whole file."""

    without: tuple[str, ...] = ()


class ListedColumns(_Coverage, frozen=True, tag="listed"):
    """The DERIVES or USED_BY edges between the two ends are all that there is.

    With `only`, that holds for just these output columns, and the table may have others.
    """

    only: tuple[str, ...] | None = None


class ByName(_Coverage, frozen=True, tag="by_name"):
    """Besides the listed edges, each column is copied to the column of the same name."""

    without: tuple[str, ...] = ()


class UnknownColumns(_Coverage, frozen=True, tag="unknown"):
    """Any column may bear on any other. `reason`, if given, is the `doubt` of what is reached."""

    reason: str | None = None


ColumnCoverage = AllColumns | ListedColumns | ByName | UnknownColumns

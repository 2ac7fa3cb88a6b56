"""Column lineage as claims.

A table at either end of a DERIVES edge stands for each of its columns, so a column that filters
a table's rows costs one edge, and not one for every column that it bears on.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, Ref
from catalog.model.coverage import ByName, ListedColumns
from catalog.model.kinds import EdgeKind
from catalog.model.secrets import redact
from catalog.sql.relation import EVERY_COLUMN, Input, Rest, Reveals

_STAMPS = ("_lakelogic_", "_upstream_")  # A run makes these, and no contract declares them.


def coverage_of(table: str, rests: Iterable[Rest]) -> ByName | ListedColumns:
    """The coverage of one input of a traced query, given the query's unexpanded stars."""
    if left_out := [rest.without for rest in rests if rest.table == table]:
        return ByName(tuple(sorted(frozenset.intersection(*left_out))))
    return ListedColumns()


def derives(used: Input, table: str | Ref, end: str | ColumnRef, evidence: Evidence) -> EdgeClaim:
    optional = used.candidate or used.column.lower().startswith(_STAMPS)
    start = table if used.column == EVERY_COLUMN else ColumnRef(table, used.column, optional)
    concealed = used.derivation.gives_value and used.reveals is not Reveals.VALUE
    evidence = replace(
        evidence,
        derivation=used.derivation.value,
        expression=redact(used.expression or used.column),
        details=evidence.details | {"reveals": used.reveals.value}
        if concealed
        else evidence.details,
    )
    return EdgeClaim(start, EdgeKind.DERIVES, end, evidence)

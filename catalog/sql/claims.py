"""Column lineage as claims.

A table at either end of a DERIVES edge stands for each of its columns, so a column that filters
a table's rows costs one edge, and not one for every column that it bears on.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, Ref
from catalog.model.coverage import ByName, ListedColumns
from catalog.model.ids import fold
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic
from catalog.model.secrets import redact, redact_value
from catalog.sql.relation import EVERY_COLUMN, Column, Input, Rest, Reveals, digest

_STAMPS = ("_lakelogic_", "_upstream_")  # A run makes these, and no contract declares them.


def coverage_of(table: str, rests: Iterable[Rest]) -> ByName | ListedColumns:
    """The coverage of one input of a traced query, given the query's unexpanded stars."""
    if left_out := [rest.without for rest in rests if rest.table == table]:
        return ByName(tuple(sorted(frozenset.intersection(*left_out))))
    return ListedColumns()


def logic_of(whole: str, rows: str, columns: Sequence[Column]) -> Logic:
    """What a table's edges do not say of its logic, given the fingerprints of it and its rows."""
    prints = {fold(each.name): each.logic for each in columns}
    logic: Logic = {
        "fingerprints": {
            "whole": whole,
            "rows": digest(rows),
            "columns": {name: digest(it) if it != name else "" for name, it in prints.items()},
        }
    }
    if formulas := {c.name: made for c in columns if not c.inputs and (made := _formula(c))}:
        logic["formulas"] = redact_value(formulas)
    if definitions := {fold(each.name): found for each in columns if (found := _unshown(each))}:
        logic["definitions"] = definitions
    return logic


def _formula(column: Column) -> str:
    """A union's column goes by its name, and has a definition for each branch."""
    if column.formula != column.name:
        return column.formula
    parts = (each.partition(" = ") for each in column.definitions)
    return "; ".join(formula for name, _, formula in parts if name == column.name)


def _unshown(column: Column) -> list[str]:
    shown = {each.expression for each in column.inputs if each.derivation.gives_value}
    return [redact(each) for each in column.definitions if each.partition(" = ")[2] not in shown]


def derives(used: Input, table: str | Ref, end: str | ColumnRef, evidence: Evidence) -> EdgeClaim:
    optional = used.candidate or used.column.lower().startswith(_STAMPS)
    start = table if used.column == EVERY_COLUMN else ColumnRef(table, used.column, optional)
    details = evidence.details.copy()
    if used.doubt:
        details["doubt"] = used.doubt
    if used.reveals is not Reveals.VALUE and used.derivation.gives_value:
        details["reveals"] = str(used.reveals)
    expression = redact(used.expression or used.column)
    evidence = replace(
        evidence, derivation=str(used.derivation), expression=expression, details=details
    )
    # Of two tables, only the one that this edge starts at is known here.
    is_own = used.unless is not None and used.unless[0] == used.table
    unless = ColumnRef(table, used.unless[1]) if used.unless and is_own else None
    return EdgeClaim(start, EdgeKind.DERIVES, end, evidence, unless=unless)

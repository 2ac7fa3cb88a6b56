"""The rows that a run rejected, with their reasons, and masked as the table is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from ingest_jobs.contracts import writes
from ingest_jobs.contracts.expressions import column, first_true, sql
from ingest_jobs.contracts.flow import Check, Rejected
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.sql import Table

RULES = "_lakelogic_failed_rules"
ERRORS = "_lakelogic_errors"
CATEGORIES = "_lakelogic_categories"


def quarantine_of(table: Table) -> Table:
    return Table(table.schema, f"{table.name}_quarantine")


def with_reasons(rejected: Rejected, conceals: Callable[[Frame, str], bool]) -> Frame:
    """`conceals` says whether a message must not quote the values of a column."""

    def message(check: Check) -> exp.Expr:
        text = f"Rule failed: {check.name} ({check.text})"
        if not check.unconverted or conceals(rejected.rows, check.columns[0]):
            return exp.Literal.string(text)
        return sql("CONCAT(:text, :value)", text=f"{text}: ", value=column(check.unconverted))

    reasons = {
        RULES: _listed(rejected.failed, lambda check: exp.Literal.string(check.name)),
        ERRORS: _listed(rejected.failed, message),
        CATEGORIES: _listed(rejected.failed, lambda check: exp.Literal.string(check.category)),
    }
    return rejected.rows.then(rejected.rows.select(rejected.rows.replacing(reasons)))


def quarantine_write(
    before: writes.Target, target: writes.Target, new: Sequence[Frame], stamps: Iterable[str]
) -> writes.Write | None:
    """`target` is `before` with any new masks. None if there are none, and nothing to add."""
    if target.rows is not before.rows and target.rows and target.rows.find(ERRORS):
        # An earlier error may quote a value of the column that is masked now.
        rows = target.rows
        target = replace(target, rows=rows.then(rows.select(rows.replacing({ERRORS: rows[RULES]}))))
    if target.rows is None:
        if not new:
            return None
        return writes.replacing(target, writes.stacked(writes.aligned(new, set(stamps))))
    if not new and target.rows is before.rows:
        return None
    nothing = target.rows.then(target.rows.select().where(exp.false()))
    old, *new = writes.aligned([target.rows, *(new or [nothing])], set(stamps))
    return writes.appending(target, old, writes.stacked(new))


def _listed(failed: Mapping[str, Check], value: Callable[[Check], exp.Expr]) -> exp.Expr:
    items = [first_true([(column(flag), value(check))]) for flag, check in failed.items()]
    return sql("ARRAY_COMPACT(:items)", items=exp.Array(expressions=items))

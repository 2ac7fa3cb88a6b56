"""The rows that a run rejected, with their reasons, and masked as the table is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from ingest_jobs.contracts import writes
from ingest_jobs.contracts.expressions import column, first_true, sql
from ingest_jobs.contracts.flow import Check, Rejected
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.masking import Masking, Origin
from ingest_jobs.contracts.stamping import Stamper
from ingest_jobs.contracts.strategies import Masker
from ingest_jobs.sql import Table

RULES = "_lakelogic_failed_rules"
ERRORS = "_lakelogic_errors"
CATEGORIES = "_lakelogic_categories"


def quarantine_of(table: Table) -> Table:
    return Table(table.schema, f"{table.name}_quarantine")


def quarantined(
    rejected: Rejected,
    stamper: Stamper,
    masking: Masking,
    secrets: Mapping[Origin, Masker],
    *,
    with_reasons: bool,
) -> tuple[Frame, Mapping[str, str]]:
    """The rows as they are to be stored, and which of their columns are masked."""
    rows = stamper.unhidden(rejected.rows)

    if (masked := rejected.masked) is None:
        rows, masked = masking.apply(rows, secrets)

    def message(check: Check) -> exp.Expr:
        text = f"Rule failed: {check.name} ({check.text})"
        if not check.unconverted or masking.conceals(rejected.rows, check.columns[0], secrets):
            return exp.Literal.string(text)
        return sql("CONCAT(:text, :value)", text=f"{text}: ", value=column(check.unconverted))

    if with_reasons:
        reasons = {
            RULES: _listed(rejected.failed, lambda check: exp.Literal.string(check.name)),
            ERRORS: _listed(rejected.failed, message),
            CATEGORIES: _listed(rejected.failed, lambda check: exp.Literal.string(check.category)),
        }
        rows = rows.then(rows.select(rows.replacing(reasons)))
    return stamper.stamped(rows, masked, always_run_id=True), masked


def quarantine_write(
    target: writes.Target,
    parts: Sequence[tuple[Frame, Mapping[str, str]]],
    masks: Mapping[str, Masker],
    table_masked: Mapping[str, str],
    stamps: Iterable[str],
) -> tuple[writes.Write, Mapping[str, str]] | None:
    """None if there is nothing to add, and nothing in it that has to be masked after the fact."""
    masked = {
        name: how for each in (table_masked, *(m for _, m in parts)) for name, how in each.items()
    }
    before, target = target.rows, writes.remasked(target, masked, masks)
    if target.rows is not before and target.rows and target.rows.find(ERRORS):
        # An earlier error may quote a value of the column that is masked now.
        rows = target.rows
        target = replace(target, rows=rows.then(rows.select(rows.replacing({ERRORS: rows[RULES]}))))
    new = [rows for rows, _ in parts]
    if target.rows is None:
        if not new:
            return None
        return writes.replacing(
            target, writes.stacked(writes.aligned(new, set(stamps)))
        ), target.masked
    if not new and target.rows is before:
        return None
    nothing = target.rows.then(target.rows.select().where(exp.false()))
    old, *new = writes.aligned([target.rows, *(new or [nothing])], set(stamps))
    return writes.appending(target, old, writes.stacked(new)), target.masked


def _listed(failed: Mapping[str, Check], value: Callable[[Check], exp.Expr]) -> exp.Expr:
    items = [first_true([(column(flag), value(check))]) for flag, check in failed.items()]
    return sql("ARRAY_COMPACT(:items)", items=exp.Array(expressions=items))

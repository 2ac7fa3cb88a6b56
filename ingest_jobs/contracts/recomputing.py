"""Compares a run's rows with the stored ones, so that the table ends as a rebuild would."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from catalog.model.errors import Refused
from catalog.model.masks import KEEP_EQUALITY, Mask
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.batch import Batch, Recompute, Rewrite
from ingest_jobs.contracts.expressions import all_of, column, select, sql, table
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.frames import HIDDEN, Frame
from ingest_jobs.contracts.plan import CompiledStep, Plan
from ingest_jobs.contracts.writes import same_value

_OCCURRENCE = f"{HIDDEN}occurrence"


@dataclass(frozen=True)
class Comparison:
    """Compares the run's rows, `flow.rows`, with the `stored` ones. Both are masked alike."""

    plan: Plan
    flow: Flow
    stored: Frame
    masked: Mapping[str, str]
    stamps: Collection[str]  # lower-cased

    def settle(self, batch: Batch, grouping: CompiledStep | None) -> None:
        """Leaves the new rows that a rebuild would keep, or raises Recompute if that is unknown."""
        rows, key = self.flow.rows, self.plan.key
        if grouping is None:
            if key and not batch.in_order and matched(rows, self.stored, key).count():
                raise Recompute("rows arrived after others of their key that a rebuild reads later")
            return
        groups = key or grouping.action.groups
        if all(self._is_stored(n) and self._mask_of(n) in (None, *KEEP_EQUALITY) for n in groups):
            if not matched(rows, self.stored, groups).count():
                return
            if batch.in_order and self._can_rank(grouping):
                ahead = _ranks_before(grouping.action.order or (), rows, self.stored)
                winners = unmatched(rows, self.stored, key, ahead)
                self.flow.become(winners, "deduplicated", grouping.name)
                return
        raise Recompute(f"new rows belong with earlier ones in {grouping.name}")

    def left_behind(self, rewrite: Rewrite | None, grouping: CompiledStep | None) -> Frame | None:
        """The stored rows that are to stay though their inputs are gone. Refuses to lose any.

        A row is identified by its key, its group or its source's key, or else by all of its values.
        """
        if rewrite is None:
            return None
        rows, stored = self.flow.rows, self.stored
        every, total = self._values(), stored.count()
        key = self.plan.key or self.plan.contract.primary_key
        if not key and grouping:
            key = grouping.action.groups
        elif not key and self.flow.mapping == "kept" and all(map(self._is_stored, rewrite.key)):
            key = rewrite.key
        identity = [name for name in key if self._is_stored(name)] or every
        if rewrite.incomplete and self.flow.mapping != "kept":
            identity = every
        if rewrite.keeps and rewrite.accumulated and not self.plan.key:
            identity = every
        missing = difference(stored, rows, identity)
        if not (number := missing.count()):
            return None
        is_total = not key and self.flow.mapping == "aggregated" and self.flow.count
        if rewrite.may_drop and (number < total or is_total):
            self.flow.warnings.append(f"{rewrite.cause}, which drops or changes {number:,} row(s).")
            return None
        if rewrite.keeps:
            self.flow.warnings.append(f"{number:,} row(s) stay that the source no longer has.")
            return missing
        hint = "" if key else ". With a `primary_key`, a corrected row would not count as lost"
        raise Refused(
            f"{rewrite.cause}, and recomputing the table would lose {number:,} of its rows, or "
            "rows that they were made from. Put the earlier input back beside the new one, or "
            f"accept the new one with --full-refresh{hint}"
        )

    def _can_rank(self, grouping: CompiledStep) -> bool:
        """Whether the stored rows hold their sort columns as the deduplication saw them."""
        order, groups = grouping.action.order, grouping.action.groups
        if order is None or set(map(str.lower, self.plan.key)) != set(map(str.lower, groups)):
            return False
        by = [name for name, _ in order]
        return all(self._is_stored(name) and not self._mask_of(name) for name in by) and all(
            casts.portable(self.flow.ranked.get(name.lower(), casts.TEXT)) == rows.type_of(name)
            for name in (*by, *(each for each in groups if not self._mask_of(each)))
            for rows in (self.flow.rows, self.stored)
        )

    def _values(self) -> list[str]:
        """The columns that the same input would give the same values again."""
        rows = self.flow.rows
        names = [n for n in rows.visible if self._is_stored(n) and self._mask_of(n) != Mask.ENCRYPT]
        return [n for n in names if rows.inputs_of(n) or self.flow.mapping != "kept"] or names

    def _is_stored(self, name: str) -> bool:
        found = self.flow.rows.find(name) and self.stored.find(name)
        return bool(found) and name.lower() not in self.stamps

    def _mask_of(self, name: str) -> str | None:
        return self.masked.get(self.flow.rows.spelled(name))


def difference(rows: Frame, others: Frame, names: Sequence[str]) -> Frame:
    """As EXCEPT ALL on these columns: each of the others matches one row at most."""

    def numbered(frame: Frame) -> Frame:
        order = exp.Order(expressions=[exp.Ordered(this=frame[names[0]])])
        by = [frame[name] for name in names]
        number = exp.Window(this=exp.RowNumber(), partition_by=by, order=order)
        return frame.then(frame.select(frame.replacing({_OCCURRENCE: number})))

    return unmatched(numbered(rows), numbered(others), [*names, _OCCURRENCE]).without([_OCCURRENCE])


def matched(rows: Frame, others: Frame, names: Sequence[str]) -> Frame:
    """The rows that have the same values in these columns as one of the others."""
    return _joined(rows, others, "semi", names, exp.true())


def unmatched(
    rows: Frame, others: Frame, names: Sequence[str], condition: exp.Expr | None = None
) -> Frame:
    """The rest. In `condition` the rows are `new`, and the others `old`."""
    return _joined(rows, others, "anti", names, condition or exp.true())


def _joined(
    rows: Frame, others: Frame, kind: str, names: Sequence[str], condition: exp.Expr
) -> Frame:
    on = all_of([*(same_value(rows, others, name) for name in names), condition])
    query = select({name: column(name, "new") for name in rows.schema}, rows.name, "new")
    return rows.then(query.join(table(others.name, "old"), on=on, join_type=kind))


def _ranks_before(order: Sequence[tuple[str, bool]], new: Frame, old: Frame) -> exp.Expr:
    """Whether the old row sorts before the new. NULL comes last."""
    result: exp.Expr = exp.false()
    for name, descending in reversed(order):
        sign = ">" if descending else "<"
        result = sql(
            f"CASE WHEN :a <=> :b THEN :rest ELSE COALESCE(:a {sign} :b, :b IS NULL) END",
            a=column(old.spelled(name), "old"),
            b=column(new.spelled(name), "new"),
            rest=result,
        )
    return result

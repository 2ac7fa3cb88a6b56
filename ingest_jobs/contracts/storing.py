"""The last part of a run: from masked rows to a write, by the contract's strategy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from catalog.model.errors import Refused, RunFailed
from catalog.model.masks import KEEP_EQUALITY
from ingest_jobs.contracts import dependence, writes
from ingest_jobs.contracts.batch import Batch, Recompute, Scope
from ingest_jobs.contracts.casts import Type
from ingest_jobs.contracts.dataset_rules import repeats
from ingest_jobs.contracts.engine import Schema
from ingest_jobs.contracts.expressions import count_where, sql
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.frames import LOADED_AT, LOADED_FROM, SOURCE, Frame
from ingest_jobs.contracts.plan import CompiledStep, Plan
from ingest_jobs.contracts.recomputing import Comparison, matched
from ingest_jobs.contracts.row_steps import keep_first
from ingest_jobs.contracts.scd2 import OUT_OF_ORDER, Dimension
from ingest_jobs.contracts.stamping import Stamper
from ingest_jobs.contracts.writes import Target, Write
from ingest_jobs.entries import Mode

_DELIVERY = (SOURCE, LOADED_AT, LOADED_FROM)


@dataclass
class Storer:
    plan: Plan
    flow: Flow
    stamper: Stamper
    target: Target
    masked: Mapping[str, str]
    batch: Batch
    keeps_rows: bool = True  # whether any stored row may stay that this run did not make again
    state: dict[str, Any] = field(default_factory=dict)  # for the next run

    def write(self, *, afresh: bool) -> Write:
        dimension, old = self.plan.dimension, self.target.rows
        tracked = self._tracked(dimension) if dimension else []
        key = [*self.plan.key, *([dimension.start] if dimension else [])]
        grouping = self._grouping()
        if key:
            self._refuse_repeats(key)
        if old and dimension:
            old = self._history(dimension, old, tracked)
        elif old:
            old = self._stored(old, grouping)
        self.keeps_rows = old is not None
        new = self.stamper.stamped(self.flow.rows, self.masked)
        if not afresh:
            self._check_evolution(new)
        if old is None:
            rows = self._versions(dimension, None, new, tracked) if dimension else new
            if key and self.target.rows:
                return self._merge_all(self.target.rows, rows, key)
            first = writes.replacing(self.target, rows)
            replaces = afresh or self.target.rows or self.plan.strategy == "overwrite"
            return first if replaces else replace(first, mode=self._mode)
        brought = set(map(str.lower, new.schema))
        old, new = writes.aligned([old, new], self._stamps, self._declared(new))
        if not key:
            added = writes.appending(self.target, old, new)
            return replace(added, mode="merge") if self.batch.scope is Scope.AGAIN else added
        if dimension:
            new = self._versions(dimension, old, new, tracked)
        # In a rebuild a row has only the columns of its own file.
        absent = [n for n in old.schema if n.lower() not in brought | self._stamps]
        return self._merge(old, new, key, absent if self.batch.scope is Scope.ALL else [])

    def has_earlier_rows(self, write: Write) -> bool:
        """Whether the table will have rows that this run did not make, or find as it made them."""
        return self.keeps_rows and write.result.count() > self.flow.count

    def _grouping(self) -> CompiledStep | None:
        """The plan's one grouping step. Records whether every group has a row in the table."""
        step = dependence.only_grouping(self.plan, self.flow.twins)
        if step is None or self.plan.dimension:
            return None
        intact = self.flow.tally_after[step.name] == self.flow.tally
        if self.batch.scope is Scope.NEW and not intact:
            raise Recompute(f"rows are removed or added after {step.name}")
        before = self.target.last.state if self.target.last else {}
        idle = self.batch.scope is Scope.NOTHING
        self.state["all_groups"] = before.get("all_groups", False) if idle else intact
        return step

    def _stored(self, old: Frame, grouping: CompiledStep | None) -> Frame | None:
        """The stored rows that stay. None if this run's replace them all."""
        comparison = Comparison(self.plan, self.flow, old, self.masked, self._stamps)
        if self.batch.scope is Scope.NEW:
            comparison.settle(self.batch, grouping)
        if self.batch.scope is not Scope.AGAIN:
            return old
        if (staying := comparison.left_behind(self.batch.rewrite, grouping)) is None:
            return None
        self.state |= {"accumulated": True, "by_name": False}
        return old if self.plan.key else staying

    def _history(self, dimension: Dimension, old: Frame, tracked: Sequence[str]) -> Frame | None:
        """The stored versions, unless the run's rows give each of them again."""
        flow, batch = self.flow, self.batch
        if batch.scope is Scope.AGAIN and dimension.can_replace(flow.rows, old):
            return None
        may_recompute = batch.scope is Scope.NEW and batch.can_recompute
        if may_recompute and dimension.reaches_back(flow.rows, old, in_order=batch.in_order):
            raise Recompute("some rows are not later than the versions that it has")
        dimension.screen(flow, old, tracked, self.masked)
        if (late := flow.by_rule[OUT_OF_ORDER]) and batch.scope is not Scope.ALL:
            raise Refused(
                f"{late:,} late row(s) would change its history, some of whose inputs are gone. "
                "Remove them, have `load_mode: full` quarantine them, or drop that history with "
                "--full-refresh"
            )
        return old

    def _merge_all(self, old: Frame, new: Frame, key: Sequence[str]) -> Write:
        """Replaces the table by a merge, so that its rows keep their stamps and surrogate keys."""
        staying = matched(writes.conformed(old, new.schema), new, key)
        surrogate = self.plan.dimension.surrogate if self.plan.dimension else None
        write = self._merge(staying, new, key, [surrogate] if surrogate else [])
        return replace(write, details={**write.details, "removed": old.count() - staying.count()})

    def _merge(self, old: Frame, new: Frame, key: Sequence[str], kept: Sequence[str]) -> Write:
        stamp, had = self.stamper.stamp(self.masked), self.target.rows
        ignored = [name for name in stamp.names.values() if had and had.find(name)]
        return writes.merging(self.target, old, new, key, [*stamp.kept_on_merge, *kept], ignored)

    @property
    def _mode(self) -> Mode:
        return "merge" if self.plan.key else "append"

    @property
    def _stamps(self) -> set[str]:
        earlier = self.target.last.stamp.all if self.target.last else []
        return self.stamper.columns | {name.lower() for name in earlier}

    def _declared(self, new: Frame) -> set[str]:
        """Masking makes a column text, whatever it is declared as."""
        masked = {name.lower() for name in self.masked}
        return {
            name for name, type_ in self.plan.types.items() if type_ and new.find(name)
        } - masked

    def _tracked(self, dimension: Dimension) -> list[str]:
        rows = self.flow.rows
        own = [name for name in rows.visible if name.lower() not in self._stamps]
        tracked = [rows.spelled(name) for name in dimension.tracked(own)]
        for name in tracked:
            strategy = self.masked.get(name)
            if strategy == "encrypt":
                raise Refused(f"{name} is tracked, and encrypted anew by each run. Use tokenize")
            if strategy and strategy not in KEEP_EQUALITY and dimension.config.track_columns:
                self.flow.warnings.append(
                    f"{name} is masked by {strategy}, which hides its changes."
                )
        return tracked

    def _versions(
        self, dimension: Dimension, old: Frame | None, new: Frame, tracked: Sequence[str]
    ) -> Frame:
        versions = dimension.versions(old, new, tracked)
        if not dimension.unknown or not dimension.surrogate:
            return versions
        if old:
            is_unknown = sql(
                ":key = :unknown",
                key=old.text(dimension.surrogate),
                unknown=dimension.unknown.surrogate_key_value,
            )
            if old.measure(count_where(is_unknown))[0]:
                return versions
        self.flow.add(1)
        stamps = self.stamper.stamp(self.masked).values(self.stamper.origin)
        return dimension.with_unknown_member(versions, stamps)

    def _refuse_repeats(self, key: Sequence[str]) -> None:
        output, named = self.plan.contract.materialization, ", ".join(key)
        if output.merge_dedup_guard or (output.scd2 and output.scd2.merge_dedup_guard):
            keep_first(self.flow, key, [], "merge_dedup_guard")
        elif repeats(self.flow.rows, key, nulls_repeat=True):
            # Each delivery updates those before it, whether or not a run came between them.
            rows = self.flow.rows
            delivery = [*filter(rows.find, _DELIVERY)] if self.plan.asks_for_increments else []
            if number := repeats(rows, [*key, *delivery], nulls_repeat=True):
                raise RunFailed(
                    f"{self.plan.table} was not written: {number:,} row(s) repeat the key "
                    f"({named}) of another. Add a `deduplicate` step, or set "
                    "`merge_dedup_guard: true`."
                )
            keep_first(self.flow, key, [], "superseded")
        old, last = self.target.rows, self.target.last
        known_unique = last is not None and last.state.get("key") == list(self.plan.key)
        if old and not known_unique and repeats(old, key, nulls_repeat=True):
            raise Refused(f"its rows are not unique by ({named}). Rebuild it with --full-refresh")

    def _check_evolution(self, new: Frame) -> None:
        if not (last := self.target.last):
            return
        evolution = self.plan.contract.effective_schema_policy.evolution
        before = {n: Type.build(t, dialect="duckdb", udt=True) for n, t in last.columns.items()}
        masked = {n.lower(): new.type_of(n) for n in self.masked if new.find(n)}

        def own(schema: Schema) -> Schema:
            return {
                n: masked.get(n.lower(), t)
                for n, t in schema.items()
                if n.lower() not in self._stamps
            }

        writes.check_evolution(evolution, own(before), own(new.schema))

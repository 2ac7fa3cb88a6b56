"""The last part of a run: from masked rows to a write, by the contract's strategy."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from catalog.model.errors import Refused, RunFailed
from catalog.model.masks import KEEP_EQUALITY
from ingest_jobs.contracts import writes
from ingest_jobs.contracts.casts import Type
from ingest_jobs.contracts.dataset_rules import repeats
from ingest_jobs.contracts.engine import Schema
from ingest_jobs.contracts.expressions import count_where, sql
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.row_steps import keep_first
from ingest_jobs.contracts.scd2 import Dimension
from ingest_jobs.contracts.stamping import Stamper
from ingest_jobs.contracts.writes import Target, Write
from ingest_jobs.entries import Mode


@dataclass
class Storer:
    plan: Plan
    flow: Flow
    stamper: Stamper
    target: Target
    masked: Mapping[str, str]

    def write(self, *, afresh: bool, increment: bool) -> Write:
        dimension, old = self.plan.dimension, self.target.rows
        tracked = self._tracked(dimension) if dimension else []
        key = [*self.plan.key, *([dimension.start] if dimension else [])]
        if key:
            self._refuse_repeats(key)
        if dimension and old:
            dimension.screen(self.flow, old, tracked, self.masked)
        new = self.stamper.stamped(self.flow.rows, self.masked)
        if not afresh:
            self._check_evolution(new)
        if old is None:
            rows = self._versions(dimension, None, new, tracked) if dimension else new
            first = writes.replacing(self.target, rows)
            return (
                first
                if afresh or self.plan.strategy == "overwrite"
                else replace(first, mode=self._mode)
            )
        brought = set(map(str.lower, new.schema))
        old, new = writes.aligned([old, new], self._stamps, self._declared(new))
        if not key:
            return writes.appending(self.target, old, new)
        if dimension:
            new = self._versions(dimension, old, new, tracked)
        stamp = self.stamper.stamp(self.masked)
        kept = [
            *stamp.kept_on_merge,
            *(n for n in old.schema if n.lower() not in brought | self._stamps),
        ]
        had = self.target.rows
        ignored = [name for name in stamp.names.values() if had and had.find(name)]
        if increment and not dimension:
            self._note_late(old, new, brought)
        return writes.merging(self.target, old, new, key, kept, ignored)

    def _note_late(self, old: Frame, new: Frame, brought: Collection[str]) -> None:
        """A deduplication sees only this run's rows. One that sorts lower may be a correction."""
        key = self.plan.key
        comparable = set(brought) - {name.lower() for name in self.masked}
        for on, by, descending in self.flow.rankings:
            if on != set(map(str.lower, key)) or by.lower() not in comparable:
                continue
            if late := writes.outranked(old, new, key, by, descending=descending):
                self.flow.warnings.append(
                    f"{late:,} row(s) replaced one that ranks higher by {by}, since `deduplicate` "
                    "sees only the new rows. Use `load_mode: full` to rank them all."
                )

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
        elif number := repeats(self.flow.rows, key, nulls_repeat=True):
            raise RunFailed(
                f"{self.plan.table} was not written: {number:,} row(s) repeat the key ({named}) of "
                "another. Add a `deduplicate` step, or set `merge_dedup_guard: true`."
            )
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

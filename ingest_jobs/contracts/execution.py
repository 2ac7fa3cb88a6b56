"""One run of a plan on one engine, from its inputs to its entries in the ledger."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from catalog.model.errors import RunFailed
from catalog.model.masks import KEEP_EQUALITY
from ingest_jobs.contracts import dependence, ties
from ingest_jobs.contracts.batch import Batch, Recompute, Scope, Skipped
from ingest_jobs.contracts.dataset_rules import DatasetRule, Outcome
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.increments import Increments
from ingest_jobs.contracts.memory import Memory, is_incremental
from ingest_jobs.contracts.options import OUTDATED, RunOptions
from ingest_jobs.contracts.places import StepFailed, at
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.protection import Protection
from ingest_jobs.contracts.quarantine import quarantine_of, quarantine_write, with_reasons
from ingest_jobs.contracts.reading import Reader
from ingest_jobs.contracts.shaping import Shaper
from ingest_jobs.contracts.sources import Source
from ingest_jobs.contracts.stamping import Stamper
from ingest_jobs.contracts.storing import Storer
from ingest_jobs.contracts.writes import Target, Write, WritingEngine, replacing
from ingest_jobs.entries import Counts, Entry, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import WarehouseRun


@dataclass
class Execution:
    plan: Plan
    options: RunOptions
    run: WarehouseRun
    engine: WritingEngine
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # of the readers; these may quote a value
    outcomes: list[Outcome] = field(default_factory=list)
    replaced: list[Entry] = field(default_factory=list)  # the entries that this run's follow
    outdated: bool = False  # whether the table has rows of an earlier version of the contract

    def execute(self, sources: Sequence[Source]) -> None:
        """Tries the new rows alone, and reads everything if they would not give the right table."""
        recompute = None
        try:
            try:
                self._attempt(sources, None)
            except Recompute as reason:
                self.run.inputs, self.notes, self.warnings = [], [], []
                recompute = self.run.details["recomputed"] = str(reason)
                self._attempt(sources, recompute)
        except StepFailed:
            # Steps run as one query, so the failure may be of an earlier one. This finds which.
            self.engine.restart()
            self.run.inputs = []
            self._attempt(sources, recompute, eager=True)
            raise

    def _attempt(
        self, sources: Sequence[Source], recompute: str | None, *, eager: bool = False
    ) -> None:
        """With `eager`, only computes the links and the steps, one by one."""
        plan = self.plan
        reader, memory, batch, flow, target, rejects = self._read(sources, recompute)
        targets = [target, rejects]
        with self.engine.reading() as db:
            protection = Protection.of(
                plan, self.run.home, Ledger(db), flow, reader.tables, reader.masked, targets
            )
        masking = protection.masking
        stamper = Stamper(plan, self.run, reader.origin, reader.preserve, flow.stamps)
        generated = (
            stamper.columns
            | flow.stamps
            | {n.lower() for n in (plan.dimension.columns if plan.dimension else ())}
        )
        shaper = Shaper(plan, flow, masking, generated, eager)
        for link, rows in zip(sources[1:], flow.links.values() if eager else (), strict=False):
            with at(plan.loaded, link.field):
                rows.compute()
        shaper.shape()
        if eager:
            return
        if batch.scope is Scope.NOTHING:  # a total, for one, makes a row of none
            flow.keep_where(exp.false(), "filtered", "already_read")

        with at(plan.loaded, "materialization"):
            if plan.dimension:
                plan.dimension.date_rows(flow, self.run.started_at)
            plain = flow.rows = stamper.unhidden(flow.rows)
            protection.mask(flow, targets)
            masked = protection.masked
            storer = Storer(
                plan, flow, stamper, protection.stored(target, generated), masked, batch
            )
            write = storer.write(afresh=self.options.full_refresh)
        if batch.scope is Scope.AGAIN and not storer.keeps_rows:
            rejects = Target(rejects.table, rejects.last)  # its rows were all checked again
        self._check_quarantine(flow)
        self._judge(flow, write, protection)

        self.warnings += [*flow.warnings, *protection.warnings]
        self.warnings += ties.mismatched_joins(plain, reader.masked)
        if plain.doubt and masked:
            self.warnings.append(f"Masks followed column names alone, because {plain.doubt}.")
        masked_here = [name for name in masked if masked[name] != masking.arrived(plain, name)]
        self.run.inputs += [
            ties.untied(each)
            if self._is_mixed(each, sources, flow)
            else ties.tied(each, plain, flow.mapping, masked_here)
            for each in reader.tables
        ]
        self.run.column_lineage = ties.column_lineage(plain, masked_here)
        self.run.details |= {
            "steps": shaper.steps,
            "dropped_columns": shaper.dropped,
            **write.details,
        }
        state = {
            **reader.state,
            **storer.state,
            **self._built_by(memory, storer, write),
            "fingerprint": plan.fingerprint,
            "strategy": plan.strategy,
            "key": list(plan.key),
            "primary_key": list(plan.contract.primary_key),
            **protection.states[plan.table],
        }
        with at(plan.loaded, "quarantine"):
            aside = self._quarantine(flow, rejects, stamper, protection, generated)
            aside_state = aside and self.engine.prepare(aside) | protection.states[aside.table]
        with at(plan.loaded, "materialization"):
            state |= self.engine.prepare(write)
            self._publish(write)
            self._declare(write, flow.counts, stamper, state)
            if aside and aside_state:
                self._publish(aside)
                number = flow.counts.quarantined
                self.run.wrote(
                    aside.table,
                    Counts(read=number, written=number),
                    mode=aside.mode,
                    stamp=stamper.stamp(aside_state["masked"], always_run_id=True),
                    quarantine_of=plan.table,
                    state=aside_state,
                )
        protection.erase(self.run, [plan.table, *([aside.table] if aside else [])])

    def _read(
        self, sources: Sequence[Source], recompute: str | None
    ) -> tuple[Reader, Memory, Batch, Flow, Target, Target]:
        plan, options, source = self.plan, self.options, sources[0]
        with self.engine.reading() as db:
            memory = Memory(Ledger(db), plan.table)
            self.outdated = memory.is_outdated(plan)
            adds = is_incremental(plan, source) and memory.last and not options.full_refresh
            is_current = adds and memory.is_current(plan, sources, options)
            if not source.table and not source.files:
                cause = f"there is no file at {source.place}"
                self._check_emptiness(cause)
                if is_current or not adds:  # otherwise the files read earlier may be needed again
                    raise Skipped(cause)
            if is_current:
                raise Skipped("nothing new in its inputs" if source.table else "no new files")
            reader = Reader(plan, options, self.run, self.engine, db, notes=self.notes)
            with at(plan.loaded, "source"):
                flow, whole, batch = Increments(reader, memory, sources, recompute).read()
            reader.link(flow, whole, sources)
            keeps = not options.full_refresh
            appends = keeps and plan.contract.quarantine.write_mode == "append"
            with at(plan.loaded, "materialization"):
                target = reader.target(plan.table, keep=keeps and plan.strategy != "overwrite")
                rejects = reader.target(quarantine_of(plan.table), keep=appends)
        then = memory.last.state.get("fingerprint") if memory.last else None
        if not flow.counts.read and then in (None, plan.fingerprint) and not self.outdated:
            cause = f"{source.name} has no rows to read"
            self._check_emptiness(cause)
            if plan.contract.source and plan.contract.source.empty_behavior == "skip":
                raise Skipped(cause)
        return reader, memory, batch, flow, target, rejects

    def _built_by(self, memory: Memory, storer: Storer, write: Write) -> dict[str, Any]:
        """Which versions of the contract the table's rows come from, and since when not this."""
        logic = self.plan.logic
        earlier = memory.built_by(self.plan)
        if earlier - {logic} and not storer.has_earlier_rows(write):
            earlier = set()
        versions = earlier | ({logic} if storer.flow.count or not earlier else set())
        self.outdated = versions != {logic}
        if not self.outdated:
            return {"built_by": [logic]}
        self.warnings.append(OUTDATED)
        since = memory.last.state.get("outdated") if memory.last else None
        if not since or since["logic"] != logic:
            since = {"logic": logic, "at": self.run.started_at, "run": self.run.id}
        return {"built_by": sorted(versions), "outdated": since}

    def _is_mixed(self, seen: TableInput, sources: Sequence[Source], flow: Flow) -> bool:
        """Whether a written row may draw on rows of an input that its own values do not name."""
        links = [s.link.name.lower() for s in sources if s.link and s.table == seen.table]
        joined_twice = seen.role == "link" and dependence.times_joined(self.plan, links) > 1
        return joined_twice or dependence.mixes_rows(self.plan, flow.twins)

    def _check_emptiness(self, cause: str) -> None:
        source = self.plan.contract.source
        if source and source.empty_behavior == "fail":
            raise RunFailed(
                f"{self.plan.table} was not written: {cause}, and `empty_behavior` is fail."
            )

    def _check_quarantine(self, flow: Flow) -> None:
        settings, number = self.plan.contract.quarantine, flow.counts.quarantined
        if number and (settings.fail_on_quarantine or not settings.enabled):
            names = {check.name for each in flow.rejected for check in each.failed.values()}
            rules = ", ".join(f"{n} ({rows:,})" for n, rows in flow.by_rule.items() if n in names)
            why = (
                "`fail_on_quarantine` is set" if settings.enabled else "the quarantine is disabled"
            )
            raise RunFailed(
                f"{self.plan.table} was not written: {number:,} row(s) fail {rules}, and {why}."
            )

    def _judge(self, flow: Flow, write: Write, protection: Protection) -> None:
        plain, masked = protection.plain, protection.masked
        for place, rule in self.plan.dataset_rules:
            with at(self.plan.loaded, place):
                rows = write.result if self._is_of_table(rule, masked) else plain
                outcome = rule.judge(flow, rows)
                is_secret = protection.is_disclosed_by(rule.sql)
                self.outcomes.append(outcome.without_value() if is_secret else outcome)
        self.run.details["dataset_rules"] = [
            {"name": each.name, "passed": each.passed, "value": each.value}
            for each in self.outcomes
        ]
        failed = [each for each in self.outcomes if not each.passed]
        fatal = [str(each) for each in failed if each.blocks]
        if fatal and self.plan.contract.quality.fail_pipeline_on_dataset_error:
            raise RunFailed(f"{self.plan.table} was not written: {'; '.join(fatal)}.")
        self.warnings += [f"{each}." for each in failed]

    def _is_of_table(self, rule: DatasetRule, masked: Mapping[str, str]) -> bool:
        """Most rules judge this run's rows. These can only be judged on the table as it will be."""
        named = {name.lower() for name in rule.columns}
        if dimension := self.plan.dimension:
            return bool(named & {name.lower() for name in dimension.columns})
        hidden = {name.lower() for name, how in masked.items() if how not in KEEP_EQUALITY}
        return rule.is_unique and not named & hidden

    def _quarantine(
        self,
        flow: Flow,
        target: Target,
        stamper: Stamper,
        protection: Protection,
        generated: Collection[str],
    ) -> Write | None:
        rejected = [replace(each, rows=stamper.unhidden(each.rows)) for each in flow.rejected]
        remasked, parts = protection.quarantined(target, rejected, generated)
        reasons = self.plan.contract.quarantine.include_error_reason
        new = [
            stamper.stamped(
                with_reasons(each, protection.conceals) if reasons else each.rows,
                each.masked or {},
                always_run_id=True,
            )
            for each in parts
        ]
        if not parts and target.last and target.rows is None and target.last.rows_in_table:
            # It is to be replaced, and this run has nothing for it.
            none = flow.rows.then(flow.rows.select().where("FALSE"))
            return replacing(target, stamper.stamped(none, protection.masked, always_run_id=True))
        return quarantine_write(target, remasked, new, stamper.columns)

    def _publish(self, write: Write) -> None:
        self.engine.publish(write)
        self.replaced += [write.last] if write.last else []

    def _declare(
        self, write: Write, counts: Counts, stamper: Stamper, state: dict[str, Any]
    ) -> None:
        # A list, because a mapping would have the value of a column named `token` hidden.
        masked = [{"column": name, "strategy": how} for name, how in state["masked"].items()]
        self.run.wrote(
            write.table,
            counts,
            mode=write.mode,
            stamp=stamper.stamp(state["masked"]),
            schema_evolution=self.plan.contract.effective_schema_policy.model_dump(),
            details={"masked": masked, "warnings": self.warnings},
            state=state,
        )

"""Opens a run's inputs on its engine, and the tables that it is going to write."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from msgspec.structs import replace
from sqlglot import exp

from catalog.model.errors import BadInput
from catalog.model.masks import strength
from catalog.model.runs import Outcome
from catalog.sql.relation import Relation
from ingest_jobs.contracts import casts, landing, queries, stored
from ingest_jobs.contracts.engine import Engine, Schema
from ingest_jobs.contracts.expressions import count_where, parse, sql
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.frames import LOADED_AT, LOADED_FROM, Frame, carried
from ingest_jobs.contracts.masking import Origin
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.places import at
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.sources import Memory, Source, loads_increments, skips_read_files
from ingest_jobs.contracts.writes import MASKED, Target
from ingest_jobs.entries import Entry, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.provenance import DEFAULT_NAMES
from ingest_jobs.run import Run
from ingest_jobs.sql import Table, columns_of, count_rows
from ingest_jobs.staging import printable


@dataclass
class Reader:
    """Gathers, as it reads, what the rest of the run needs to know of its inputs."""

    plan: Plan
    options: RunOptions
    run: Run
    engine: Engine
    db: DuckDBPyConnection
    memory: Memory
    tables: list[TableInput] = field(default_factory=list)
    masked: dict[Origin, str] = field(default_factory=dict)
    preserve: dict[str, str] = field(default_factory=dict)  # a column → its name once preserved
    origin: str | None = None  # the source stamp of a row that has no file of its own
    state: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _stamps: set[str] = field(default_factory=lambda: set(DEFAULT_NAMES.values()))

    def read(self, sources: Sequence[Source]) -> Flow:
        source, *links = sources
        with at(self.plan.loaded, "source"):
            flow, whole = self._table_source(source) if source.table else self._file_source(source)
            self._apply_watermark(flow, whole, counted=not source.table)
        frames = {}
        for each in links:
            assert each.link is not None
            with at(self.plan.loaded, each.field):
                is_twin = source.table and each.table and each.table.id == source.table.id
                frames[each.link.name.lower()] = self._link(each, whole if is_twin else None)
                flow.twins |= {each.link.name.lower()} if is_twin else set()
        declared = set(self.plan.fields) - set(DEFAULT_NAMES.values())
        flow.links, flow.stamps = frames, frozenset(self._stamps - declared)
        flow.source_names = self.plan.source_names
        return flow

    def target(self, table: Table, *, keep: bool) -> Target:
        last = Ledger(self.db).latest(table)
        if not keep or not columns_of(self.db, table):
            return Target(table, last)
        rows = self._frame(*self.engine.open(self.db, table, last), str(table))
        as_stored = not _has_other_types(self.db, table)
        return Target(table, last, rows, self._masks_of(rows, last), as_stored)

    def _file_source(self, source: Source) -> tuple[Flow, Frame]:
        skips = skips_read_files(self.plan, self.options)
        restored = bool(self.plan.key)
        files = self.memory.unread(source.files, restored=restored) if skips else source.files
        given = self.plan.contract.source
        by = given.watermark_field if given and loads_increments(self.plan, self.options) else None
        has_mark = by and self._reached(by) is not None
        repeats = skips and self.plan.strategy == "append" and not has_mark
        self.notes += [
            f"{each.name} has changed. All its rows are added again, beside the earlier ones."
            for each in files
            if repeats and self.memory.has_read(each)
        ]
        # With nothing new, one file still gives the columns for a contract that has changed.
        rows, loaded, hashes = self._files(source, files or source.files[-1:], staged=bool(files))
        self.state["files"] = hashes
        self.origin = printable(os.path.abspath(files[0] if len(files) == 1 else source.name))  # noqa: PTH100
        rows = self._with_carried(rows, None)
        if not files:
            return Flow(rows.then(rows.select().where(exp.false())), 0), rows
        flow = Flow(rows, loaded.rows + loaded.empty_rows)
        flow.remove(loaded.empty_rows, "filtered", "empty_rows")
        return flow, rows

    def _table_source(self, source: Source) -> tuple[Flow, Frame]:
        assert source.table is not None
        rows, last = self._table(source.table, link=False)
        self.origin = f"table:{source.table}"
        whole = self._with_carried(rows, last)
        if (new := self._written_since(whole, source.table, last)) is None:
            return Flow(whole, count_rows(self.db, source.table.sql)), whole
        rows = whole.then(whole.select().where(new))
        return Flow(rows, rows.count()), whole

    def _link(self, source: Source, same_as_source: Frame | None) -> Frame:
        link = source.link
        assert link is not None
        if same_as_source:
            rows = same_as_source.then(same_as_source.select())  # so that SQL tells them apart
        elif source.table:
            rows, _ = self._table(source.table, link=True)
        else:
            rows, _, hashes = self._files(source, source.files)
            rows = rows.without(rows.hidden)
            self.state.setdefault("links", {})[link.name] = hashes
        if link.filter:
            alone = Flow(rows, 0, source_names=[link.name.lower()])
            tree = parse(link.filter)
            queries.check_tables(tree, alone.source_names)
            rows = rows.then(rows.select().where(alone.expression(tree)))
        return rows.only([*link.columns, *rows.hidden]) if link.columns else rows

    def _files(
        self, source: Source, paths: Sequence[Path], *, staged: bool = True
    ) -> tuple[Frame, landing.Loaded, list[str]]:
        contract = self.plan.contract
        given = contract.source.options if contract.source and not source.link else {}
        text = [name for name, type_ in self.plan.types.items() if type_ == casts.TEXT]
        all_text = contract.server.cast_to_string and not source.link
        options = landing.read_options(given, text, all_text=all_text)
        files = [self.run.stage(path) for path in paths]
        numbered = self.plan.needs_order and not source.link
        secret = {*self.plan.masks, *(n for n, each in self.plan.fields.items() if each.protected)}
        loaded = landing.load(
            self.db,
            files,
            options,
            source.format,
            numbered=numbered,
            secret=secret,
            declared={} if source.link else self.plan.types,
        )
        if not staged:
            del self.run.inputs[-len(files) :]
        self.notes += loaded.notes if staged else []
        if source.passed_over:
            first, *more = (each.name for each in source.passed_over)
            others = f" and {len(more):,} more" if more else ""
            self.notes.append(
                f"Not read, being of another format: {first}{others} in {source.place}."
            )
        rows = self._frame(*self.engine.adopt(self.db, loaded.query), source.name)
        self._note_masks(rows, source.name, None)
        return rows, loaded, [file.sha256 for file in files if staged]

    def _table(self, table: Table, *, link: bool) -> tuple[Frame, Entry | None]:
        if not columns_of(self.db, table):
            raise BadInput(f"the table {table} is not in the warehouse. Run or ingest it first")
        last = Ledger(self.db).latest(table)
        seen = last.as_input() if last else TableInput(table)
        if all(each.node != table.id for each in self.tables):
            self.tables.append(replace(seen, role="link" if link else "source"))
        self._stamps.update(name.lower() for name in (last.stamp.all if last else ()))
        rows = self._frame(*self.engine.open(self.db, table, last), table.id)
        self._note_masks(rows, table.id, last)
        return rows, last

    def _frame(self, name: str, schema: Schema, origin: str) -> Frame:
        return Frame(self.engine, name, schema, Relation.of_table(origin, schema, complete=True))

    def _note_masks(self, rows: Frame, origin: str, last: Entry | None) -> None:
        for name, strategy in self._masks_of(rows, last).items():
            self.masked[origin, name.lower()] = strategy

    def _masks_of(self, rows: Frame, last: Entry | None) -> dict[str, str]:
        """As a contract's run left them, or else those that every row's stamp agrees on."""
        if last and "masked" in last.state:
            return dict(last.state["masked"])
        if not rows.find(MASKED):
            return {}
        labels = rows.engine.fetch(rows.select({"label": rows.text(MASKED)}).distinct())
        first, *others = [_masks_in(label) for (label,) in labels] or [{}]
        agreed = {
            n: min([how, *(o.get(n) for o in others)], key=strength) for n, how in first.items()
        }
        return {name: how for name, how in agreed.items() if how and strength(how)}

    def _with_carried(self, rows: Frame, last: Entry | None) -> Frame:
        """Adds hidden copies of the columns that have to outlast the contract's steps."""
        contract = self.plan.contract
        lineage = contract.lineage
        if lineage.enabled:
            if last and contract.effective_schema_policy.unknown_fields == "allow":
                self.preserve = {old: new for new, old in last.stamp.preserved.items()}
            self.preserve |= {old: lineage.preserved_name(old) for old in lineage.preserve_upstream}
        earlier = {old: new for new, old in last.stamp.preserved.items()} if last else {}
        values: dict[str, exp.Expr] = {}
        for old, new in self.preserve.items():
            # The earliest hop wins, also under another prefix.
            if found := next(filter(None, map(rows.find, (new, earlier.get(old, new), old))), None):
                values[carried(new)] = rows[found]
            elif last and old not in self.plan.fields:
                self.notes.append(f"`preserve_upstream` names {old}, which {last.table} lacks.")
        if last and self.plan.needs_order:
            for hidden, role in ((LOADED_AT, "timestamp"), (LOADED_FROM, "source")):
                if name := last.stamp.names.get(role):
                    values[hidden] = rows[name]
        self._stamps.update(name.lower() for name in self.preserve.values())
        return rows.set(values) if values else rows

    def _written_since(self, rows: Frame, table: Table, last: Entry | None) -> exp.Expr | None:
        """For an incremental load, which of an upstream table's rows are new. None if all are."""
        source, before = self.plan.contract.source, self.memory.last
        if not source or not before or not loads_increments(self.plan, self.options):
            return None
        past = self._past_watermark(rows) if source.watermark_field else None
        seen = next(
            (e.sequence for e in before.inputs if isinstance(e, TableInput) and e.node == table.id),
            None,
        )
        if seen is None:
            return past
        runs = [e for e in Ledger(self.db).history(table) if e.outcome is Outcome.SUCCEEDED]
        old = {e.stamp.run_id for e in runs if e.sequence <= seen}
        new = {e.stamp.run_id for e in runs if e.sequence > seen and e.counts and e.counts.written}
        stamp = last.stamp.names.get("run_id") if last else None
        replaced = any(e.starts_afresh for e in runs if e.sequence > seen)
        if replaced:
            self.notes.append(
                f"{table} has been replaced since the last load. The rows read from it before "
                "stay here, even if it has corrected or dropped them; --full-refresh rebuilds them."
            )
        if source.watermark_field:
            if not past and not self.plan.key and before.rows_in_table:
                self.notes.append(
                    f"All of {table} was appended again: no earlier run left a watermark for "
                    f"{source.watermark_field}. Use --full-refresh."
                )
            if past and stamp and new and not old & new and not replaced:
                self._note_late(rows, table, rows[stamp].isin(*sorted(filter(None, new))), past)
            return past
        # A dimension closes a version without stamping it anew.
        closes = last is not None and last.state.get("strategy") == "scd2"
        if stamp and not old & new and not (closes and self.plan.key):
            if not self.plan.key and _reads_again(runs, seen):
                self.notes.append(
                    f"{table} has written rows again since the last load, so they may be here "
                    "twice. Use `strategy: merge` or a `watermark_field`."
                )
            return rows[stamp].isin(*sorted(filter(None, new))) if new else exp.false()
        if self.plan.key:
            return None
        raise BadInput(
            f"the run ids of {table} do not say which rows are new. Set `watermark_field`"
        )

    def _note_late(self, rows: Frame, table: Table, new: exp.Expr, past: exp.Expr) -> None:
        if late := rows.measure(count_where(sql(":new AND NOT (:past)", new=new, past=past)))[0]:
            self.notes.append(
                f"{late:,} row(s) written to {table} since the last load are not above the "
                "watermark, and were not read; --full-refresh reads them."
            )

    def _reached(self, field: str) -> str | None:
        """The watermark that the last run left, if it is of this field."""
        mark = self.memory.last.state.get("watermark") if self.memory.last else None
        return mark["value"] if mark and mark["field"] == field.lower() else None

    def _past_watermark(self, rows: Frame) -> exp.Expr | None:
        name, type_ = self._watermark(rows)
        if (reached := self._reached(name)) is None:
            return None
        value = casts.converted(exp.Literal.string(reached), casts.TEXT, type_)
        return sql(":x > :mark", x=rows.as_type(name, type_), mark=value)

    def _watermark(self, rows: Frame) -> tuple[str, casts.Type]:
        """Text is compared as the field's declared type, since '10' is less than '9'."""
        source = self.plan.contract.source
        name = rows.spelled((source and source.watermark_field) or "")
        have = casts.portable(rows.type_of(name))
        return name, (self.plan.types.get(name.lower()) or have) if have == casts.TEXT else have

    def _apply_watermark(self, flow: Flow, whole: Frame, *, counted: bool) -> None:
        """Notes how far this run gets. A file's older rows are read, so they count as filtered."""
        source = self.plan.contract.source
        if not source or not source.watermark_field or source.load_mode != "incremental":
            return
        name, type_ = self._watermark(flow.rows)
        filters = counted and loads_increments(self.plan, self.options)
        if filters and (past := self._past_watermark(flow.rows)):
            flow.keep_where(sql("COALESCE(:past, TRUE)", past=past), "filtered", "watermark")
        value = exp.paren(flow.rows.as_type(name, type_))
        if not counted and (blank := whole.measure(count_where(value.is_(exp.null())))[0]):
            self.notes.append(f"{blank:,} row(s) have no {name}; only a full load reads them.")
        [highest] = flow.rows.measure(casts.as_text(sql("MAX(:x)", x=value), type_))
        before = self.memory.last.state.get("watermark") if self.memory.last else None
        kept = before if highest is None and not self.options.full_refresh else None
        self.state["watermark"] = kept or {"field": name.lower(), "value": highest}


def _reads_again(runs: Sequence[Entry], seen: int) -> bool:
    """Whether a later run updated rows, or replaced them all from an input of an earlier one."""
    read = {each.node for entry in runs if entry.sequence <= seen for each in entry.inputs}
    return any(
        entry.details.get("updated")
        or (entry.starts_afresh and any(each.node in read for each in entry.inputs))
        for entry in runs
        if entry.sequence > seen
    )


def _has_other_types(db: DuckDBPyConnection, table: Table) -> bool:
    return any(each != casts.portable(each) for each in stored.described(db, table.sql).values())


def _masks_in(label: str | None) -> dict[str, str]:
    try:
        masks = json.loads(label or "{}")
    except ValueError:
        return {}
    return masks if isinstance(masks, dict) else {}

"""Chooses what a run reads of its source: what is new or, to recompute the table, all of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sqlglot import exp

from catalog.model.errors import Refused
from catalog.model.wording import first_few
from ingest_jobs.contracts import casts, dependence, recomputing, upstream
from ingest_jobs.contracts.batch import Batch, Recompute, Rewrite, Scope, Skipped
from ingest_jobs.contracts.expressions import any_of, count_where, sql
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.frames import LOADED_AT, LOADED_FROM, POSITION, Frame
from ingest_jobs.contracts.landing import KeptFile
from ingest_jobs.contracts.memory import (
    FileChanges,
    Memory,
    copies_of,
    is_incremental,
    source_of,
)
from ingest_jobs.contracts.reading import Reader
from ingest_jobs.contracts.sources import Source
from ingest_jobs.entries import Entry, FileInput
from ingest_jobs.files.discovery import natural_order
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import Table, count_rows


@dataclass
class Increments:
    """Selects the new rows, or raises Recompute, which the retry passes back as `reason`."""

    reader: Reader
    memory: Memory
    sources: Sequence[Source]
    reason: str | None = None

    def __post_init__(self) -> None:
        self.plan, self.options = self.reader.plan, self.reader.options
        self.source = self.sources[0]
        self._before = self.memory.last.state if self.memory.last else {}
        self._accumulates = is_incremental(self.plan, self.source)
        self._adds = self._accumulates and bool(self.memory.last) and not self.options.full_refresh

    def read(self) -> tuple[Flow, Frame, Batch]:
        """The rows to work on, all of the source's rows that were opened, and what they are."""
        if self._adds and not self.reason:
            if self.memory.needs_repair(self.plan, self.sources, self.options):
                raise Recompute("an earlier release loaded it in parts")
            self._check_links()
        table = self.source.table
        flow, whole, batch = self._table(table) if table else self._files()
        if batch.scope is Scope.AGAIN:
            self.reader.state["recomputed"] = True
        elif self._adds and self._before.get("accumulated"):
            self.reader.state["accumulated"] = True
        return flow, whole, batch

    def _check_links(self) -> None:
        read = dependence.links_read(self.plan) - self._twins
        for each in self.sources[1:]:
            used = each.link and each.link.name.lower() in read
            if each.link and used and not self.memory.is_unchanged(each, self.plan, self.options):
                raise Recompute(f"the link {each.link.name} has changed")

    def _check_steps(self) -> None:
        """Raises Recompute unless the plan is row-wise or has one grouping, checked later."""
        if not self._is_row_wise:
            step = dependence.only_grouping(self.plan, self._twins)
            whole = self._before.get("all_groups") and not self.memory.is_outdated(self.plan)
            if not step or not whole or self.plan.dimension:
                raise Recompute("its steps or rules look at more than one row")

    def _files(self) -> tuple[Flow, Frame, Batch]:
        files, state = self.source.files, self.reader.state
        state["by_name"] = not self.options.input and (
            not self._adds or self._before.get("by_name", True)
        )
        if not self._adds:
            flow = self._read(self._distinct() if self._accumulates else files)
            self._note_watermark(flow.rows, Scope.ALL)
            return flow, flow.rows, Batch(Scope.ALL)
        changes = self.memory.changes(files, self.plan, self.options)
        if self.reason:
            return self._files_again(changes)
        if not changes:  # one file still gives the columns
            copies = filter(None, map(self._copy_of, reversed(changes.gone)))
            if not (sample := files[-1] if files else next(copies, None)):
                raise Skipped(f"there is no file at {self.source.place}")
            rows, _ = self.reader.files(self.source, [sample], recorded=False)
            rows = self.reader.with_carried(rows, None)
            self._note_watermark(rows, Scope.NOTHING)
            state |= {"files": [], "replaced": [], "types": self._before.get("types", {})}
            return Flow(rows.where(exp.false()), 0), rows, Batch(Scope.NOTHING)
        return self._new_files(changes)

    def _new_files(self, changes: FileChanges) -> tuple[Flow, Frame, Batch]:
        home = self.reader.run.home
        can_recompute = all(any(copies_of(each, home)) for each in changes.gone)
        # A dimension takes a changed file as its next state, and knows the rows that it has seen.
        if can_recompute or not self.plan.dimension:
            if changes.rewritten:
                raise Recompute(f"{changes.rewritten[0].name} has been rewritten")
            if changes.reordered:
                raise Recompute("its files come in another order")
        # It also ranks new rows against its own, as a deduplication would.
        step = dependence.only_grouping(self.plan, self._twins)
        if can_recompute or not (self.plan.dimension and step and step.action.order is not None):
            self._check_steps()
        read = {path: self.memory.rows_read(file) for path, file in changes.grown.items()}
        for path in (path for path, rows in read.items() if rows is None):
            raise Recompute(f"{path.name} has grown")
        flow = self._read(changes.new or changes.present, {p: n or 0 for p, n in read.items()})
        self._match_types(flow, can_recompute)
        self._note_watermark(flow.rows, Scope.NEW)
        replaced = (*changes.grown.values(), *changes.rewritten)
        self.reader.state |= {"replaced": [e.sha256 for e in replaced], "moved": changes.moved}
        return flow, flow.rows, Batch(Scope.NEW, changes.in_order, can_recompute)

    def _files_again(self, changes: FileChanges) -> tuple[Flow, Frame, Batch]:
        kept = []
        for file in changes.gone:
            if not (copy := self._copy_of(file)):
                raise Refused(
                    f"it has to be recomputed, since {self.reason}, but {file.source} is gone and "
                    "no copy of it is kept. Put it back, or drop its rows with --full-refresh"
                )
            kept.append(copy)
        if kept and not self.options.input:
            self.reader.notes.append(
                f"{len(kept):,} file(s) that have left {self.source.name} were read from their "
                "staged copies; --full-refresh drops their rows."
            )
        files: list[Path | KeptFile] = [*kept, *self._distinct()]
        if not self.options.input:
            files.sort(key=lambda each: natural_order(_source(each)))
        if not files:
            raise Skipped(f"there is no file at {self.source.place}")
        flow = self._read(files)
        moved_on = self._note_watermark(flow.rows, Scope.AGAIN)
        read = set(self.reader.state["files"])
        earlier = [*changes.rewritten, *self.memory.displaced.values()]
        earlier = [each for each in earlier if each.sha256 not in read]
        rewrite = None
        if earlier and not self._has_rows_of(earlier, flow.rows):
            cause = f"{earlier[0].source} has been rewritten"
            rewrite = Rewrite(cause, incomplete=not self._is_row_wise)
        from_table = any(upstream.source_table(e) or e.kind != "contract" for e in self.memory.runs)
        return flow, flow.rows, self._again(rewrite, moved_on=moved_on, other_source=from_table)

    def _distinct(self) -> list[Path]:
        files = self.memory.distinct(self.source.files, self.plan)
        if copies := sorted(set(self.source.files) - set(files)):
            named = first_few([str(each) for each in copies], 1)
            self.reader.notes.append(f"Not read, being a copy of another file: {named}.")
        return files

    def _read(self, files: Sequence[Path | KeptFile], skip: Mapping[Path, int] = {}) -> Flow:
        """`skip` says how many rows at the start of a file have been read already."""
        reader = self.reader
        rows, loaded = reader.files(self.source, files, numbered=bool(skip))
        reader.origin = _source(files[0] if len(files) == 1 else Path(self.source.name))
        reader.state |= {
            "files": loaded.hashes,
            "rows": dict(zip(loaded.hashes, loaded.rows_by_file, strict=True)),
            "types": {name: rows.type_of(name).sql("duckdb") for name in sorted(loaded.filled)},
        }
        flow = Flow(reader.with_carried(rows, None), loaded.rows + loaded.empty_rows)
        flow.remove(loaded.empty_rows, "filtered", "empty_rows")
        if skip:
            spans, start = [], 0
            for file, number in zip(files, loaded.rows_by_file, strict=True):
                if isinstance(file, Path) and file in skip:
                    span = {"first": start + 1, "last": start + skip[file]}
                    spans.append(sql(":x BETWEEN :first AND :last", x=rows[POSITION], **span))
                start += number
            name = "watermark" if self._watermark_field else "already_read"
            flow.keep_where(exp.not_(any_of(spans)), "filtered", name)
        return flow

    def _match_types(self, flow: Flow, can_recompute: bool) -> None:
        """A rebuild gives each column one type for all files, which the steps then see."""
        known = self._before.get("types", {})
        before = {name: casts.Type.build(type_, "duckdb") for name, type_ in known.items()}
        own, rows, values = self.reader.state["types"], flow.rows, {}
        stored = {name.lower() for name in self.memory.last.columns} if self.memory.last else set()
        for name in rows.visible:
            was, have = before.get(name.lower()), rows.type_of(name)
            want = casts.common({was, have}) if was and name.lower() in own else was or have
            was_empty = bool(before) and not was and name.lower() in stored & own.keys()
            matters = self.plan.steps or self.plan.rules or not self.plan.types.get(name.lower())
            if (was_empty or (was and want != was)) and matters and can_recompute:
                raise Recompute(f"the new rows change the type of {name}")
            if want != have and not (want == casts.DOUBLE and rows.loses_digits(name)):
                values[name] = rows.as_type(name, want)
            if was:
                own[name.lower()] = want.sql("duckdb")
        self.reader.state["types"] = known | own
        if values:
            flow.rows = rows.then(rows.select(rows.replacing(values)))

    def _copy_of(self, file: FileInput) -> KeptFile | None:
        for path in copies_of(file, self.reader.run.home):
            if self.memory.sha256(path) == file.sha256:
                return KeptFile(file, path)
        return None

    def _has_rows_of(self, earlier: Sequence[FileInput], rows: Frame) -> bool:
        """Whether the source still has every row of these files, unchanged."""
        copies = list(filter(None, map(self._copy_of, earlier)))
        if len(copies) < len(earlier):
            return False
        old, _ = self.reader.files(self.source, copies, recorded=False)
        names = [name for name in old.visible if rows.find(name)]
        return bool(names) and not recomputing.difference(old, rows, names).count()

    def _table(self, table: Table) -> tuple[Flow, Frame, Batch]:
        reader = self.reader
        rows, last = reader.table(table, link=False)
        reader.origin = f"table:{table}"
        runs = Ledger(reader.db).since_restart(table) if last else []
        whole = self._with_arrival(reader.with_carried(rows, last), runs)
        total = count_rows(reader.db, table.sql)
        if not self._adds:
            self._note_watermark(whole, Scope.ALL)
            return Flow(whole, total), whole, Batch(Scope.ALL)
        seen = self.memory.seen(table)
        if self.reason:
            moved_on = self._note_watermark(whole, Scope.AGAIN)
            rewrite = upstream.rewrite_of(Ledger(reader.db), seen[0]) if seen else None
            other = len(seen) < len(self.memory.runs)
            batch = self._again(rewrite, moved_on=moved_on, other_source=other)
            return Flow(whole, total), whole, batch
        if self.memory.is_unchanged(self.source, self.plan, self.options):
            self._note_watermark(whole, Scope.NOTHING)
            return Flow(whole.where(exp.false()), 0), whole, Batch(Scope.NOTHING)
        self._check_steps()
        then = next((e for e in runs if seen and e.sequence == seen[-1].sequence), None)
        since = [each for each in runs if then and each.sequence > then.sequence]
        if not then or not all(upstream.only_adds(each, then) for each in since):
            raise Recompute(f"{table} has been written again")
        gained = total - (then.rows_in_table or 0)
        for is_new in self._tests_of_newness(whole, since):
            if whole.measure(count_where(is_new))[0] == gained:
                self._note_watermark(whole, Scope.NEW)
                batch = Batch(Scope.NEW, self._comes_last(whole, is_new))
                return Flow(whole.where(is_new), gained), whole, batch
        raise Recompute(f"neither run ids nor a watermark say which rows of {table} are new")

    def _tests_of_newness(self, rows: Frame, since: Sequence[Entry]) -> list[exp.Expr]:
        """Candidate predicates for the new rows. One is exact if it selects the right number."""
        tests: list[exp.Expr] = []
        run_ids = {each.stamp.run_id for each in since}
        if since and (stamp := since[-1].stamp.names.get("run_id")) and None not in run_ids:
            tests.append(rows[stamp].isin(*sorted(filter(None, run_ids))))
        if self._watermark_field and (reached := self._earlier_watermark.get("value")):
            value, type_ = self._watermark(rows)
            mark = casts.converted(exp.Literal.string(reached), casts.TEXT, type_)
            tests.append(sql(":x > :mark", x=value, mark=mark))
        return tests

    def _with_arrival(self, rows: Frame, runs: Sequence[Entry]) -> Frame:
        """Adds hidden columns that put a table's rows in the order in which they were loaded."""
        if not runs or not self.plan.needs_order:
            return rows
        stamps, values = runs[-1].stamp.names, {}
        if "source" in stamps:
            values[LOADED_FROM] = sql("LINEAGE_NATURAL_ORDER(:x)", x=rows[stamps["source"]])
        if "timestamp" in stamps and not (values and runs[-1].state.get("by_name")):
            values[LOADED_AT] = upstream.loaded_at(rows, stamps, runs)
        if not values and self._watermark_field:
            values[LOADED_AT] = self._watermark(rows)[0]
        return rows.set(values) if values else rows

    def _comes_last(self, rows: Frame, is_new: exp.Expr) -> bool:
        if not (by := rows.find(LOADED_AT) or rows.find(LOADED_FROM)):
            return not self.plan.needs_order
        first_new = "MIN(CASE WHEN :new THEN :x END)"
        last_old = "MAX(CASE WHEN NOT COALESCE(:new, FALSE) THEN :x END)"
        test = sql(f"COALESCE({first_new} > {last_old}, TRUE)", new=is_new, x=rows[by])
        return bool(rows.measure(test)[0])

    def _again(self, rewrite: Rewrite | None, *, moved_on: bool, other_source: bool) -> Batch:
        if other_source or self._before.get("accumulated"):
            cause = "its source no longer has some of its earlier rows"
            rewrite = Rewrite(cause, incomplete=True, keeps=self._is_row_wise, accumulated=True)
        elif rewrite and moved_on:
            rewrite = Rewrite(rewrite.cause, incomplete=True, keeps=self._is_row_wise)
        elif rewrite and not self.plan.asks_for_increments:
            rewrite = replace(rewrite, keeps=self._is_row_wise)
        return Batch(Scope.AGAIN, rewrite=rewrite)

    def _note_watermark(self, rows: Frame, scope: Scope) -> bool:
        """Records the field's range. True if its lowest value has risen, as in a moving window."""
        if not self._watermark_field:
            return False
        before = self._earlier_watermark
        value, type_ = self._watermark(rows)
        least = casts.converted(exp.convert(before.get("lowest")), casts.TEXT, type_)
        lowest, highest, has_risen = rows.measure(
            casts.as_text(sql("MIN(:x)", x=value), type_),
            casts.as_text(sql("MAX(:x)", x=value), type_),
            sql("COALESCE(MIN(:x) > :least, TRUE)", x=value, least=least),
        )
        self.reader.state["watermark"] = {
            "field": self._watermark_field.lower(),
            "value": highest,
            "lowest": lowest if scope in (Scope.ALL, Scope.AGAIN) else before.get("lowest"),
        }
        return bool(has_risen)

    def _watermark(self, rows: Frame) -> tuple[exp.Expr, casts.Type]:
        """Text is compared as the field's declared type, since '10' is less than '9'."""
        name = rows.spelled(self._watermark_field or "")
        have = casts.portable(rows.type_of(name))
        type_ = (self.plan.types.get(name.lower()) or have) if have == casts.TEXT else have
        return exp.paren(rows.as_type(name, type_)), type_

    @property
    def _earlier_watermark(self) -> Mapping[str, str | None]:
        mark = self._before.get("watermark") or {}
        return mark if mark.get("field") == (self._watermark_field or "").lower() else {}

    @property
    def _watermark_field(self) -> str | None:
        source = self.plan.contract.source
        return source.watermark_field if source and self.plan.asks_for_increments else None

    @cached_property
    def _twins(self) -> frozenset[str]:
        return self.source.twins(self.sources)

    @cached_property
    def _is_row_wise(self) -> bool:
        return dependence.is_row_wise(self.plan, self._twins)


def _source(file: Path | KeptFile) -> str:
    return file.source if isinstance(file, KeptFile) else source_of(file)

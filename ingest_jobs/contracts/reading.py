"""Opens a run's inputs on its engine, and the tables that it is going to write."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from msgspec.structs import replace
from sqlglot import exp

from catalog.model.errors import BadInput
from catalog.model.masks import strength
from catalog.model.wording import first_few
from catalog.sql.relation import Relation
from ingest_jobs.contracts import casts, landing, queries, stored
from ingest_jobs.contracts.engine import Engine, Schema
from ingest_jobs.contracts.expressions import parse
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.frames import Frame, carried
from ingest_jobs.contracts.landing import KeptFile
from ingest_jobs.contracts.masking import Origin
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.places import at
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.sources import Source
from ingest_jobs.contracts.undeclared import names_any
from ingest_jobs.contracts.writes import MASKED, Target
from ingest_jobs.entries import Entry, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.provenance import DEFAULT_NAMES
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table, columns_of


@dataclass
class Reader:
    """Opens inputs, and records their versions, masks and stamps for the rest of the run."""

    plan: Plan
    options: RunOptions
    run: WarehouseRun
    engine: Engine
    db: DuckDBPyConnection
    tables: list[TableInput] = field(default_factory=list)
    masked: dict[Origin, str] = field(default_factory=dict)
    preserve: dict[str, str] = field(default_factory=dict)  # a column → its name once preserved
    origin: str | None = None  # the source stamp of a row that has no file of its own
    state: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _stamps: set[str] = field(default_factory=lambda: set(DEFAULT_NAMES.values()))

    def link(self, flow: Flow, whole: Frame, sources: Sequence[Source]) -> None:
        """Opens the links for a flow. One that repeats the source reads the `whole` of it."""
        flow.twins = sources[0].twins(sources)
        frames = {}
        for each in sources[1:]:
            assert each.link is not None
            with at(self.plan.loaded, each.field):
                name = each.link.name.lower()
                frames[name] = self._link(each, whole if name in flow.twins else None)
        declared = set(self.plan.fields) - set(DEFAULT_NAMES.values())
        flow.links, flow.stamps = frames, frozenset(self._stamps - declared)
        flow.source_names, flow.declared = self.plan.source_names, self.plan.types

    def target(self, table: Table, *, keep: bool) -> Target:
        last = Ledger(self.db).latest(table)
        if not keep or not columns_of(self.db, table):
            return Target(table, last)
        rows = self._frame(*self.engine.open(self.db, table, last), str(table))
        as_stored = not _has_other_types(self.db, table)
        return Target(table, last, rows, self._masks_of(rows, last), as_stored)

    def _link(self, source: Source, same_as_source: Frame | None) -> Frame:
        link = source.link
        assert link is not None
        if same_as_source:
            rows = same_as_source.then(same_as_source.select())  # so that SQL tells them apart
        elif source.table:
            rows, _ = self.table(source.table, link=True)
        else:
            rows, loaded = self.files(source, source.files)
            rows = rows.without(rows.hidden)
            self.state.setdefault("links", {})[link.name] = loaded.hashes
        if link.filter:
            alone = Flow(rows, 0, source_names=[link.name.lower()])
            tree = parse(link.filter)
            queries.check_tables(tree, alone.source_names)
            rows = rows.then(rows.select().where(alone.expression(tree)))
        return rows.only([*link.columns, *rows.hidden]) if link.columns else rows

    def files(
        self,
        source: Source,
        paths: Sequence[Path | KeptFile],
        *,
        recorded: bool = True,
        numbered: bool = False,
    ) -> tuple[Frame, landing.Loaded]:
        """Files that are not `recorded` are only looked at, and are no inputs of the run."""
        contract = self.plan.contract
        given = contract.source.options if contract.source and not source.link else {}
        text = [name for name, type_ in self.plan.types.items() if type_ == casts.TEXT]
        all_text = contract.server.cast_to_string and not source.link
        options = landing.read_options(given, text, all_text=all_text)
        before = list(self.run.inputs)
        files = [each if isinstance(each, KeptFile) else self.run.stage(each) for each in paths]
        inputs = [each.input if isinstance(each, KeptFile) else each for each in files]
        self.run.inputs = [*before, *inputs] if recorded else before
        numbered |= self.plan.needs_order and not source.link
        secret = {*self.plan.masks, *(n for n, each in self.plan.fields.items() if each.protected)}
        loaded = landing.load(
            self.db,
            files,
            options,
            source.format,
            numbered=numbered,
            secret=secret,
            is_header=partial(names_any, contract) if self.plan.masks and not source.link else None,
            declared={} if source.link else self.plan.types,
        )
        self.notes += loaded.notes if recorded else []
        if source.passed_over and recorded:
            named = first_few([each.name for each in source.passed_over], 1)
            self.notes.append(f"Not read, being of another format: {named} in {source.place}.")
        rows = self._frame(*self.engine.adopt(self.db, loaded.query), source.name)
        self._note_masks(rows, source.name, None)
        return rows, loaded

    def table(self, table: Table, *, link: bool) -> tuple[Frame, Entry | None]:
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

    def with_carried(self, rows: Frame, last: Entry | None) -> Frame:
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
        self._stamps.update(name.lower() for name in self.preserve.values())
        return rows.set(values) if values else rows


def _has_other_types(db: DuckDBPyConnection, table: Table) -> bool:
    return any(each != casts.portable(each) for each in stored.described(db, table.sql).values())


def _masks_in(label: str | None) -> dict[str, str]:
    try:
        masks = json.loads(label or "{}")
    except ValueError:
        return {}
    return masks if isinstance(masks, dict) else {}

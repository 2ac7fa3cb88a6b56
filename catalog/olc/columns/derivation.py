"""The column lineage of one contract, from that contract alone, in the order in which it runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from catalog.model.claims import Ref
from catalog.model.ids import fold
from catalog.olc import neighbours
from catalog.olc.columns.fingerprints import (
    CODE_KEYS,
    DIALECT,
    before_casts,
    fingerprint_contract,
    fingerprint_settings,
)
from catalog.olc.columns.rules import Check, checks
from catalog.olc.columns.steps import UNKNOWN, StepTrace
from catalog.olc.columns.types import is_parsed
from catalog.olc.contract import Link, Source
from catalog.olc.loaded import LoadedContract
from catalog.olc.output import Scd2
from catalog.olc.transformations import Filter
from catalog.olc.yaml_file import FieldPath, field_name
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.relation import (
    Column,
    Derivation,
    Input,
    Relation,
    Rest,
    Reveals,
    computed,
    digest,
    merged,
)
from catalog.sql.tables import tables_named
from catalog.sql.trace import trace_query

SOURCE = "source"

_STAMPED = "stamped by the run"


class Output(NamedTuple):
    column: Column
    field: FieldPath  # the step that made it, or else its declaration
    declared: bool


class Condition(NamedTuple):
    """An input that decides which rows the table has."""

    input: Input
    field: FieldPath
    cast: str | None = None  # it matters only if its type is not this one already


class Removal(NamedTuple):
    """A step or a rule that can remove rows."""

    name: str  # as a run counts them
    kind: str
    expression: str
    field: FieldPath


class RowStep(NamedTuple):
    """A step that changes which rows there are, with their fingerprint after it."""

    field: FieldPath
    kind: str
    logic: str


@dataclass
class ContractLineage:
    """A contract's column lineage.

    An `Input.table` is a key of `tables`: `source`, `links[0]`, or else a name in the SQL.
    """

    tables: dict[str, str | Ref] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)  # the keys that stand for the main input
    read: set[str] = field(default_factory=set)  # the keys of the tables that it really reads
    unlinked: dict[str, FieldPath] = field(default_factory=dict)  # those that only a step names
    outputs: list[Output] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    passed: list[Rest] = field(default_factory=list)  # what else reaches the end, by name
    keeps_undeclared: bool = False
    doubts: list[tuple[FieldPath, str]] = field(default_factory=list)  # what is opaque, and why
    missing: list[tuple[FieldPath, str]] = field(default_factory=list)  # columns read when gone
    foreign_code: list[FieldPath] = field(default_factory=list)  # it can read any table
    unreadable: list[FieldPath] = field(default_factory=list)  # SQL that may read more tables
    # By column: each step that changes it, with its fingerprint after that step.
    column_steps: dict[str, list[tuple[FieldPath, str]]] = field(default_factory=dict)
    row_steps: list[RowStep] = field(default_factory=list)
    row_logic: str = ""  # a fingerprint of all that decides the rows, rules and keys included
    fingerprint: str = ""  # of all its logic


def contract_lineage(loaded: LoadedContract) -> ContractLineage:
    return _Deriver(loaded).derive()


class _Deriver:
    def __init__(self, loaded: LoadedContract) -> None:
        self._loaded = loaded
        self._contract = loaded.contract
        self._lineage = ContractLineage()
        self._relation = Relation()
        self._links: dict[str, Relation] = {}
        self._link_keys: dict[str, str] = {}
        self._inputs: dict[str, neighbours.Input] = {}
        self._made_by: dict[str, FieldPath] = {}
        self._condition_fields: dict[Input, FieldPath] = {}
        self._rules: list[str] = []  # the fingerprint of each that can reject a row
        self._rule_inputs: list[str] = []

    def derive(self) -> ContractLineage:
        self._read_inputs()
        self._run("pre")
        checked = self._relation
        self._relation = _converted(checked, self._parsed_fields())
        self._run("post")
        stamps = self._stamped_fields()
        for check in checks(self._contract):
            if stamps.isdisjoint(check.columns):
                self._check(check, checked, self._relation)
        self._relation = self._relation.with_columns(
            Column(name, (), _STAMPED) for name in sorted(stamps)
        )
        self._write()
        self._lineage.conditions += (
            Condition(each, self._condition_fields[each]) for each in self._relation.conditions
        )
        self._finish()
        rules = sorted(self._rules)
        self._lineage.row_logic = digest(self._relation.row_logic, *sorted(self._rule_inputs))
        self._lineage.fingerprint = digest(fingerprint_contract(self._loaded), *rules)
        return self._lineage

    def _read_inputs(self) -> None:
        lineage, source = self._lineage, self._contract.source
        for each in neighbours.inputs(self._loaded):
            key = field_name(each.field[:2]) if each.link else SOURCE
            lineage.tables[key], self._inputs[key] = each.end, each
        for index, link in enumerate(self._contract.links):
            key = field_name(("links", index))
            if key in self._inputs or link.query:
                self._links[fold(link.name)] = self._linked(key, link, ("links", index))
                self._link_keys[fold(link.name)] = key
        if source:
            lineage.sources = [SOURCE]
        else:  # whatever the contract says that it comes from stands in
            origins = (each for each in neighbours.origins(self._loaded) if len(each.field) == 2)
            for upstream in (*neighbours.upstream_tables(self._loaded), *origins):
                lineage.sources.append(field_name(upstream.field[:2]))
                lineage.tables[lineage.sources[-1]] = upstream.end
        lineage.read.update(lineage.sources)
        self._relation = (
            Relation(rest=tuple(map(Rest, lineage.sources))) if lineage.sources else UNKNOWN
        )
        if source:
            self._pick_rows(source)
        for key in CODE_KEYS:
            if code := getattr(self._contract, key):
                lineage.doubts.append(((key,), "it runs code that is outside the contract"))
                how = fingerprint_settings({key: code}, self._loaded.script_digest)
                before = self._relation
                self._relation = UNKNOWN.where(before.conditions, before.row_logic, how)
        if self._contract.external_logic:
            lineage.foreign_code.append(("external_logic",))
        if self._contract.logic:
            step = self._step()
            step.name_tables(self._contract.logic)
            self._note_tables(step, ("logic",))

    def _linked(self, key: str, link: Link, path: FieldPath) -> Relation:
        step = StepTrace(self._queried(key, link.query, (*path, "query")), {}, link.name)
        if link.filter:
            step.source = step.apply("filter", Filter(sql=link.filter))
            self._note(step.source, (*path, "filter"), step.doubt)
            self._note_tables(step, (*path, "filter"))
        if not link.columns:
            return step.source
        columns = filter(None, map(step.source.find, link.columns))
        return step.source.only(columns)

    def _queried(self, key: str, query: str | None, path: FieldPath) -> Relation:
        """A `query` runs where its input lives. Outside the mesh, all its tables are that input."""
        table = Relation(rest=(Rest(key),))
        if not query:
            return table
        named, declared = tables_named(query, DIALECT), self._inputs.get(key)
        own = [name for name in named.names if declared and declared.covers(name, self._loaded)]
        traced = trace_query(query, DIALECT, dict.fromkeys(own, table))
        self._note(traced.relation, path, traced.opaque)
        self._mark_named((name for name in named.names if name not in own), path)
        if not named.complete and (declared is None or declared.is_table):
            self._lineage.unreadable.append(path)
        return UNKNOWN.where((), traced.fingerprint) if traced.opaque else traced.relation

    def _pick_rows(self, source: Source) -> None:
        self._relation = self._queried(SOURCE, source.query, (SOURCE, "query"))
        if source.flatten_nested:
            reason = "the names of flattened columns depend on the data"
            self._lineage.doubts.append(((SOURCE, "flatten_nested"), reason))
        if source.load_mode != "full" and source.watermark_field:
            path, text = (
                (SOURCE, "watermark_field"),
                f"{source.watermark_field} is past the last run's",
            )
            self._lineage.removals.append(Removal("watermark", "watermark", text, path))
            self._depend([source.watermark_field], Derivation.FILTERS, text, path)
        for key in ("cdc_op_field", "cdc_timestamp_field"):
            if name := getattr(source, key):
                self._depend([name], Derivation.FILTERS, f"changes by {name}", (SOURCE, key))

    def _run(self, phase: str) -> None:
        for index, transformation in enumerate(self._contract.transformations):
            path = ("transformations", index)
            if (transformation.phase == "pre") != (phase == "pre"):
                continue
            if not transformation.kinds:
                self._lineage.doubts.append((path, "this kind of step is unknown"))
                self._lineage.foreign_code.append(path)
                how = fingerprint_settings(transformation)
                self._relation = self._relation.where((), how)
                self._lineage.row_steps.append(RowStep(path, "unknown", self._relation.row_logic))
            for kind in transformation.kinds:
                self._apply(kind, getattr(transformation, kind), path, phase == "pre")

    def _apply(self, kind: str, settings: object, path: FieldPath, early: bool) -> None:
        step, removals = self._step(), self._lineage.removals
        result = step.apply(kind, settings)
        self._advance(
            before_casts(result, step.source) if early else result, (*path, kind), step.doubt
        )
        if (rows := self._relation.row_logic) != step.source.row_logic:
            self._lineage.row_steps.append(RowStep((*path, kind), kind, rows))
        self._note_tables(step, (*path, kind))
        if step.removes:
            removals.append(Removal(field_name(path), kind, step.removes, path))
        for column, type_ in step.parsed:
            cast = f"CAST({column.name} AS {type_})"
            removals.append(Removal(f"{column.name}_type", "rule", cast, (*path, kind)))
            self._filter_by(column, cast, (*path, kind), type_)

    def _step(self) -> StepTrace:
        return StepTrace(self._relation, self._links, self._contract.dataset)

    def _advance(self, relation: Relation, path: FieldPath, doubt: str | None = None) -> None:
        for column in relation.columns if relation.columns is not self._relation.columns else ():
            before = self._relation.named(column.name)
            if not before or before[0].inputs != column.inputs:
                self._made_by[fold(column.name)] = path
            if not before or before[0].logic != column.logic:
                self._lineage.column_steps.setdefault(fold(column.name), []).append(
                    (path, column.logic)
                )
        self._note(relation, path, doubt)
        self._relation = relation

    def _note(self, relation: Relation, path: FieldPath, doubt: str | None) -> None:
        for each in relation.conditions:
            self._condition_fields.setdefault(each, path)
        if doubt:
            self._lineage.doubts.append((path, doubt))

    def _note_tables(self, step: StepTrace, path: FieldPath) -> None:
        self._mark_read(step.tables_read, path)
        self._lineage.missing += ((path, name) for name in step.missing)
        if step.may_read_more:
            self._lineage.unreadable.append(path)

    def _mark_read(self, names: Iterable[str], path: FieldPath) -> None:
        for name in names:
            if key := self._link_keys.get(fold(name)):
                self._lineage.read.add(key)
            else:
                self._mark_named([name], path)

    def _mark_named(self, keys: Iterable[str], path: FieldPath) -> None:
        """A key that is not yet known is the name of a table that no link declares."""
        for key in keys:
            self._lineage.read.add(key)
            if key not in self._lineage.tables:
                self._lineage.tables[key] = self._loaded.ref(key)
                self._lineage.unlinked[key] = path

    def _check(self, check: Check, before: Relation, after: Relation) -> None:
        lineage = self._lineage
        lineage.removals.append(Removal(check.name, "rule", check.expression, check.field))
        if check.doubt:
            lineage.doubts.append((check.field, check.doubt))
        if check.is_sql:
            step = self._step()
            step.name_subqueries(check.expression)
            self._note_tables(step, check.field)
            declared = set(map(fold, self._declared))  # A run adds these, as NULL.
            gone = (n for n in check.columns if not (before.find(n) or after.find(n)))
            lineage.missing += ((check.field, n) for n in gone if fold(n) not in declared)
        columns = [
            each for name in check.columns for each in _as_checked(check, name, before, after)
        ]
        for link, name in check.linked:
            table = self._links.get(fold(link)) or Relation.of_table(link, complete=False)
            columns += filter(None, [table.find_optional(name)])
            lineage.conditions += (Condition(each, check.field) for each in table.conditions)
            self._mark_read([link], check.field)
        for column in columns:
            self._filter_by(column, check.expression, check.field, check.cast)
        test = fingerprint_sql(check.expression, DIALECT) if check.is_sql else check.expression
        self._rules.append(f"{check.phase} {test}")
        if not check.cast:
            self._rule_inputs.append(digest(self._rules[-1], *(each.logic for each in columns)))

    def _filter_by(self, column: Column, test: str, path: FieldPath, cast: str | None) -> None:
        if cast and column.typed:
            return
        for each in column.inputs:
            unless_typed = (
                cast if each.derivation is Derivation.COPIED and is_parsed(cast) else None
            )
            used = each.through(Derivation.FILTERS, test)
            self._lineage.conditions.append(Condition(used, path, unless_typed))

    def _write(self) -> None:
        output, path = self._contract.materialization, ("materialization",)
        keys = self._key()
        if output.strategy in ("merge", "scd2") and keys:
            text = f"{output.strategy} on {', '.join(keys)}"
            self._depend(keys, Derivation.GROUPS, text, ("primary_key",))
        if output.strategy == "scd2":
            self._keep_history(keys, (*path, "scd2"))
        stamps = self._contract.lineage
        for name in stamps.preserve_upstream if stamps.enabled else ():
            preserved = stamps.preserved_name(name)
            if preserved in self._declared and (column := self._relation.find_optional(name)):
                carried = self._relation.with_columns([column._replace(name=preserved)])
                self._advance(carried, ("lineage", "preserve_upstream"))

    def _key(self) -> Sequence[str]:
        """What tells rows apart as they arrive, so not the columns that SCD2 adds."""
        contract, added = self._contract, set()
        if contract.materialization.strategy == "scd2":
            scd2 = contract.materialization.scd2 or Scd2()
            added = {fold(scd2.surrogate_key), fold(scd2.effective_from_field)}
        primary = [name for name in contract.primary_key if fold(name) not in added]
        return primary or contract.natural_key

    def _keep_history(self, keys: Sequence[str], path: FieldPath) -> None:
        scd2 = self._contract.materialization.scd2 or Scd2()
        changed_at = [scd2.timestamp_field or scd2.change_date_field or scd2.effective_from_field]
        times = (scd2.effective_from_field, scd2.effective_to_field)
        counters = (scd2.current_flag_field, scd2.version_column, scd2.change_reason_column)
        generated = {scd2.surrogate_key, *times, *counters}
        tracked = scd2.track_columns or [name for name in self._declared if name not in generated]
        self._depend([*tracked, *changed_at], Derivation.GROUPS, "a new version on a change", path)

        def made(name: str, formula: str, sources: Iterable[str], reveals: Reveals) -> Column:
            found = list(filter(None, map(self._relation.find_optional, sources)))
            return computed(name, formula, found, reveals=reveals)._replace(
                typed=True, definitions=()
            )

        identity = [*keys, *changed_at] if scd2.surrogate_key_strategy == "hash" else []
        columns = [
            made(
                scd2.surrogate_key, f"SURROGATE_KEY({', '.join(identity)})", identity, Reveals.HASH
            ),
            *(
                made(name, "when a version starts or ends", changed_at, Reveals.VALUE)
                for name in times
            ),
            *(Column(name, (), "kept for each version", typed=True) for name in counters),
        ]
        self._advance(self._relation.with_columns(each for each in columns if each.name), path)

    def _depend(
        self, names: Iterable[str], derivation: Derivation, text: str, path: FieldPath
    ) -> None:
        columns = list(filter(None, map(self._relation.find_optional, names)))
        used = (each for column in columns for each in column.used(derivation, text))
        self._advance(self._relation.where(used), path)
        self._rule_inputs.append(digest(text, *(column.logic for column in columns)))

    def _finish(self) -> None:
        lineage, relation, fields = self._lineage, self._relation, self._contract.model.fields
        for index, declared in enumerate(fields):
            if column := relation.find_optional(declared.name):
                path = self._made_by.get(fold(declared.name), ("model", "fields", index))
                if column.name != declared.name:
                    column = column._replace(name=declared.name)
                lineage.outputs.append(Output(column, path, True))
        keeps = not fields or self._contract.effective_schema_policy.unknown_fields == "allow"
        for column in relation.without(self._declared).columns:
            path = self._made_by.get(fold(column.name), (SOURCE, "query"))
            generated = path[0] == "materialization"
            if not column.name.startswith("_") if generated else keeps:
                lineage.outputs.append(Output(column, path, False))
        lineage.keeps_undeclared = keeps and bool(relation.rest)
        lineage.passed = list(relation.without(each.name for each in relation.columns).rest)
        lineage.conditions = list(dict.fromkeys(lineage.conditions))
        uses = [(used, path) for column, path, _ in lineage.outputs for used in column.inputs]
        uses += ((each.input, each.field) for each in lineage.conditions)
        for used, path in uses:
            if used.table not in lineage.read:
                self._mark_named([used.table], path)

    def _stamped_fields(self) -> set[str]:
        """The provenance columns that the contract also declares as fields."""
        if not (config := self._contract.lineage).enabled:
            return set()
        names = {name for key, name in config if key.endswith("_column_name")}
        return names.intersection(self._declared)

    def _parsed_fields(self) -> set[str]:
        return {fold(each.name) for each in self._contract.model.fields if is_parsed(each.type)}

    @property
    def _declared(self) -> list[str]:
        return [each.name for each in self._contract.model.fields]


def _converted(relation: Relation, names: set[str]) -> Relation:
    columns = (c._replace(typed=True) if fold(c.name) in names else c for c in relation.columns)
    return replace(relation, columns=tuple(columns))


def _as_checked(check: Check, name: str, before: Relation, after: Relation) -> list[Column]:
    """A column as a rule sees it: before the post steps, after them, or both."""
    early, final = before.find_optional(name), after.find_optional(name)
    if check.cast or (check.phase == "pre" and _is_made_between(name, before, after)):
        seen = [early] if early is final else [early, final]
    else:
        seen = [early or final] if check.phase == "pre" else [final or early]
    return [column for column in seen if column]


def _is_made_between(name: str, before: Relation, after: Relation) -> bool:
    made = after.named(name)
    if not made or before.named(name):
        return False
    had = {(each.table, fold(name)) for column in before.unnamed(name) for each in column.inputs}
    return not any((each.table, fold(each.column)) in had for each in merged(made).inputs)

"""The state of a run: its current rows, and counts of those removed so far."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from sqlglot import exp

from ingest_jobs.contracts import casts, queries
from ingest_jobs.contracts.expressions import all_of, any_of, column, count_where, sql
from ingest_jobs.contracts.frames import HIDDEN, Frame
from ingest_jobs.entries import Counts, RowMapping

WayOut = Literal["filtered", "deduplicated", "aggregated"]
_Tree = TypeVar("_Tree", bound=exp.Expr)
_SCREENING = f"{HIDDEN}screening_"


@dataclass(frozen=True)
class Check:
    """A condition on one row, which fails when it is false or NULL."""

    name: str
    passes: exp.Expr
    text: str
    category: str = "correctness"
    blocks: bool = True  # otherwise the row stays, and is counted in a warning
    columns: tuple[str, ...] = ()
    unconverted: str | None = None  # the hidden column with a value that could not be converted


@dataclass(frozen=True)
class Rejected:
    """Rows for the quarantine. `failed` names, for each check, the column that says it failed."""

    rows: Frame
    failed: Mapping[str, Check]
    masked: Mapping[str, str] | None = None  # given if the run had masked them already


@dataclass
class Flow:
    rows: Frame
    count: int
    links: Mapping[str, Frame] = field(default_factory=dict)  # by lower-cased name
    source_names: Sequence[str] = ("source",)
    twins: frozenset[str] = frozenset()  # the links that read the source's own table
    stamps: frozenset[str] = frozenset()  # upstream provenance columns, lower-cased
    declared: Mapping[str, casts.Type | None] = field(default_factory=dict)  # by lower-cased name
    mapping: RowMapping = "kept"
    rejected: list[Rejected] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ranked: dict[str, casts.Type] = field(default_factory=dict)  # as a deduplication saw them
    tally: Counter[str] = field(default_factory=Counter)
    tally_after: dict[str, Counter[str]] = field(default_factory=dict)  # each step, by its name
    by_rule: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.tally["read"] = self.count

    @property
    def counts(self) -> Counts:
        return Counts(written=self.count, by_rule=dict(self.by_rule), **self.tally)

    @property
    def business_columns(self) -> list[str]:
        return [name for name in self.rows.visible if name.lower() not in self.stamps]

    def bound(self, tree: _Tree, rows: Frame | None = None) -> _Tree:
        """A contract's SQL, reading the current rows as `source`, and the links."""
        frames = dict.fromkeys(self.source_names, rows or self.rows) | dict(self.links)
        return queries.bound(tree, frames, self.stamps)

    def expression(self, tree: exp.Expr, *, or_null: bool = False) -> exp.Expr:
        """A contract's expression over one row, in which `source.x` means `x`."""
        tree = exp.paren(tree)
        for node in tree.find_all(exp.Column):
            if not node.parent_select and node.table.lower() in self.source_names:
                node.set("table", None)
        tree = queries.with_times(tree, self.rows)
        return self.bound(queries.with_numbers(tree, self.rows, or_null=or_null))

    def sort_type(self, name: str) -> casts.Type:
        """Text sorts as the type that its field is declared to be, since '10' is less than '9'."""
        have, want = self.rows.type_of(name), self.declared.get(name.lower())
        return want if want and casts.is_text(have) and not casts.is_nested(want) else have

    def set(self, values: Mapping[str, exp.Expr]) -> None:
        self.rows = self.rows.set(values, self.links.values())

    def remove(self, number: int, way: WayOut, name: str) -> None:
        self.count -= number
        self.tally[way] += number
        if number and way != "aggregated":
            self.by_rule[name] += number

    def add(self, number: int) -> None:
        self.count += number
        self.tally["added"] += number

    def become(self, rows: Frame, way: WayOut, name: str) -> None:
        """Replaces the current rows, and counts those removed under `name`."""
        self.rows, lost = rows, self.count - rows.count()
        self.remove(max(lost, 0), way, name)
        self.add(max(-lost, 0))

    def keep_where(self, condition: exp.Expr, way: WayOut, name: str) -> None:
        self.become(self.rows.then(self.rows.select().where(condition), keep=True), way, name)

    def lose_track(self, mapping: RowMapping) -> None:
        """Records that output rows no longer map one to one to source rows."""
        if self.mapping != "unknown":
            self.mapping = mapping

    def convert(self, types: Mapping[str, casts.Type]) -> list[Check]:
        """Casts columns, and returns the checks that catch the values that did not convert."""
        rows, values = self.rows, {}
        checks: list[Check] = []
        for name, want in types.items():
            have = rows.type_of(name)
            if have == want:
                continue
            values[name] = rows.as_type(name, want)
            if rounded := _rounded(rows, name, want):
                type_ = want.sql("duckdb").lower()
                self.warnings.append(f"{rounded:,} value(s) of {name} were rounded to fit {type_}.")
            if not casts.cannot_fail(have, want):
                lost = f"{_SCREENING}lost_{len(checks)}"
                values[lost] = sql(
                    "CASE WHEN :new IS NULL THEN NULLIF(TRIM(:old), '') END",
                    new=values[name],
                    old=rows.text(name),
                )
                passes = sql(":lost IS NULL", lost=column(lost))
                text = f"{name} cannot be read as {want.sql('duckdb').lower()}"
                checks.append(Check(f"{name}_type", passes, text, "schema", True, (name,), lost))
        if values:
            self.rows = rows.then(rows.select(rows.replacing(values)))
        return checks

    def screen(self, checks: Sequence[Check], masked: Mapping[str, str] | None = None) -> None:
        """Quarantines the rows that fail a check."""
        if not checks:
            return
        flags = {f"{_SCREENING}{number}": check for number, check in enumerate(checks)}
        values = {flag: _fails(check, checks) for flag, check in flags.items()}
        flagged = self.rows.then(self.rows.select(self.rows.replacing(values)), keep=True)
        blocking = {flag: check for flag, check in flags.items() if check.blocks}
        rejected = any_of(map(column, blocking))
        total, *failures = flagged.measure(*map(count_where, [rejected, *map(column, flags)]))
        for check, number in zip(checks, failures, strict=True):
            if number and check.blocks:
                self.by_rule[check.name] += number
            elif number:
                self.warnings.append(f"{number:,} row(s) fail {check.name}, which only warns.")
        if total:
            rows = flagged.then(flagged.select().where(rejected))
            self.rejected.append(Rejected(rows, blocking, masked))
        self.count -= total
        self.tally["quarantined"] += total
        kept = flagged.columns(name for name in flagged.schema if not name.startswith(_SCREENING))
        self.rows = flagged.then(flagged.select(kept).where(exp.not_(rejected)))


def _rounded(rows: Frame, name: str, want: casts.Type) -> int:
    """How many input numbers a cast rounds. Computed columns are not counted."""
    if not casts.can_round(want) or not rows.is_copy(name):
        return 0
    changed = casts.is_rounded(rows[name], rows.type_of(name), want)
    return int(rows.measure(count_where(changed))[0])


def _fails(check: Check, checks: Sequence[Check]) -> exp.Expr:
    """A value that fails its cast is counted once, not again by each rule that reads it."""
    read = {name.lower() for name in check.columns}
    converted = [
        other.passes
        for other in checks
        if other.unconverted and not check.unconverted and other.columns[0].lower() in read
    ]
    return all_of([sql("NOT COALESCE(:passes, FALSE)", passes=check.passes), *converted])


@dataclass(frozen=True)
class Action:
    """What one transformation does. `writes` are the columns that it may change; None is all."""

    apply: Callable[[Flow, str], None]  # given the step's name
    writes: Sequence[str] | None = None
    sql: Sequence[exp.Expr] = ()  # the contract's own, to be checked for the tables that it reads
    links: Sequence[str] = ()  # those that it names otherwise
    row_wise: bool = True  # as far as its kind says; its SQL may still look at other rows
    groups: Sequence[str] = ()  # if it makes one row of each group, the columns that name it
    order: Sequence[tuple[str, bool]] | None = None  # if that row is the first: by what, descending

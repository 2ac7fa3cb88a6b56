"""Rules on the rows taken together. Each is one number, and the bounds that it must keep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from catalog.model.errors import BadInput, Unsupported
from catalog.olc import quality
from ingest_jobs.contracts.expressions import all_of, column, count_where, parse, sql
from ingest_jobs.contracts.flow import Flow
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.rules import blocks


@dataclass(frozen=True)
class Outcome:
    name: str
    passed: bool
    value: float | None
    expected: str
    blocks: bool
    is_secret: bool = False

    def without_value(self) -> "Outcome":
        return replace(self, value=None, is_secret=True)

    def __str__(self) -> str:
        if self.is_secret:
            return f"{self.name} failed: expected {self.expected} of a masked value"
        found = "NULL" if self.value is None else f"{self.value:,.10g}"
        return f"{self.name} failed: expected {self.expected}, found {found}"


@dataclass(frozen=True)
class DatasetRule:
    name: str
    columns: tuple[str, ...]
    measure: Callable[[Flow, Frame], Any]
    accepts: Callable[[float], bool]
    expected: str
    blocks: bool
    is_unique: bool = False
    sql: Sequence[exp.Expr] = ()

    def judge(self, flow: Flow, rows: Frame) -> Outcome:
        found = self.measure(flow, rows)
        try:
            value = None if found is None else float(found)
        except (TypeError, ValueError):
            raise BadInput("its SQL must give a number or a boolean") from None
        passed = value is not None and self.accepts(value)
        return Outcome(self.name, passed, value, self.expected, self.blocks)


def dataset_rule(rule: quality.DatasetRule) -> DatasetRule:
    if len(rule.kinds) != 1:
        named = " and ".join(rule.kinds) or next(iter(rule.model_extra or {}), rule.name)
        raise Unsupported(f"the rule `{named}`")
    labels = rule.unique or rule.null_ratio or rule.row_count_between or rule
    name, fatal = labels.name or rule.name, blocks(labels.severity or rule.severity)
    if unique := rule.unique:
        # The format's conformance cases name it after its columns, even beside a `name`.
        name = unique.name or f"{'_'.join(unique.fields)}_unique"
        return _unique(name, unique.fields, fatal)
    if ratio := rule.null_ratio:
        return _null_ratio(name or f"{ratio.field}_null_ratio", ratio, fatal)
    if between := rule.row_count_between:
        accepts, expected = _bounds(between.min, between.max)
        name = name or "row_count_between"
        return DatasetRule(
            name, (), lambda _, rows: rows.count(), accepts, f"{expected} rows", fatal
        )
    return _query(rule, fatal)


def repeats(rows: Frame, key: Sequence[str], *, nulls_repeat: bool) -> int:
    """How many rows have a key that an earlier row has."""
    groups = rows.select({"n": sql("COUNT(*)")}).group_by(*rows.columns(key).values())
    if not nulls_repeat:
        groups = groups.where(all_of(sql(":x IS NOT NULL", x=rows[name]) for name in key))
    total = exp.select(sql("COALESCE(SUM(:n - 1), 0)", n=column("n"))).from_(groups.subquery("g"))
    return int(rows.engine.fetch(total)[0][0])


def _unique(name: str, key: tuple[str, ...], fatal: bool) -> DatasetRule:
    def measure(_: Flow, rows: Frame) -> int:
        return repeats(rows, key, nulls_repeat=len(key) > 1)

    return DatasetRule(name, key, measure, lambda n: n == 0, "no repeats", fatal, is_unique=True)


def _null_ratio(name: str, rule: quality.NullRatio, fatal: bool) -> DatasetRule:
    most = rule.max / 100 if rule.max > 1 else rule.max  # 5 can only mean 5%

    def measure(_: Flow, rows: Frame) -> float:
        nulls, total = rows.measure(count_where(rows[rule.field].is_(exp.null())), sql("COUNT(*)"))
        return float(nulls / total) if total else 0.0

    return DatasetRule(name, (rule.field,), measure, *_bounds(None, most), fatal)


def _query(rule: quality.DatasetRule, fatal: bool) -> DatasetRule:
    tree = parse(rule.sql or "")
    query = tree if isinstance(tree, exp.Query) else exp.select(tree).from_("source")
    if len(rule.must_be_between) not in (0, 2):
        raise BadInput("`must_be_between` takes two numbers")
    below, above = rule.must_be_less_than, rule.must_be_greater_than
    tests = [_bounds(*rule.must_be_between)] if rule.must_be_between else []
    if below is not None:
        tests.append((lambda value: value < below, f"less than {below:,.10g}"))
    if above is not None:
        tests.append((lambda value: value > above, f"more than {above:,.10g}"))

    def measure(flow: Flow, rows: Frame) -> Any:
        found = rows.engine.fetch(
            exp.select("*").from_(flow.bound(query, rows).subquery("q")).limit(2)
        )
        if len(found) > 1 or (found and len(found[0]) > 1):
            raise BadInput("its SQL must give one value")
        value = found[0][0] if found else None
        if not tests and not isinstance(value, bool | None):
            raise BadInput("it gives no boolean, so it needs `must_be_between` or another bound")
        return value

    def accepts(value: float) -> bool:
        return all(test(value) for test, _ in tests) if tests else bool(value)

    columns = tuple(node.name for node in query.find_all(exp.Column))
    expected = " and ".join(text for _, text in tests) or "true"
    name = rule.name or rule.sql or ""
    return DatasetRule(name, columns, measure, accepts, expected, fatal, sql=[query])


def _bounds(low: float | None, high: float | None) -> tuple[Callable[[float], bool], str]:
    said = {"at least": low, "at most": high}
    text = " and ".join(f"{word} {at:,.10g}" for word, at in said.items() if at is not None)
    if not text:
        raise BadInput("give `min` or `max`")
    return lambda value: (low is None or low <= value) and (high is None or value <= high), text

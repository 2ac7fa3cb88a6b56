"""A contract's constraints and row rules, as conditions on a row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlglot import exp

from catalog.model.errors import BadInput, Unsupported
from catalog.olc.contract import FieldDefinition
from catalog.olc.quality import Labels, LifecycleWindow, Range, ReferentialIntegrity, RowRule
from ingest_jobs.contracts import casts, iso8601
from ingest_jobs.contracts.column_steps import constant, equals, number_in
from ingest_jobs.contracts.expressions import all_of, any_of, column, parse, select, sql
from ingest_jobs.contracts.flow import Check, Flow
from ingest_jobs.contracts.frames import Frame

Condition = Callable[[Flow], exp.Expr]


@dataclass(frozen=True)
class CompiledRule:
    """A condition on a row. With no `phase`, it is checked once its column is final."""

    name: str
    columns: tuple[str, ...]
    condition: Condition
    text: str
    category: str = "validity"
    blocks: bool = True
    phase: str | None = None
    sql: Sequence[exp.Expr] = ()
    links: Sequence[str] = ()

    def check(self, flow: Flow) -> Check:
        passes = self.condition(flow)
        return Check(self.name, passes, self.text, self.category, self.blocks, self.columns)


def blocks(severity: str | None) -> bool:
    return severity not in ("warning", "warn", "info")


def constraints(field: FieldDefinition, *, enforce_required: bool) -> Iterator[CompiledRule]:
    name = field.name
    if enforce_required and (field.required or field.nullable is False):
        yield CompiledRule(f"{name}_required", (name,), *_present(name), "completeness")
    if field.accepted_values is not None:
        yield CompiledRule(f"{name}_accepted_values", (name,), *_among(name, field.accepted_values))
    if field.min is not None or field.max is not None:
        yield CompiledRule(
            f"{name}_range", (name,), *_within(Range(field=name, min=field.min, max=field.max))
        )
    if (most := field.max_length) is not None:
        short = _unless_null(name, lambda rows: sql("LENGTH(:x) <= :n", x=rows.text(name), n=most))
        yield CompiledRule(f"{name}_max_length", (name,), short, f"LENGTH({name}) <= {most}")


def in_order(milestones: Sequence[str]) -> Iterator[CompiledRule]:
    """The milestones of an accumulating snapshot may be missing, but not out of order."""
    for earlier, later in pairwise(milestones):
        tree = sql(":a IS NULL OR :b IS NULL OR :a <= :b", a=column(earlier), b=column(later))
        yield CompiledRule(
            f"{later}_milestone", (earlier, later), _written(tree), f"{earlier} <= {later}"
        )


def row_rules(rule: RowRule) -> Iterator[CompiledRule]:
    if not rule.kinds:
        raise Unsupported(f"the rule `{next(iter(rule.model_extra or {}), rule.name)}`")
    phase = rule.phase if "phase" in rule.model_fields_set else None

    def made(
        labels: Labels,
        kind: str,
        columns: tuple[str, ...],
        test: tuple[Condition, str],
        link: str | None = None,
    ) -> CompiledRule:
        usual = "completeness" if kind == "not_null" else "consistency" if link else "validity"
        return CompiledRule(
            labels.name or rule.name or f"{columns[0]}_{kind}",
            columns,
            *test,
            category=labels.category or rule.category or usual,
            blocks=blocks(labels.severity or rule.severity),
            phase=phase,
            links=[link] if link else [],
        )

    if rule.sql:
        tree = parse(rule.sql)
        own = tuple(_own_columns(tree))
        labels = (rule.sql.strip(), rule.category or "correctness", blocks(rule.severity))
        yield CompiledRule(rule.name or rule.sql, own, _written(tree), *labels, rule.phase, [tree])
    for group in rule.not_null:
        yield from (made(group, "not_null", (name,), _present(name)) for name in group.fields)
    if values := rule.accepted_values:
        yield made(values, "accepted_values", (values.field,), _among(values.field, values.values))
    if regex := rule.regex_match:
        yield made(regex, "regex_match", (regex.field,), _matching(regex.field, regex.pattern))
    if limits := rule.range:
        yield made(limits, "range", (limits.field,), _within(limits))
    if key := rule.referential_integrity:
        yield made(key, "referential_integrity", (key.field,), _known(key), key.reference)
    if life := rule.lifecycle_window:
        columns = (life.event_key, life.event_ts)
        yield made(life, "lifecycle_window", columns, _alive(life), life.reference)


def _own_columns(tree: exp.Expr) -> Iterator[str]:
    for node in tree.find_all(exp.Column):
        if not node.parent_select:
            yield node.name if node.table.lower() in ("", "source") else node.parts[0].name


def _written(tree: exp.Expr) -> Condition:
    return lambda flow: flow.expression(tree, or_null=True)


def _unless_null(name: str, test: Callable[[Frame], exp.Expr]) -> Condition:
    return lambda flow: sql(":x IS NULL OR :test", x=flow.rows[name], test=test(flow.rows))


def _present(name: str) -> tuple[Condition, str]:
    return lambda flow: sql(":x IS NOT NULL", x=flow.rows[name]), f"{name} IS NOT NULL"


def _among(name: str, values: Sequence[Any]) -> tuple[Condition, str]:
    def test(rows: Frame) -> exp.Expr:
        # One list for each way of comparing, since a long chain of ORs is too deep to write.
        lists: dict[exp.Expr, list[exp.Expr]] = {}
        for each in (equals(rows, name, value) for value in values if value is not None):
            lists.setdefault(each.this, []).append(each.expression)
        return any_of(exp.In(this=this, expressions=listed) for this, listed in lists.items())

    return _unless_null(name, test), f"{name} IN ({', '.join(dict.fromkeys(map(repr, values)))})"


def _matching(name: str, pattern: str) -> tuple[Condition, str]:
    test = _unless_null(name, lambda rows: sql(":x RLIKE :p", x=rows.text(name), p=pattern))
    return test, f"{name} matches {pattern}"


def _within(limits: Range) -> tuple[Condition, str]:
    equal = "=" if limits.inclusive else ""
    bounds = {f">{equal}": limits.min, f"<{equal}": limits.max}
    bounds = {sign: at for sign, at in bounds.items() if at is not None}
    if not bounds:
        raise BadInput("a range needs `min` or `max`")

    def compared(rows: Frame, sign: str, at: Any) -> exp.Expr:
        have = casts.portable(rows.type_of(limits.field))
        if isinstance(at, int | float) and have not in (casts.DATE, casts.TIMESTAMP):
            return sql(f":x {sign} :at", x=number_in(rows, limits.field), at=at)
        type_ = casts.TIMESTAMP if have == casts.TEXT and iso8601.is_date(str(at)) else have
        return sql(f":x {sign} :at", x=rows.as_type(limits.field, type_), at=constant(at, type_))

    test = _unless_null(limits.field, lambda r: all_of(compared(r, *b) for b in bounds.items()))
    return test, " AND ".join(f"{limits.field} {sign} {at}" for sign, at in bounds.items())


def _known(rule: ReferentialIntegrity) -> tuple[Condition, str]:
    def condition(flow: Flow) -> exp.Expr:
        own, link = flow.rows, flow.links[rule.reference.lower()]
        type_ = casts.common(
            {casts.portable(own.type_of(rule.field)), casts.portable(link.type_of(rule.key))}
        )
        keys = link.select({"key": link.as_type(rule.key, type_)})
        return exp.or_(
            own[rule.field].is_(exp.null()), own.as_type(rule.field, type_).isin(query=keys)
        )

    return condition, f"{rule.field} is a {rule.key} of {rule.reference}"


def _alive(rule: LifecycleWindow) -> tuple[Condition, str]:
    def condition(flow: Flow) -> exp.Expr:
        own, link = flow.rows, flow.links[rule.reference.lower()]
        # To the day, unless the link knows the time: an event on the last day is inside.
        clock = casts.is_moment(link.type_of(rule.end_field))
        type_ = casts.TIMESTAMP if clock else casts.DATE
        end = sql(
            "COALESCE(:x, :y)",
            x=link.as_type(rule.end_field, type_),
            y=constant(rule.end_default, type_),
        )
        spans = {
            "__key": link.text(rule.reference_key),
            "__start": link.as_type(rule.start_field, casts.TIMESTAMP),
            "__end": end,
        }
        inside = sql(
            "`__key` = :key AND `__start` <= :moment AND :at <= `__end`",
            key=own.text(rule.event_key),
            moment=own.as_type(rule.event_ts, casts.TIMESTAMP),
            at=own.as_type(rule.event_ts, type_),
        )
        return exp.Exists(
            this=select({"found": exp.true()}, link.then(link.select(spans)).name).where(inside)
        )

    return (
        condition,
        f"{rule.event_ts} is within the life of its {rule.event_key} in {rule.reference}",
    )

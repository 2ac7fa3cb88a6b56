"""The transformations that may add or remove rows. Each records how many."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from catalog.model.errors import BadInput, Unsupported
from catalog.olc import transformations as olc
from catalog.sql.queries import aggregates
from ingest_jobs.contracts import casts, json_text, queries
from ingest_jobs.contracts.column_steps import equals, first_present, readable
from ingest_jobs.contracts.expressions import (
    any_of,
    column,
    count_where,
    parse,
    select,
    sql,
    table,
    union_all,
    window,
)
from ingest_jobs.contracts.flow import Action, Check, Flow, WayOut
from ingest_jobs.contracts.frames import ARRIVAL, HIDDEN, Frame, carried

_ID = f"{HIDDEN}id"
_RANK = f"{HIDDEN}rank"
_JOINS = {"left": "left", "inner": "inner", "right": "right", "full": "full", "outer": "full"}
_PIVOTS = {
    "sum": "SUM(:x)",
    "avg": "AVG(:x)",
    "mean": "AVG(:x)",
    "min": "MIN(:x)",
    "max": "MAX(:x)",
    "count": "COUNT(:x)",
    "count_distinct": "COUNT(DISTINCT :x)",
    "distinct_count": "COUNT(DISTINCT :x)",
    "first": "MIN_BY(:x, CASE WHEN :x IS NOT NULL THEN :rank END)",
    "any_value": "MIN_BY(:x, CASE WHEN :x IS NOT NULL THEN :rank END)",
    "last": "MAX_BY(:x, CASE WHEN :x IS NOT NULL THEN :rank END)",
}


def filter_(step: olc.Filter) -> Action:
    tree = parse(step.sql)
    return Action(
        lambda flow, name: flow.keep_where(flow.expression(tree), "filtered", name), (), [tree]
    )


def deduplicate(step: olc.Deduplicate) -> Action:
    order = [(each, step.order == "desc") for each in step.sort_by]

    def apply(flow: Flow, name: str) -> None:
        before = flow.count
        keep_first(flow, step.on or flow.business_columns, order, name)
        flow.ranked = {each.lower(): type_ for each, type_ in flow.rows.schema.items()}
        flow.ranked |= {each.lower(): flow.sort_type(each) for each in step.sort_by}
        if step.on and not order and flow.count < before:
            flow.warnings.append(f"{name} has no sort_by, so the row loaded last was kept.")

    return Action(apply, (), row_wise=False, groups=step.on, order=order)


def deduplicate_by_latest(step: olc.DeduplicateByLatest) -> Action:
    if not step.key_columns or not step.timestamp_column:
        raise BadInput("give `key_columns` and `timestamp_column`")
    return deduplicate(olc.Deduplicate(on=step.key_columns, sort_by=(step.timestamp_column,)))


def keep_first(
    flow: Flow, key: Sequence[str], order: Iterable[tuple[str, bool]], name: str
) -> None:
    """One row for each key. Ties go to the row loaded last, so every engine keeps the same one."""
    rows = flow.rows
    sort = {f"{HIDDEN}sort_{number}": each for number, each in enumerate(order)}
    values = {new: rows.as_type(old, flow.sort_type(old)) for new, (old, _) in sort.items()}
    typed = rows.then(rows.select(rows.replacing(values))) if values else rows
    terms = [(new, down) for new, (_, down) in sort.items()] + _arrival(flow, True)
    rank = window(exp.RowNumber(), map(rows.spelled, key), terms)
    ranked = typed.then(typed.select(typed.replacing({_RANK: rank})))
    first = ranked.select(rows.columns()).where(sql(":rank = 1", rank=column(_RANK)))
    flow.become(ranked.then(first, keep=True), "deduplicated", name)


def explode(step: olc.Explode) -> Action:
    """A row with an empty list stays, with NULL. Text is read as a JSON array."""

    def apply(flow: Flow, name: str) -> None:
        items: exp.Expr = flow.rows[step.field]
        if not flow.rows.type_of(step.field).is_type("array"):
            text = flow.rows.text(step.field)
            items = json_text.items(text)
            is_list = sql(":x IS NULL OR :items IS NOT NULL", x=text, items=items)
            flow.screen(
                [Check(f"{step.field}_type", is_list, f"{step.field} is not a list", "schema")]
            )
        _one_row_each(flow, name, step.output or step.field, items)

    return Action(apply, [step.output or step.field])


def date_range_explode(step: olc.DateRangeExplode) -> Action:
    """A row with no start, or with an end before it, stays, with NULL."""
    interval = re.fullmatch(r"([1-9]\d*)\s*(d|days?|w|weeks?)", step.interval.strip().lower())
    if not interval:
        raise Unsupported(f"the interval '{step.interval}' (days and weeks are: 1d, 2w)")
    days = int(interval[1]) * (7 if interval[2].startswith("w") else 1)
    today = sql("CURRENT_DATE()")

    def apply(flow: Flow, name: str) -> None:
        start, *given = readable(
            flow, list(filter(None, (step.start_col, step.end_col))), casts.DATE
        )
        end = sql("COALESCE(:end, :today)", end=given[0] if given else None, today=today)
        items = sql("CASE WHEN :a <= :b THEN LINEAGE_DAYS(:a, :b, :n) END", a=start, b=end, n=days)
        _one_row_each(flow, name, step.output, items)

    return Action(apply, [step.output], [today])


def lookup(step: olc.Lookup) -> Action:
    fields, defaults = {step.field: step.value}, {step.field: step.default_value}
    return _join(step.reference, step.on, step.key, "left", fields, defaults)


def join(step: olc.Join) -> Action:
    kind = _JOINS.get(re.sub(r"[ _]outer$", "", step.type))
    if kind is None:
        raise Unsupported(f"the join type '{step.type}'")
    fields = {f"{step.prefix or ''}{name}": name for name in step.fields}
    defaults = {new: step.defaults.get(old, step.defaults.get(new)) for new, old in fields.items()}
    return _join(step.reference, step.on, step.key, kind, fields, defaults)


def unpivot(step: olc.Unpivot) -> Action:
    names = step.value_vars or step.value_cols
    if not names:
        raise BadInput("give `value_vars`")

    def query(rows: Frame) -> exp.Query:
        want = casts.common({casts.portable(rows.type_of(name)) for name in names})
        branches = []
        for name in names:
            label = exp.Literal.string(step.value_aliases.get(name, name))
            pair = {step.key_field: label, step.value_field: rows.as_type(name, want)}
            branch = rows.select(rows.columns(step.id_vars) | pair | rows.columns(rows.hidden))
            present = sql(":x IS NOT NULL", x=rows[name])
            branches.append(branch if step.include_nulls else branch.where(present))
        return union_all(branches)

    return Action(lambda flow, name: _multiply(flow, name, query))


def pivot(step: olc.Pivot) -> Action:
    by = [step.pivot_col] if step.pivot_col else list(step.pivot_cols)
    measures = step.value_cols or ([step.value_col] if step.value_col else [])
    labels = step.values or step.pivot_values
    if len(by) != 1 or not measures or not labels:
        raise BadInput("give one `pivot_col`, `value_col` or `value_cols`, and `values`")
    functions = {name: step.aggs.get(name, step.agg).lower() for name in measures}
    if unknown := set(functions.values()) - set(_PIVOTS):
        raise Unsupported(f"the aggregation '{min(unknown)}'")
    names = {(m, n): step.column_name(m, label) for m in measures for n, label in enumerate(labels)}

    def apply(flow: Flow, name: str) -> None:
        listed = [equals(flow.rows, by[0], label) for label in labels]
        if others := flow.rows.measure(
            count_where(sql("NOT COALESCE(:x, FALSE)", x=any_of(listed)))
        )[0]:
            flow.warnings.append(f"{name} has no column for the {by[0]} of {others:,} row(s).")
        rank = window(exp.RowNumber(), map(flow.rows.spelled, step.id_vars), _arrival(flow, False))
        rows = flow.rows.then(flow.rows.select(flow.rows.replacing({_RANK: rank})))
        values = {}
        for (measure, number), output in names.items():
            cell = sql("CASE WHEN :match THEN :x END", match=listed[number], x=rows[measure])
            value = sql(_PIVOTS[functions[measure]], x=cell, rank=column(_RANK))
            values[output] = sql("COALESCE(:value, :fill)", value=value, fill=step.fill_value)
        _aggregate(flow, name, rows, step.id_vars, values)

    return Action(apply, row_wise=False, groups=step.id_vars)


def rollup(step: olc.Rollup) -> Action:
    measures = {name: parse(text) for name, text in step.aggregations.items()}
    key_tree = parse(step.key_expr) if step.key_expr else None
    if not step.group_by and not measures:
        raise BadInput("give `group_by` or `aggregations`")
    collect = "SORT_ARRAY(COLLECT_SET(:x))" if step.distinct else "SORT_ARRAY(COLLECT_LIST(:x))"

    def apply(flow: Flow, name: str) -> None:
        rows = flow.rows
        values = {output: flow.expression(tree) for output, tree in measures.items()}
        key = flow.expression(key_tree) if key_tree else None
        if step.keys and not key:
            parts = [exp.Literal.string("||"), *map(rows.text, step.keys)]
            key = (
                rows[step.keys[0]]
                if len(step.keys) == 1
                else exp.func("CONCAT_WS", *parts, dialect="spark")
            )
        if key and step.rollup_keys_column:
            values[step.rollup_keys_column] = sql(collect, x=key)
        if key and step.rollup_keys_count_column:
            counted = "COUNT(DISTINCT :x)" if step.distinct else "COUNT(:x)"
            values[step.rollup_keys_count_column] = sql(counted, x=key)
        run_id = rows.find(carried(step.upstream_run_id_column))
        if (
            run_id := run_id or rows.find(step.upstream_run_id_column)
        ) and step.upstream_run_ids_column:
            values[step.upstream_run_ids_column] = sql(collect, x=rows[run_id])
        _aggregate(flow, name, rows, step.group_by, values)

    trees = [*measures.values(), *filter(None, [key_tree])]
    return Action(apply, None, trees, row_wise=False, groups=step.group_by)


def query(text: str) -> Action:
    tree = parse(text)
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.DDL, exp.Into):
        raise BadInput("the SQL must be a query")
    statement: exp.Query = tree
    groups = queries.grouped_by(tree)
    return Action(lambda flow, name: _run_query(flow, name, statement), None, [tree], groups=groups)


def _run_query(flow: Flow, name: str, tree: exp.Query) -> None:
    def carrying(rows: Frame, others: Iterable[Frame] = ()) -> exp.Query | None:
        hidden = {each: rows.schema[each] for each in rows.hidden}
        frames = [rows, *(other for other in others if set(hidden) <= set(other.schema))]
        carrier = queries.Carrier({frame.name for frame in frames}, hidden)
        return carrier.carry(flow.bound(tree, rows))

    links = flow.links.values()
    if tree.find(exp.SetOperation):
        flow.lose_track("unknown")
    if carrying(flow.rows):
        way: WayOut = "deduplicated" if _ranks_rows(tree) else "filtered"
        _multiply(flow, name, lambda rows: carrying(rows) or flow.bound(tree, rows), way)
    elif by_twin := carrying(flow.rows, (flow.links[each] for each in flow.twins)):
        flow.become(flow.rows.derive(by_twin, links, keep=True), "filtered", name)
    else:
        folds = any(map(aggregates, tree.find_all(exp.Select)))
        distinct = any(each.args.get("distinct") for each in tree.find_all(exp.Select, exp.Union))
        if folds:
            _count_where_clause(flow, name, tree)
        flow.lose_track("aggregated" if folds or distinct else "unknown")
        way = "aggregated" if folds else "deduplicated" if distinct else "filtered"
        flow.become(flow.rows.derive(flow.bound(tree), links, keep=True), way, name)


def _ranks_rows(tree: exp.Query) -> bool:
    """Whether all that a query leaves out are the rows that lost in a ROW_NUMBER."""
    conditions = list(tree.find_all(exp.Where, exp.Qualify, exp.Join, exp.Limit))
    ranks = {
        each.parent.parent.alias
        for each in tree.find_all(exp.RowNumber)
        if each.parent and each.parent.parent
    }
    if len(conditions) != 1 or not isinstance(test := conditions[0].this, exp.EQ):
        return False
    return bool(test.find(exp.RowNumber)) or test.left.name in ranks - {""}


def _count_where_clause(flow: Flow, name: str, tree: exp.Query) -> None:
    """In `FROM source WHERE … GROUP BY …`, the rows that WHERE removes are not aggregated."""
    from_, where = tree.args.get("from_"), tree.args.get("where")
    alone = not tree.args.get("joins") and not tree.args.get("laterals") and not tree.ctes
    if where and from_ and alone and from_.name.lower() in flow.source_names:
        counting = exp.Select(expressions=[sql("COUNT(*)")], from_=from_.copy(), where=where.copy())
        [(left,)] = flow.rows.engine.fetch(flow.bound(counting))
        flow.remove(flow.count - left, "filtered", name)


def _join(
    reference: str,
    on: str,
    key: str,
    kind: str,
    fields: Mapping[str, str],
    defaults: Mapping[str, Any],
) -> Action:
    def apply(flow: Flow, name: str) -> None:
        link = flow.links[reference.lower()]
        # A key of text meets one of numbers as text, so that no engine need guess.
        want = casts.common(
            {casts.portable(flow.rows.type_of(on)), casts.portable(link.type_of(key))}
        )

        def query(rows: Frame) -> exp.Query:
            added = {
                new: _of(
                    "link",
                    link[old]
                    if defaults[new] is None
                    else first_present(link, [old], defaults[new]),
                )
                for new, old in fields.items()
            }
            own = {each: _of("own", value) for each, value in rows.columns().items()}
            values = {each: (own | added)[each] for each in rows.replacing(added)}
            same = sql(
                ":a = :b",
                a=_of("own", rows.as_type(on, want)),
                b=_of("link", link.as_type(key, want)),
            )
            return select(values, rows.name, "own").join(
                table(link.name, "link"), on=same, join_type=kind
            )

        if kind in ("right", "full"):
            flow.lose_track("unknown")
        _multiply(flow, name, query)

    outer = kind in ("right", "full")
    return Action(apply, None if outer else list(fields), links=[reference], row_wise=not outer)


def _of(alias: str, value: exp.Expr) -> exp.Expr:
    return value.transform(lambda n: column(n.name, alias) if isinstance(n, exp.Column) else n)


def _multiply(
    flow: Flow, name: str, query: Callable[[Frame], exp.Query], way: WayOut = "filtered"
) -> None:
    """For a step that may both drop and repeat rows. Numbering them tells the two apart."""
    rows = flow.rows
    numbered = rows.then(rows.select(rows.replacing({_ID: sql("LINEAGE_ROW_ID()")})), keep=True)
    result = numbered.derive(query(numbered), flow.links.values(), keep=True)
    total, survivors = result.measure(sql("COUNT(*)"), sql("COUNT(DISTINCT :id)", id=column(_ID)))
    flow.rows = result.without([_ID])
    flow.remove(flow.count - survivors, way, name)
    flow.add(total - survivors)


def _one_row_each(flow: Flow, name: str, output: str, items: exp.Expr) -> None:
    each = sql("EXPLODE(CASE WHEN SIZE(:items) > 0 THEN :items ELSE ARRAY(NULL) END)", items=items)
    rows = flow.rows
    flow.become(
        rows.derive(rows.select(rows.replacing({output: each})), keep=True), "filtered", name
    )


def _aggregate(
    flow: Flow, name: str, rows: Frame, by: Sequence[str], values: Mapping[str, exp.Expr]
) -> None:
    groups = rows.columns(by)
    grouped = rows.select(groups | dict(values)).group_by(*rows.columns(by).values())
    flow.lose_track("aggregated")
    flow.become(rows.derive(grouped, flow.links.values(), keep=True), "aggregated", name)


def _arrival(flow: Flow, descending: bool) -> list[tuple[str, bool]]:
    """The order in which rows were loaded, as far as it is known, and then their values."""
    rows = flow.rows
    values = sorted(
        name for name in flow.business_columns if not casts.is_nested(rows.type_of(name))
    )
    return [(name, descending) for name in (*filter(rows.find, ARRIVAL), *values)]

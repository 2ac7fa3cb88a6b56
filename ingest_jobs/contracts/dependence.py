"""Whether a plan is row-wise, or also depends on other rows, links or the clock."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import reduce
from operator import add, or_

from sqlglot import exp

from catalog.sql.queries import aggregates
from catalog.sql.tables import cte_of
from ingest_jobs.contracts.flow import Action
from ingest_jobs.contracts.plan import CompiledStep, Plan
from ingest_jobs.contracts.queries import tables_read
from ingest_jobs.contracts.rules import CompiledRule

_CLOCKS = (exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.CurrentDatetime)
_LOCAL_CLOCKS = (exp.Localtime, exp.Localtimestamp)
_DICE = (exp.Rand, exp.Randn, exp.Randstr, exp.Uniform, exp.Uuid, exp.Shuffle, exp.TableSample)
# Those that sqlglot reads as a function that it does not know, or as a column.
_VOLATILE_NAMES = {
    *("now", "today", "current_time", "localtime", "localtimestamp", "transaction_timestamp"),
    *("get_current_time", "get_current_timestamp", "current_localtime", "current_localtimestamp"),
    *("uuidv4", "uuidv7"),
}
_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.PercentRank, exp.CumeDist)
_WHOLE_RELATION_CLAUSES = ("distinct", "limit", "offset", "qualify", "sample", "pivots")
_SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)


def is_volatile(plan: Plan) -> bool:
    """Whether the same inputs may give other rows, by the clock or by chance."""
    trees = [
        *(tree for step in plan.steps for tree in step.action.sql),
        *(tree for _, rule in plan.rules for tree in rule.sql),
        *(tree for _, rule in plan.dataset_rules for tree in rule.sql),
        *plan.link_filters,
    ]
    return any(_is_volatile(node) for tree in trees for node in tree.walk())


def mixes_rows(plan: Plan, twins: Collection[str]) -> bool:
    """Whether a row may hold values from outside its own row or group of the source.

    `twins` are the links that read the source's table.
    """
    own = {*plan.source_names, *twins}
    # A query has to name the rows that every other kind of step is given.
    return any(
        _times_read(step.action, own) > (1 if step.kind == "sql" else 0)
        or any(_looks_around(node) for tree in step.action.sql for node in _giving_values(tree))
        for step in _writing(plan)
    )


def times_joined(plan: Plan, links: Collection[str]) -> int:
    """How many times the steps take values from these links."""
    return sum(_times_read(step.action, links) for step in _writing(plan))


def links_read(plan: Plan) -> set[str]:
    """The lower-cased names of all that the steps and the row rules read."""
    users: list[Action | CompiledRule] = [step.action for step in plan.steps]
    users += [rule for _, rule in plan.rules]
    named = {name.lower() for each in users for name in each.links}
    return named.union(*(tables_read(tree) for each in users for tree in each.sql))


def is_row_wise(plan: Plan, twins: Collection[str]) -> bool:
    """Whether rows give the same result in batches as they do all together."""
    own = {*plan.source_names, *twins}
    return _has_row_wise_rules(plan, own, twins) and all(
        _is_row_wise(step, own, twins) for step in plan.steps
    )


def only_grouping(plan: Plan, twins: Collection[str]) -> CompiledStep | None:
    """The one step that is not row-wise, if it groups rows by columns that reach the table."""
    own = {*plan.source_names, *twins}
    steps = sorted(plan.steps, key=lambda step: step.phase != "pre")
    found = [step for step in steps if not _is_row_wise(step, own, twins)]
    if len(found) != 1 or not _has_row_wise_rules(plan, own, twins):
        return None
    [step] = found
    groups = {name.lower() for name in step.action.groups}
    if not groups or not groups.issuperset(map(str.lower, plan.key)):
        return None
    if not _has_row_wise_sql(step, own, twins, grouped=True):
        return None
    needed = groups | {name.lower() for name, _ in step.action.order or ()}
    later = [each.action.writes for each in steps[steps.index(step) + 1 :]]
    changed = any(names is None or needed & set(map(str.lower, names)) for names in later)
    return None if changed else step


def _has_row_wise_rules(plan: Plan, own: Collection[str], twins: Collection[str]) -> bool:
    return all(
        not _names_any(rule.links, twins) and all(_is_of_one_row(tree, own) for tree in rule.sql)
        for _, rule in plan.rules
    )


def _is_row_wise(step: CompiledStep, own: Collection[str], twins: Collection[str]) -> bool:
    return step.action.row_wise and _has_row_wise_sql(step, own, twins, grouped=False)


def _has_row_wise_sql(
    step: CompiledStep, own: Collection[str], twins: Collection[str], *, grouped: bool
) -> bool:
    trees = step.action.sql
    if _names_any(step.action.links, twins) or any(tables_read(t) & set(twins) for t in trees):
        return False
    if step.kind == "sql":
        return _distributes(trees[0], own, grouped=grouped)
    return all(_is_of_one_row(tree, own) for tree in trees)


def _names_any(names: Collection[str], among: Collection[str]) -> bool:
    return any(name.lower() in among for name in names)


def _is_of_one_row(tree: exp.Expr, own: Collection[str]) -> bool:
    return not tree.find(exp.Window) and not _names_any(tables_read(tree), own)


def _distributes(node: exp.Expr, own: Collection[str], *, grouped: bool = False) -> bool:
    """Whether a relation over two batches of the source is the union of it over each."""
    if any(node.args.get(each) for each in _WHOLE_RELATION_CLAUSES):
        return False
    if isinstance(node, exp.Table):
        if (cte := cte_of(node)) is None:
            return node.name.lower() in own
        return not _is_recursive(cte) and _distributes(cte.this, own)
    if isinstance(node, exp.Subquery):
        return _distributes(node.this, own)
    if isinstance(node, exp.Union):
        return _distributes(node.this, own) and _distributes(node.expression, own)
    if not isinstance(node, exp.Select) or not (from_ := node.args.get("from_")):
        return False
    if any(each.parent_select is node for each in node.find_all(exp.Window)):
        return False
    joins = node.args.get("joins") or []
    if (aggregates(node) and not grouped) or any(j.side in ("RIGHT", "FULL") for j in joins):
        return False
    # Exactly one table of the query is the source, and each of its rows stands by itself there.
    inner = (j.this for j in joins if not j.side and j.kind not in ("SEMI", "ANTI"))
    main = next((each for each in (from_.this, *inner) if _reaches(each, own)), None)
    others = node.walk(prune=lambda each: each is main or isinstance(each, exp.With))
    tables = (each for each in others if each is not main and isinstance(each, exp.Table))
    return bool(main and _distributes(main, own) and not any(_reaches(t, own) for t in tables))


def _reaches(node: exp.Expr, own: Collection[str]) -> bool:
    """Whether a relation reads the source, perhaps through CTEs. A recursive one may."""
    return any(
        _is_recursive(cte) or _reaches(cte.this, own)
        if (cte := cte_of(each))
        else each.name.lower() in own
        for each in node.find_all(exp.Table)
    )


def _is_recursive(cte: exp.CTE) -> bool:
    return bool(cte.parent and cte.parent.args.get("recursive"))


def _is_volatile(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous) and node.name.lower() == "age":
        return len(node.expressions) == 1
    if isinstance(node, exp.Anonymous | exp.Column):
        return node.name.lower() in _VOLATILE_NAMES
    return isinstance(node, (*_CLOCKS, *_LOCAL_CLOCKS, *_DICE))


def _writing(plan: Plan) -> Iterator[CompiledStep]:
    return (step for step in plan.steps if step.action.writes != ())


def _looks_around(node: exp.Expr) -> bool:
    is_window = isinstance(node, exp.Window) and node.arg_key != "windows"
    return isinstance(node, _SUBTOTALS) or (is_window and not isinstance(node.this, _RANKS))


def _giving_values(tree: exp.Expr) -> Iterator[exp.Expr]:
    return tree.walk(prune=_only_chooses_rows)


def _only_chooses_rows(node: exp.Expr) -> bool:
    is_filtering_join = isinstance(node, exp.Join) and node.kind in ("SEMI", "ANTI")
    return is_filtering_join or isinstance(node, exp.Where | exp.Having | exp.Qualify)


def _times_read(action: Action, names: Collection[str]) -> int:
    reads = sum(map(_reads, action.sql), Counter(name.lower() for name in action.links))
    return sum(reads[name] for name in names)


def _reads(node: exp.Expr, inside: tuple[exp.CTE, ...] = ()) -> Counter[str]:
    """How many rows of each table can meet in one row. A CTE counts each time that it is used."""
    if _only_chooses_rows(node) or isinstance(node, exp.With):
        return Counter()
    parts = [_reads(child, inside) for child in node.iter_expressions()]
    if isinstance(node, exp.Table):
        if (cte := cte_of(node)) is None:
            parts.append(Counter([node.name.lower()]))
        elif sum(each is cte for each in inside) < 2:  # a recursive one, twice
            parts.append(_reads(cte.this, (*inside, cte)))
    return reduce(or_ if isinstance(node, exp.SetOperation) else add, parts, Counter())

"""What a contract's rows depend on besides the one row that each was made from."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import reduce
from operator import add, or_

from sqlglot import exp

from ingest_jobs.contracts.flow import Action
from ingest_jobs.contracts.plan import Plan, Step
from ingest_jobs.contracts.queries import cte_of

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


def _is_volatile(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous) and node.name.lower() == "age":
        return len(node.expressions) == 1
    if isinstance(node, exp.Anonymous | exp.Column):
        return node.name.lower() in _VOLATILE_NAMES
    return isinstance(node, (*_CLOCKS, *_LOCAL_CLOCKS, *_DICE))


def _writing(plan: Plan) -> Iterator[Step]:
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

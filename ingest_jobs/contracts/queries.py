"""Binds a contract's SQL to the run's relations, and passes hidden columns through it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from sqlglot import exp

from catalog.model.errors import BadInput
from catalog.sql import tables
from catalog.sql.queries import aggregates
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.expressions import FROM_CONTRACT, column
from ingest_jobs.contracts.frames import Frame

_Tree = TypeVar("_Tree", bound=exp.Expr)
_FRAME = "frame"  # marks, in `meta`, the SELECT that stands for a frame
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.EQ, exp.NEQ, exp.Between, exp.In)
_CLOCK_TYPES: Mapping[type, casts.Type] = {
    exp.CurrentDate: casts.DATE,
    exp.CurrentTimestamp: casts.TIMESTAMP,
}
_GENERATORS = (exp.Explode, exp.Unnest, exp.GenerateSeries, exp.Inline)
_OTHER_GENERATORS = ("stack", "json_tuple", "inline_outer", "variant_explode")


def check_tables(tree: exp.Expr, known: Collection[str]) -> None:
    """Refuses SQL that reads anything but the contract's inputs, as its lineage is unknown."""
    for called in (each.this for each in tree.find_all(exp.Lateral)):
        is_generator = isinstance(called, _GENERATORS) or _name_of(called) in _OTHER_GENERATORS
        if not is_generator and not isinstance(called, exp.Query):
            raise BadInput(f"the SQL reads {called.sql()}, which is not among its inputs")
    for node in tables.tables_read(tree):
        if node.db or node.name.lower() not in known:
            name = node.this.sql() if not node.name else ".".join(p.name for p in node.parts)
            raise BadInput(
                f"the SQL reads {name}, which is not among its inputs ({', '.join(known)}). "
                "Declare it under `links`"
            )


def _name_of(function: exp.Expr) -> str:
    return (function.name if isinstance(function, exp.Anonymous) else function.key).lower()


def tables_read(tree: exp.Expr) -> set[str]:
    return {node.name.lower() for node in tables.tables_read(tree)}


def bound(tree: _Tree, frames: Mapping[str, Frame], stamps: Collection[str] = ()) -> _Tree:
    """A copy that reads these frames by their names, and sees none of their hidden columns.

    It sees an upstream's `stamps` only if it names them, so that they do not spoil `DISTINCT *`.
    """
    tree = tree.copy()
    unnamed = set(stamps) - {node.name.lower() for node in tree.find_all(exp.Identifier)}
    for node in list(tables.tables_read(tree)):
        frame = frames[node.name.lower()]
        inner = frame.select(frame.columns(n for n in frame.visible if n.lower() not in unnamed))
        inner.meta[_FRAME] = frame.name
        alias = node.args.get("alias") or exp.TableAlias(this=node.this)
        rest = {key: node.args.get(key) for key in ("joins", "laterals", "pivots", "sample")}
        node.replace(exp.Subquery(this=inner, alias=alias, **rest))
    return tree


def with_numbers(tree: exp.Expr, frame: Frame, *, or_null: bool = False) -> exp.Expr:
    """Spark reads text as a number in `text * 2` and `text > 0`, where DuckDB has to be told.

    Text that is no number fails the query, or with `or_null` is NULL.
    """

    def is_text(node: exp.Expr) -> bool:
        name = isinstance(node, exp.Column) and not node.parent_select and frame.find(node.name)
        return bool(name) and casts.is_text(frame.type_of(node.name))

    def wants_number(node: exp.Expr) -> bool:
        parent = node.parent
        if isinstance(parent, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Neg):
            return not parent.find(exp.Interval)
        ordered = isinstance(parent, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between)
        equal = isinstance(parent, exp.EQ | exp.NEQ | exp.In)
        others = parent.iter_expressions() if parent and (ordered or equal) else ()
        return any(each.is_number for each in others)

    tree = tree.copy()
    for node in list(tree.find_all(exp.Column)):
        if is_text(node) and wants_number(node):
            lenient = frame.as_type(node.name, casts.DOUBLE)
            node.replace(lenient if or_null else exp.cast(node, casts.DOUBLE))
    return tree


def with_times(tree: exp.Expr, frame: Frame) -> exp.Expr:
    """Text that is compared with a date or a time is read as one, in any ISO 8601 spelling."""

    def type_of(node: exp.Expr) -> casts.Type | None:
        if isinstance(node, exp.Column) and not node.parent_select and frame.find(node.name):
            return casts.portable(frame.type_of(node.name))
        if isinstance(node, exp.Cast):
            return casts.portable(node.to)
        return casts.TEXT if node.is_string else _CLOCK_TYPES.get(type(node))

    tree = tree.copy()
    for test in list(tree.find_all(*_COMPARISONS)):
        types = [(each, type_of(each)) for each in test.iter_expressions()]
        want = next((t for _, t in types if t in (casts.DATE, casts.TIMESTAMP)), None)
        for node in (each for each, type_ in types if want and type_ == casts.TEXT):
            cast = exp.Cast(this=node.copy(), to=want and want.copy())
            cast.meta[FROM_CONTRACT] = True
            node.replace(cast)
    return tree


def grouped_by(query: exp.Expr) -> list[str]:
    """The columns of a plain `GROUP BY` query that are among those it groups by."""
    group = query.args.get("group") if isinstance(query, exp.Select) else None
    if not group or query.args.get("having") or group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return []
    terms = group.expressions
    return [
        item.output_name
        for number, item in enumerate(query.expressions, 1)
        if item.output_name and not item.is_star
        if item.unalias() in terms or exp.Literal.number(number) in terms
    ]


@dataclass(frozen=True)
class Carrier:
    """Adds hidden columns to each SELECT on the way from a frame to a query's result."""

    frames: Collection[str]  # the relations that have them
    columns: Mapping[str, casts.Type]

    def carry(self, query: exp.Query) -> exp.Query | None:
        """None if no row of the result comes from just one row of those frames."""
        query = query.copy()
        return query if self._through(query, count()) else None

    def _through(self, query: exp.Expr, serial: Iterator[int]) -> bool:
        if isinstance(query, exp.Subquery):
            plain = not query.alias_column_names and not query.args.get("pivots")
            return plain and self._through(query.this, serial)
        if isinstance(query, exp.Union) and not query.args.get("distinct"):
            return self._through_union(query, serial)
        if not isinstance(query, exp.Select):
            return False
        if _FRAME in query.meta:
            found = query.meta[_FRAME] in self.frames
            query.select(*(column(name) for name in self.columns if found), copy=False)
            return found
        if aggregates(query) or _sees_whole_rows(query):
            return False
        for source in _sources(query):
            if self._through_source(source, serial):
                alias = source.alias_or_name or None
                if not any(_is_star_of(item, alias) for item in query.expressions):
                    query.select(*(column(name, alias) for name in self.columns), copy=False)
                return True
        return False

    def _through_source(self, source: exp.Expr, serial: Iterator[int]) -> bool:
        cte = tables.cte_of(source) if isinstance(source, exp.Table) else None
        if cte is None:
            return isinstance(source, exp.Subquery) and self._through(source, serial)
        assert cte.parent is not None
        renames = cte.alias_column_names or source.alias_column_names or source.args.get("pivots")
        if renames or cte.parent.args.get("recursive"):
            return False
        # On a copy, since the query's other uses of it may count on its columns.
        twin, siblings = cte.copy(), cte.parent.expressions
        name = exp.to_identifier(f"__carrying_{next(serial)}")
        twin.set("alias", exp.TableAlias(this=name))
        at = next(n for n, each in enumerate(siblings) if each is cte) + 1
        cte.parent.set("expressions", [*siblings[:at], twin, *siblings[at:]])
        if not self._through(twin.this, serial):
            twin.pop()
            return False
        source.set("alias", source.args.get("alias") or exp.TableAlias(this=source.this))
        source.set("this", name.copy())
        return True

    def _through_union(self, union: exp.Union, serial: Iterator[int]) -> bool:
        branches = {
            side: self._through(union.args[side], serial) for side in ("this", "expression")
        }
        if not any(branches.values()):
            return False
        for side, carries in branches.items():
            names = [column(name) for name in self.columns]
            star = exp.Star(except_=names) if carries else exp.Star()
            last = [
                column(name) if carries else exp.alias_(casts.null(type_), name, quoted=True)
                for name, type_ in self.columns.items()
            ]
            branch = exp.Subquery(this=union.args[side], alias=exp.TableAlias(this="branch"))
            union.set(side, exp.Select(expressions=[star, *last]).from_(branch, copy=False))
        return True


def _sources(query: exp.Select) -> list[exp.Expr]:
    from_ = query.args.get("from_")
    joins = query.args.get("joins") or []
    joined = [join.this for join in joins if join.kind not in ("SEMI", "ANTI")]
    return [from_.this, *joined] if from_ else []


def _is_star_of(item: exp.Expr, alias: str | None) -> bool:
    qualified = isinstance(item, exp.Column) and item.table.lower() == (alias or "").lower()
    return isinstance(item, exp.Star) or (qualified and item.is_star)


def _sees_whole_rows(query: exp.Select) -> bool:
    """Whether one more column would change the result, as with DISTINCT or `HASH(*)`."""
    distinct = query.args.get("distinct")
    return bool(distinct and not distinct.args.get("on")) or any(
        star.parent_select is query and not isinstance(function, exp.Count)
        for star in query.find_all(exp.Star)
        if (function := star.find_ancestor(exp.Func)) and function.parent_select is query
    )

"""What the names in a parsed query stand for, as far as its text alone can tell."""

from collections.abc import Iterator

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.tables import cte_of


def hides_columns(query: exp.Expr) -> bool:
    """Whether it may use columns without naming them: by position, or as a whole row."""
    rows = {fold(each.alias_or_name) for each in query.find_all(exp.Table, exp.Subquery)}
    return query.find(exp.PositionalColumn) is not None or any(
        fold(column.name) in rows if not column.table else isinstance(column.parent, exp.Star)
        for column in query.find_all(exp.Column)
    )


def without_loop_variables(query: exp.Expr) -> exp.Expr:
    """The `x` of `[x + 1 FOR x IN list]` is parsed as a column, which it is not."""
    for loop in list(query.find_all(exp.Comprehension)):
        variable = fold(loop.expression.name)
        iterated = {id(column) for column in loop.args["iterator"].find_all(exp.Column)}
        for column in list(loop.find_all(exp.Column)):
            if fold(column.parts[0].name) == variable and id(column) not in iterated:
                column.replace(exp.Null())
    return query


def mentions(query: exp.Expr) -> Iterator[tuple[str, exp.Expr | None]]:
    """Each name that may be a table's column, with its source if only one can have it."""
    qualifiers = {fold(each.name) for each in query.find_all(exp.TableAlias)}
    qualifiers |= {fold(each.name) for each in query.find_all(exp.Table)}
    definitions: dict[str, list[exp.Expr]] = {}
    for alias in query.find_all(exp.Alias, exp.TableAlias):
        for name in alias.columns if isinstance(alias, exp.TableAlias) else [alias.args["alias"]]:
            definitions.setdefault(fold(name.name), []).append(alias)
    for column in query.find_all(exp.Column):
        qualifier, name = fold(column.table), fold(column.name)
        if qualifier and qualifier not in qualifiers:  # a field of a struct
            qualifier, name = "", fold(column.parts[0].name)
        sources = [each for each in _sources(column) if qualifier in ("", fold(each.alias_or_name))]
        source = sources[0] if len(sources) == 1 else None
        is_stored = isinstance(source, exp.Table) and not cte_of(source)
        defined = () if is_stored and qualifier else definitions.get(name, ())
        if name != "*" and not any(_sees(column, alias, is_stored) for alias in defined):
            yield name, source


def _sources(column: exp.Column) -> list[exp.Expr]:
    select = column.parent_select
    parts = select.iter_expressions() if select else ()
    return [part.this for part in parts if isinstance(part, exp.From | exp.Join)]


def _sees(column: exp.Column, alias: exp.Expr, reads_stored_table: bool) -> bool:
    """Whether the column may mean this alias: one before it in its SELECT, or one below it."""
    home = alias.parent_select
    item: exp.Expr = column
    while item.parent is not None and item.parent is not home:
        item = item.parent
    if isinstance(alias, exp.TableAlias) or item.parent is None:
        return not reads_stored_table
    if home is not column.parent_select:
        return False
    is_earlier = alias.parent is home and (alias.index or 0) < (item.index or 0)
    return item.arg_key != "expressions" or is_earlier

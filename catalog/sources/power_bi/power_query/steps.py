"""What each of Power Query's table functions does to columns and rows.

Each takes the table, and then the function's other arguments. One that raises `Dynamic` is
treated as a function that is not known.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace as changed
from functools import partial, update_wrapper

from msgspec.structs import replace

from catalog.sources.bi.logic import logic_of, with_logic
from catalog.sources.bi.model import ANY, ROWS, File, Use
from catalog.sources.power_bi.power_query.connectors import may_be_related, related_table
from catalog.sources.power_bi.power_query.values import (
    NAMED,
    NULL,
    Data,
    Dynamic,
    Items,
    Known,
    Procedure,
    Rest,
    Table,
    Value,
    as_table,
    computed,
    is_mark,
    items_of,
    logic,
    made_by,
    names_of,
    stacked,
    text_of,
    uses_of,
)
from catalog.sources.power_bi.uses import through, union
from catalog.sql.relation import Derivation, Reveals

Step = Callable[..., Value]
STEPS: dict[str, Step] = {}

_POSITIONAL = re.compile(r"Column\d+")


def _step(*names: str, changes: str = "") -> Callable[[Step], Step]:
    """`changes`: whether its name and arguments are logic of the `rows`, or of new `columns`."""

    def register(step: Step) -> Step:
        for name in names:
            whole = update_wrapper(partial(_fingerprinted, step, name, changes), step)
            STEPS[f"Table.{name}"] = whole if changes else step
        return step

    return register


def _fingerprinted(step: Step, name: str, changes: str, table: Table, *arguments: Value) -> Value:
    made = as_table(step(table, *arguments))
    given = [each for each in arguments if not isinstance(each, Table)]
    if "columns" in changes:
        new = {n: e for n, e in made.columns.items() if e != table.find(n)}
        made = made.with_columns({n: made_by(e, name, given) for n, e in new.items()})
    return _decided_by(made, name, *given) if "rows" in changes else made


def _decided_by(table: Table, step: str, *values: Value) -> Table:
    deciding = with_logic((e for e in table.rows if not is_mark(e)), step, *map(logic, values))
    return changed(table, rows=union(deciding, filter(is_mark, table.rows)))


def _applied(function: Value, *arguments: Value) -> Value:
    """What a function makes of these, with its formula. Any other value stands for itself."""
    if not isinstance(function, Procedure):
        return function
    made = function.call(arguments)
    if not isinstance(made, Data | Known):
        return made
    return made_by(Data(made.uses, function.text), function.name, [made])


def _lists(value: Value) -> list[Sequence[Value]]:
    """`{{"a", x}, {"b", y}}`, or just `{"a", x}`. Each has at least two items."""
    items = items_of(value)
    lists = [items] if items and not isinstance(items[0], Items) else map(items_of, items)
    return [[*each, NULL, NULL] for each in lists]


def _tolerates_missing(options: Sequence[Value]) -> bool:
    lenient = ("MissingField.Ignore", "MissingField.UseNull")
    return any(isinstance(each, Procedure) and each.name in lenient for each in options)


def _naming_unknown(table: Table) -> Table:
    """A step that leaves each column as it is, but whose list of them is not known."""
    reason = "its query names columns by a list that is made when it runs"
    read = [each.of for each in table.rows if each.name == ROWS]
    return table.where(
        Use(ANY, each, Derivation.FILTERS, reason, expression=NAMED) for each in read
    )


def _cells(table: Table, names: Sequence[str]) -> list[Value]:
    return [table.column(each) for each in names]


@_step("Buffer", "StopFolding", "AddKey", "ReplaceKeys", "ReverseRows", "Repeat", "SingleRow")
def _unchanged(table: Table, *_: Value) -> Value:
    return table


@_step("InsertRows")
def _insert(table: Table, offset: Value, records: Value) -> Value:
    if not records.uses:
        return table
    return stacked([table, *map(as_table, items_of(records))])


@_step("TransformColumnNames")
def _rename_all(table: Table, function: Value, *_: Value) -> Value:
    if table.rest:
        raise Dynamic
    call = function.call if isinstance(function, Procedure) else lambda _: NULL
    return table.only({text_of(call([Known(name)])): each for name, each in table.columns.items()})


@_step("SelectColumns")
def _select(table: Table, columns: Value, *options: Value) -> Value:
    if isinstance(columns, Data):
        return _naming_unknown(table)
    table = table.naming(names := names_of(columns), optional=_tolerates_missing(options))
    missing = NULL if _tolerates_missing(options) else None
    return table.only({each: table.find(each) or missing or table.column(each) for each in names})


@_step("RemoveColumns")
def _remove(table: Table, columns: Value, *options: Value) -> Value:
    if isinstance(columns, Data):
        return _naming_unknown(table)
    after = table.naming(names := names_of(columns), optional=_tolerates_missing(options))
    rows = [
        replace(e, optional=True) if may_be_related(e) else e for e in after.rows[len(table.rows) :]
    ]
    return table.with_columns({}, without=names).where(rows)


@_step("ReorderColumns")
def _reorder(table: Table, columns: Value, *options: Value) -> Value:
    if isinstance(columns, Data):
        return _naming_unknown(table)
    return table.naming(names_of(columns), optional=_tolerates_missing(options))


@_step("TransformColumnTypes", "ReplaceErrorValues")
def _retype(table: Table, changes: Value, *_: Value) -> Value:
    if isinstance(changes, Data):
        return _naming_unknown(table)
    types = {text_of(each[0]): each[1] for each in _lists(changes)}
    table = table.naming(types)
    typed = {name: each for name, each in table.columns.items() if name in types}
    return table.with_columns({n: made_by(e, "as", [types[n]]) for n, e in typed.items()})


@_step("RenameColumns")
def _rename(table: Table, pairs: Value, *options: Value) -> Value:
    new = {text_of(each[0]): text_of(each[1]) for each in _lists(pairs)}
    table = table.naming(new, optional=(is_lenient := _tolerates_missing(options)))
    moved = {to: table.column(old) for old, to in new.items() if table.find(old) or not is_lenient}
    if is_lenient:  # It may have had the new name all along.
        had = {to: table.find(to, optional=True) or NULL for to in moved if to not in new}
        moved |= {to: Data(uses_of([moved[to], each])) for to, each in had.items() if each.uses}
    return table.with_columns(moved, without=new)


@_step("AddColumn")
def _add(table: Table, name: Value, function: Value, *_: Value) -> Value:
    made = _applied(function, table.row)
    return _needing(table, made).with_columns({text_of(name): made})


def _needing(table: Table, made: Value) -> Table:
    """A later step may remove what was made, and the query would still read its inputs."""
    return table.where(
        replace(each, how=Derivation.FILTERS, expression=NAMED)
        for each in made.uses
        if each.of and each.how.gives_value and each.name not in (ANY, ROWS)
    )


@_step("AddIndexColumn", changes="columns")
def _index(table: Table, name: Value, *_: Value) -> Value:
    return table.with_columns({text_of(name): Data(table.order)})


@_step("DuplicateColumn")
def _duplicate(table: Table, name: Value, new: Value, *_: Value) -> Value:
    return table.naming([text_of(name)]).with_columns({text_of(new): table.column(text_of(name))})


@_step("TransformColumns")
def _transform(table: Table, changes: Value, default: Value = NULL, *options: Value) -> Value:
    if isinstance(changes, Data) and not changes.uses:
        return _naming_unknown(table)
    functions = {text_of(each[0]): each[1] for each in _lists(changes)}
    table = table.naming(functions, optional=_tolerates_missing(options))
    functions = dict.fromkeys(table.columns if default != NULL else (), default) | functions
    made = {name: _applied(each, table.column(name)) for name, each in functions.items()}
    return table.with_columns(made)


@_step("ReplaceValue")
def _replace(table: Table, old: Value, new: Value, replacer: Value, columns: Value) -> Value:
    given = [_applied(each, table.row) for each in (old, new)]
    if isinstance(columns, Data) and not uses_of(given):
        return _naming_unknown(table)
    table = table.naming(names := names_of(columns))
    made = {each: computed([table.column(each), *given, replacer]) for each in names}
    return table.with_columns(made)


@_step("FillDown", "FillUp", changes="columns")
def _fill(table: Table, columns: Value) -> Value:
    table = table.naming(names := names_of(columns))
    return table.with_columns({e: computed([table.column(e), Data(table.order)]) for e in names})


@_step("SplitColumn", changes="columns")
def _split(table: Table, column: Value, splitter: Value, new: Value = NULL, *_: Value) -> Value:
    name = text_of(column)
    count = new.value if isinstance(new, Known) else None
    numbered = (
        [f"{name}.{n + 1}" for n in range(int(min(count, 999)))]
        if isinstance(count, float)
        else None
    )
    parts = dict.fromkeys(numbered or names_of(new), computed([table.column(name)]))
    return table.naming([name]).with_columns(parts, without=[name])


@_step("CombineColumns", changes="columns")
def _concatenate(table: Table, columns: Value, combiner: Value, new: Value) -> Value:
    table = table.naming(names := names_of(columns))
    return table.with_columns({text_of(new): computed(_cells(table, names))}, without=names)


@_step("SelectRows")
def _filter(table: Table, condition: Value) -> Value:
    text = condition.text if isinstance(condition, Procedure) else None
    test = _applied(condition, table.row)
    return _decided_by(table.where(test.uses, text=text), "", test)


@_step(
    "FirstN",
    "LastN",
    "Skip",
    "Range",
    "RemoveFirstN",
    "RemoveLastN",
    "RemoveRows",
    "First",
    "Last",
    changes="rows",
)
def _slice(table: Table, *limits: Value) -> Value:
    return table.where(union(table.order, uses_of(_applied(e, table.row) for e in limits)))


@_step("Sort")
def _sort(table: Table, criteria: Value) -> Value:
    pending, keys = [criteria], []
    for each in pending:
        if isinstance(each, Items) and len(pending) < 1000:
            pending += each.items
        elif isinstance(each, Known) and isinstance(each.value, str):
            table = table.naming([each.value])
            keys.append(table.column(each.value))
        elif not (isinstance(each, Procedure) and each.name):
            keys.append(_applied(each, table.row))
    order = with_logic(through(uses_of(keys), Derivation.FILTERS), logic(criteria))
    return changed(table, order=tuple(order))


@_step("Max", "Min", "MaxN", "MinN", changes="rows")
def _top(table: Table, criteria: Value, *_: Value) -> Value:
    return _slice(_sort(table, criteria))


@_step("Distinct", "RemoveRowsWithErrors", "SelectRowsWithErrors", changes="rows")
def _distinct(table: Table, columns: Value = NULL) -> Value:
    if columns == NULL:
        return table.where(table.uses)
    return table.where(union(uses_of(_cells(table, names_of(columns))), table.order))


@_step("Group")
def _group(table: Table, key: Value, aggregates: Value, *_: Value) -> Value:
    keys = {each: table.column(each) for each in names_of(key)}
    made = {text_of(each[0]): _applied(each[1], table.row) for each in _lists(aggregates)}
    table = _needing(table, Items([each for each in made.values() if isinstance(each, Data)]))
    return table.only(keys | made).where(uses_of(keys.values()), Derivation.GROUPS)


def _joined(left: Table, left_key: Value, right: Table, right_key: Value) -> Table:
    keys = [*_cells(left, names_of(left_key)), *_cells(right, names_of(right_key))]
    return left.naming(names_of(left_key)).where(uses_of(keys), Derivation.JOINS).where(right.rows)


@_step("NestedJoin", "AddJoinColumn", "FuzzyNestedJoin", changes="rows")
def _merge(
    left: Table, key: Value, other: Value, other_key: Value, name: Value, *_: Value
) -> Value:
    right = as_table(other)
    return _joined(left, key, right, other_key).with_columns({text_of(name): right.row})


@_step("Join", "FuzzyJoin", changes="rows")
def _join(left: Table, key: Value, other: Value, other_key: Value, *_: Value) -> Value:
    right = as_table(other).naming(names_of(other_key))
    return _beside(_joined(left, key, right, other_key), right)


def _beside(left: Table, right: Table) -> Table:
    columns = {**right.columns, **left.columns}
    rest = tuple(dict.fromkeys((*left.rest, *right.rest)))
    return Table(columns, rest, left.rows).where(right.rows)


def _nested(column: Value) -> Table:
    """What is in a column of tables or of records."""
    if isinstance(column, Table):
        return column
    return related_table(column) or Table.made_from(computed([column]).uses)


@_step("ExpandTableColumn", "ExpandRecordColumn")
def _expand(table: Table, column: Value, fields: Value, new: Value = NULL) -> Value:
    inner = _nested(table.column(name := text_of(column)))
    outer = table.with_columns({}, without=[name])
    if isinstance(fields, Data) and (new == NULL or new is fields):
        return _beside(outer, inner)
    names = names_of(fields)
    pairs = zip(names if new == NULL else names_of(new), names, strict=False)
    made = {to: inner.find(old) or NULL for to, old in pairs}
    return outer.with_columns(made).where(inner.rows)


@_step("ExpandListColumn")
def _unnest(table: Table, column: Value) -> Value:
    return table.naming([text_of(column)]).where(computed([table.column(text_of(column))]).uses)


@_step("AggregateTableColumn")
def _aggregate(table: Table, column: Value, aggregates: Value) -> Value:
    inner = _nested(table.column(name := text_of(column)))
    made = {text_of(e[2]): _applied(e[1], inner.column(text_of(e[0]))) for e in _lists(aggregates)}
    return table.with_columns(made, without=[name]).where(inner.rows)


@_step("Unpivot", changes="rows")
def _unpivot(table: Table, columns: Value, attribute: Value, value: Value) -> Value:
    table = table.naming(names := names_of(columns))
    made = {text_of(attribute): NULL, text_of(value): Data(uses_of(_cells(table, names)))}
    return table.with_columns(made, without=names)


@_step("UnpivotOtherColumns")
def _unpivot_others(table: Table, columns: Value, attribute: Value, value: Value) -> Value:
    table = table.naming(names := names_of(columns))
    others = Data(table.row.with_columns({}, without=names).uses)
    kept = {each: table.column(each) for each in names}
    return table.only({**kept, text_of(attribute): NULL, text_of(value): others})


@_step("Pivot", changes="rows")
def _pivot(table: Table, values: Value, attribute: Value, value: Value, *_: Value) -> Value:
    table = table.naming(names := [text_of(attribute), text_of(value)])
    heading, cell = _cells(table, names)
    made = union(
        through(cell.uses, Derivation.AGGREGATED), through(heading.uses, Derivation.FILTERS)
    )
    kept = table.with_columns({}, without=names)
    kept = kept.where(kept.uses, Derivation.GROUPS)
    if isinstance(values, Items):
        return kept.with_columns(dict.fromkeys(names_of(values), Data(made)))
    return _beside(kept, Table(rest=(Rest(None, made),)))


@_step("PromoteHeaders")
def _promote(table: Table, *_: Value) -> Value:
    """From here on, a file's columns go by the names in its first row, not by their numbers."""
    if not table.uses:
        return Table.made_from(())
    sources = [each.source for each in table.rest if isinstance(each.source, File)]
    read = uses_of(table.columns.values())
    if any(not isinstance(e.of, File) or not _POSITIONAL.fullmatch(e.name) for e in read):
        raise Dynamic
    if not (files := dict.fromkeys([*sources, *(e.of for e in read if isinstance(e.of, File))])):
        return as_table(Data(table.uses))
    rows = tuple(each for each in table.rows if not _POSITIONAL.fullmatch(each.name))
    return Table(rest=tuple(map(Rest, files)), rows=rows, is_stacked=True)


@_step("Column")
def column_of(table: Table, name: Value) -> Value:
    """As `table[name]`. Which values it has depends on the table's rows."""
    found = table.column(text_of(name))
    if not table.rows or not isinstance(found, Data | Known):
        return found.where(table.rows) if isinstance(found, Table) and not found.select else found
    return Data(
        union(found.uses, table.rows), logic=logic_of(logic(found), logic(Data(table.rows)))
    )


@_step("RowCount", "IsEmpty")
def _count(table: Table) -> Value:
    return Data(through(table.rows, Derivation.AGGREGATED, Reveals.NOTHING))


@_step("ColumnNames")
def _names(table: Table) -> Value:
    return Data() if table.rest else Items([Known(each) for each in table.columns])


def appended(tables: Value, *_: Value) -> Value:
    if isinstance(tables, Items):
        return stacked([as_table(each) for each in tables.items]) if tables.items else Table()
    return as_table(tables)  # A column of tables is the same as one of them.


def typed_in(*arguments: Value) -> Value:
    """Rows that are written in the query are constants, and go no further."""
    return as_table(Data(uses_of(arguments)))


def from_list(items: Value, *_: Value) -> Value:
    if isinstance(items, Table):
        return Table({"Column1": items.row}, rows=items.rows)
    return Table.made_from(computed([items]).uses)

"""What a DAX formula uses: the fields that it names, and the keys that its filters cross."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from catalog.sources.bi.model import ROWS, Link, Use
from catalog.sources.power_bi.dax import syntax
from catalog.sources.power_bi.dax.syntax import Terms
from catalog.sources.power_bi.names import Names
from catalog.sources.power_bi.relationships import Scan, column_key
from catalog.sources.power_bi.uses import Uses, doubted, through, union, untraced
from catalog.sql.relation import Derivation, Reveals


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COUNTS = _words(
    """COUNT COUNTA COUNTAX COUNTX COUNTBLANK DISTINCTCOUNT DISTINCTCOUNTNOBLANK
    APPROXIMATEDISTINCTCOUNT"""
)
_AGGREGATES = _COUNTS | _words(
    """SUM AVERAGE AVERAGEA MIN MINA MAX MAXA MEDIAN PRODUCT GEOMEAN STDEV.S STDEV.P VAR.S VAR.P
    PERCENTILE.INC PERCENTILE.EXC"""
)
_ITERATORS = _words(
    """SUMX AVERAGEX MINX MAXX MEDIANX PRODUCTX GEOMEANX COUNTX COUNTAX CONCATENATEX RANKX STDEVX.S
    STDEVX.P VARX.S VARX.P PERCENTILEX.INC PERCENTILEX.EXC FIRSTNONBLANKVALUE LASTNONBLANKVALUE"""
)
_CALCULATES = _words(
    """CALCULATE CALCULATETABLE TOTALYTD TOTALQTD TOTALMTD OPENINGBALANCEMONTH OPENINGBALANCEQUARTER
    OPENINGBALANCEYEAR CLOSINGBALANCEMONTH CLOSINGBALANCEQUARTER CLOSINGBALANCEYEAR"""
)
_UNFILTERED = _words("ALL ALLNOBLANKROW ALLEXCEPT ALLSELECTED ALLCROSSFILTERED REMOVEFILTERS")
_TESTS = _words("ISFILTERED ISCROSSFILTERED ISINSCOPE HASONEVALUE HASONEFILTER ISSELECTEDMEASURE")
_SAME_COLUMNS = _words("( DISTINCT VALUES KEEPFILTERS RELATEDTABLE FILTERS NONVISUAL")
_SIDE_BY_SIDE = _words("CROSSJOIN GENERATE GENERATEALL NATURALINNERJOIN NATURALLEFTOUTERJOIN")
_BUILDERS = _words("ADDCOLUMNS SELECTCOLUMNS SUMMARIZE SUMMARIZECOLUMNS GROUPBY ROW")
_ONE_COLUMN = {"CALENDAR": "Date", "CALENDARAUTO": "Date", "GENERATESERIES": "Value"}
_MAX_CALLS = 1000  # of the model's own functions, in one formula


class Output(NamedTuple):
    """A column of a table expression. It keeps the `table` that it is a copy from."""

    table: str
    name: str
    uses: Uses
    is_implied: bool = False  # it came with its table, and the formula does not name it


@dataclass(frozen=True)
class Value:
    """
    Attributes:
        uses: What gives a scalar its value, or decides a table's rows.
        columns: Of a table, where they are known.
        scans: The tables that it reads, which a filter may so change.
        transitions: Those of the scans that the current row filters too, as it does in a measure.
        tables: Those that it filters when it is given to CALCULATE.
        activates: The relationships that it turns on there.
        removes_filters: As ALL does there, which so crosses no relationship.
    """

    uses: Uses = ()
    columns: Sequence[Output] | None = None
    scans: frozenset[Scan] = frozenset()
    transitions: frozenset[Scan] = frozenset()
    tables: frozenset[str] = frozenset()
    activates: frozenset[int] = frozenset()
    removes_filters: bool = False

    @property
    def all_uses(self) -> Uses:
        """A table is given to many functions for its rows alone."""
        return union(self.uses, *(each.uses for each in self.columns or () if not each.is_implied))

    def used(self, how: Derivation, reveals: Reveals = Reveals.VALUE) -> "Value":
        return replace(self, uses=through(self.all_uses, how, reveals), columns=None)


@dataclass(frozen=True)
class _Scope:
    home: str
    texts: frozenset[str]
    rows: tuple[Sequence[Output] | None, ...] = ()  # being iterated, the innermost last
    variables: Mapping[str, Value] = field(default_factory=dict)

    def over(self, table: Value) -> "_Scope":
        return replace(self, rows=(*self.rows, table.columns))


class Traced(NamedTuple):
    value: Value
    shown: str | None


def _merged(values: Iterable[Value], *more: Use) -> Value:
    each = list(values)
    return Value(
        union(*(it.all_uses for it in each), more),
        None,
        frozenset().union(*(it.scans for it in each)),
        frozenset().union(*(it.transitions for it in each)),
        frozenset().union(*(it.tables for it in each)),
        frozenset().union(*(it.activates for it in each)),
    )


def _rows_of(table: Value) -> Value:
    return replace(table, columns=None)


class Formulas:
    """Traces the formulas of one model. `others` are those it is built on, by their queries."""

    def __init__(self, names: Names, others: Mapping[str, Link] | None = None) -> None:
        self._names, self._others = names, others or {}
        self._traced: dict[tuple[str, str, bool], Traced] = {}
        self._called: set[str] = set()
        self._calls = 0

    def trace(self, code: str, home: str, *, by_row: bool = False) -> Traced:
        """`by_row`: it is worked out for each row of the table `home`."""
        self._calls = 0
        try:
            return self._formula(code, home, by_row)
        except RecursionError:
            return self._guessed(code, home, "its measures are nested too deeply to follow")

    def _guessed(self, code: str, home: str, reason: str) -> Traced:
        """What a formula that cannot be followed names."""
        uses = [untraced(reason)]
        for table, name in ((each.table or home, each.name) for each in syntax.references(code)):
            if self._names.column(table, name):
                uses.append(Use(column_key(table, name), None, Derivation.COMPUTED, reason))
            elif name.casefold() in self._names.measures:
                uses.append(Use(name, None, Derivation.COMPUTED, reason))
        return Traced(Value(union(uses)), None)

    def _formula(self, code: str, home: str, by_row: bool = False) -> Traced:
        if (key := (code, home, by_row)) not in self._traced:
            self._traced[key] = Traced(Value(), None)  # what it is to a formula in a cycle
            try:
                traced = self._parsed(code, home, by_row)
            finally:
                del self._traced[key]
            self._traced[key] = traced
        return self._traced[key]

    def _parsed(self, code: str, home: str, by_row: bool) -> Traced:
        try:
            formula = syntax.parse(code)
        except syntax.Unparsable as fault:
            return self._guessed(code, home, f"its formula cannot be parsed: {fault}")
        scope = _Scope(home, formula.texts)
        if not by_row:
            return Traced(self._value(formula.terms, scope), formula.shown)
        return Traced(self._for_each(self._table(home), formula.terms, scope), formula.shown)

    def _value(self, terms: Terms, scope: _Scope) -> Value:
        values = [self._term(each, scope) for each in terms]
        return values[0] if len(values) == 1 else _merged(values).used(Derivation.COMPUTED)

    def _term(self, term: syntax.Term, scope: _Scope) -> Value:
        match term:
            case syntax.Reference():
                return self._reference(term, scope)
            case syntax.Word(name, is_quoted):
                if not is_quoted and name.casefold() in scope.variables:
                    return scope.variables[name.casefold()]
                return (
                    self._table(name)
                    if is_quoted or name.casefold() in self._names.tables
                    else Value()
                )
            case syntax.Variables(values, result):
                variables = dict(scope.variables)
                inner = replace(scope, variables=variables)
                for name, terms in values:
                    variables[name.casefold()] = self._value(terms, inner)
                made = self._value(result, inner)
                # A variable that nothing uses still breaks the formula if its column goes.
                named = _merged(variables[name.casefold()] for name, _ in values)
                used = {each.name for each in made.all_uses}
                unused = (each for each in named.uses if each.name not in used)
                return replace(made, uses=union(made.uses, through(unused, Derivation.FILTERS)))
            case syntax.Call(function, arguments):
                return self._call(function, arguments, scope)
        return Value()

    def _table(self, name: str) -> Value:
        if not (table := self._names.tables.get(name.casefold())):
            return Value((untraced(f"it reads '{name}', which is not a table of the model"),))
        columns = [
            Output(table.name, e.name, (Use(column_key(table.name, e.name)),), True)
            for e in table.columns
        ]
        folded = name.casefold()
        rows = (Use(ROWS, table=table.name),)
        return Value(rows, columns, frozenset([Scan(folded)]), tables=frozenset([folded]))

    def _reference(self, term: syntax.Reference, scope: _Scope) -> Value:
        table, name = term.table, term.name
        if table and self._names.column(table, name):
            return self._column(table, name, scope, term.part)
        for row in reversed(scope.rows if table is None else ()):
            if found := next((e for e in row or () if e.name.casefold() == name.casefold()), None):
                is_copy = found.table and self._names.column(found.table, name)
                return (
                    self._column(found.table, name, scope, term.part)
                    if is_copy
                    else Value(found.uses)
                )
        if measure := self._names.measures.get(name.casefold()):
            scans = self._formula(measure[1].code, measure[0].name).value.scans
            return Value((Use(measure[1].name),), scans=scans, transitions=scans)
        if table or self._names.column(scope.home, name):
            return self._column(table or scope.home, name, scope, term.part)
        if None in scope.rows or name in scope.texts or name.casefold().startswith("value"):
            return Value()  # It is a column of a table expression, whose uses are counted there.
        having = [each for each in self._names.tables if self._names.column(each, name)]
        found_in = _merged(self._column(each, name, scope) for each in having)
        reason = (
            f"the formula does not say which table [{name}] is a column of" if having[1:] else None
        )
        return replace(found_in, uses=doubted(found_in.uses, reason) or (Use(name),))

    def _column(self, table: str, name: str, scope: _Scope, part: str | None = None) -> Value:
        if part and (dates := self._names.date_table(table, name)):
            own = self._column(table, name, scope)
            return _merged([own, self._column(dates, part, scope)])
        uses = (Use(column_key(table, name)),)
        items = self._names.calculation_items(table, scope.texts)
        made = tuple(Use(each, None, Derivation.COMPUTED) for each in items)
        folded = frozenset([table.casefold()])
        return Value(uses + made, scans=frozenset(map(Scan, folded)), tables=folded)

    def _for_each(self, table: Value, terms: Terms, scope: _Scope) -> Value:
        """An expression for each row of a table, which filters any measure in it."""
        value = self._value(terms, scope.over(table))
        keys = self._names.relationships.keys(table.tables, value.transitions)
        return replace(value, uses=union(value.uses, keys))

    def _call(self, function: str, arguments: list[Terms], scope: _Scope) -> Value:
        if function in _BUILDERS:
            return self._built(function, arguments, scope)
        if function == "EXTERNALMEASURE":
            return Value((self._external(arguments),))
        if function == "{":
            return self._constructed(arguments, scope)
        if arguments and (
            function in _ITERATORS or function in ("FILTER", "GENERATE", "GENERATEALL")
        ):
            return self._iterated(function, arguments[0], arguments[1:], scope)
        if function in ("TOPN", "SAMPLE") and arguments[1:]:
            return self._iterated("FILTER", arguments[1], [arguments[0], *arguments[2:]], scope)
        values = [self._value(each, scope) for each in arguments]
        if function in self._names.functions:
            return self._defined(function, values, scope)
        if function in _CALCULATES and values:
            return self._calculated(values[0], values[1:])
        return self._applied(function, values, scope)

    def _external(self, arguments: list[Terms]) -> Use:
        match arguments:
            case [[syntax.Literal(str(name))], _, [syntax.Literal(str(source))]] if (
                source in self._others
            ):
                return Use(name, self._others[source])
        return untraced("it is a measure of a model that is not known")

    def _applied(self, function: str, values: list[Value], scope: _Scope) -> Value:
        relationships, whole = self._names.relationships, _merged(values)
        if function in _UNFILTERED:
            table = _as_table(values[:1] if function == "ALLEXCEPT" else values)
            kept = _merged(values[1:] if function == "ALLEXCEPT" else ()).used(Derivation.FILTERS)
            return replace(table, uses=union(table.uses, kept.uses), removes_filters=True)
        if function in _SAME_COLUMNS and len(values) == 1:
            table = values[0] if function in ("(", "KEEPFILTERS") else _as_table(values)
            return replace(table, transitions=table.scans) if function == "RELATEDTABLE" else table
        if function in ("USERELATIONSHIP", "CROSSFILTER"):
            found = relationships.between(e.name for e in whole.uses) if function[0] == "U" else ()
            return Value(whole.used(Derivation.JOINS).uses, activates=frozenset(found))
        if function == "RELATED":
            rows = {Scan(each.table.casefold()) for row in scope.rows[-1:] for each in row or ()}
            return Value(union(whole.uses, relationships.keys(whole.tables, rows)))
        if function in ("LOOKUPVALUE", "TREATAS") and values:
            first, keys = values[0], _merged(values[1:]).used(Derivation.JOINS)
            return replace(_merged([first.used(Derivation.COMPUTED), keys]), tables=keys.tables)
        if function in ("COUNTROWS", "ISEMPTY"):
            return whole.used(Derivation.AGGREGATED, Reveals.NOTHING)
        if function in _TESTS:
            return Value(whole.used(Derivation.FILTERS).uses)
        if function in _AGGREGATES:
            reveals = Reveals.NOTHING if function in _COUNTS else Reveals.VALUE
            return whole.used(Derivation.AGGREGATED, reveals)
        return self._tabular(function, values) or whole.used(Derivation.COMPUTED)

    def _tabular(self, function: str, values: list[Value]) -> Value | None:
        rows, known = (
            _merged(map(_rows_of, values)),
            [e.columns for e in values if e.columns is not None],
        )
        if function == "CALENDARAUTO":
            dates = [
                Use(column_key(table.name, each.name), None, Derivation.AGGREGATED)
                for table in self._names.model.tables
                if not any(each.source.type == "calculated" for each in table.partitions)
                for each in table.columns
                if each.data_type.lower() == "datetime" and not each.code
            ]
            return Value(columns=[Output("", "Date", tuple(dates))])
        if function in _ONE_COLUMN:
            made = Output("", _ONE_COLUMN[function], _merged(values).used(Derivation.COMPUTED).uses)
            return Value(columns=[made], scans=rows.scans)
        if not known or len(known) < len(values):
            return None
        if function in _SIDE_BY_SIDE:
            return replace(rows, columns=_unique(column for each in known for column in each))
        if function == "UNION":
            by_position = zip(known[0], zip(*known, strict=False), strict=False)
            columns = [
                Output("", it.name, union(*(e.uses for e in each))) for it, each in by_position
            ]
            return replace(rows, columns=columns)
        if function in ("EXCEPT", "INTERSECT"):
            compared = through(union(*(e.uses for each in known for e in each)), Derivation.FILTERS)
            return replace(rows, uses=union(rows.uses, compared), columns=known[0])
        return None

    def _calculated(self, value: Value, filters: list[Value]) -> Value:
        applied = _merged(filters)
        scans = frozenset(
            e if e.activated else Scan(e.table, applied.activates) for e in value.scans
        )
        tables = _merged(each for each in filters if not each.removes_filters).tables
        keys = self._names.relationships.keys(tables, scans)
        uses = union(value.uses, through(applied.uses, Derivation.FILTERS), keys)
        scans |= applied.transitions
        return replace(value, uses=uses, scans=scans, transitions=scans, removes_filters=False)

    def _iterated(self, function: str, over: Terms, each_row: list[Terms], scope: _Scope) -> Value:
        table = _as_table([self._value(over, scope)])
        values = [self._for_each(table, each, scope) for each in each_row]
        if function.startswith("GENERATE"):
            return self._tabular(function, [table, *values]) or _merged([table, *values])
        made = _merged(values)
        if function == "FILTER":
            both = _merged([_rows_of(table), made.used(Derivation.FILTERS)])
            return replace(both, columns=table.columns, tables=table.tables)
        reveals = Reveals.NOTHING if function in _COUNTS else Reveals.VALUE
        how = Derivation.COMPUTED if function == "CONCATENATEX" else Derivation.AGGREGATED
        # Where its columns are not known, the expression may take its value from any of them.
        rows = table.used(how if table.columns is None else Derivation.GROUPS)
        return _merged([rows, made.used(how, reveals)])

    def _built(self, function: str, arguments: list[Terms], scope: _Scope) -> Value:
        """A table of groups or of another's rows, with a column for each name and expression."""
        pending = arguments[::-1]
        has_table = pending and function not in ("ROW", "SUMMARIZECOLUMNS")
        table = _as_table([self._value(pending.pop(), scope)]) if has_table else Value(columns=[])
        parts = [_rows_of(table)]
        columns = list(table.columns or ()) if function == "ADDCOLUMNS" else []
        while pending:
            match pending.pop():
                case [syntax.Literal(str(name))] if pending:
                    value = self._for_each(table, pending.pop(), scope)
                    columns.append(Output("", name, value.all_uses))
                    parts.append(Value(scans=value.scans, transitions=value.transitions))
                case terms:
                    value = self._value(terms, scope.over(table))
                    keys = self._names.relationships.keys(value.tables, table.scans)
                    if value.columns is None:
                        columns += _as_table([value]).columns or ()
                    is_group = function != "SELECTCOLUMNS" and value.columns is None
                    if function != "SELECTCOLUMNS":
                        parts.append(
                            value.used(Derivation.GROUPS if is_group else Derivation.FILTERS)
                        )
                    parts.append(Value(keys))
                    table = replace(table, tables=table.tables | value.tables)
        is_known = table.columns is not None or function != "ADDCOLUMNS"
        made = _merged(parts)
        if not is_known:
            return _merged([made, Value(columns=columns)])
        return replace(made, columns=_unique(columns))

    def _constructed(self, arguments: list[Terms], scope: _Scope) -> Value:
        """`{1, 2}` has the column Value, and `{(1, "a")}` has Value1 and Value2."""
        cells: dict[str, list[Value]] = {}
        for terms in arguments:
            match terms:
                case [syntax.Call("(", row)] if len(row) > 1:
                    for number, cell in enumerate(row, 1):
                        cells.setdefault(f"Value{number}", []).append(self._value(cell, scope))
                case _:
                    cells.setdefault("Value", []).append(self._value(terms, scope))
        columns = [Output("", name, _merged(each).uses) for name, each in cells.items()]
        return Value(
            columns=columns, scans=_merged(e for each in cells.values() for e in each).scans
        )

    def _defined(self, function: str, values: list[Value], scope: _Scope) -> Value:
        self._calls += 1
        reason = f"it calls {function} recursively, or too often to follow"
        if function not in self._called and self._calls <= _MAX_CALLS:
            self._called.add(function)
            try:
                formula = syntax.parse(self._names.functions[function].code, is_function=True)
                given = {n.casefold(): e for n, e in zip(formula.parameters, values, strict=False)}
                return self._value(
                    formula.terms, replace(scope, texts=formula.texts, variables=given)
                )
            except syntax.Unparsable as fault:
                reason = f"the function {function} cannot be parsed: {fault}"
            finally:
                self._called.remove(function)
        return Value(doubted(_merged(values, untraced(reason)).uses, reason))


def _unique(columns: Iterable[Output]) -> list[Output]:
    return list({(each.table, each.name): each for each in columns}.values())


def _as_table(values: Sequence[Value]) -> Value:
    """Where a table is expected, columns of the model stand for the table of their values."""
    if len(values) == 1 and values[0].columns is not None:
        return values[0]
    whole, columns = _merged(values), []
    for use in whole.uses:
        table, bracket, name = use.name.removesuffix("]").partition("[")
        if not bracket or use.how is not Derivation.COPIED:
            return whole
        columns.append(Output(table, name, (use,)))
    return replace(whole, uses=(), columns=columns) if columns else whole

"""What each kind of transformation does to the lineage of a table's columns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.olc import transformations as kinds
from catalog.olc.columns.fingerprints import DIALECT, fingerprint_settings
from catalog.olc.columns.types import is_parsed
from catalog.sql.relation import (
    Column,
    Derivation,
    Input,
    MissingColumn,
    Relation,
    Rest,
    Reveals,
    Untraceable,
    computed,
    digest,
    distinct,
    merged,
)
from catalog.sql.tables import tables_named
from catalog.sql.trace import trace_expression, trace_query

UNKNOWN = Relation(rest=(Rest(None),))

_SUBQUERY = re.compile(r"\bselect\b", re.IGNORECASE)


class Parsed(NamedTuple):
    """A column that a step reads as another type. A row in which it cannot be is quarantined."""

    column: Column
    type: str


@dataclass
class StepTrace:
    """One transformation, applied to `source`. Each kind is the method of its name."""

    source: Relation
    links: Mapping[str, Relation]  # by folded name
    own_name: str | None = None  # what else SQL may call the source
    tables_read: list[str] = field(default_factory=list)  # besides the source
    removes: str | None = None  # how it removes rows, if it does
    parsed: list[Parsed] = field(default_factory=list)
    doubt: str | None = None
    missing: list[str] = field(default_factory=list)  # columns that it reads and certainly lacks
    may_read_more: bool = False  # its SQL may name tables besides `tables_read`
    _deciding: list[str] = field(default_factory=list)  # fingerprints of what picks or pairs rows

    def apply(self, kind: str, settings: Any) -> Relation:
        apply: Callable[[Any], Relation] = getattr(self, kind)
        try:
            result = apply(settings)
            return result if kind == "sql" else self._fingerprinted(kind, settings, result)
        except Untraceable as reason:
            self.doubt = str(reason)
            self.missing += [reason.name] if isinstance(reason, MissingColumn) else []
        # Any column may bear on what it does.
        logic = (f"{each.name} {each.logic}" for each in self.source.everything())
        how = digest(fingerprint_settings({kind: settings}), self.source.row_logic, *logic)
        if kind == "derive":
            made = Column(settings.field, (), settings.sql, compound=True, logic=how)
            return self.source.with_columns([made])
        return (self.source if kind == "filter" else UNKNOWN).where(self.source.conditions, how)

    def _fingerprinted(self, kind: str, step: kinds.StepSettings, result: Relation) -> Relation:
        """With the step's settings in the logic of the columns and rows that they bear on."""
        deciding = [] if step.changes_rows else self._deciding
        result = result.with_columns(
            column._replace(logic=digest(kind, fingerprint_settings(how), column.logic, *deciding))
            for name, how in step.outputs().items()
            if how is not None
            for column in result.named(name)
        )
        if not step.changes_rows:
            return result
        how = fingerprint_settings(step.model_dump(exclude=set(step.column_keys)))
        return result.where((), kind, how, *self._deciding)

    def name_tables(self, sql: str) -> None:
        """Add the tables of SQL whose trace does not give them all."""
        named = tables_named(sql, DIALECT)
        self._read(named.names)
        self.may_read_more |= not named.complete

    def name_subqueries(self, expression: str) -> None:
        if _SUBQUERY.search(expression):
            self.name_tables(expression)

    # Steps that write SQL

    def sql(self, text: str) -> Relation:
        traced = trace_query(text, DIALECT, self._tables)
        self._read(traced.tables)
        if traced.opaque:
            self.name_tables(text)
        self.doubt = traced.opaque
        self.missing += traced.missing
        if traced.opaque and traced.relation == Relation():
            raise Untraceable(traced.opaque)
        earlier = {each for table in self._tables.values() for each in table.conditions}
        clauses = {
            each.expression: None
            for each in traced.relation.conditions
            if each.derivation is not Derivation.GROUPS and each not in earlier
        }
        self.removes = "; ".join(filter(None, clauses)) or None
        return traced.relation.where((), traced.fingerprint) if traced.opaque else traced.relation

    def derive(self, step: kinds.Derive) -> Relation:
        variants = filter(None, (step.sql, step.sql_spark))
        columns = [self._expression(text, step.field) for text in variants]
        if step.sql_duckdb:
            columns.append(trace_expression(step.sql_duckdb, "duckdb", self._tables, step.field))
        both = merged(columns)
        return self.source.with_columns([columns[0]._replace(inputs=both.inputs, logic=both.logic)])

    def filter(self, step: kinds.Filter) -> Relation:
        self.removes = step.sql
        test = self._expression(step.sql)
        return self.source.where(self._used([test], Derivation.FILTERS, test.formula))

    def rollup(self, step: kinds.Rollup) -> Relation:
        groups = [self._expression(text, redact(text)) for text in step.group_by]
        totals = [self._expression(text, name) for name, text in step.aggregations.items()]
        keys = [self._expression(step.key_expr)] if step.key_expr else self._columns(step.keys)
        if keys:
            totals += [
                _made(step.rollup_keys_column, "COLLECT_LIST", keys, Derivation.AGGREGATED),
                _made(step.rollup_keys_count_column, "COUNT", keys, Derivation.AGGREGATED),
            ]
        return self._grouped(groups, totals)

    # Steps that choose and name columns

    def rename(self, step: kinds.Rename) -> Relation:
        find = self.source.find  # A run leaves a column that has its new name already.
        due = {old: new for old, new in step.pairs.items() if find(old) or not find(new)}
        renamed = [self._column(old)._replace(name=new) for old, new in due.items()]
        return self.source.without(due).with_columns(renamed)

    def select(self, step: kinds.Columns) -> Relation:
        return self.source.only(self._columns(step.columns))

    def drop(self, step: kinds.Columns) -> Relation:
        return self.source.without(step.columns)

    # Steps that compute a column from others in its row

    def cast(self, step: kinds.Cast) -> Relation:
        columns = list(map(Parsed, self._columns(step.columns), step.columns.values()))
        self.parsed += (each for each in columns if is_parsed(each.type))
        return self.source.with_columns(
            _computed(each.name, f"CAST({each.formula} AS {type_})", [each], is_parsed(type_))
            for each, type_ in columns
        )

    def trim(self, step: kinds.Trim) -> Relation:
        return self._each({"left": "LTRIM", "right": "RTRIM"}.get(step.side, "TRIM"), step.fields)

    def lower(self, step: kinds.Fields) -> Relation:
        return self._each("LOWER", step.fields)

    def upper(self, step: kinds.Fields) -> Relation:
        return self._each("UPPER", step.fields)

    def coalesce(self, step: kinds.Coalesce) -> Relation:
        default = [] if step.default is None else [step.default]
        sources = step.sources or [step.field]
        return self._call(step.output or step.field, "COALESCE", sources, *default)

    def split(self, step: kinds.Split) -> Relation:
        return self._call(step.output or step.field, "SPLIT", [step.field], step.delimiter)

    def map_values(self, step: kinds.MapValues) -> Relation:
        made = self._call(step.output or step.field, "MAP_VALUES", [step.field])
        return _defined(made, step.output or step.field, mapping=step.mapping, default=step.default)

    def json_extract(self, step: kinds.JsonExtract) -> Relation:
        made = self._call(step.field, "JSON_EXTRACT", [step.source], step.path)
        self._parse([step.source], "json")
        if step.cast and is_parsed(step.cast):
            self.parsed.append(Parsed(_column_of(made, step.field), step.cast))
        return made

    def bucket(self, step: kinds.Bucket) -> Relation:
        made = self._call(step.field, "BUCKET", [step.source], *(each.label for each in step.bins))
        bins = [each.model_dump(exclude_none=True) for each in step.bins]
        return _defined(made, step.field, bins=bins, default=step.default)

    def date_diff(self, step: kinds.DateDiff) -> Relation:
        dates = [step.from_col, step.to_col]
        self._parse(dates, "timestamp")
        return self._call(step.field, "DATE_DIFF", dates, step.unit, typed=True)

    # Steps that make more rows, or fewer

    def explode(self, step: kinds.Explode) -> Relation:
        name = step.output or step.field
        return self._multiplied(self._call(name, "EXPLODE", [step.field]), name)

    def date_range_explode(self, step: kinds.DateRangeExplode) -> Relation:
        dates = [step.start_col, *filter(None, [step.end_col])]
        self._parse(dates, "date")
        made = self._call(step.output, "DATE_RANGE", dates, step.interval, typed=True)
        return self._multiplied(made, step.output)

    def deduplicate(self, step: kinds.Deduplicate) -> Relation:
        return self._one_row_for_each(step.on, step.sort_by)

    def deduplicate_by_latest(self, step: kinds.DeduplicateByLatest) -> Relation:
        return self._one_row_for_each(step.key_columns, [*filter(None, [step.timestamp_column])])

    def lookup(self, step: kinds.Lookup) -> Relation:
        link, matching = self._matched(step.reference, step.on, step.key)
        value = _with_default(self._column_in(link, step.value), step.default_value)
        return self.source.with_columns([value._replace(name=step.field)]).where(matching)

    def join(self, step: kinds.Join) -> Relation:
        link, matching = self._matched(step.reference, step.on, step.key)
        if not step.type.startswith(("left", "full", "outer")):
            self.removes = f"{step.type} join on {step.on} = {step.reference}.{step.key}"
        added = (
            _with_default(self._column_in(link, name), step.defaults.get(name))._replace(
                name=f"{step.prefix or ''}{name}"
            )
            for name in step.fields
        )
        return self.source.with_columns(added).where(matching)

    def pivot(self, step: kinds.Pivot) -> Relation:
        keys = self._columns(step.pivot_cols or filter(None, [step.pivot_col]))
        totals: list[Column] = []
        for value in self._columns(step.value_cols or filter(None, [step.value_col])):
            function = step.aggs.get(value.name, step.agg).upper()
            total = _made("", function, [value], Derivation.AGGREGATED)
            inputs = distinct([*total.inputs, *self._used(keys, Derivation.FILTERS, total.formula)])
            totals += (
                total._replace(name=step.column_name(value.name, label), inputs=inputs)
                for label in step.values or step.pivot_values
            )
        if not totals:
            raise Untraceable("the pivot does not list the columns that it makes")
        return self._grouped(self._columns(step.id_vars), totals)

    def unpivot(self, step: kinds.Unpivot) -> Relation:
        listed = self._columns(step.value_vars or step.value_cols)
        values = listed or self.source.without(step.id_vars).everything()
        value = _made(step.value_field, "UNPIVOT", values)
        key = Column(
            step.key_field, (), f"the name of one of {_formulas(values)}", logic=value.logic
        )
        nulls = [] if step.include_nulls else self._used([value], Derivation.FILTERS, value.formula)
        columns = (*self._columns(step.id_vars), key, value)
        return self.source.only(columns).where(nulls)

    @property
    def _tables(self) -> dict[str, Relation]:
        own = {fold(self.own_name): self.source} if self.own_name else {}
        links = {name: link for name, link in self.links.items() if name != "source"}
        return {"source": self.source, **own, **links}

    def _read(self, names: Iterable[str]) -> None:
        own = self._tables.keys() - self.links.keys()
        self.tables_read += (name for name in names if fold(name) not in own)

    def _expression(self, text: str, name: str = "") -> Column:
        self.name_subqueries(text)
        if text.isidentifier() and (column := self.source.named(text)):
            return column[0]._replace(name=name)
        return trace_expression(text, DIALECT, self._tables, name)

    def _column(self, name: str) -> Column:
        return self._column_in(self.source, name)

    def _column_in(self, table: Relation, name: str) -> Column:
        """A run would fail on a column that is gone, but the others can still be traced."""
        if column := table.find(name):
            return column
        self.doubt = f"'{name}' is not a column at that step"
        self.missing.append(name)
        return Column(name, (), name, logic=fold(name))

    def _columns(self, names: Iterable[str]) -> list[Column]:
        return [self._column(name) for name in names]

    def _parse(self, names: Iterable[str], type_: str) -> None:
        self.parsed += (Parsed(column, type_) for column in self._columns(names))

    def _each(self, function: str, names: Iterable[str]) -> Relation:
        return self.source.with_columns(_made(c.name, function, [c]) for c in self._columns(names))

    def _call(
        self, name: str, function: str, sources: Iterable[str], *constants: Any, typed: bool = False
    ) -> Relation:
        columns = self._columns(sources)
        formula = f"{function}({', '.join([_formulas(columns), *map(repr, constants)])})"
        return self.source.with_columns([_computed(name, formula, columns, typed)])

    def _grouped(self, groups: list[Column], totals: list[Column]) -> Relation:
        keys = [
            each for key in groups for each in self._used([key], Derivation.GROUPS, key.formula)
        ]
        return self.source.only([*groups, *totals]).where(keys)

    def _one_row_for_each(self, keys: Sequence[str], order: Sequence[str]) -> Relation:
        self.removes = f"one row for each {', '.join(keys) or 'set of values'}"
        if order:
            self.removes += f", chosen by {', '.join(order)}"
        compared = self._columns(keys) or self.source.everything()
        return self.source.where(
            self._used(compared, Derivation.GROUPS, self.removes)
            + self._used(self._columns(order), Derivation.FILTERS, self.removes)
        )

    def _matched(self, reference: str, on: str, key: str) -> tuple[Relation, list[Input]]:
        """A link, and the inputs that decide which of its rows goes with each of ours."""
        self.tables_read.append(reference)
        link = self.links.get(fold(reference)) or Relation.of_table(reference, complete=False)
        keys = [self._column(on), self._column_in(link, key)]
        self._deciding.append(link.row_logic)
        matching = self._used(keys, Derivation.JOINS, f"{on} = {reference}.{key}")
        return link, [*link.conditions, *matching]

    def _multiplied(self, relation: Relation, name: str) -> Relation:
        column = _column_of(relation, name)
        return relation.where(self._used([column], Derivation.JOINS, column.formula))

    def _used(self, columns: list[Column], derivation: Derivation, expression: str) -> list[Input]:
        """The inputs of columns that pick or pair rows."""
        self._deciding += (column.logic for column in columns)
        return [each for column in columns for each in column.used(derivation, expression)]


def _column_of(relation: Relation, name: str) -> Column:
    if (column := relation.find(name)) is None:
        raise Untraceable(f"'{name}' is not a column at that step")
    return column


def _formulas(columns: Iterable[Column]) -> str:
    return ", ".join(column.short_formula for column in columns)


def _computed(name: str, formula: str, columns: list[Column], typed: bool = False) -> Column:
    return computed(name, formula, columns)._replace(typed=typed)


def _made(
    name: str, function: str, columns: list[Column], derivation: Derivation = Derivation.COMPUTED
) -> Column:
    reveals = Reveals.NOTHING if "COUNT" in function else Reveals.VALUE
    formula = f"{function}({_formulas(columns)})"
    made = computed(name, formula, columns, function, derivation, reveals)
    return made._replace(typed=function in ("COUNT", "SUM", "AVG", "MEAN"))


def _defined(relation: Relation, name: str, **settings: Any) -> Relation:
    """With the settings that a column's formula leaves out."""
    column = _column_of(relation, name)
    said = (f"{key} = {value!r}" for key, value in settings.items() if value is not None)
    return relation.with_columns([column._replace(definitions=(*said, *column.definitions))])


def _with_default(column: Column, default: Any) -> Column:
    if default is None:
        return column
    return _computed(column.name, f"COALESCE({column.short_formula}, {default!r})", [column])

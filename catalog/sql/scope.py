"""Which column a name means, at one place in a query."""

from dataclasses import dataclass, field

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.relation import Column, Input, Relation, merged, one_of, unless


@dataclass
class Notes:
    """What tracing finds besides a query's result."""

    doubts: list[str] = field(default_factory=list)  # why the result may be incomplete
    missing: list[str] = field(default_factory=list)  # names that it lacks, in no one table
    named: set[Input] = field(default_factory=set)  # all that it mentions, even to no effect


@dataclass
class Scope:
    """The tables of one FROM clause, inside those of the queries around it."""

    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    beside: "Scope | None" = None  # the tables before a subquery: DuckDB implies LATERAL
    tables: list[tuple[str, Relation]] = field(default_factory=list)  # by folded alias
    aliases: dict[str, Column] = field(default_factory=dict)  # of the select list so far
    shared: dict[str, Column] = field(default_factory=dict)  # merged by JOIN … USING
    sharers: dict[str, int] = field(default_factory=dict)  # how many tables each of those joins
    windows: dict[str, exp.Window] = field(default_factory=dict)
    conditions: list[Input] = field(default_factory=list)  # what decides the rows, so far
    row_logic: list[str] = field(default_factory=list)  # and the fingerprints of how

    def cte(self, name: str) -> Relation | None:
        return self.ctes.get(fold(name)) or (self.outer.cte(name) if self.outer else None)

    def table(self, alias: str) -> Relation | None:
        for name, relation in self.tables:
            if name == fold(alias):
                return relation
        found = (each.table(alias) for each in (self.outer, self.beside) if each)
        return next(filter(None, found), None)

    def add(self, alias: str, relation: Relation) -> None:
        # Two readings of one table have different rows, so their columns are not the same logic.
        tagged = relation.tagged(f"{len(self.tables)}:") if self.tables else relation
        self.tables.append((fold(alias), tagged))
        self.conditions += relation.conditions
        self.row_logic.append(relation.row_logic)

    def known(self, name: str) -> list[Column]:
        """The columns of this FROM clause that are known to have the name."""
        if shared := self.shared.get(fold(name)):
            return [shared]
        return [column for _, table in self.tables for column in table.named(name)]

    def possible(self, name: str) -> list[Column]:
        return [column for _, table in self.tables for column in table.unnamed(name)]

    def column(self, name: str, *, correlated: bool = True) -> Column | None:
        """The column that an unqualified name means, or all that it may mean, as candidates."""
        if known := self.known(name):
            return merged(known)
        possible = self.possible(name)
        if self.outer and (correlated or not possible) and (outer := self.outer.column(name)):
            possible.append(outer)
        if fields := self._fields(name):
            return self._field_or(fields, [each for each in possible if each not in fields])
        return one_of(possible) or (self.beside.column(name) if self.beside else None)

    def _fields(self, name: str) -> list[Column]:
        """What the name would be as a field of an array's elements, which no schema lists."""
        made = (rest for _, table in self.tables for rest in table.rest if rest.table is None)
        return [rest.column(name) for rest in made if fold(name) not in rest.without]

    def _field_or(self, fields: list[Column], columns: list[Column]) -> Column:
        field, outer = merged(fields), self.outer
        doubt = f"the SQL does not say what '{field.name}' is a column or a field of"
        while outer and not outer.known(field.name):
            outer = outer.outer
        hidden = outer.known(field.name) if outer else []  # by the field, if there is one
        if hidden or len({frozenset(each[:2] for each in it.inputs) for it in fields}) > 1:
            others = (each.as_candidate(doubt) for each in columns)
            return merged([merged([field, *hidden]).doubted(doubt), *others])
        return unless(field, columns, doubt) if columns else field

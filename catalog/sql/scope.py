"""Which column a name means, at one place in a query."""

from dataclasses import dataclass, field

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.relation import Column, Input, Relation, merged, one_of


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
        return one_of(possible) or (self.beside.column(name) if self.beside else None)

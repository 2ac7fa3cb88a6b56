"""Which column a name means, at one place in a query."""

from dataclasses import dataclass, field

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.relation import Column, Input, Relation, merged, one_of


@dataclass
class Scope:
    """The tables of one FROM clause, inside those of the queries around it."""

    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    tables: list[tuple[str, Relation]] = field(default_factory=list)  # by folded alias
    aliases: dict[str, Column] = field(default_factory=dict)  # of the select list so far
    shared: dict[str, Column] = field(default_factory=dict)  # merged by JOIN … USING
    windows: dict[str, exp.Window] = field(default_factory=dict)
    multipliers: list[Input] = field(default_factory=list)  # what the select list explodes

    def cte(self, name: str) -> Relation | None:
        return self.ctes.get(fold(name)) or (self.outer.cte(name) if self.outer else None)

    def table(self, alias: str) -> Relation | None:
        for name, relation in self.tables:
            if name == fold(alias):
                return relation
        return self.outer.table(alias) if self.outer else None

    def column(self, name: str, *, correlated: bool = True) -> Column | None:
        """The column that an unqualified name means, or all that it may mean, as candidates."""
        key = fold(name)
        if key in self.shared:
            return self.shared[key]
        if known := [column for _, table in self.tables for column in table.named(name)]:
            return merged(known)
        possible = [column for _, table in self.tables for column in table.unnamed(name)]
        if alias := self.aliases.get(key):
            # A table's own column of this name would win, but it seldom has one.
            return alias._replace(
                inputs=merged([alias, *(column.as_candidate() for column in possible)]).inputs
            )
        if self.outer and (correlated or not possible) and (outer := self.outer.column(name)):
            possible.append(outer)
        return one_of(possible)

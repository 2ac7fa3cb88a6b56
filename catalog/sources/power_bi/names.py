"""Finds what a formula or a report names in a model. Letter case never matters."""

from collections.abc import Iterable, Iterator

from catalog.sources.power_bi.relationships import Relationships, column_key
from catalog.sources.power_bi.tabular import Column, Measure, Model, Table, joined


def measures_of(table: Table) -> Iterator[Measure]:
    """With the hidden ones by which reports show a KPI."""
    for measure in table.measures:
        yield measure
        if kpi := measure.kpi:
            parts = kpi.target_expression, kpi.status_expression, kpi.trend_expression
            for suffix, code in zip(("Goal", "Status", "Trend"), parts, strict=True):
                if joined(code).strip():
                    name = f"_{measure.name} {suffix}"
                    yield Measure(name=name, expression=code, file=kpi.file, line=kpi.line)


class Names:
    """`added` are the tables under which a report lists measures of its own."""

    def __init__(self, model: Model, added: Iterable[Table] = ()) -> None:
        self.model = model
        self.tables = {each.name.casefold(): each for each in model.tables}
        self.measures = {
            measure.name.casefold(): (table, measure)
            for table in (*model.tables, *added)
            for measure in measures_of(table)
        }
        self.functions = {each.name.upper(): each for each in model.functions}
        self.relationships = Relationships(model.relationships)
        self._columns = {
            (table.name.casefold(), each.name.casefold()): each
            for table in model.tables
            for each in table.columns
        }

    def column(self, table: str, name: str) -> Column | None:
        return self._columns.get((table.casefold(), name.casefold()))

    def date_table(self, table: str, name: str) -> str | None:
        """The hidden table that gives a date column its years and months."""
        column = self.column(table, name)
        named = {each.relationship for each in column.variations} if column else set()
        return next((e.to_table for e in self.model.relationships if e.name in named), None)

    def levels(self, table: str, hierarchy: str, level: str | None) -> list[str]:
        """The column behind a level, or those behind all levels."""
        found = self.tables.get(table.casefold())
        return [
            each.column
            for it in (found.hierarchies if found else ())
            if it.name.casefold() == hierarchy.casefold()
            for each in it.levels
            if level is None or each.name.casefold() == level.casefold()
        ]

    def calculation_items(self, table: str, texts: Iterable[str]) -> dict[str, Measure]:
        """By key, those of a calculation group that these texts name, or else all of them."""
        found = self.tables.get(table.casefold())
        if not (found and found.calculation_group):
            return {}
        items, wanted = found.calculation_group.calculation_items, {e.casefold() for e in texts}
        named = [each for each in items if each.name.casefold() in wanted]
        return {column_key(found.name, f"item {each.name}"): each for each in named or items}

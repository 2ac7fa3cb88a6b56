"""From a semantic model's definition to its fields, each with what it is made from."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from catalog.model.findings import Finding, FindingCode, Severity
from catalog.sources.bi import model as bi
from catalog.sources.bi.model import Field, Use
from catalog.sources.power_bi import tabular
from catalog.sources.power_bi.dax.evaluator import Formulas, Value
from catalog.sources.power_bi.names import Names, measures_of
from catalog.sources.power_bi.power_query import connectors, values
from catalog.sources.power_bi.power_query.evaluator import Queries
from catalog.sources.power_bi.relationships import column_key, keys_of
from catalog.sources.power_bi.tabular import joined
from catalog.sources.power_bi.uses import Uses, doubted, is_untraced, settled, through, union
from catalog.sql.relation import Derivation

_ONLY_NAMED = "a step of its query names the column, so its refresh fails without it"


class SemanticModel:
    """
    Args:
        parameters: Values for the model's parameters, in the place of those that were saved.
    """

    def __init__(
        self, key: str, name: str, definition: tabular.Model, parameters: Mapping[str, str]
    ) -> None:
        self.names = Names(definition)
        self.findings: list[Finding] = []
        self._queries = _queries(definition, parameters)
        others = {
            each.name: use.of
            for each in definition.expressions
            if "AnalysisServices" in each.code
            for use in self._queries.table(each.name).rows
            if isinstance(use.of, bi.Link)
        }
        self.formulas = Formulas(self.names, others)
        self._needs: list[Use] = []
        self.model = bi.Model(
            type=tabular.MODEL,
            key=key,
            name=name,
            description=joined(definition.description),
            file=definition.file,
        )
        for table in definition.tables:
            self._add_table(table)
        self._add_needs(definition)

    def _add_table(self, table: tabular.Table) -> None:
        marks, fields = len(self._needs), len(self.model.fields)
        calculated = next(
            (e.source for e in table.partitions if e.source.type == "calculated"), None
        )
        if calculated:
            traced = self.formulas.trace(calculated.code, table.name)
            rows = traced.value.uses if traced.value.columns is not None else ()
        else:
            loaded = self._loaded(table)
            rows = loaded.rows
        rows = through(self._without_marks(rows), Derivation.FILTERS)
        self.model.tables.append(own := bi.Table(table.name, settled(rows)))
        for column in table.columns:
            if column.code:
                made = self.formulas.trace(column.code, table.name, by_row=True)
                self._add_column(table, column, made.value.all_uses, made.shown)
            elif calculated:
                self._add_column(table, column, _output(traced.value, column), traced.shown)
            else:
                found = loaded.find(column.source_column or column.name) or self._lost(
                    loaded, column
                )
                formula = _formula_of(found)
                uses = union(self._without_marks(found.uses), filter(is_untraced, rows))
                self._add_column(table, column, uses, formula, values.logic(found))
        for use in settled(_unmet(self._needs[marks:], [own, *self.model.fields[fields:]])):
            doubt = use.doubt or _ONLY_NAMED  # The model's own need of it makes any finding.
            own.uses.append(replace(use, doubt=doubt, optional=True, inferred=True, logic=""))
        items = self.names.calculation_items(table.name, ())
        self.model.fields += [
            measure_field(self.formulas, table.name, each) for each in measures_of(table)
        ]
        self.model.fields += [
            replace(
                measure_field(self.formulas, table.name, each), key=key, role="calculation item"
            )
            for key, each in items.items()
        ]

    def _loaded(self, table: tabular.Table) -> values.Table:
        """The rows of all its partitions."""
        if table.calculation_group:
            return values.Table.made_from(())
        tables = [
            self._partition(each.source)
            for each in table.partitions
            if each.source.type != "policyRange"
        ]
        if table.refresh_policy and (code := joined(table.refresh_policy.source_expression)):
            tables.append(self._queries.table_of(code))
        try:
            return (
                values.stacked(tables)
                if tables
                else values.as_table(values.guess([], "its table has no query"))
            )
        except values.Dynamic:
            return values.as_table(
                values.guess(tables, "its table has too many partitions to follow")
            )

    def _partition(self, source: tabular.PartitionSource) -> values.Table:
        if source.entity_name:  # Direct Lake, or DirectQuery on another model
            tables = self._queries.table(source.expression_source or source.data_source)
            return connectors.entity(tables, source.schema_name, source.entity_name)
        if source.query:
            server = self._queries.table(source.data_source).server
            return connectors.native_query(server, values.Known(joined(source.query)))
        return self._queries.table_of(source.code)

    def _lost(self, loaded: values.Table, column: tabular.Column) -> values.Value:
        name = column.source_column or column.name
        for other in loaded.columns:  # The engine, unlike Power Query, ignores letter case.
            if other.casefold() == name.casefold():
                return loaded.columns[other]
        reason = f"its query gives no column '{name}'"
        message = f"The field '{column.name}' of '{self.model.name}' cannot be loaded: {reason}."
        place = column.file or self.model.file, column.line
        self.findings.append(
            Finding(FindingCode.UNKNOWN_COLUMN, Severity.WARNING, message, None, *place)
        )
        return values.guess([loaded], reason)

    def _without_marks(self, uses: Uses) -> Uses:
        self._needs += [each for each in uses if values.is_mark(each)]
        return tuple(each for each in uses if not values.is_mark(each))

    def _add_column(
        self,
        table: tabular.Table,
        column: tabular.Column,
        uses: Uses,
        formula: str | None,
        logic: str = "",
    ) -> None:
        details = column.related_column_details
        grouped = (
            [str(e.get("groupingColumn", "")) for e in details.group_by_columns] if details else []
        )
        beside = filter(None, (column.sort_by_column, *grouped))
        uses += tuple(Use(column_key(table.name, each), None, Derivation.GROUPS) for each in beside)
        field = _field(column_key(table.name, column.name), column, uses, formula)
        role = "calculated column" if column.code else "column"
        self.model.fields.append(
            replace(field, table=table.name, role=role, logic=logic, type=column.data_type or None)
        )

    def _add_needs(self, definition: tabular.Model) -> None:
        """What the model cannot be loaded without, and no field would otherwise show."""
        needs = _unmet(self._needs, [*self.model.fields, *self.model.tables])
        needs += (
            each for relationship in definition.relationships for each in keys_of(relationship)
        )
        for role in definition.roles:
            for rule in role.table_permissions:
                traced = self.formulas.trace(joined(rule.filter_expression), rule.name, by_row=True)
                said = f"row-level security of the role '{role.name}'"
                filters = through(traced.value.all_uses, Derivation.FILTERS)
                needs += (replace(each, expression=said) for each in filters)
        self.model.needs = settled(needs)


def _unmet(marks: list[Use], parts: list[Field | bi.Table]) -> list[Use]:
    """The columns that steps name, and none of these parts certainly reads."""
    known = {(each.of, each.name) for each in marks if each.expression == values.RELATED}
    known |= {(e.of, e.name) for it in parts for e in it.uses if not e.doubt and e.name != bi.ANY}
    return [each for each in marks if (each.of, each.name) not in known]


def measure_field(formulas: Formulas, table: str, measure: tabular.Measure) -> Field:
    """Its key is its name alone, which is unique in a model."""
    traced = formulas.trace(measure.code, table)
    extras = filter(None, (measure.format_string_definition, measure.detail_rows_definition))
    more = (formulas.trace(each.code, table).value.all_uses for each in extras)
    uses = union(traced.value.all_uses, through(union(*more), Derivation.FILTERS))
    return replace(_field(measure.name, measure, uses, traced.shown), role="measure")


def _field(key: str, part: tabular.Part, uses: Iterable[Use], formula: str | None) -> Field:
    uses = list(uses)
    return Field(
        key=key,
        name=part.name,
        uses=settled(uses),
        formula=formula or None,
        description=joined(part.description) or None,
        hidden=part.is_hidden,
        opaque=next((each.doubt for each in uses if is_untraced(each)), None),
        file=part.file or None,
        line=part.line,
    )


def _formula_of(column: values.Value) -> str | None:
    """Steps such as a split have none, and the column must still not pass for a copy."""
    if isinstance(column, values.Data) and column.formula:
        return column.formula
    made = (e for e in column.uses if e.how in (Derivation.COMPUTED, Derivation.AGGREGATED))
    names = ", ".join(dict.fromkeys(f"[{each.name}]" for each in made if not each.doubt))
    return f"steps of Power Query on {names}" if names else None


def _output(table: Value, column: tabular.Column) -> Uses:
    """A calculated table's column is `[Name]`, or `Table[Name]` if it is a copy."""
    of, _, name = (column.source_column or column.name).removesuffix("]").rpartition("[")
    named = [each for each in table.columns or () if each.name.casefold() == name.casefold()]
    exact = [each for each in named if each.table.casefold() == of.strip("'").casefold()]
    if exact or named:
        return union(*(each.uses for each in exact or named), filter(is_untraced, table.uses))
    whole = union(table.uses, *(each.uses for each in table.columns or ()))
    read = [
        Use(bi.ANY, None, Derivation.COMPUTED, table=each.table) for each in whole if each.table
    ]
    return doubted([*whole, *read], "the columns of its table's formula are not followed")


def _queries(model: tabular.Model, parameters: Mapping[str, str]) -> Queries:
    codes = {each.name: each.code for each in model.expressions}
    given: dict[str, values.Value] = {
        name: values.Known(value)
        for name, value in parameters.items()
        if "IsParameterQuery" in codes.get(name, "")
    }
    for table in model.tables:
        own = [each.source.code for each in table.partitions if each.source.type == "m"]
        if table.refresh_policy:
            own.append(joined(table.refresh_policy.source_expression))
        if own:
            codes.setdefault(table.name, own[0])
    for source in model.data_sources:
        if details := source.connection_details:
            given[source.name] = connectors.from_data_source(details.protocol, details.address)
        else:
            server = connectors.from_connection_string(source.connection_string, source.provider)
            given[source.name] = connectors.navigator(server, ())
    return Queries(codes, given)

"""One data source, as a model: its stored and calculated fields, groups, bins and sets."""

from collections.abc import Iterator
from typing import Protocol

from msgspec.structs import replace

from catalog.sources.bi.logic import logic_of, with_logic
from catalog.sources.bi.model import ROWS, Field, Join, Link, Model, Table, Use
from catalog.sources.tableau.formulas import as_shown, has_raw_sql, mentions
from catalog.sources.tableau.names import (
    LOGICAL_TABLE,
    Element,
    Keys,
    field_of_instance,
    last,
    parts,
    settings_of,
)
from catalog.sources.tableau.relations import Relations, operands
from catalog.sql.relation import Derivation

DATA_SOURCE, PARAMETERS = "data_source", "Parameters"
MEASURE_NAMES, MEASURE_VALUES = ":Measure Names", "Multiple Values"
_GENERATED = {
    *(f"{each} (generated)" for each in ("Latitude", "Longitude", "Geometry")),
    *(MEASURE_NAMES, MEASURE_VALUES),
}


class Siblings(Protocol):
    """The file that a data source is in."""

    folder: str

    def source(self, name: str) -> "DataSource": ...


class DataSource:
    """Fields are named here as in the file: by their internal names, without brackets."""

    def __init__(self, element: Element, model: Model, siblings: Siblings) -> None:
        self._element, self._model, self._siblings = element, model, siblings
        self._keys, self.link = Keys(), model.link
        self._connection = element.find("connection")
        self.published = _published(element, self._connection)
        self._stored: dict[str, tuple[str, str, str | None]] = {}  # relation, column, type
        self._columns: dict[str, Element] = {}
        self._instances: dict[str, str] = {}
        self._groups = {last(each.get("name")): each for each in element.iterfind("group")}
        self._unlisted: list[str] = []
        self._expanding: set[str] = set()
        if self._connection is not None:
            self._read_metadata(self._connection)
        self.declare(element)

    def declare(self, parent: Element) -> None:
        """Sheets repeat the fields that they use, and alone have those typed on a shelf."""
        for each in parent.iterchildren("column", "column-instance"):
            if each.tag == "column":
                self._columns.setdefault(last(each.get("name")), each)
            else:
                self._instances[last(each.get("name"))] = last(each.get("column"))

    def field_name(self, name: str) -> str:
        """The field that an instance, such as `sum:Sales:qk`, is of."""
        if name in self._columns or name in self._stored:
            return name
        return self._instances.get(name) or field_of_instance(name)

    def caption(self, name: str) -> str:
        column = self._columns.get(name, self._groups.get(name))
        return name if column is None else column.get("caption") or name

    def is_measure(self, name: str) -> bool:
        column = self._columns.get(self.field_name(name))
        return column is not None and column.get("role") == "measure"

    def uses(self, path: list[str], how: Derivation) -> list[Use]:
        """What a name means in this data source. It may start with the name of another."""
        if (owner := self._owner(path)) is not self:
            return owner.uses(path[-1:], how)
        name = self.field_name(path[-1])
        if name in _GENERATED or name in self._expanding:
            return []
        if (group := self._groups.get(name)) is not None and _is_automatic(group):
            self._expanding.add(name)
            found = self.in_filter(group, how)
            self._expanding.remove(name)
            return [replace(each, optional=not self._has(each.name)) for each in found]
        if not (self._has(name) or (self._stored and not self.published)):
            self._unlisted.append(name)  # Nothing here lists all of the columns.
        return [Use(self._keys[name], self.link, how)]

    def in_formula(self, formula: str, how: Derivation | None = None) -> Iterator[Use]:
        for mention in mentions(formula):
            if not mention.bare or self._has(mention.path[0]):
                for use in self.uses(mention.path, how or mention.how):
                    yield replace(use, reveals=mention.reveals)

    def in_filter(self, element: Element, how: Derivation = Derivation.FILTERS) -> list[Use]:
        """What a filter or a set tests. The values that it keeps are only fingerprinted."""
        uses = (
            use
            for each in element.iter("filter", "groupfilter")
            for attribute in ("column", "level", "field", "expression", "count")
            for use in self.in_formula(each.get(attribute, ""), how)
        )
        return with_logic(uses, settings_of(element))

    def model(self) -> Model:
        model, element = self._model, self._element
        relations = self._relations()
        for each in (*element.iterfind("filter"), *element.iterfind("extract/filter")):
            model.uses += self.in_filter(each)
        for each in element.iterfind("object-graph/relationships/relationship"):
            ends = {str(end.tag): end.get("object-id", "") for end in each}
            tables = ends.get("first-end-point", ""), ends.get("second-end-point", "")
            keys = [use for formula in operands(each) for use in self.in_formula(formula)]
            model.joins.append(Join(tables, with_logic(keys, settings_of(each))))
        if len(relations.rows) > 1:
            model.tables = [Table(key, uses) for key, uses in relations.rows.items()]
        else:  # Every query runs all of a table's joins.
            model.uses += [use for uses in relations.rows.values() for use in uses]
        sets = [name for name, each in self._groups.items() if not _is_automatic(each)]
        self._unlisted[:0] = [*self._stored, *self._columns, *sets]
        seen = set(_GENERATED)
        for name in self._unlisted:  # It grows as formulas are read.
            if name not in seen:
                seen.add(name)
                model.fields.append(self._field(name, relations))
        model.opaque = relations.opaque
        return model

    def _owner(self, path: list[str]) -> "DataSource":
        is_own = len(path) == 1 or path[0] == LOGICAL_TABLE
        return self if is_own else self._siblings.source(path[0])

    def _has(self, name: str) -> bool:
        return name in self._stored or name in self._columns or name in self._groups

    def _read_metadata(self, connection: Element) -> None:
        for record in connection.iterfind("metadata-records/metadata-record"):
            if record.get("class") != "capability":
                given = {
                    each.tag: each.text
                    for each in record.iterchildren(
                        "local-name", "parent-name", "remote-name", "local-type"
                    )
                }
                name, relation = last(given.get("local-name")), last(given.get("parent-name"))
                column = given.get("remote-name") or name
                self._stored[name or column] = relation, column, given.get("local-type")
        for each in connection.iterfind("cols/map"):
            *relation_of, column = parts(each.get("value"))
            self._stored.setdefault(last(each.get("key")), ("".join(relation_of), column, None))
        for each in connection.iterfind("calculations/calculation") if self.published else ():
            name = last(each.get("column"))
            self._stored.setdefault(name, ("", name, None))

    def _relations(self) -> Relations:
        def parameter(name: str) -> Use:
            return Use(name, self._siblings.source(PARAMETERS).link, Derivation.FILTERS)

        connection = self._element if self._connection is None else self._connection
        relations = Relations(connection, self._siblings.folder, parameter)
        if self.published:
            relations.add_published(Link(DATA_SOURCE, self.published))
            return relations
        for table in self._element.iterfind("object-graph/objects/object"):
            for relation in table.iterfind("properties[@context='']/relation"):
                relations.add(relation, table.get("id", ""))
        for relation in () if relations.rows else connection.iterfind("relation"):
            relations.add(relation, "")
        if self._connection is not None and not relations.rows:
            relations.opaque = f"its connection to '{connection.get('class')}' names no table"
        return relations

    def _field(self, name: str, relations: Relations) -> Field:
        relation, remote, type_ = self._stored.get(name, ("", name, None))
        field = Field(key=self._keys[name], name=self.caption(name), type=type_)
        column, calculation = self._columns.get(name, self._groups.get(name)), None
        if column is not None:
            field.role, field.line = column.get("role", "set"), column.sourceline
            field.type, field.hidden = column.get("datatype"), column.get("hidden") == "true"
            description = "".join(run.text or "" for run in column.iterfind("desc/*/run"))
            field.description = description.strip()
            calculation = column.find("calculation")
        if column is not None and self._model.type != DATA_SOURCE:
            field.role = "parameter"  # Its calculation is its value.
            for attribute in ("source-field", "default-value-field"):
                field.uses += self.in_formula(column.get(attribute, ""))
        elif self.published and name in self._stored:
            field.uses = relations.column("", name)[0]
        elif name in self._groups:
            field.uses = self.in_filter(self._groups[name], Derivation.COMPUTED)
        elif calculation is not None:
            self._calculate(field, calculation)
        elif field.type == "table":
            field.name, field.uses = f"{field.name} (Count)", [Use(ROWS, table=name)]
        else:
            field.uses, table = relations.column(relation, remote)
            field.table = table if len(relations.rows) > 1 else None
            field.opaque = None if field.uses else relations.opaque
        return field

    def _calculate(self, field: Field, calculation: Element) -> None:
        kind = calculation.get("class")
        formula = calculation.get("column") or calculation.get("formula", "")
        field.uses = list(self.in_formula(formula))
        field.uses += self.in_formula(calculation.get("size-parameter", ""))
        field.formula = as_shown(formula, lambda path: self._owner(path).caption(path[-1]))
        if kind == "bin":
            field.formula = f"bins of {field.formula}, of size {calculation.get('size', '?')}"
        elif kind == "categorical-bin":  # Its members are rows of data.
            field.formula = f"groups of {field.formula}"
            field.logic = logic_of(settings_of(calculation))
        elif kind == "passthrough" or has_raw_sql(formula):
            field.opaque = "it has raw SQL, which may name any column"


def _is_automatic(group: Element) -> bool:
    """Tableau makes one for an action, or for marks that are kept or excluded, and never tidies."""
    return group.get("hidden") == "true"


def _published(source: Element, connection: Element | None) -> str | None:
    """The name on the server of the data source that this one only points to."""
    if connection is None or connection.get("class") != "sqlproxy":
        return None
    place = source.find("repository-location")
    return connection.get("dbname") or (None if place is None else place.get("id")) or "?"

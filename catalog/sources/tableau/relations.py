"""A data source's physical layer: tables, custom SQL, joins, unions and pivots."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model.address import Address
from catalog.sources.bi.logic import with_logic
from catalog.sources.bi.model import ANY, ROWS, Link, Use
from catalog.sources.bi.native_sql import Query
from catalog.sources.tableau.connections import server_of, table_of
from catalog.sources.tableau.formulas import mentions
from catalog.sources.tableau.names import Element, last, parts, settings_of
from catalog.sql.relation import Derivation

_PARAMETER = re.compile(r"<(?:\[Parameters\]\.(\[[^<>]+\])|Parameters\.([^<>]+))>")
_MADE_BY_UNIONS = ("Table Name", "Sheet", "Path")
_UNSEEN = {
    "stored-proc": "it calls a stored procedure",
    "batch-union": "it is a union of whatever matches a pattern",
}
_query = lru_cache(maxsize=256)(Query)  # Workbooks are often copies of one another.


class _Relation(NamedTuple):
    column: Callable[[str], list[Use]]
    table: str  # the logical table that it is in


class Relations:
    """The named relations of one connection.

    Attributes:
        rows: For each logical table, what it reads and what decides its rows.
        opaque: Why it may read tables that are not known.
    """

    def __init__(self, connection: Element, folder: str, parameter: Callable[[str], Use]) -> None:
        self._default, self._folder, self._parameter = connection, folder, parameter
        self._connections = {
            named.get("name"): inner
            for named in connection.iterfind("named-connections/named-connection")
            for inner in named.iterfind("connection")
        }
        self._named: dict[str, _Relation] = {}
        self.rows: dict[str, list[Use]] = {}
        self.opaque: str | None = None

    def add(self, relation: Element, table: str) -> None:
        rows, kind = self.rows.setdefault(table, []), relation.get("type", "table")
        name, inner = relation.get("name", ""), relation.findall("relation")
        for each in inner:
            self.add(each, table)
        if kind in ("join", "collection"):
            for clause in relation.iterfind("clause"):
                keys = (use for each in operands(clause) for use in self._in_formula(each))
                joins = (replace(each, how=Derivation.JOINS) for each in keys)
                rows += with_logic(joins, relation.get("join"), settings_of(clause))
        elif kind == "union":
            self._named[name] = _Relation(lambda column: self._united(inner, column), table)
        elif kind in ("pivot", "project"):
            made = dict(self._made_by(relation))
            owners = {parts(each.get("name"))[0] for each in relation.iterfind("bindings/binding")}
            for owner in owners or {name}:
                self._named[owner] = _Relation(lambda column: made.get(column, []), table)
        else:
            self._named[name] = _Relation(self._leaf(relation, rows), table)

    def add_published(self, model: Link) -> None:
        self.rows[""] = [Use(ROWS, model)]
        self._named[""] = _Relation(lambda column: [Use(column, model)], "")

    def column(self, relation: str, name: str) -> tuple[list[Use], str | None]:
        """What a column is made from, and its logical table. The relation may not be known."""
        if found := self._named.get(relation):
            return found.column(name), found.table
        if len(self._named) == 1:
            return self.column(next(iter(self._named)), name)
        doubt = f"the file does not say which table '{name}' is a column of"
        uses = (use for each in self._named.values() for use in each.column(name))
        return [replace(each, doubt=doubt, optional=True) for each in uses], None

    def _leaf(self, relation: Element, rows: list[Use]) -> Callable[[str], list[Use]]:
        connection = self._connections.get(relation.get("connection"), self._default)
        kind, initial = relation.get("type", "table"), connection.get("one-time-sql", "")
        if kind == "text":
            return self._custom_sql(relation.text or "", initial, server_of(connection), rows)
        if kind != "table":
            self.opaque = _UNSEEN.get(kind, f"it has a relation of the unknown type '{kind}'")
            return lambda column: []
        place = table_of(connection, relation, self._folder)
        if initial and isinstance(place, Address):
            made = rf"\b(?:TABLE|INTO|VIEW)\s+\"?{re.escape(place.table)}(?!\w)"
            if re.search(made, initial, re.IGNORECASE):
                sql = f"SELECT * FROM {place.table}"
                return self._custom_sql(sql, initial, server_of(connection), rows)
        rows.append(Use(ROWS, place))
        return lambda column: [Use(column, place)]

    def _custom_sql(
        self, sql: str, initial: str, server: Address, rows: list[Use]
    ) -> Callable[[str], list[Use]]:
        for found in _PARAMETER.finditer(sql):
            rows.append(self._parameter(last(found[1] or found[2])))
        # A parameter stands only for a literal. So that it can be told, `<` and `>` are doubled.
        sql = _PARAMETER.sub("NULL", sql).replace("<<", "<").replace(">>", ">")
        query = _query(f"{initial}\n;\n{sql}" if initial else sql, server)
        if query.opaque and not query.tables:
            self.opaque = f"its custom SQL cannot be traced: {query.opaque}"
        rows += query.whole
        doubt = "the custom SQL does not name this column"
        guesses = [Use(ANY, each, Derivation.COMPUTED, doubt) for each in query.tables]
        return lambda name: guesses if (uses := query.column(name)) is None else uses

    def _united(self, members: list[Element], name: str) -> list[Use]:
        uses = []
        for member in members:
            listed = {each.get("name") for each in member.iterfind("columns/column")}
            if name in listed if listed else name not in _MADE_BY_UNIONS:
                found = self.column(member.get("name", ""), name)[0] if member.get("name") else []
                uses += [replace(each, optional=not listed) for each in found]
        return uses

    def _made_by(self, relation: Element) -> Iterator[tuple[str, list[Use]]]:
        """The values of a pivot, and the columns that were merged after a union."""
        for group in relation.iterfind("groups/group"):
            formula = " ".join(each.get("name", "") for each in group)
            yield group.get("name", ""), list(self._in_formula(formula))
        for binding in relation.iterfind("bindings/binding"):
            yield last(binding.get("name")), list(self._in_formula(binding.get("expression", "")))

    def _in_formula(self, formula: str) -> Iterator[Use]:
        for (*owner, name), how, _, bare in mentions(formula):
            if owner == ["Parameters"]:
                yield self._parameter(name)
            elif not bare:
                uses = self.column("".join(owner), name)[0]
                yield from (replace(e, how=how) if e.how.gives_value else e for e in uses)


def operands(condition: Element) -> Iterator[str]:
    """The formulas that a join's or a relationship's condition compares."""
    return (each.get("op", "") for each in condition.iter("expression") if not len(each))

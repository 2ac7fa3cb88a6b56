"""Traces LookML's SQL within one explore, where `${…}` names fields, views and `TABLE`."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from catalog.sources.bi.logic import with_logic
from catalog.sources.bi.model import ANY, ROWS, Link, Use
from catalog.sources.looker import tables
from catalog.sources.looker.blocks import Block
from catalog.sources.looker.definitions import Definitions
from catalog.sources.looker.fields import fields_of, qualified
from catalog.sources.looker.liquid import DYNAMIC, Renderings, render
from catalog.sources.looker.tables import Rows, traced
from catalog.sql.relation import Derivation

EXPLORE = "explore"
REFERENCE = re.compile(r"\$\{\s*+([^{}:]*?)\s*(?:::\w+\s*)?\}")

_STORED = re.compile(r'\$\{TABLE\}\.(?:(\w+)|"([^"]+)"|`([^`]+)`|\[([^\]]+)\])', re.IGNORECASE)
_QUALIFIER = re.compile(r"(?<![\w.])(\w++)\.(?=[\w\"`])")
_ALIASED = re.compile(r"\s+AS\s+\w+\s*$", re.IGNORECASE)
_UNNEST = re.compile(r"\b(?:UNNEST|FLATTEN|EXPLODE\w*)\s*\(\s*(?:INPUT\s*=>)?(.*)\)", re.I | re.S)
_CREATES_ITSELF = re.compile(r"\bCREATE\s[\w\s]{0,40}(?=\$\{SQL_TABLE_NAME\})", re.IGNORECASE)
_NOT_IN_PRODUCTION = re.compile(r"-- *if +(?:prod *--|dev *--.*)")
_TABLE_NAME = ".sql_table_name"
# The tables that stand for `${TABLE}`, for fields and for other views in the SQL that is traced.
_OWN, _FIELDS, _VIEW = "lookml_table", "lookml_fields", "lookml_view_"


class Expressions:
    """Views are known by their aliases in the explore, and fields as `alias.name`."""

    def __init__(self, model: Definitions, views: dict[str, Block], joins: dict[str, Block]):
        self._model, self._views, self._joins = model, views, joins
        self._rows: dict[tuple[str, str], Rows] = {}
        self.fields = {
            f"{alias}.{name}": field
            for alias, view in views.items()
            for name, field in fields_of(view).items()
        }

    def key(self, name: str, alias: str) -> str:
        """A view that is joined under an alias may still call itself by its own name."""
        owner, _, own = (key := qualified(name, alias)).partition(".")
        is_own = alias in self._views and owner == self._views[alias].name.lower()
        return f"{alias}.{own}" if is_own and owner not in self._views else key

    def uses(self, sql: str, alias: str, own: Rows | None = None) -> list[Use]:
        """What an expression is made from. `own` is `${TABLE}`, if that is not the view's."""
        own, renderings = own or self.rows(alias), self._render(sql, alias)
        options = [list(self._in_expression(each, alias, own)) for each in renderings.texts]
        uses = tables.common(options, renderings)
        if renderings.is_dynamic():
            uses += tables.through(own.column(ANY), Use(ANY, None, Derivation.COMPUTED, DYNAMIC))
        return uses

    def rows(self, alias: str) -> Rows:
        join = self._joins.get(alias) or Block("join")
        if "sql" in join.values and not join.get("sql"):  # a view that has only fields
            return tables.nothing()
        nested = found[0] if (found := _UNNEST.search(join.get("sql"))) else ""
        return self._rows_of(self._views[alias], alias, nested or join.get("sql_table_name"))

    def _render(self, sql: str, alias: str) -> Renderings:
        def choices(name: str) -> list[str] | None:
            field = self.fields.get(self.key(name, alias))
            if field and field.get("type") != "unquoted":  # It is a value, and never a name.
                return [f"${{{name}}}"]
            return [each.get("value") for each in field.all("allowed_value")] if field else None

        return render(_NOT_IN_PRODUCTION.sub("", sql), choices)

    def _in_expression(self, sql: str, alias: str, own: Rows) -> Iterator[Use]:
        if plain := _STORED.fullmatch(sql):
            yield from own.column(plain[plain.lastindex or 0])
            return
        known, keys = {_OWN: own}, dict[str, str]()

        def stand_in(found: re.Match[str]) -> str:
            name = found[1].lower()
            if name == "table":
                return _OWN
            if not name.endswith(_TABLE_NAME):
                return f"{_FIELDS}.{keys.setdefault(self.key(name, alias), f'f{len(keys)}')}"
            view = name.removesuffix(_TABLE_NAME)
            is_qualifier = view in self._views and sql.startswith(".", found.end())
            return view if is_qualifier else self._view_in_sql(view, alias, known)

        text = _ALIASED.sub("", REFERENCE.sub(stand_in, sql)).strip()
        if not text:
            return
        sources = [_OWN]
        for other in sorted({e.lower() for e in _QUALIFIER.findall(text)} & self._views.keys()):
            if other == alias:
                text = re.sub(rf"(?i)(?<![\w.]){re.escape(alias)}\.", f"{_OWN}.", text)
                continue
            known[_VIEW + other] = Rows(self.rows(other).column, [Use(ROWS, table=other)])
            sources.append(f"{_VIEW}{other} AS {other}")
        if keys:
            sources.append(f"(SELECT {', '.join(keys.values())} FROM {_FIELDS}) AS {_FIELDS}")
        by_column = {column: key for key, column in keys.items()}
        known[_FIELDS] = Rows(lambda name: [Use(by_column[name])] if name in by_column else [])
        known[_OWN] = own._replace(uses=[])
        query = traced(f"SELECT {text}\nFROM {', '.join(sources)}", self._model.server)
        found = query.uses(each for column in query.relation.everything() for each in column.inputs)
        uses = list(tables.resolved([*found, *query.rows], known))
        if query.opaque:
            guess = Use(ANY, None, Derivation.COMPUTED, self._with_hint(query.opaque))
            uses += (e for rows in known.values() for e in tables.through(rows.column(ANY), guess))
        yield from (replace(each, expression=None) for each in uses)
        seen = {each.name for each in uses if each.of is None}
        yield from (Use(key, how=Derivation.COMPUTED) for key in keys if key not in seen)

    def _with_hint(self, reason: str) -> str:
        return reason if self._model.server.platform else f"{reason} (no --dialect was given)"

    def _view_in_sql(self, name: str, alias: str, known: dict[str, Rows]) -> str:
        """`${name.SQL_TABLE_NAME}` reads that view's table, whether or not it is joined."""
        view = self._model.find("view", name) or self._model.missing(
            "view", name, self._views[alias]
        )
        table = f"{_VIEW}{len(known)}"
        known[table] = self._rows_of(view, name if name in self._views else alias, "")
        return table

    def _rows_of(self, view: Block, alias: str, table: str) -> Rows:
        if (key := (f"{view.name} {alias}", table)) not in self._rows:
            self._rows[key] = tables.nothing(f"the view '{view.name}' is made from itself")
            self._rows[key] = self._read(view, alias, table or view.get("sql_table_name"))
        return self._rows[key]

    def _read(self, view: Block, alias: str, table: str) -> Rows:
        [derived] = view.all("derived_table")[-1:] or [Block("")]
        if not table and (sources := derived.all("explore_source")):
            return self._native(sources[-1], alias)
        if not (table or derived.kind) and view.get("lacks"):
            return tables.nothing(view.get("lacks"))
        steps = [
            e for each in derived.all("create_process") for e in each.lists.get("sql_step", ())
        ]
        script = ";\n".join(filter(None, [derived.get("sql_create"), *steps]))
        script = _CREATES_ITSELF.sub("CREATE TEMPORARY TABLE ", script)  # so it is read through
        sql = derived.get("sql") or f"{script};\nSELECT * FROM ${{SQL_TABLE_NAME}}"
        is_query = bool(derived.kind and not table)
        renderings = self._render(sql if is_query else table or view.name, alias)
        doubt = DYNAMIC if renderings.is_dynamic() else None
        options = [
            self._query(each, alias, doubt) if is_query else self._table(each.strip(), alias, doubt)
            for each in renderings.texts
        ]
        return tables.either(options, renderings)

    def _table(self, sql: str, alias: str, doubt: str | None) -> Rows:
        if tables.is_a_name(sql):
            return tables.stored(self._model.server.table_named(sql))
        if not sql.startswith("(") and (nested := _UNNEST.search(sql)):
            base = next(iter(self._views))
            own = tables.nothing() if alias == base else Rows(self.rows(base).column)
            uses = list(self._in_expression(nested[1], base, own))
            values = [replace(each, how=Derivation.COMPUTED) for each in uses if each.name]
            return Rows(lambda name: values, uses)
        return self._query(f"SELECT * FROM {sql}", alias, doubt) if sql else tables.nothing()

    def _query(self, sql: str, alias: str, doubt: str | None) -> Rows:
        known = {_OWN: tables.nothing("its SQL does not show how its table is made")}
        filters = []

        def stand_in(found: re.Match[str]) -> str:
            name = found[1].lower()
            if name == "sql_table_name":
                return _OWN
            if name.endswith(_TABLE_NAME):
                return self._view_in_sql(name.removesuffix(_TABLE_NAME), alias, known)
            field = self.fields.get(key := self.key(name, alias))
            if field and field.kind == "parameter":
                filters.append(Use(key, how=Derivation.FILTERS))
            return "NULL"  # the value of a filter

        text = REFERENCE.sub(stand_in, sql)
        rows = tables.derived(traced(text, self._model.server), known, doubt)
        return Rows(
            rows.column, [*rows.uses, *filters], rows.opaque and self._with_hint(rows.opaque)
        )

    def _native(self, source: Block, alias: str) -> Rows:
        """A native derived table: a query of an explore, grouped by its dimensions."""
        explore = self._model.find(EXPLORE, source.name) or Block(EXPLORE, source.name)
        link, base = Link(EXPLORE, f"{self._model.name}/{source.name}"), base_of(explore)[0]
        columns = {
            each.name.lower(): [Use(qualified(each.get("field") or each.name, base), link)]
            for each in source.all("column")
        }
        uses = [Use(ROWS, link)]
        for [use] in columns.values():
            uses.append(replace(use, how=Derivation.GROUPS))
        names = [*source.filtered(), *(e.get("to_field") for e in source.all("bind_filters"))]
        names += REFERENCE.findall(source.get("expression_custom_filter"))
        uses += (Use(qualified(each, base), link, Derivation.FILTERS) for each in names)

        def column(name: str) -> list[Use]:
            every = [use for each in columns.values() for use in each]
            doubt = f"the derived table has no column '{name}'"
            unknown = every if name == ANY else [replace(each, doubt=doubt) for each in every]
            return columns.get(name.lower(), unknown)

        for each in source.all("derived_column"):
            made = self.uses(each.get("sql"), alias, Rows(column))
            columns[each.name.lower()] = with_logic(made, each.get("sql").split())
        return Rows(column, with_logic(uses, source.logic))


def base_of(explore: Block) -> tuple[str, str]:
    """The alias of the view that an explore starts from, and that view's name."""
    alias = explore.get("view_name") or explore.name
    return alias.lower(), explore.get("from") or alias

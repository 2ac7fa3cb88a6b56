"""An explore as a model. A join's keys bear on the joined view's fields, which alone need it."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from catalog.sources.bi.logic import with_logic
from catalog.sources.bi.model import ROWS, Field, Model, Table, Use
from catalog.sources.looker.blocks import Block
from catalog.sources.looker.definitions import Definitions
from catalog.sources.looker.expressions import EXPLORE, REFERENCE, Expressions, base_of
from catalog.sources.looker.fields import selected
from catalog.sources.looker.tables import through
from catalog.sql.relation import Derivation, Reveals

_SQL = ("sql", "sql_start", "sql_end", "sql_latitude", "sql_longitude")
_UNCHANGED = ("", "string", "number", "zipcode")  # types that do nothing to a dimension's value
_NOT_AGGREGATES = ("number", "string", "yesno", "date")
_IN_LIQUID = re.compile(r"([\w.]+)\._(?:value|rendered_value|linked_value|filterable_value)\b")
_ON = re.compile(r"\bON\b(.*)", re.IGNORECASE | re.DOTALL)


class Explore:
    def __init__(self, model: Definitions, explore: Block) -> None:
        self._key, self._explore = f"{model.name}/{explore.name}", explore
        self._base, first = base_of(explore)
        self._joins = {each.name.lower(): each for each in explore.all("join")}
        names = {self._base: first} | {k: e.get("from") or e.name for k, e in self._joins.items()}
        self._views = {
            alias: model.find("view", name) or model.missing("view", name, explore)
            for alias, name in names.items()
        }
        self._sql = Expressions(model, self._views, self._joins)

    def model(self) -> Model:
        explore, rows = self._explore, {alias: self._sql.rows(alias) for alias in self._views}
        lacks = [each.get("lacks") for each in (explore, *self._views.values())]
        model = Model(
            type=EXPLORE,
            key=self._key,
            name=explore.get("label") or _title(explore.name),
            uses=[*rows[self._base].uses, *self._always()],
            logic=explore.logic,
            tables=[
                Table(alias, with_logic([*rows[alias].uses, *self._keys(alias, join)], join.logic))
                for alias, join in self._joins.items()
            ],
            base=self._base,
            description=explore.get("description"),
            tags=explore.lists.get("tags", []),
            complete=not any(lacks),
            opaque=next(filter(None, [lacks[0], *(each.opaque for each in rows.values())]), None),
            file=explore.file,
            line=explore.line,
        )
        # A field that `fields` leaves out is kept, hidden, if SQL refers to it.
        offered, every = self._offered(), self._sql.fields
        conditions = [*model.uses, *(use for each in model.tables for use in each.uses)]
        pending = [*(each for each in every if each in offered), *self._own(conditions, model)]
        fields: dict[str, Field] = {}
        for key in pending:
            if key in every and key not in fields:
                field = fields[key] = self._field(key, every[key])
                field.hidden |= key not in offered
                pending += self._own(field.uses, model)
        model.fields = list(fields.values())
        return model

    @staticmethod
    def _own(uses: Iterable[Use], model: Model) -> list[str]:
        return [each.name for each in uses if each.of in (None, model.link)]

    def _offered(self) -> set[str]:
        every, offered = self._sql.fields, set(self._sql.fields)
        for alias, block in (*self._joins.items(), (self._base, self._explore)):
            if "fields" in block.lists:
                kept = selected(block.lists["fields"], alias, every, self._views.get)
                prefix = f"{alias}." if block.kind == "join" else ""
                offered -= {each for each in every if each.startswith(prefix)} - kept
        return offered

    def _always(self) -> Iterator[Use]:
        """What every query of the explore needs."""
        explore, base = self._explore, self._base
        for key in ("sql_always_where", "sql_always_having"):
            yield from self._condition(explore.get(key), base, Derivation.FILTERS)
        names = [each.get("field") for each in explore.all("access_filter")]
        names += (name for each in explore.all("always_filter") for name in each.filtered())
        yield from self._named(names, base, Derivation.FILTERS)
        for each in explore.all("conditionally_filter"):
            doubt = "the explore filters by it unless a query filters by another field"
            uses = self._named(each.filtered(), base, Derivation.FILTERS)
            yield from (replace(use, doubt=doubt) for use in uses)
        yield from (Use(ROWS, table=each) for each in explore.lists.get("always_join", ()))

    def _keys(self, alias: str, join: Block) -> Iterator[Use]:
        """Other views' fields bring their own joins with them."""
        raw = _ON.search(join.get("sql"))
        for sql in (join.get("sql_on"), raw[1] if raw else ""):
            yield from self._condition(sql, alias, Derivation.JOINS)
        yield from self._condition(join.get("sql_where"), alias, Derivation.FILTERS)
        yield from self._condition(join.get("sql_foreign_key"), self._base, Derivation.JOINS)
        names = [e for e in REFERENCE.findall(join.get("sql")) if e.lower() in self._sql.fields]
        if join.get("foreign_key") or join.get("sql_foreign_key"):
            names += [join.get("foreign_key"), *self._primary_key(alias)]
        yield from self._named(names, self._base, Derivation.JOINS)
        yield from (Use(ROWS, table=each) for each in join.lists.get("required_joins", ()))

    def _field(self, key: str, block: Block) -> Field:
        alias, type_ = key.partition(".")[0], block.get("type")
        cases = [each.get("sql") for case in block.all("case") for each in case.all("when")]
        texts = list(filter(None, [*map(block.get, _SQL), *cases]))
        places = [block.get("start_location_field"), block.get("end_location_field")]
        places += REFERENCE.findall(block.get("expression"))
        is_stored = block.kind.startswith("dimension") and not any((*texts, *places))
        sql = [f"${{TABLE}}.{block.name}"] if is_stored else texts
        uses = [use for each in sql for use in self._sql.uses(each, alias)]
        if block.kind == "measure" and type_ not in _NOT_AGGREGATES:
            reveals = Reveals.NOTHING if type_.startswith("count") else Reveals.VALUE
            uses = list(through(uses, Use("", how=Derivation.AGGREGATED, reveals=reveals)))
        elif type_ not in _UNCHANGED or cases:
            uses = list(through(uses, Use("", how=Derivation.COMPUTED)))
        uses += self._named(places, alias, Derivation.COMPUTED)
        uses += self._beside_its_sql(block, alias)
        return Field(
            key=key,
            name=self._label(key, block),
            uses=uses,
            table=alias,
            role=block.kind.removesuffix("_group"),
            formula=_formula(block, texts),
            logic=block.logic,
            type=type_,
            description=block.get("description"),
            hidden=block.get("hidden") == "yes",
            file=block.file,
            line=block.line,
        )

    def _label(self, key: str, field: Block) -> str:
        """As a table's heading has it: the view's label, and then the field's."""
        alias, _, name = key.partition(".")
        view, join = self._views[alias], self._joins.get(alias, self._explore)
        labels = [field.get("view_label"), join.get("view_label"), view.get("label")]
        own = _title(name)
        if label := field.get("label"):  # A timeframe comes after it, and an interval before.
            before, _, after = name.partition(field.name.lower())
            own = own if "{" in label else f"{_title(before)} {label} {_title(after)}".strip()
        return f"{next((each for each in labels if each and '{' not in each), _title(alias))} {own}"

    def _beside_its_sql(self, field: Block, alias: str) -> Iterator[Use]:
        yield from self._named(field.filtered(), alias, Derivation.FILTERS)
        yield from self._condition(field.get("sql_distinct_key"), alias, Derivation.GROUPS)
        needed = [field.get("order_by_field"), *field.lists.get("required_fields", ())]
        if field.kind == "measure" and (join := self._joins.get(alias)):
            # Where a join repeats a view's rows, Looker tells them apart by their primary key.
            repeats = not join.get("relationship").startswith("one_")
            if field.get("type") in (("count", "sum", "average") if repeats else ("count",)):
                needed += self._primary_key(alias)
        yield from self._named(needed, alias, Derivation.GROUPS)
        is_total = field.kind == "measure" and field.get("type") in ("count", "sum", "average")
        others = (each.get("relationship") for key, each in self._joins.items() if key != alias)
        if is_total and any(each.endswith("_to_many") for each in others):
            doubt = "Looker totals by this key if a query has a join that repeats the view's rows"
            keys = (each for each in self._primary_key(alias) if each not in needed)
            yield from (
                replace(e, doubt=doubt) for e in self._named(keys, alias, Derivation.GROUPS)
            )
        templates = [field.get("html"), *(each.get("url") for each in field.all("link", "action"))]
        shown = (name for each in templates for name in _IN_LIQUID.findall(each))
        known = (each for each in shown if self._sql.key(each, alias) in self._sql.fields)
        yield from self._named(known, alias, Derivation.COMPUTED)

    def _primary_key(self, alias: str) -> list[str]:
        fields = self._views[alias].all("dimension")
        return [f"{alias}.{each.name}" for each in fields if each.get("primary_key") == "yes"]

    def _named(self, names: Iterable[str], alias: str, how: Derivation) -> Iterator[Use]:
        return (Use(self._sql.key(each, alias), how=how) for each in names if each)

    def _condition(self, sql: str, alias: str, how: Derivation) -> Iterator[Use]:
        uses = with_logic(self._sql.uses(sql, alias), sql.split()) if sql else ()
        return through(uses, Use("", how=how))


def _title(name: str) -> str:
    return " ".join(name.replace("_", " ").split()).title()


def _formula(field: Block, texts: list[str]) -> str | None:
    """A measure's type is part of what it computes. Its filters' values are left out."""
    sql, type_ = "; ".join(texts), field.get("type")
    if field.kind != "measure" or type_ in _NOT_AGGREGATES:
        return sql or None
    filtered = ", ".join(field.filtered())
    return f"{type_}({sql})" + (f" filtered by {filtered}" if filtered else "")

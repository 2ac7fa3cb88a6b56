"""From a report's layout to its charts and pages, each with the fields that it uses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from catalog.sources.bi.logic import logic_of
from catalog.sources.bi.model import ANY, Content, Link, Model, Report, Use
from catalog.sources.power_bi import tabular
from catalog.sources.power_bi.dax.evaluator import Formulas
from catalog.sources.power_bi.layout import Json, Layout, Page, Visual
from catalog.sources.power_bi.mentions import Mention, chosen, mentions
from catalog.sources.power_bi.names import Names
from catalog.sources.power_bi.relationships import Scan, column_key
from catalog.sources.power_bi.semantic_model import SemanticModel, measure_field
from catalog.sources.power_bi.uses import Uses, doubted, settled, through, union
from catalog.sql.relation import Derivation, Reveals

_UNSET = "a filter on it is offered, with nothing chosen"
_UNCHOSEN = "its reader may choose a field that needs this"


class _Reading(NamedTuple):
    """What a part of a report reads."""

    uses: Uses = ()
    tables: frozenset[str] = frozenset()  # that it groups or filters by
    scans: frozenset[Scan] = frozenset()  # of its measures and aggregates
    has_measure: bool = False
    calculations: "tuple[_Reading, ...]" = ()  # the calculation items that change its measures


def _together(readings: Iterable[_Reading]) -> _Reading:
    each = list(readings)
    return _Reading(
        union(*(it.uses for it in each)),
        frozenset().union(*(it.tables for it in each)),
        frozenset().union(*(it.scans for it in each)),
        any(it.has_measure for it in each),
        tuple(dict.fromkeys(item for it in each for item in it.calculations)),
    )


def report_content(
    key: str, name: str, layout: Layout, link: Link, model: SemanticModel | None
) -> Content:
    """`model` is the one behind `link`, if it was read too."""
    return _Builder(key, layout, link, model).content(name)


class _Builder:
    def __init__(self, key: str, layout: Layout, link: Link, model: SemanticModel | None) -> None:
        self._key, self._layout, self._link, self._model = key, layout, link, model
        definition = model.names.model if model else tabular.Model()
        self._names = Names(definition, layout.measures)
        self._formulas = model.formulas if model and not layout.measures else Formulas(self._names)
        self._own = Link("report_measures", key)
        self._added = {each.name.casefold() for table in layout.measures for each in table.measures}
        self._fields = self._added | {
            e.key.casefold() for e in (model.model.fields if model else ())
        }

    def content(self, name: str) -> Content:
        layout, content = self._layout, Content(context=[self._model.model] if self._model else [])
        if self._added:
            fields = [
                measure_field(self._formulas, t.name, e)
                for t in layout.measures
                for e in t.measures
            ]
            fields = [replace(each, uses=self._placed(each.uses)) for each in fields]
            title = f"{name} (its own measures)"
            content.models.append(
                Model(
                    type=self._own.type, key=self._key, name=title, fields=fields, file=layout.file
                )
            )
        pages = []
        for page in layout.pages:
            charts = list(self._charts(page))
            uses = union(
                self._filters(page.filters).uses,
                self._read(page.formatting, Derivation.COMPUTED).uses,
            )
            pages.append(
                self._item("page", f"{self._key}/{page.name}", page.title, page.file, uses, charts)
            )
            content.reports += charts
        saved = self._if_there(self._read(layout.bookmarks, Derivation.FILTERS)).uses
        uses = union(self._filters(layout.filters).uses, saved)
        content.reports += [*pages, self._item("report", self._key, name, layout.file, uses, pages)]
        return content

    def _item(
        self, kind: str, key: str, name: str, file: str, uses: Uses, shows: Sequence[Report] = ()
    ) -> Report:
        links, placed = [each.link for each in shows], settled(self._placed(uses))
        return Report(
            type=kind, key=key, name=name, file=file, model=self._link, uses=placed, shows=links
        )

    def _placed(self, uses: Iterable[Use]) -> list[Use]:
        return [
            replace(e, of=e.of or (self._own if e.name.casefold() in self._added else self._link))
            for e in uses
        ]

    def _charts(self, page: Page) -> Iterator[Report]:
        cards = [*self._layout.filters, *page.filters]
        applied = self._filters(each for each in cards if each.get("filter"))
        offered = self._filters(each for each in cards if not each.get("filter"))
        slicers = [
            (
                each.name,
                f"the slicer '{_title(each)}' on its page",
                self._read(each.shown, Derivation.FILTERS),
            )
            for each in page.visuals
            if "slicer" in each.type.lower()
        ]
        for visual in page.visuals:
            own = self._visual(visual)
            if not own.uses:
                continue
            certain = _together([own, applied])
            uses = self._all_uses(certain)
            unset = self._filters(each for each in visual.filters if not each.get("filter"))
            choices = _together(map(self._offered_by, mentions(visual.parameters)))
            uses += unset.uses + choices.uses
            maybe = [(_UNSET, offered), (_UNSET, unset), (_UNCHOSEN, choices)] + [
                (f"{title} may filter it", reading)
                for name, title, reading in slicers
                if name != visual.name and (name, visual.name) not in page.unfiltered
                if self._reaches(reading, certain)
            ]
            for reason, reading in maybe:
                uses += doubted(self._all_uses(certain, reading), reason)
            key = f"{self._key}/{page.name}/{visual.name}"
            chart = self._item("chart", key, _title(visual), visual.file, uses)
            rules = filter(None, (each.get("filter") for each in (*cards, *visual.filters)))
            yield replace(chart, logic=logic_of(visual.shown, *rules))

    def _visual(self, visual: Visual) -> _Reading:
        # A slicer keeps its selection among its formatting.
        how = Derivation.FILTERS if "slicer" in visual.type.lower() else Derivation.COMPUTED
        return _together(
            [
                self._read(visual.shown, Derivation.COPIED),
                self._if_there(self._read(visual.order, Derivation.GROUPS)),
                self._read(visual.formatting, how),
                self._filters(each for each in visual.filters if each.get("filter")),
            ]
        )

    def _offered_by(self, parameter: Mention) -> _Reading:
        """A field parameter lets the reader choose among fields, any of which may be shown."""
        table = self._names.tables.get(parameter.table.casefold())
        codes = (
            [each.source.code for each in table.partitions if each.source.type == "calculated"]
            if table
            else []
        )
        named = union(
            *(self._formulas.trace(each, parameter.table).value.all_uses for each in codes)
        )
        fields = (each.name.removesuffix("]").rpartition("[") for each in named)
        choices = [
            Mention(of, name, "Column" if of else "Measure") for of, _, name in fields if name
        ]
        return _together(self._field(each, Derivation.COPIED) for each in (parameter, *choices))

    def _if_there(self, reading: _Reading) -> _Reading:
        """Power BI keeps such a part when its field is deleted, and the report still works."""
        if not self._model:
            return reading._replace(uses=tuple(replace(e, optional=True) for e in reading.uses))
        there = tuple(each for each in reading.uses if each.name.casefold() in self._fields)
        return reading._replace(uses=there) if there else _Reading()

    def _filters(self, cards: Iterable[Json]) -> _Reading:
        readings = ((each, self._read(each, Derivation.FILTERS, chosen(each))) for each in cards)
        return _together(it if each.get("filter") else self._if_there(it) for each, it in readings)

    def _read(self, part: Any, how: Derivation, values: Sequence[str] = ()) -> _Reading:
        readings = ((each, self._field(each, how, values)) for each in mentions(part))
        return _together(self._if_there(it) if each.is_selective else it for each, it in readings)

    def _field(self, mention: Mention, how: Derivation, values: Sequence[str] = ()) -> _Reading:
        table, name = mention.table, mention.name
        if mention.kind == "Measure":
            home, measure = self._names.measures.get(name.casefold(), (None, None))
            scans = (
                self._formulas.trace(measure.code, home.name).value.scans
                if home and measure
                else frozenset()
            )
            return _Reading((Use(name, None, how),), scans=scans, has_measure=True)
        uses = []
        if mention.date_column:
            uses.append(Use(column_key(table, mention.date_column), None, Derivation.COMPUTED))
            if not (dates := self._names.date_table(table, mention.date_column)):
                return _Reading(through(uses, how), frozenset([table.casefold()]))
            table = dates
        columns = (
            self._names.levels(table, name, mention.level)
            if mention.kind == "Hierarchy"
            else [name]
        )
        uses += [Use(column_key(table, each)) for each in columns] or [self._unknown_level(mention)]
        tables = frozenset([table.casefold()])
        if not mention.aggregate:
            items = tuple(self._calculations(table, values))
            return _Reading(through(uses, how), tables, calculations=items)
        reveals = Reveals.NOTHING if mention.aggregate == "count" else Reveals.VALUE
        totals = through(through(uses, Derivation.AGGREGATED, reveals), how)
        return _Reading(totals, scans=frozenset(map(Scan, tables)))

    def _calculations(self, table: str, values: Sequence[str]) -> Iterator[_Reading]:
        for key, item in self._names.calculation_items(table, values).items():
            named = self._formulas.trace(item.code, table).value.uses
            tables = frozenset((e.table or e.name.partition("[")[0]).casefold() for e in named)
            yield _Reading((Use(key, None, Derivation.COMPUTED),), tables)

    def _all_uses(self, *parts: _Reading) -> Uses:
        """Of one query, with the keys that it takes to combine its parts."""
        whole = _together(parts)
        whole = _together([whole, *(whole.calculations if whole.has_measure else ())])
        return union(whole.uses, self._keys(whole))

    def _unknown_level(self, mention: Mention) -> Use:
        if self._model:
            return Use(column_key(mention.table, f"{mention.name}.{mention.level}"))
        return Use(
            ANY, doubt=f"the model that has the hierarchy '{mention.name}' was not read with it"
        )

    def _keys(self, reading: _Reading) -> Uses:
        relationships = self._names.relationships
        if reading.scans:
            return relationships.keys(reading.tables, reading.scans)
        # With nothing to add up, it shows the combinations that some table has.
        reached = [relationships.reached_by(each) for each in reading.tables]
        common = set.intersection(*reached) if reached else set()
        if own := common & reading.tables:
            return relationships.keys(reading.tables, map(Scan, own))
        keys = relationships.keys(reading.tables, map(Scan, common))
        return doubted(keys, "it shows columns of tables that only another table relates")

    def _reaches(self, slicer: _Reading, chart: _Reading) -> bool:
        read = chart.tables | {each.table for each in chart.scans}
        return not self._model or any(
            read & self._names.relationships.reached_by(each)
            or (chart.has_measure and slicer.calculations)
            for each in slicer.tables
        )


def _title(visual: Visual) -> str:
    """As Power BI words it for a visual that has none: its values, by its categories."""
    if visual.title:
        return visual.title
    shown = list(dict.fromkeys(mentions(visual.shown)))
    values = [each.name for each in shown if each.kind == "Measure" or each.aggregate]
    groups = [
        each.level or each.name for each in shown if each.kind != "Measure" and not each.aggregate
    ]
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", visual.type).capitalize()
    return " by ".join(_listed(each) for each in (values, groups) if each) or kind or visual.name


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))

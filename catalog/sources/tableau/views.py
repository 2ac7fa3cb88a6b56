"""Sheets, dashboards and stories, with the fields that each shows, filters, sorts or blends by."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from catalog.sources.bi.model import Link, Report, Use
from catalog.sources.tableau.data_source import MEASURE_NAMES, MEASURE_VALUES, PARAMETERS
from catalog.sources.tableau.names import DOTTED, Element, Keys, last, parts
from catalog.sources.tableau.workbook import Workbook
from catalog.sql.relation import Derivation

_NAME = re.compile(rf"{DOTTED}|\[[^\]]*+")
_SHEET_IN_TOOLTIP = re.compile(r'<Sheet name="([^"]*)"')
# These keep the names of fields that have since left the view, or hold values.
_NO_USES = {"datasource-dependencies", "datasources", "style", "dictionary", "filter"}
_NO_USES |= {"join-lod-exclude-overrides"}
_ROLES = {
    "slices": Derivation.FILTERS,
    "join-lod-include-overrides": Derivation.JOINS,
    **dict.fromkeys(("sort", "computed-sort", "manual-sort", "shelf-sorts"), Derivation.GROUPS),
}
_BASE = "{http://www.w3.org/XML/1998/namespace}base"


class Views:
    def __init__(self, workbook: Workbook) -> None:
        self._workbook, self._root, self._keys = workbook, workbook.root, Keys()
        found = [*self._root.iterfind("worksheets/worksheet"), *self._root.iterfind("dashboards/*")]
        self._views = {each.get("name", ""): (each, self._report(each)) for each in found}

    def reports(self) -> list[Report]:
        for view, report in self._views.values():
            if view.tag == "worksheet":
                report.uses += self._of_sheet(view)
                texts = (each.text or "" for each in view.iter("run"))
                shown = [name for text in texts for name in _SHEET_IN_TOOLTIP.findall(text)]
            else:
                report.uses += self._named_in(view, Derivation.COPIED)
                shown = [each.get("name", "") for each in view.iter("zone")]
                shown += [each.get("captured-sheet", "") for each in view.iter("story-point")]
            report.shows = [link for link in self._links(shown) if link != report.link]
        for action in self._root.iterfind("actions/*"):
            for start in action.iterfind("source"):
                if found := self._views.get(start.get("worksheet") or start.get("dashboard", "")):
                    found[1].uses += self._named_in(action, Derivation.COPIED)
        return [report for _, report in self._views.values()]

    def _links(self, names: list[str]) -> list[Link]:
        return [self._views[each][1].link for each in names if each and each in self._views]

    def _report(self, view: Element) -> Report:
        name = view.get("name", "")
        kind = "story" if view.get("type") == "storyboard" else "dashboard"
        report = Report(
            type="sheet" if view.tag == "worksheet" else kind,
            key=f"{self._workbook.key}/{self._keys[name]}",
            name=name.strip(),
            file=self._workbook.file,
            line=view.sourceline,
        )
        book, own = (each.find("repository-location[@id]") for each in (self._root, view))
        if book is not None and own is not None and (server := self._root.get(_BASE)):
            site, path = book.get("site"), f"/views/{book.get('id')}/{own.get('id')}"
            report.url = f"{server}/#{f'/site/{site}' if site else ''}{path}"
            report.other_urls = [f"{server}{f'/t/{site}' if site else ''}{path}"]
        return report

    def _of_sheet(self, sheet: Element) -> list[Use]:
        listed = {
            each.get("datasource", ""): each for each in sheet.iter("datasource-dependencies")
        }
        uses = list(self._named_in(sheet, Derivation.COPIED))
        shared = self._root.iterfind("shared-views/shared-view")
        for view in (sheet, *(each for each in shared if each.get("name") in listed)):
            for each in view.iter("filter"):
                path = parts(each.get("column"))
                if len(path) > 1 and path[-1] != MEASURE_NAMES:
                    uses += self._workbook.source(path[0]).in_filter(each)
        uses += self._measure_values(sheet, listed)
        uses += self._blends(listed)
        # Tableau lists what a sheet needs, which covers what has not been understood above.
        known = {(each.of, each.name) for each in uses}
        doubt = "the sheet lists this field, though no shelf, mark or filter has it"
        for name, dependencies in listed.items():
            for instance in dependencies.iterfind("column-instance"):
                found = self._uses([name, last(instance.get("column"))], Derivation.COPIED)
                uses += [replace(e, doubt=doubt) for e in found if (e.of, e.name) not in known]
        return uses

    def _named_in(self, element: Element, how: Derivation) -> Iterator[Use]:
        """Wherever a field is used, it is written `[data source].[field]`."""
        if element.tag in _NO_USES:
            return
        is_filter = "filter" in (element.get("type"), element.get("type-v2"))
        how = Derivation.FILTERS if is_filter else _ROLES.get(str(element.tag), how)
        for text in (element.text, *element.values()):
            if text and "].[" in text:
                for name in _NAME.findall(text):
                    yield from self._uses(parts(name), how)
        for child in element:
            yield from self._named_in(child, how)

    def _uses(self, path: list[str], how: Derivation) -> list[Use]:
        source = self._workbook.sources.get(path[0]) if len(path) > 1 else None
        # An instance's name, such as `sum:Sales:qk`, says how it is aggregated.
        return [replace(e, logic=path[-1]) for e in source.uses(path[1:], how)] if source else []

    def _measure_values(self, sheet: Element, listed: dict[str, Element]) -> Iterator[Use]:
        """The measures that a filter on Measure Names keeps, or else all that the sheet lists."""
        filters = [e for e in sheet.iter("filter") if last(e.get("column")) == MEASURE_NAMES]
        steps = [step for each in filters for step in each.iter("groupfilter")]
        members = [parts(each.get("member")) for each in steps if each.get("member")]
        if members and not any(each.get("function") == "except" for each in steps):
            shown = members
        elif filters or _shows_measure_values(sheet):
            shown = [
                path
                for name, each in listed.items()
                for instance in each.iterfind("column-instance")
                if (path := [name, last(instance.get("name"))]) not in members
                and self._workbook.source(name).is_measure(path[1])
            ]
        else:
            return
        for path in shown:
            yield from self._uses(path, Derivation.COPIED)

    def _blends(self, listed: dict[str, Element]) -> Iterator[Use]:
        """A sheet lists both fields of each link that it uses: set by hand, or of one name."""
        fields = [
            (name, last(column.get("name")))
            for name, each in listed.items()
            if name != PARAMETERS and len(listed.keys() - {PARAMETERS}) > 1
            for column in each.iterfind("column[@role='dimension']")
        ]
        links: dict[str, list[tuple[str, str]]] = {}
        for name, field in fields:
            links.setdefault(self._workbook.source(name).caption(field), []).append((name, field))
        pairs = [each for each in links.values() if len({name for name, _ in each}) > 1]
        for link in self._root.iterfind("datasource-relationships/*/column-mapping/map"):
            ends = (parts(link.get(each)) for each in ("key", "value"))
            pair = [(e[0], self._workbook.source(e[0]).field_name(e[-1])) for e in ends]
            if all(each in fields for each in pair):
                pairs.append(pair)
        for end in (end for pair in pairs for end in pair):
            yield from self._uses(list(end), Derivation.JOINS)


def _shows_measure_values(sheet: Element) -> bool:
    shelves = [each.text or "" for each in sheet.iter("rows", "cols")]
    marks = [each.get("column", "") for each in sheet.iterfind(".//encodings/*")]
    return any(f"[{MEASURE_VALUES}]" in each for each in (*shelves, *marks))

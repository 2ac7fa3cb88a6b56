"""Reads a report's pages and visuals from either format: PBIR's folders, or one report.json."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from catalog.model.errors import BadInput
from catalog.model.text import json_values
from catalog.sources.power_bi.tabular import Measure, Table

Json = dict[str, Any]
_NO_FILTER = ("NoFilter", 3)


@dataclass
class Visual:
    """Each of its parts is JSON in which fields are named, at any depth."""

    name: str
    type: str
    file: str
    shown: Any
    order: Any
    formatting: Any
    parameters: Any
    filters: list[Json]
    title: str | None


@dataclass
class Page:
    name: str
    title: str
    file: str
    filters: list[Json]
    formatting: Any
    unfiltered: set[
        tuple[str, str]
    ]  # pairs of visuals, of which the first does not filter the other
    visuals: list[Visual] = field(default_factory=list)


@dataclass
class Layout:
    file: str
    pages: list[Page]
    filters: list[Json]
    bookmarks: Any
    measures: list[Table]  # that the report adds to its model's tables


def json_object(text: str, file: str) -> Json:
    found = [each for _, each in json_values(text, file, split_arrays=False)]
    if len(found) != 1 or not isinstance(found[0], dict):
        raise BadInput("expected one JSON object; it may be cut short", file=file)
    return found[0]


class Node:
    """A JSON object whose members are checked as they are read."""

    def __init__(self, value: Json, file: str) -> None:
        self.value, self.file = value, file

    def text(self, key: str) -> str:
        return str(self._member(key, str) or "")

    def child(self, key: str) -> "Node":
        return Node(self._member(key, dict) or {}, self.file)

    def children(self, key: str) -> "list[Node]":
        items = self._member(key, list) or []
        return [Node({key: each}, self.file).child(key) for each in items]

    def _member(self, key: str, kind: type) -> Any:
        found = self.value.get(key)
        if isinstance(found, str) and kind is not str:  # report.json has JSON within its strings.
            found = json_object(f'{{"": {found or "null"}}}', f"{self.file}, in '{key}'").get("")
        if found is not None and not isinstance(found, kind):
            expected = "text" if kind is str else "a list" if kind is list else "an object"
            raise BadInput(f"'{key}' must be {expected}", file=self.file)
        return found


def read_layout(folder: str, texts: Mapping[str, str]) -> Layout:
    """`texts` are those of a report's files, by their paths in its `folder`."""
    files = {
        name.lower(): Node(json_object(text, folder + name), folder + name)
        for name, text in texts.items()
    }
    if "definition/report.json" in files:
        return _from_folders(files)
    if "report.json" not in files:
        raise BadInput("it has neither report.json nor definition/report.json", file=folder or ".")
    return _from_one_file(files["report.json"])


def _from_folders(files: Mapping[str, Node]) -> Layout:
    report, pages = files["definition/report.json"], {}
    for name, page in files.items():
        if name.endswith("/page.json"):
            pages[name.removesuffix("/page.json")] = _page(
                page, page, _filters(page), "visualInteractions"
            )
    for name, container in files.items():
        if name.endswith("/visual.json"):
            if (folder := name.rpartition("/visuals/")[0]) not in pages:
                raise BadInput("its page has no page.json", file=container.file)
            visual = container.child("visual")
            query, around = visual.child("query"), visual.child("visualContainerObjects")
            roles = query.child("queryState")
            wells = [roles.child(each).value for each in roles.value]
            pages[folder].visuals.append(
                Visual(
                    container.text("name") or name.split("/")[-2],
                    visual.text("visualType"),
                    container.file,
                    [each.get("projections") for each in wells],
                    query.value.get("sortDefinition"),
                    [visual.value.get("objects"), around.value],
                    [each.get("fieldParameters") for each in wells],
                    _filters(container),
                    _title(around),
                )
            )
    bookmarks = [each.value for name, each in files.items() if name.endswith(".bookmark.json")]
    added = files.get("definition/reportextensions.json")
    return Layout(
        report.file,
        list(pages.values()),
        _filters(report),
        bookmarks,
        [*_measures(added)] if added else [],
    )


def _from_one_file(report: Node) -> Layout:
    if "sections" not in report.value:
        raise BadInput("it has no 'sections', so it is not a Power BI report", file=report.file)
    pages = []
    for section in report.children("sections"):
        pages.append(_page(section, section.child("config"), _filters(section), "relationships"))
        for number, container in enumerate(section.children("visualContainers")):
            config = container.child("config")
            visual = config.child("singleVisual")
            query, around = visual.child("prototypeQuery").value, visual.child("vcObjects")
            pages[-1].visuals.append(
                Visual(
                    config.text("name") or str(number),
                    visual.text("visualType"),
                    report.file,
                    {key: query.get(key) for key in ("From", "Select")},
                    {key: query.get(key) for key in ("From", "OrderBy", "Where")},
                    [visual.value.get("objects"), around.value],
                    visual.value.get("queryFieldParametersByRole"),
                    _filters(container),
                    _title(around),
                )
            )
    config = report.child("config")
    added = [table for each in config.children("modelExtensions") for table in _measures(each)]
    return Layout(report.file, pages, _filters(report), config.value.get("bookmarks"), added)


def _page(page: Node, config: Node, filters: list[Json], interactions: str) -> Page:
    unfiltered = {
        (each.text("source"), each.text("target"))
        for each in config.children(interactions)
        if each.value.get("type") in _NO_FILTER
    }
    name = page.text("name") or page.text("displayName")
    return Page(
        name,
        page.text("displayName") or name,
        page.file,
        filters,
        config.value.get("objects"),
        unfiltered,
    )


def _filters(owner: Node) -> list[Json]:
    return [
        each.value for it in (owner, owner.child("filterConfig")) for each in it.children("filters")
    ]


def _title(objects: Node) -> str | None:
    for title in objects.children("title"):
        literal = title.child("properties").child("text").child("expr").child("Literal")
        if text := literal_text(literal.text("Value")).strip():
            return text
    return None


def literal_text(literal: str) -> str:
    return literal[1:-1].replace("''", "'") if literal.startswith("'") else literal


def _measures(extension: Node) -> Iterator[Table]:
    for entity in extension.children("entities"):
        measures = [
            Measure(name=each.text("name"), expression=each.text("expression"), file=each.file)
            for each in entity.children("measures")
        ]
        yield Table(name=entity.text("name"), measures=measures)

"""The data sources of one file, which name one another."""

import posixpath
import re

from lxml import etree

from catalog.sources.bi.model import Model
from catalog.sources.tableau.data_source import DATA_SOURCE, PARAMETERS, DataSource
from catalog.sources.tableau.names import Element, Keys

_NOT_IN_URLS = re.compile(r"[^\w-]", re.ASCII)


class Workbook:
    """A `.tds` is read as a workbook with one data source and no sheets."""

    def __init__(self, file: str, root: Element) -> None:
        self.file, self.root = file, root
        self.key = posixpath.splitext(file)[0]
        self.folder = file if file.lower().endswith("x") else posixpath.dirname(file)
        self.sources: dict[str, DataSource] = {}
        self._keys = Keys()
        self._models: list[DataSource] = []
        for element in root.iterfind("datasources/datasource"):
            self._add(element)
        if root.tag == "datasource":
            self._add_alone(root)
        for listed in root.iter("datasource-dependencies"):
            self.source(listed.get("datasource", "")).declare(listed)

    def source(self, name: str) -> DataSource:
        """One that the file lacks has no fields, so each use of it is a finding."""
        if name not in self.sources:
            self._add(etree.Element("datasource", name=name))
        return self.sources[name]

    def models(self) -> list[Model]:
        return [each.model() for each in self._models]

    def _add(self, element: Element) -> None:
        name = element.get("name", "")
        shown = element.get("caption") or name
        model = Model(
            type="parameters" if name == PARAMETERS else DATA_SOURCE,
            key=f"{self.key}/{self._keys[name]}",
            name=shown,
            file=self.file,
            line=element.sourceline,
        )
        self.sources[name] = DataSource(element, model, self)
        self._models.append(self.sources[name])

    def _add_alone(self, root: Element) -> None:
        """A workbook names a published data source as its URL does."""
        name = posixpath.basename(self.key)
        model = Model(type=DATA_SOURCE, key=f"{self.key}.tds", name=name, file=self.file)
        source = self.sources[root.get("formatted-name", "")] = DataSource(root, model, self)
        self._models.append(source)
        if not source.published:
            ids = [each.get("id", "") for each in root.iterfind("repository-location[@id]")]
            model.other_keys = list(filter(None, ids or [_NOT_IN_URLS.sub("", name)]))

"""Finds the semantic models and reports at a path, and reads their files."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from catalog.model.errors import BadInput
from catalog.model.text import decode
from catalog.sources.bi.files import find_files, fingerprint, read_bytes
from catalog.sources.power_bi.discovery import HOW_TO_UNPACK, PACKED
from catalog.sources.power_bi.layout import Node, json_object

_ENDINGS = (".tmdl", ".bim", ".json", ".pbir", ".pbism", ".pbidataset", ".platform", *PACKED)
_SUFFIX = re.compile(r"\.(report|semanticmodel|dataset)$", re.IGNORECASE)
_MODEL_FILE = re.compile(
    r"(?!(definition/)?(cultures|perspectives)/|tmdlscripts/).*\.tmdl|model\.bim"
)
_REPORT_FILE = re.compile(r"report\.json|definition/(?!.*/mobile\.json).*\.json")
_CATALOG = re.compile(r"""initial catalog\s*=\s*(?:"([^"]*)"|'([^']*)'|([^;]*))""", re.IGNORECASE)


@dataclass
class Item:
    """A semantic model or a report."""

    place: Path
    folder: str  # from the one that was synced, with a closing slash unless it is that one
    name: str
    files: dict[str, bytes]  # by their paths in its folder
    key: str = ""
    model: "Item | str" = ""  # a report's: the one that was read, or else its name

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.key, self.name, self.folder, *self.files, *self.files.values())

    def texts(self) -> dict[str, str]:
        return {name: decode(each, self.folder + name) for name, each in self.files.items()}


class Project:
    """All the items at a path, and the models that its reports point to."""

    def __init__(self, path: Path) -> None:
        self.models: dict[Path, Item] = {}
        self.reports: list[Item] = []
        self.packed: list[str] = []
        if not path.exists():
            raise BadInput("there is no such file or folder", file=path)
        path = path.resolve()
        self._root = path if path.is_dir() else path.parent
        for place in self._meant_by(path):
            self._search(place)
        if not (self.models or self.reports):
            if self.packed:
                raise BadInput(
                    f"only a project can be read: {HOW_TO_UNPACK}", file=self._root / self.packed[0]
                )
            raise BadInput(
                "it has no Power BI project: no definition.pbir, .tmdl or .bim file", file=path
            )
        for report in list(self.reports):
            report.model = self._model_of(report)
        for items in (list(self.models.values()), self.reports):
            counts = Counter(each.name.casefold() for each in items)
            for each in items:
                is_unique = counts[each.name.casefold()] == 1
                each.key = each.name if is_unique else self._name(each.place)

    def _meant_by(self, path: Path) -> list[Path]:
        if path.suffix.lower() == ".pbip" and path.is_file():
            artifacts = self._json(path).children("artifacts")
            return [_beside(path.parent, each.child("report").text("path")) for each in artifacts]
        is_a_part = path.suffix.lower() in (".pbir", ".pbism", ".tmdl") and path.is_file()
        return [path.parent if is_a_part else path]

    def _search(self, place: Path) -> None:
        files = list(find_files(place, *_ENDINGS).values())
        folders: dict[Path, bool] = {}  # whether each is a report's
        for file in files:
            name, folder = file.name.lower(), file.parent
            if name in ("definition.pbir", "definition.pbism", "definition.pbidataset"):
                folders[folder] = name == "definition.pbir"
            elif name in ("model.tmdl", "database.tmdl"):
                folders[folder.parent if folder.name.lower() == "definition" else folder] = False
            elif name.endswith(PACKED):
                self.packed.append(self._name(file))
            # An item that has lost the file which marks it is damaged, and not deleted.
            for above in file.parents[: len(file.parts) - len(place.parts)]:
                if suffix := _SUFFIX.search(above.name):
                    folders.setdefault(above, suffix[1].lower() == "report")
        for folder, is_report in folders.items():
            wanted = _REPORT_FILE if is_report else _MODEL_FILE
            inside = find_files(folder, *_ENDINGS).items()
            item = self._item(
                folder, {n: read_bytes(e) for n, e in inside if wanted.fullmatch(n.lower())}
            )
            if is_report:
                self.reports.append(item)
            else:
                self.models[folder] = item
        for file in files:
            if file.suffix.lower() == ".bim" and file.parent not in folders:
                item = self._item(file.parent, {file.name: read_bytes(file)})
                item.place, item.name = (
                    file,
                    item.name if file.stem.lower() == "model" else file.stem,
                )
                self.models[file] = item

    def _item(self, folder: Path, files: dict[str, bytes]) -> Item:
        about = folder / ".platform"
        name = self._json(about).child("metadata").text("displayName") if about.is_file() else ""
        prefix = "" if folder == self._root else self._name(folder) + "/"
        return Item(folder, prefix, name or _SUFFIX.sub("", folder.name), files)

    def _model_of(self, report: Item) -> Item | str:
        definition = self._json(report.place / "definition.pbir")
        reference = definition.child("datasetReference")
        if path := reference.child("byPath").text("path"):
            folder = _beside(report.place, path)
            is_a_model = folder.name.lower().endswith((".semanticmodel", ".dataset"))
            if folder not in self.models and is_a_model and folder.is_dir():
                self._search(folder)
            return self.models.get(folder) or _SUFFIX.sub("", folder.name)
        connection = reference.child("byConnection")
        found = _CATALOG.search(connection.text("connectionString"))
        identifier = re.search(
            r"semanticmodelid=([\w-]+)", connection.text("connectionString"), re.IGNORECASE
        )
        name = (found and found[found.lastindex or 0].strip()) or (identifier and identifier[1])
        if not (name := name or connection.text("pbiModelDatabaseName")):
            raise BadInput(
                "it does not say which semantic model the report uses", file=definition.file
            )
        named = [each for each in self.models.values() if each.name.casefold() == name.casefold()]
        return named[0] if len(named) == 1 else name

    def _json(self, file: Path) -> Node:
        name = self._name(file)
        return Node(json_object(decode(read_bytes(file), name), name), name)

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._root)).as_posix()


def _beside(folder: Path, path: str) -> Path:
    """Windows, where the path was written, ignores letter case."""
    exact = Path(os.path.normpath(folder / path.replace("\\", "/").replace("\0", "")))
    if exact.exists() or not exact.parent.is_dir():
        return exact
    return next((e for e in exact.parent.iterdir() if e.name.lower() == exact.name.lower()), exact)

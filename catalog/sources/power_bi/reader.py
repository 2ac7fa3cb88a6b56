"""Makes one unit of each semantic model and of each report, parsed only if its files change."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from msgspec import ValidationError, convert

from catalog.model.claims import Claims, DeferredUnit, Unit
from catalog.model.errors import BadInput
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.sources.bi.claims import deferred
from catalog.sources.bi.files import fingerprint
from catalog.sources.bi.model import Content, Link
from catalog.sources.interface import Context
from catalog.sources.power_bi import tabular
from catalog.sources.power_bi.discovery import HOW_TO_UNPACK
from catalog.sources.power_bi.items import Item, Project
from catalog.sources.power_bi.layout import json_object, read_layout
from catalog.sources.power_bi.report import report_content
from catalog.sources.power_bi.semantic_model import SemanticModel
from catalog.sources.power_bi.tmdl import read_tmdl

PLATFORM = "power_bi"


def read_projects(path: Path, context: Context) -> Claims:
    """`context.variables` set the parameters of queries."""
    try:
        project, parser = Project(path), _Parser(context.variables)
    except OSError as error:
        raise BadInput(f"it cannot be read: {error.strerror}", file=error.filename) from error
    settings = fingerprint(context.version, repr(sorted(context.variables.items())))
    units: dict[str, Unit | DeferredUnit] = {}
    for model in project.models.values():
        parse = partial(parser.model_content, model)
        units[f"model {model.key}"] = deferred(PLATFORM, settings + model.fingerprint, parse)
    for report in project.reports:
        used = report.model if isinstance(report.model, str) else report.model.fingerprint
        whole = fingerprint(settings, report.fingerprint, used)
        units[f"report {report.key}"] = deferred(
            PLATFORM, whole, partial(parser.report_content, report)
        )
    saved = {each.name.casefold() for each in project.reports}
    for file in project.packed:
        if Path(file).stem.casefold() not in saved:
            message = f"This report is not in the catalog. To add it, {HOW_TO_UNPACK}."
            units[file] = Unit(
                findings=[
                    Finding(FindingCode.UNREADABLE_METADATA, Severity.WARNING, message, file=file)
                ]
            )
    return Claims(PLATFORM, units, location=str(path.resolve()))


class _Parser:
    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._parameters = parameters
        self._models: dict[str, SemanticModel] = {}

    def model_content(self, item: Item) -> Content:
        model = self._model(item)
        return Content([model.model], findings=model.findings)

    def report_content(self, item: Item) -> Content:
        layout = read_layout(item.folder, item.texts())
        if isinstance(item.model, str):
            return report_content(
                item.key, item.name, layout, Link(tabular.MODEL, item.model), None
            )
        model = self._model(item.model)
        return report_content(item.key, item.name, layout, model.model.link, model)

    def _model(self, item: Item) -> SemanticModel:
        if item.key not in self._models:
            self._models[item.key] = SemanticModel(
                item.key, item.name, _definition(item), self._parameters
            )
        return self._models[item.key]


def _definition(item: Item) -> tabular.Model:
    texts = {item.folder + name: text for name, text in item.texts().items()}
    if tmdl := {name: text for name, text in texts.items() if name.lower().endswith(".tmdl")}:
        return read_tmdl(tmdl)
    if not texts:
        raise BadInput("it has neither .tmdl files nor model.bim", file=item.folder or item.place)
    [(file, text), *_] = texts.items()
    try:
        model = convert(json_object(text, file).get("model"), tabular.Model)
    except ValidationError as error:
        raise BadInput(f"its 'model' is not valid: {error}", file=file) from None
    model.file = file
    return model

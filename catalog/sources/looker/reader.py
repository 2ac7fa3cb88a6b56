"""Makes one unit of each model and of each file of dashboards, parsed only if its files change."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from catalog.model.claims import Claims, DeferredUnit, Unit
from catalog.model.errors import BadInput
from catalog.sources.bi.claims import deferred
from catalog.sources.bi.files import fingerprint
from catalog.sources.bi.model import Content
from catalog.sources.interface import Context
from catalog.sources.looker.dashboards import Dashboard, parse_dashboards, reports_of
from catalog.sources.looker.definitions import Definitions, model_name
from catalog.sources.looker.discovery import DASHBOARD, MANIFEST, MODEL
from catalog.sources.looker.explores import Explore
from catalog.sources.looker.files import Files
from catalog.sql.parse import known_dialect

_PLATFORM = "looker"


def read_projects(path: Path, dialect: str | None, context: Context) -> Claims:
    """Given one file, the rest of its project is read only for what that file needs."""
    dialect, whole = known_dialect(dialect), path.resolve()
    root = path
    if path.is_file():
        root = next((each for each in whole.parents if (each / MANIFEST).is_file()), whole.parent)
    files = Files(root)
    settings = fingerprint(context.version, dialect or "", repr(sorted(context.variables.items())))
    models = {each: files.may_include(each) for each in files.texts if _is(each, MODEL)}
    dashboards = [each for each in files.texts if _is(each, DASHBOARD)]
    units: dict[str, Unit | DeferredUnit] = {}
    for name, included in models.items():
        own = files.fingerprint(each for each in included if not _is(each, DASHBOARD))
        parse = partial(_model, files, name, dialect, context.variables)
        units[name] = deferred(_PLATFORM, settings + own, parse)
    for name in dashboards:
        model = next((model_name(each) for each in models if name in models[each]), None)
        others = dashboards if "extends" in files.texts[name] else []
        own = fingerprint(context.version, model or "", name, files.fingerprint([name, *others]))
        units[name] = deferred(_PLATFORM, own, partial(_dashboards, files, name, model, others))
    if path.is_file():
        units = {name: each for name, each in units.items() if root / name == whole}
    if not units:
        raise BadInput(f"no {MODEL} or {DASHBOARD} file is here", file=path)
    return Claims(_PLATFORM, units, location=str(whole))


def _is(name: str, ending: str) -> bool:
    return name.lower().endswith(ending)


def _model(files: Files, name: str, dialect: str | None, variables: Mapping[str, str]) -> Content:
    if not files.texts[name].strip():
        raise BadInput("the file is empty; restore it, or delete it", file=name)
    model = Definitions(files, name, dialect, variables)
    try:
        explores = [Explore(model, each).model() for each in model.explores()]
    except RecursionError:
        raise BadInput("its views are made from one another too deeply", file=name) from None
    return Content(explores, findings=model.findings)


def _dashboards(files: Files, name: str, model: str | None, others: list[str]) -> Content:
    def find(wanted: str) -> Dashboard | None:
        texts = ((files.texts[each], each) for each in (name, *others))
        found = (e for text, file in texts if wanted in text for e in parse_dashboards(text, file))
        return next((each for each in found if each.dashboard == wanted), None)

    own = [e for e in parse_dashboards(files.texts[name], name) if e.extension != "required"]
    return Content(reports=[e for each in own for e in reports_of(each, name, model, find)])

"""From Superset's assets to claims, with one unit for each."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import TypeVar

from catalog.model.claims import Claims, Unit
from catalog.model.errors import Refused
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.sources.bi.claims import unit_of
from catalog.sources.bi.model import Content
from catalog.sources.interface import Context
from catalog.sources.superset.assets import Asset, Chart, Dashboard, Database, Dataset
from catalog.sources.superset.charts import chart_report
from catalog.sources.superset.dashboards import dashboard_content
from catalog.sources.superset.datasets import DatasetModel
from catalog.sources.superset.export import read_exports
from catalog.sources.superset.settings import KIND, Settings

A = TypeVar("A", bound=Asset)


def read_superset(settings: Settings, context: Context) -> Claims:
    if settings.export:
        return Claims(KIND, dict(_units(read_exports(settings.export))), settings.location)
    from catalog.sources.superset.server import read_server

    snapshot = read_server(settings.superset)
    units = dict(_units(snapshot.assets))
    seen = sorted(units)
    if not snapshot.sees_all:
        if (unseen := set(context.state or ()) - set(seen)) and not settings.drop_unseen:
            raise Refused(
                f"The login to {settings.location} no longer sees {len(unseen)} of its datasets, "
                "charts and dashboards, and Superset may hide them from anyone but an Admin. If "
                "they were deleted, sync with --drop-unseen. Nothing was changed."
            )
        message = f"the login to {settings.location} is not an Admin, so may not see all its charts"
        finding = Finding(FindingCode.NOT_VISIBLE, Severity.WARNING, message)
        units["visibility"] = Unit(findings=[finding])
    return Claims(KIND, units, settings.location, state=seen)


def _units(assets: list[Asset]) -> Iterator[tuple[str, Unit]]:
    def of(kind: type[A]) -> dict[str, A]:
        return {str(each.uuid): each for each in assets if isinstance(each, kind)}

    databases, charts, tables = of(Database), of(Chart), of(Dataset)
    numbered_tables, numbered_charts = _by_number(tables.values()), _by_number(charts.values())
    datasets = {
        key: DatasetModel(each, databases.get(str(each.database_uuid)), numbered_tables)
        for key, each in tables.items()
    }
    for key, each in datasets.items():
        yield f"dataset/{key}", unit_of(KIND, Content([each.model]))
    for key, chart in charts.items():
        dataset = datasets.get(str(chart.dataset_uuid))
        report = chart_report(chart, dataset, numbered_charts)
        content = Content(reports=[report], context=[dataset.model] if dataset else [])
        yield f"chart/{key}", unit_of(KIND, content)
    for key, dashboard in of(Dashboard).items():
        yield f"dashboard/{key}", unit_of(KIND, dashboard_content(dashboard, charts, datasets))


def _by_number(assets: Collection[A]) -> dict[int, A]:
    """Exports from two servers may both use a number, which then names neither."""
    counts = Counter(each.number for each in assets)
    return {each.number: each for each in assets if each.number and counts[each.number] == 1}

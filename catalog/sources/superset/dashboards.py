"""A dashboard: its charts, and the fields that its own filters use.

Those are the dashboard's and not the charts', which work without them anywhere else.
"""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urljoin

from catalog.model.findings import Finding, FindingCode, Severity
from catalog.sources.bi.model import Content, Link, Report, Use
from catalog.sources.superset.assets import Chart, Dashboard, Json, item_of, listed, mapping
from catalog.sources.superset.datasets import DatasetModel
from catalog.sources.superset.form_data import FormData, as_filters, has_range

_FILTER_LISTS = ("native_filter_configuration", "chart_customization_config")


def dashboard_content(
    dashboard: Dashboard, charts: Mapping[str, Chart], datasets: Mapping[str, DatasetModel]
) -> Content:
    """`charts` and `datasets` are by UUID."""
    report = Report(**item_of(dashboard, dashboard.dashboard_title))
    if dashboard.url:
        names = filter(None, (dashboard.slug, dashboard.uuid))
        report.other_urls = [urljoin(dashboard.url, f"../{each}/") for each in names]
    layout, content = dashboard.position or {}, Content(reports=[report])
    for place in _places(layout, list(layout)):
        if (key := _uuid(place)) in charts:
            report.shows.append(Link("chart", key))
        else:
            name = place.get("sliceName") or place.get("chartId")
            message = f"the dashboard '{report.name}' has a place for the chart '{name}', which "
            message += "was deleted or is not in the export"
            code, severity = FindingCode.DANGLING_ID, Severity.WARNING
            content.findings.append(Finding(code, severity, message, file=dashboard.file))
    for key in _FILTER_LISTS:
        for each in map(mapping, listed(mapping(dashboard.metadata).get(key))):
            scope = mapping(each.get("scope"))
            places = _places(layout, listed(scope.get("rootPath")) or list(layout))
            excluded = listed(scope.get("excluded"))
            keys = (_uuid(place) for place in places if place.get("chartId") not in excluded)
            in_scope = [charts[key] for key in keys if key in charts]
            report.uses += as_filters(_filter_uses(each, in_scope, datasets))
    read = dict.fromkeys(each.of for each in report.uses)
    content.context = [datasets[each.key].model for each in read if isinstance(each, Link)]
    return content


def _filter_uses(
    settings: Json, charts: list[Chart], datasets: Mapping[str, DatasetModel]
) -> Iterator[Use]:
    names = []
    for target in map(mapping, listed(settings.get("targets"))):
        name = mapping(target.get("column")).get("name")
        names.append(name)
        if dataset := datasets.get(str(target.get("datasetUuid")).lower()):
            form = FormData(dataset)  # of the query that lists the filter's values
            yield from form.setting("columns", name)
            yield from form.setting("adhoc_filters", settings.get("adhoc_filters"))
            yield from form.setting("metrics", settings.get("sortMetric"))
            if has_range(settings.get("time_range")):
                yield from form.time_columns(settings)
    for chart in charts:
        if dataset := datasets.get(str(chart.dataset_uuid)):
            # A filter applies to the column of that name in whichever dataset has one.
            form, known = FormData(dataset), [e for e in names if str(e) in dataset.columns]
            if settings.get("filterType") == "filter_time":
                yield from form.time_columns(mapping(chart.params))
            yield from form.setting("columns", known)


def _places(layout: Json, tops: list[Any]) -> Iterator[Json]:
    """The charts in these parts of the layout, at any depth."""
    pending = list(dict.fromkeys(map(str, tops)))
    seen = set(pending)
    for key in pending:
        part = mapping(layout.get(key))
        if part.get("type") == "CHART":
            yield mapping(part.get("meta"))
        children = [each for each in map(str, listed(part.get("children"))) if each not in seen]
        seen.update(children)
        pending += children


def _uuid(place: Json) -> str:
    return str(place.get("uuid")).lower()

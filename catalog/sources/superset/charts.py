"""A chart, and the fields that it uses.

Superset draws a chart from its `params`. Its `query_context` is the query that they gave when it
was last saved in the editor: alerts run it, but it may be missing or out of date.
"""

from collections.abc import Iterable, Iterator, Mapping

from catalog.model.ids import fold
from catalog.sources.bi.logic import logic_of
from catalog.sources.bi.model import ROWS, Link, Report, Use
from catalog.sources.superset import controls
from catalog.sources.superset.assets import Chart, Json, item_of, listed, mapping
from catalog.sources.superset.datasets import DatasetModel
from catalog.sources.superset.form_data import FormData, as_filters, doubted, has_range

_ONLY_SAVED = "the chart's saved query names it, and its settings do not"
_DEFAULT_RANGE = "the chart has no time range, and Superset may give it one"
_TWO_AXES = "the chart has both a time column and an x-axis of time, and Superset plots one"
_LIMITS = ("time_range", "time_grain_sqla", "row_limit", "limit", "series_limit", "order_desc")


def chart_report(chart: Chart, dataset: DatasetModel | None, others: Mapping[int, Chart]) -> Report:
    """`others` are the charts by their ids, by which one chart names another as a layer."""
    report, params = Report(**item_of(chart, chart.slice_name)), mapping(chart.params)
    layers = [others.get(e) if isinstance(e, int) else None for e in _layers(chart, params)]
    report.shows = [Link("chart", str(e.uuid)) for e in layers if e and e is not chart]
    if chart.dataset_uuid:
        report.model = Link("dataset", str(chart.dataset_uuid))
    if dataset is None:
        report.opaque = "its dataset is not in the export, or was deleted"
        return report
    report.uses = [Use(ROWS), *_uses(chart, params, dataset)]
    viz_type = chart.viz_type or ""
    settings = (*controls.controls_of(viz_type, params)[0], *_LIMITS)
    report.logic = logic_of(viz_type, {key: params.get(key) for key in settings})
    if not params:
        report.opaque = "its settings are empty, or are not JSON"
    elif None in layers:
        report.opaque = "one of its layers is a chart that is not in the export"
    elif not (controls.is_known(viz_type) or _saved_queries(chart)):
        report.opaque = f"its type, '{viz_type}', is not one of Superset's own"
    return report


def _uses(chart: Chart, params: Json, dataset: DatasetModel) -> list[Use]:
    form, viz_type = FormData(dataset), chart.viz_type or ""
    own, others = controls.controls_of(viz_type, params)
    uses = [use for key in own for use in form.setting(key, params.get(key))]
    queries = _saved_queries(chart)
    saved = [use for each in queries for use in form.saved_query(each)]
    in_saved = _names(saved)
    is_current = bool(queries) and _names(form.existing(uses)) <= in_saved
    for key in others:
        found = form.existing(form.setting(key, params.get(key)))
        if is_current:
            uses += [each for each in found if _names([each]) <= in_saved]
        else:
            uses += doubted(found, f"'{key}' names it, but may be left from another type of chart")
    uses = _with_time(uses, viz_type, params, dataset, queries)
    named = _names(uses)
    unnamed = [each for each in form.existing(saved) if not _names([each]) <= named]
    return uses + doubted(unnamed, _ONLY_SAVED)


def _with_time(
    uses: list[Use], viz_type: str, params: Json, dataset: DatasetModel, queries: list[Json]
) -> list[Use]:
    """Adds the time column, where it is plotted or a range is set on it."""
    form = FormData(dataset)
    if not (params.get("granularity_sqla") or params.get("granularity")):
        return uses
    columns, axis = form.time_columns(params), params.get("x_axis")
    if has_range(params.get("time_range")) or params.get("since") or params.get("until"):
        uses = uses + as_filters(columns)
    elif not params.get("time_range"):
        uses = uses + doubted(as_filters(columns), _DEFAULT_RANGE)
    is_over_time = viz_type in controls.OVER_TIME and not axis
    if is_over_time or any(each.get("is_timeseries") for each in queries):
        return uses + columns[:1]
    on_axis = dataset.columns.get(str(axis)) if viz_type in controls.OVER_TIME else None
    if on_axis and on_axis.is_dttm and (plotted := form.setting("x_axis", axis)) != columns[:1]:
        rest = [each for each in uses if each not in plotted]
        return rest + doubted([*plotted, *columns[:1]], _TWO_AXES)
    return uses


def _saved_queries(chart: Chart) -> list[Json]:
    """None count if they were saved for another type of chart."""
    context = mapping(chart.query_context)
    if mapping(context.get("form_data")).get("viz_type", chart.viz_type) != chart.viz_type:
        return []
    return [mapping(each) for each in listed(context.get("queries"))]


def _layers(chart: Chart, params: Json) -> Iterator[object]:
    if chart.viz_type == "deck_multi":
        yield from listed(params.get("deck_slices"))
    for layer in map(mapping, listed(params.get("annotation_layers"))):
        if layer.get("sourceType") not in (None, "", "NATIVE"):
            yield layer.get("value")


def _names(uses: Iterable[Use]) -> set[tuple[object, str]]:
    return {(each.of, fold(each.name)) for each in uses}

"""Which settings of each type of chart name columns and metrics.

A chart keeps settings from the types that it had before, and from older releases.
"""

from catalog.sources.superset.assets import Json

_SERIES = "x_axis groupby metrics timeseries_limit_metric series_limit_metric tooltip_metrics"
_LINES = "groupby metrics timeseries_limit_metric"
_TOOLTIP = "tooltip_columns tooltip_metrics"
_DECK = "js_columns tooltip_contents"
_BY_TYPE = {
    "big_number": "x_axis metric",
    "big_number_total bullet pop_kpi": "metric",
    "box_plot": "columns groupby metrics series_limit_metric",
    "bubble bubble_v2": "series entity x y size orderby",
    "cal_heatmap": "metrics",
    "chord": "groupby columns metric",
    "country_map": "entity metric",
    "deck_arc": f"start_spatial end_spatial dimension {_DECK}",
    "deck_contour deck_grid deck_heatmap deck_hex deck_screengrid": f"spatial size {_DECK}",
    "deck_geojson": f"geojson {_DECK}",
    "deck_multi": "",
    "deck_path": f"line_column {_DECK}",
    "deck_polygon": f"line_column metric point_radius_fixed {_DECK}",
    "deck_scatter": f"spatial point_radius_fixed dimension {_DECK}",
    "dist_bar": f"columns {_LINES}",
    "echarts_area echarts_timeseries echarts_timeseries_bar echarts_timeseries_line": _SERIES,
    "echarts_timeseries_scatter echarts_timeseries_smooth echarts_timeseries_step": _SERIES,
    "funnel gauge_chart pie sankey treemap_v2": "groupby metric",
    "gantt_chart": f"start_time end_time y_axis series order_by_cols {_TOOLTIP}",
    "graph_chart": "source target source_category target_category metric",
    "heatmap": "all_columns_x all_columns_y metric",
    "heatmap_v2 waterfall": "x_axis groupby metric",
    "histogram": "all_columns_x groupby",
    "histogram_v2": "column groupby",
    "area bar compare horizon line paired_ttest partition radar rose treemap": _LINES,
    "mapbox": "all_columns_x all_columns_y groupby mapbox_label point_radius",
    "mixed_timeseries": f"{_SERIES} groupby_b metrics_b timeseries_limit_metric_b adhoc_filters_b",
    "para": "series metrics secondary_metric timeseries_limit_metric",
    "pivot_table": f"columns {_LINES}",
    "pivot_table_v2": "groupbyColumns groupbyRows metrics series_limit_metric",
    "sankey_v2": "source target metric",
    "sunburst": "groupby metric secondary_metric",
    "sunburst_v2": "columns metric secondary_metric",
    "time_pivot": "metric",
    "time_table": "groupby metrics",
    "tree_chart": "id parent name metric",
    "word_cloud": "series metric",
    "world_map": "entity metric secondary_metric",
}
_CONTROLS = {name: keys.split() for names, keys in _BY_TYPE.items() for name in names.split()}
_TABLES = ("table", "ag-grid-table", "handlebars")
_RAW = ["all_columns", "order_by_cols"]
_AGGREGATE = f"{_LINES} percent_metrics series_limit_metric".split()
_EVERY_CHART = ["adhoc_filters", "where", "having", "filters"]

KNOWN = {*_EVERY_CHART, *_RAW, *_AGGREGATE, "metric_2"}.union(*_CONTROLS.values())
METRICS = {"x", "y", "size", "orderby", "point_radius_fixed"} | {e for e in KNOWN if "metric" in e}
# These choose or order rows, and are not shown.
CONDITIONS = {*_EVERY_CHART, "adhoc_filters_b", "order_by_cols", "orderby"}
CONDITIONS |= {each for each in KNOWN if "limit_metric" in each}
# These plot over the time column, unless they have an `x_axis`.
OVER_TIME = {name for name, keys in _CONTROLS.items() if keys[:3] == _SERIES.split()[:3]}
OVER_TIME |= {"area", "bar", "big_number", "cal_heatmap", "compare", "horizon", "line"}
OVER_TIME |= {"paired_ttest", "rose", "time_pivot", "time_table"}


def controls_of(viz_type: str, params: Json) -> tuple[list[str], list[str]]:
    """The settings that this chart surely reads, and those that it may."""
    if viz_type in _TABLES:
        mode = params.get("query_mode") or ("raw" if params.get("all_columns") else "aggregate")
        own = [*(_RAW if mode == "raw" else _AGGREGATE), *_EVERY_CHART]
        return own, sorted(KNOWN.difference(own, _RAW, _AGGREGATE))
    own = [*_CONTROLS.get(viz_type, ()), *_EVERY_CHART]
    return own, sorted((KNOWN if is_known(viz_type) else params.keys()) - {*own, "viz_type"})


def is_known(viz_type: str) -> bool:
    return viz_type in _CONTROLS or viz_type in _TABLES

"""What the value of a chart's or a filter's setting uses: names, and ad hoc SQL."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from catalog.sources.bi.model import ROWS, Use
from catalog.sources.superset import controls
from catalog.sources.superset.assets import Json, listed, mapping
from catalog.sources.superset.datasets import DatasetModel
from catalog.sql.relation import Derivation, Reveals

_NO_RANGE = (None, "", "No filter", " : ")
_NOT_NAMES = ("__timestamp", "Auto")  # the time column, and a map's default radius
_SPATIAL = {
    "latlong": ("lonCol", "latCol"),
    "delimited": ("lonlatCol",),
    "geohash": ("geohashCol",),
}


class FormData:
    """Reads settings against one dataset."""

    def __init__(self, dataset: DatasetModel) -> None:
        self._dataset = dataset

    def setting(self, key: str, value: Any) -> list[Use]:
        uses = [use for each in listed(value) for use in self._value(key, each)]
        return as_filters(uses) if key in controls.CONDITIONS else uses

    def saved_query(self, query: Json) -> list[Use]:
        """One of the `queries` of a query context, without its time column."""
        extras = mapping(query.get("extras"))
        settings = query | {"where": extras.get("where"), "having": extras.get("having")}
        keys = ["columns", "groupby", "metrics", "series_limit_metric", "timeseries_limit_metric"]
        keys += ["filters", "where", "having"]
        uses = [use for key in keys for use in self.setting(key, settings.get(key))]
        # A text here may be the label of a metric.
        order = [each[0] for each in listed(query.get("orderby")) if isinstance(each, list)]
        return uses + self.existing(self.setting("orderby", order))

    def time_columns(self, params: Json) -> list[Use]:
        """What a time range is applied to."""
        if column := params.get("granularity_sqla") or params.get("granularity"):
            dataset, known = self._dataset.dataset, self._dataset.columns.get(str(column))
            if isinstance(column, str) and not (known and known.is_dttm):
                column = dataset.main_dttm_col
            also = dataset.main_dttm_col if dataset.always_filter_main_dttm else None
            return self.setting("columns", [column, also])
        filters = (mapping(each) for each in listed(params.get("adhoc_filters")))
        subjects = [each.get("subject") for each in filters if _is_time_range(each)]
        return self.setting("columns", subjects)

    def existing(self, uses: Iterable[Use]) -> list[Use]:
        """Without the names that the dataset lacks."""
        keys = {each.key for each in self._dataset.model.fields}
        return [each for each in uses if each.of != self._dataset.link or each.name in keys]

    def _value(self, key: str, value: Any) -> list[Use]:
        if isinstance(value, dict):
            return self._object(key, value)
        if key == "order_by_cols":  # `["name", false]`, as a list or as JSON
            with suppress(ValueError, RecursionError):
                value = json.loads(value) if isinstance(value, str) else value
            return [use for each in listed(value)[:1] for use in self._value("columns", each)]
        if not isinstance(value, str) or (value in _NOT_NAMES and not self._key(value)):
            return []
        if key in ("where", "having"):
            return self._sql(value)
        found = self._key(value, is_metric=key in controls.METRICS)
        return [Use(found or value, self._dataset.link)]

    def _object(self, key: str, value: Json) -> list[Use]:
        if value.get("aggregate") and value.get("expressionType") != "SQL":
            return list(self._simple_metric(value))
        if value.get("expressionType") != "SIMPLE" and (sql := value.get("sqlExpression")):
            is_column = key not in controls.METRICS and "clause" not in value
            if is_column and str(sql) in self._dataset.columns:
                return self._value("columns", sql)
            return self._sql(str(sql))
        if subject := value.get("subject") or value.get("col"):
            if _is_time_range(value) and not has_range(value.get("comparator", value.get("val"))):
                return []
            # Superset skips a filter on a column that the dataset lacks.
            return self.existing(self._value("columns", subject))
        kind = str(value.get("item_type") or value.get("type"))
        if kind == "metric":  # of a tooltip, a radius or an elevation
            return self.setting("metrics", value.get("metric_name") or value.get("value"))
        if key.endswith("spatial") and kind not in _SPATIAL:
            names = [value.get(each) for keys in _SPATIAL.values() for each in keys]
            return doubted(self.setting("columns", names), f"the type of '{key}' is not known")
        names = [value.get(each) for each in _SPATIAL.get(kind, ("column_name",))]
        return self.setting("columns", names)

    def _simple_metric(self, metric: Json) -> Iterator[Use]:
        name, function = mapping(metric.get("column")).get("column_name"), metric["aggregate"]
        reveals = Reveals.NOTHING if str(function).startswith("COUNT") else Reveals.VALUE
        for use in self.setting("columns", name):
            how, formula = Derivation.AGGREGATED, f"{function}({name})"
            yield replace(use, how=how, reveals=reveals, expression=formula)

    def _sql(self, sql: str) -> list[Use]:
        return [replace(each, expression=sql) for each in self._dataset.uses_of(sql)]

    def _key(self, name: str, *, is_metric: bool = False) -> str | None:
        keys = (self._dataset.key_of(name, is_metric=each) for each in (is_metric, not is_metric))
        return next(filter(None, keys), None)


def has_range(time_range: Any) -> bool:
    """Without one, the time column is not in the chart's SQL."""
    return time_range not in _NO_RANGE


def as_filters(uses: Iterable[Use]) -> list[Use]:
    return [e if e.name == ROWS else replace(e, how=Derivation.FILTERS) for e in uses]


def doubted(uses: Iterable[Use], reason: str) -> list[Use]:
    return [replace(each, doubt=each.doubt or reason) for each in uses]


def _is_time_range(condition: Json) -> bool:
    return (condition.get("operator") or condition.get("op")) == "TEMPORAL_RANGE"

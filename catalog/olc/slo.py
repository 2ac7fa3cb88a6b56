"""Service levels: the two ways of writing them, and the one shape in which a table has them."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator

from catalog.olc.block import Block, Many, deep_merge, spelled

T = TypeVar("T")

ALL_LAYERS = "_all"

Objectives = dict[str, dict[str, Any]]
"""An objective's name, such as `freshness`, with its settings. docs/contracts.md lists both."""

_MINUTES_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 1),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 60),
    **dict.fromkeys(("d", "day", "days"), 1440),
    **dict.fromkeys(("w", "week", "weeks"), 10080),
}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_AMOUNT = re.compile(rf"({_NUMBER}) ?([a-z]+) ?")
_ISO_DURATION = re.compile(rf"p((?:{_NUMBER}[wd])*)(?:t((?:{_NUMBER}[hms])+))?")
_SHARE = re.compile(r"(\d{1,3}(?:\.\d+)?) ?(%?)")


class Objective(Block):
    shorthand = "threshold"

    threshold: str | None = None
    field: str | None = None
    description: str | None = None


class RowCount(Block):
    min_rows: int | None = None
    max_rows: int | None = None
    check_field: str = "counts_good"
    skip_reprocess_days: int = 3
    description: str | None = None


class ServiceLevels(Block):
    """A contract's `service_levels:`."""

    freshness: Objective | None = None
    availability: Objective | None = None
    row_count: RowCount | None = None

    def objectives(self) -> Objectives:
        """A threshold that cannot be read is None, so that no inherited one takes its place."""
        found: Objectives = {}
        if fresh := self.freshness:
            found["freshness"] = _given(check_column=fresh.field, description=fresh.description)
            if fresh.threshold is not None:
                found["freshness"]["max_delay_minutes"] = minutes(fresh.threshold)
        if up := self.availability:
            found["availability"] = _given(check_column=up.field, description=up.description)
            if up.threshold is not None:
                found["availability"]["min_ratio"] = ratio(up.threshold)
        if self.row_count:
            found["row_count"] = _settings(self.row_count)
        return found


class Freshness(Block):
    max_delay_minutes: float | None = None
    check_column: str | None = None
    check_columns: Many[str] = ()
    max_source_delay_minutes: float | None = None
    source_check_columns: Many[str] = spelled(
        "source_check_columns", "source_check_column", default=()
    )
    warn_only: bool = False


class Anomaly(Block):
    enabled: bool | None = None
    lookback_runs: int | None = None
    min_ratio: float | None = None
    max_ratio: float | None = None
    method: str | None = None
    min_runs_before_enforcement: int | None = None


class Volume(RowCount):
    warn_only: bool = False
    anomaly: Anomaly | None = None
    anomaly_multiplier: float | None = None


class Ratios(Block):
    min_good_ratio: float | None = None
    max_quarantine_ratio: float | None = None


class QualityRatios(Ratios):
    by_severity: Mapping[str, Ratios] = {}


def by_layer(value: Any) -> Any:
    """Settings that stand under no layer are for every layer."""
    if not isinstance(value, dict):
        return value
    layers = {k: v for k, v in value.items() if isinstance(v, dict) and k not in _NESTED_SETTINGS}
    shared = {k: v for k, v in value.items() if k not in layers and v is not None}
    return {**layers, ALL_LAYERS: shared | layers.get(ALL_LAYERS, {})} if shared else layers


_NESTED_SETTINGS = ("anomaly", "by_severity", "schema_policy", "post_ingestion", "scd2")
ByLayer = Annotated[Mapping[str, T], BeforeValidator(by_layer)]


class Slo(Block):
    """A domain's or a system's `slo:`."""

    freshness: ByLayer[Freshness] | None = None
    row_count: ByLayer[Volume] | None = None
    quality: ByLayer[QualityRatios] | None = None
    availability: ByLayer[Mapping[str, Any]] | None = None
    completeness: ByLayer[Mapping[str, Any]] | None = None
    schedule: ByLayer[Mapping[str, Any]] | None = None

    def objectives(self, layer: str | None) -> Objectives:
        found: Objectives = {}
        for name in type(self).model_fields:
            layers = getattr(self, name) or {}
            for key in (ALL_LAYERS, layer):
                if key in layers:
                    found[name] = deep_merge(found.get(name, {}), _settings(layers[key]))
        if (threshold := found.get("availability", {}).pop("threshold", None)) is not None:
            found["availability"]["min_ratio"] = ratio(str(threshold))
        return found


def effective_slo(levels: Iterable[tuple[str, Objectives]]) -> Objectives:
    """Each setting from the nearest level that has it. The farthest level comes first.

    >>> effective_slo([
    ...     ("domain", {"row_count": {"min_rows": 1, "max_rows": 9}}),
    ...     ("contract", {"row_count": {"min_rows": 5}}),
    ... ])["row_count"]["levels"]
    {'min_rows': 'contract', 'max_rows': 'domain'}
    """
    effective: Objectives = {}
    for level, objectives in levels:
        for name, settings in objectives.items():
            if settings:
                here = {**settings, "level": level, "levels": dict.fromkeys(settings, level)}
                effective[name] = deep_merge(effective.get(name, {}), here)
    return effective


def minutes(duration: str) -> float | None:
    """The length of a duration, or None if it has no unit that we know.

    >>> [minutes(text) for text in ("6h", "1h 30m", "2 days", "PT45M", "6", "P1M")]
    [360.0, 90.0, 2880.0, 45.0, None, None]
    """
    text = duration.strip().lower()
    if iso := _ISO_DURATION.fullmatch(text):
        text = iso[1] + (iso[2] or "")
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text) or any(u not in _MINUTES_IN for _, u in amounts):
        return None
    return sum(float(number) * _MINUTES_IN[unit] for number, unit in amounts)


def ratio(share: str) -> float | None:
    """A share from 0 to 1. A number above 1 is a percentage.

    >>> [ratio(text) for text in ("0.99", "99.9", "1%", "high")]
    [0.99, 0.999, 0.01, None]
    """
    match = _SHARE.fullmatch(share.strip())
    if not match or (number := float(match[1])) > 100:
        return None
    return round(number / 100, 12) if match[2] or number > 1 else number


def _given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _settings(block: Block | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(block, Block):
        return block.model_dump(
            mode="json", exclude_unset=True, exclude=set(block.model_extra or ())
        )
    return dict(block)

"""Changes to the service levels that apply to a table, from whichever level they come."""

from collections.abc import Iterator
from typing import Any

from catalog.model.secrets import redact
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.pair import Pair, Setting, differences

_WHENCE = {"level", "levels"}
_LOOSER_WHEN_HIGHER = ("max_", "min_runs_before", "anomaly_multiplier", "expected_")


def slo_changes(pair: Pair) -> Iterator[Change]:
    for code, what, path in slo_differences(pair.old.slo, pair.new.slo):
        yield pair.of_setting(code, what, ("slo", *path), ("service_levels", path[0]))


def slo_differences(before: Any, after: Any) -> Iterator[tuple[ChangeCode, str, Setting]]:
    for path, old, new in differences(before, after):
        if _WHENCE.isdisjoint(path):
            what = f"{'.'.join(path)} was {_shown(old)}, is {_shown(new)}"
            yield _judged(path[-1], old, new), what, path


def _judged(setting: str, old: Any, new: Any) -> ChangeCode:
    if setting == "description":
        return ChangeCode.DESCRIPTION_CHANGED
    if (looser := _is_looser(setting, old, new)) is None:
        return ChangeCode.SLO_CHANGED
    return ChangeCode.SLO_LOOSENED if looser else ChangeCode.SLO_TIGHTENED


def _is_looser(setting: str, old: Any, new: Any) -> bool | None:
    """None for a setting that has no looser or tighter, such as the column to check."""
    if setting in ("warn_only", "enabled"):
        return None if bool(old) == bool(new) else bool(new) == (setting == "warn_only")
    is_limit = setting.startswith((*_LOOSER_WHEN_HIGHER, "min_"))
    if not (is_limit and all(isinstance(each, int | float | None) for each in (old, new))):
        return None
    if old is None or new is None:
        return new is None
    return bool(new > old) == setting.startswith(_LOOSER_WHEN_HIGHER)


def _shown(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "not set" if value is None else redact(str(value))

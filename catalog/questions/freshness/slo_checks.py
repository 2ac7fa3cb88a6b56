"""Judges each setting of one table's service levels by its runs. No I/O."""

import statistics
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from msgspec import Struct

from catalog.model import time
from catalog.model.props import Freshness
from catalog.model.runs import Outcome, Run
from catalog.questions.history.moments import readable
from catalog.questions.runs import RECENT, last_success

AVAILABILITY_DAYS = 30

_READING_ORDER = ("freshness", "row_count", "availability", "quality")
_LOAD_STAMP_PREFIX = "_lakelogic_"
_WARN_DELAY = "warn_delay_minutes"
_CLOCK_SKEW = timedelta(minutes=5)
_EMPTIED = ("dropped", "truncated")
_COUNTED = {
    "counts_good": ("rows_written", "wrote"),
    "counts_source": ("rows_read", "read"),
    "counts_total": ("rows_read", "read"),
    "counts_quarantined": ("rows_quarantined", "quarantined"),
}
_AVERAGES = {"median": statistics.median, "mean": statistics.mean, "average": statistics.mean}
_ANOMALY_DEFAULTS = {
    "method": "median",
    "lookback_runs": 14,
    "min_runs_before_enforcement": 5,
    "min_ratio": 0.5,
    "max_ratio": 2,
}
# These say how to judge, or where a setting came from, and promise nothing themselves.
_NO_OBJECTIVE = frozenset(
    {"level", "levels", "description", "warn_only", "check_field", "skip_reprocess_days"}
)
_COLUMN_SETTINGS = ("check_column", "check_columns", "source_check_columns")
_PRUNED = "were pruned, and do not count"


class SloState(StrEnum):
    """The worst first."""

    BREACHED = "breached"
    WARNING = "warning"  # missed, but declared `warn_only`
    UNKNOWN = "unknown"
    MET = "met"

    @property
    def missed(self) -> bool:
        return self in (SloState.BREACHED, SloState.WARNING)


class SloCheck(Struct, frozen=True):
    """One promise. `target` and `actual` are in the setting's unit: minutes, rows or a share."""

    objective: Annotated[str, "Such as `freshness`, `row_count` or `availability`."]
    setting: Annotated[str | None, "Such as `min_rows`; null for the whole objective."]
    state: Annotated[SloState, "How it stands."]
    message: Annotated[str, "What was seen, or why it is unknown."]
    level: Annotated[str | None, "Who set it: `contract`, `system` or `domain`."] = None
    target: Annotated[float | None, "The threshold, in minutes, rows or as a share."] = None
    actual: Annotated[float | None, "What was measured, in the same unit."] = None

    @property
    def reaches_the_cut(self) -> bool:
        return self.message.endswith(_PRUNED)


class _Verdict(NamedTuple):
    met: bool | None
    message: str
    actual: float | None = None


def checks_of(
    slo: Mapping[str, Any],
    runs: list[Run],
    now: str,
    measured: Freshness | None = None,
    pruned_before: str = "",
) -> list[SloCheck]:
    """`runs` are the table's recent ones, the latest first, less any that were pruned."""
    names = [
        *(name for name in _READING_ORDER if name in slo),
        *sorted(slo.keys() - _READING_ORDER),
    ]
    objectives = (_Objective(name, slo[name], runs, now, measured, pruned_before) for name in names)
    return [check for each in objectives for check in each.checks()]


def counts_runs(slo: Mapping[str, Any]) -> bool:
    """Whether it is judged by a series of runs, and not only by the last of some kind."""
    return "availability" in slo or any(each.get("anomaly") for each in slo.values())


def duration(minutes: float) -> str:
    """
    >>> [duration(each) for each in (0.5, 45, 90, 1440, 4000)]
    ['30 s', '45 min', '1.5 h', '24 h', '2.8 days']
    """
    if minutes < 1:
        return f"{minutes * 60:.0f} s"
    unit, size = ("min", 1) if minutes < 60 else ("h", 60) if minutes < 2880 else ("days", 1440)
    return f"{round(minutes / size, 1):,g} {unit}"


class _Objective:
    def __init__(
        self,
        name: str,
        settings: Mapping[str, Any],
        runs: list[Run],
        now: str,
        measured: Freshness | None,
        pruned_before: str,
    ) -> None:
        self._name = name
        self._settings = settings
        self._runs = runs
        self._now = time.parse(now)
        # The runs that outlive a cut are no fair sample.
        self._series = [run for run in runs if run.finished_at >= pruned_before]
        self._pruned_before = pruned_before if len(self._series) < len(runs) else ""
        self._success = last_success(runs)
        judges: dict[str, dict[str, Callable[[float], _Verdict]]] = {
            "freshness": {"max_delay_minutes": self._delay, _WARN_DELAY: self._delay},
            "row_count": {"min_rows": self._min_rows, "max_rows": self._max_rows},
            "availability": {"min_ratio": self._availability},
            "quality": {"min_good_ratio": self._good, "max_quarantine_ratio": self._quarantined},
        }
        self._judges = judges.get(name, {})
        ran_since = (
            measured and self._success and self._success.finished_at > measured["checked_at"]
        )
        self._measured = measured if name == "freshness" and not ran_since else None

    def checks(self) -> Iterator[SloCheck]:
        if not self._judges:
            yield self._check(None, _Verdict(None, f"{self._name} is not evaluated"))
            return
        judged = (
            (each, self._verdict(each)) for each in self._settings if each not in _NO_OBJECTIVE
        )
        checks = [self._check(setting, verdict) for setting, verdict in judged if verdict]
        yield from checks or [self._check(None, _Verdict(None, "no threshold is set"))]

    def _check(self, setting: str | None, verdict: _Verdict) -> SloCheck:
        only_warns = self._settings.get("warn_only") or setting == _WARN_DELAY
        missed = SloState.WARNING if only_warns else SloState.BREACHED
        state = {True: SloState.MET, False: missed, None: SloState.UNKNOWN}[verdict.met]
        level = self._settings.get("levels", {}).get(setting, self._settings.get("level"))
        target = _number(self._settings.get(setting or ""))
        return SloCheck(self._name, setting, state, verdict.message, level, target, verdict.actual)

    def _verdict(self, setting: str) -> _Verdict | None:
        value = self._settings[setting]
        if setting in self._judges:
            if (target := _number(value)) is None or ("ratio" in setting and target > 1):
                return _Verdict(None, f"the threshold for {setting} cannot be read")
            if self._measured:
                return self._measured_delay(self._measured, target)
            if not self._runs:
                return _Verdict(None, "no run is recorded")
            return self._judges[setting](target)
        if not value and value != 0:
            return None
        if setting == "anomaly" and isinstance(value, Mapping):
            return None if value.get("enabled") is False else self._anomaly(value)
        if setting in _COLUMN_SETTINGS:
            return self._in_columns([value] if isinstance(value, str) else value)
        return _Verdict(None, f"{setting} is not evaluated: runs do not record it")

    def _in_columns(self, columns: list[str]) -> _Verdict | None:
        """A load stamp holds the time of a run, so the runs can be used in its place."""
        is_freshness = self._name == "freshness"
        if unread := [c for c in columns if not (is_freshness and _is_load_stamp(c))]:
            return _Verdict(None, f"runs do not record the values in {', '.join(unread)}")
        return None

    def _delay(self, limit: float) -> _Verdict:
        allowed = f"the limit is {duration(limit)}"
        for run in (each for each in self._runs if each.outcome is not Outcome.FAILED):
            only, at = run.details.get("only"), readable(run.finished_at)
            if run.outcome is Outcome.RUNNING:
                if run is self._runs[0] and run.finished_at > run.started_at:
                    age = self._minutes_since(run)  # Silence is no breach: some send no heartbeat.
                    streaming = f"a stream is writing it, last heard from at {at}; {allowed}"
                    return _Verdict(age <= limit or None, streaming, age)
                if not any(each.outcome is Outcome.SUCCEEDED for each in self._runs):
                    return _Verdict(None, f"a stream was writing it at {at}; {allowed}")
                continue
            if only in _EMPTIED:
                return _Verdict(False, f"{only} at {at}, and not loaded since")
            if run.rows_written != 0 and not only:
                if time.parse(run.finished_at) > self._now + _CLOCK_SKEW:
                    return _Verdict(None, f"its last load is dated {at}, which is in the future")
                age = self._minutes_since(run)
                when = f"last loaded {duration(age)} ago, at {at}"
                return _Verdict(age <= limit, f"{when}; {allowed}", age)
        if len(self._runs) < RECENT:
            return _Verdict(False, f"no run has ever loaded a row; {allowed}")
        age = self._minutes_since(self._runs[-1])
        message = f"the last {RECENT} runs, over {duration(age)}, loaded no row; {allowed}"
        return _Verdict(False if age > limit else None, message)

    def _measured_delay(self, measured: Freshness, limit: float) -> _Verdict:
        """Loads after the check are unknown, so only the check itself can show a breach."""
        checked = readable(measured["checked_at"])
        if not (loaded := measured.get("loaded_at")):
            return _Verdict(None, f"its freshness could not be checked at {checked}")
        then, now = (
            (moment - time.parse(loaded)) / timedelta(minutes=1)
            for moment in (time.parse(measured["checked_at"]), self._now)
        )
        seen = f"last loaded at {readable(loaded)}, when checked at {checked}"
        message = f"{seen}; the limit is {duration(limit)}"
        if then <= limit < now:
            return _Verdict(None, f"{message}, and it has not been checked since")
        return _Verdict(then <= limit, message, then if then > limit else now)

    def _min_rows(self, least: float) -> _Verdict:
        _, seen, rows = unknown = self._last_count()
        if rows is None:
            return unknown
        return _Verdict(rows >= least, f"{seen}; the least allowed is {least:,.0f}", rows)

    def _max_rows(self, most: float) -> _Verdict:
        _, seen, rows = unknown = self._last_count()
        if rows is None:
            return unknown
        return _Verdict(rows <= most, f"{seen}; the most allowed is {most:,.0f}", rows)

    def _anomaly(self, given: Mapping[str, Any]) -> _Verdict:
        rule: dict[str, Any] = _ANOMALY_DEFAULTS | {k: v for k, v in given.items() if v is not None}
        if (average := _AVERAGES.get(rule["method"])) is None:
            return _Verdict(None, f"the anomaly method '{rule['method']}' is not evaluated")
        _, seen, rows = unknown = self._last_count()
        if rows is None:
            return unknown
        counts = [self._count(run) for run in self._series if run.outcome is Outcome.SUCCEEDED]
        earlier = [count for count in counts[1:] if count is not None]
        needed, wanted = max(1, rule["min_runs_before_enforcement"]), max(1, rule["lookback_runs"])
        cut = self._cut(len(earlier) < max(needed, wanted))
        if len(earlier) < needed:
            return _Verdict(None, f"anomalies need {needed} earlier runs, not {len(earlier)}{cut}")
        usual = average(earlier[:wanted])
        low, high = usual * rule["min_ratio"], usual * rule["max_ratio"]
        message = f"{seen}; earlier runs make {low:,.0f} to {high:,.0f} usual{cut}"
        return _Verdict(low <= rows <= high, message, rows)

    def _availability(self, least: float) -> _Verdict:
        since = time.stamp(self._now - timedelta(days=AVAILABILITY_DAYS))
        ended = (run for run in self._series if run.outcome is not Outcome.RUNNING)
        outcomes = [run.outcome for run in ended if run.finished_at >= since]
        cut = self._cut(since < self._pruned_before)
        if not outcomes:
            period = "since the cut" if cut else f"in the last {AVAILABILITY_DAYS} days"
            return _Verdict(None, f"no run has ended {period}{cut}")
        good = outcomes.count(Outcome.SUCCEEDED)
        share = good / len(outcomes)
        seen = f"{good} of {len(outcomes)} recent runs succeeded ({_percent(share)})"
        message = f"{seen}; the least allowed is {_percent(least)}{cut}"
        return _Verdict(share >= least, message, share)

    def _cut(self, is_reached: bool) -> str:
        if not (is_reached and self._pruned_before):
            return ""
        return f"; runs before {readable(self._pruned_before)} {_PRUNED}"

    def _good(self, least: float) -> _Verdict:
        _, seen, bad = unknown = self._quarantined_share()
        if bad is None:
            return unknown
        good = round(1 - bad, 12)
        return _Verdict(good >= least, f"{seen}; at least {_percent(least)} must pass", good)

    def _quarantined(self, most: float) -> _Verdict:
        _, seen, bad = unknown = self._quarantined_share()
        if bad is None:
            return unknown
        return _Verdict(bad <= most, f"{seen}; the most allowed is {_percent(most)}", bad)

    def _last_count(self) -> _Verdict:
        """A measurement that is still to be judged, or why there is none."""
        if self._field not in _COUNTED:
            return _Verdict(None, f"runs do not record the check_field '{self._field}'")
        if self._success is None:
            return self._no_success()
        if (rows := self._count(self._success)) is None:
            return _Verdict(None, "the last good run did not count its rows")
        noun = "row" if rows == 1 else "rows"
        return _Verdict(None, f"the last good run {_COUNTED[self._field][1]} {rows:,} {noun}", rows)

    def _quarantined_share(self) -> _Verdict:
        if (run := self._success) is None:
            return self._no_success()
        if run.rows_read is None or run.rows_quarantined is None:
            return _Verdict(None, "the last good run did not count its quarantined rows")
        if not (rows := run.rows_read + run.details.get("rows_added", 0)):
            return _Verdict(None, "the last good run read no rows")
        share = run.rows_quarantined / rows
        seen = f"the last good run quarantined {run.rows_quarantined:,} of {rows:,} rows"
        return _Verdict(None, f"{seen} ({_percent(share)})", share)

    def _no_success(self) -> _Verdict:
        return _Verdict(None, "no recent run succeeded" if self._runs else "no run is recorded")

    @property
    def _field(self) -> str:
        return self._settings.get("check_field") or "counts_good"

    def _count(self, run: Run) -> int | None:
        count: int | None = getattr(run, _COUNTED[self._field][0])
        return count

    def _minutes_since(self, run: Run) -> float:
        return max(0, (self._now - time.parse(run.finished_at)) / timedelta(minutes=1))


def _is_load_stamp(column: str) -> bool:
    return column.startswith(_LOAD_STAMP_PREFIX)


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if value >= 0 else None


def _percent(share: float) -> str:
    return f"{round(share * 100, 3 if share > 0.99 else 2):g}%"

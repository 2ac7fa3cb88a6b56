"""What dbt's commands found: runs, the results of tests, and the freshness of sources.

Each command writes over the file of the one before, so the last results are kept in the state.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, cast

from catalog.model.props import DataTest, Freshness, Props
from catalog.model.runs import Outcome, Run
from catalog.model.secrets import redact
from catalog.sources.dbt.manifest import Resource
from catalog.sources.dbt.project import Project
from catalog.sources.dbt.target import Result, Results, Target, moment

TESTS = ("test", "unit_test")

# `compile` and `docs generate` also report "success" for every model.
_BUILDS_OR_TESTS = ("build", "run", "seed", "snapshot", "clone", "test", "retry")
_OUTCOMES = {
    "success": Outcome.SUCCEEDED,
    "error": Outcome.FAILED,
    "partial success": Outcome.FAILED,
}
_STATUSES = {"pass": "passed", "warn": "warned", "fail": "failed", "error": "error"}
_MINUTES = {"minute": 1, "hour": 60, "day": 1440}
_LIMITS = {"error_after": "max_delay_minutes", "warn_after": "warn_delay_minutes"}


class Observed:
    def __init__(self, target: Target, project: Project, state: Mapping[str, Any]) -> None:
        self._project = project
        self._ran = target.run_results or Results([])
        self._command = (self._ran.args or {}).get("which")
        self._tests_of: defaultdict[str, list[Resource]] = defaultdict(list)
        for test in (each for each in project.resources.values() if each.kind in TESTS):
            for table in [test.attached_node] if test.attached_node else test.parents:
                self._tests_of[table].append(test)
        self._results = self._test_results(state.get("tests", {}))
        self._freshness = self._measured(target.freshness, state.get("freshness", {}))

    @property
    def state(self) -> dict[str, Any]:
        return {"tests": self._results, "freshness": self._freshness}

    def props(self, table: Resource) -> Props:
        props = Props()
        if tests := self._tests_of.get(table.unique_id):
            props["tests"] = [self._described(each) for each in tests]
        if limits := dict(_limits(table)):
            props["slo"] = {"freshness": limits}
        if measured := self._freshness.get(table.unique_id):
            props["freshness"] = measured
        return props

    def runs(self) -> Iterator[Run]:
        if self._command not in _BUILDS_OR_TESTS:
            return
        for result in self._ran.results:
            table, outcome = self._project.tables.get(result.unique_id), result.status
            if table is None or table.ephemeral or outcome not in _OUTCOMES:
                continue
            if result.relation_name not in (None, table.relation_name):  # of another environment
                continue
            if times := self._times(result):
                built, invocation = outcome == "success", self._ran.metadata.invocation_id
                yield Run(
                    invocation or times[0],
                    self._project.claims[table.unique_id].id,
                    _OUTCOMES[outcome],
                    times[0],
                    times[-1],
                    pipeline_run_id=invocation,
                    rows_written=_rows(result, table) if built else None,
                    error=None if built else redact(str(result.message or outcome)),
                    details={"command": f"dbt {self._command}"},
                )

    def _times(self, result: Result) -> list[str]:
        steps = (
            moment(at) for each in result.timing for at in (each.started_at, each.completed_at)
        )
        written = moment(self._ran.metadata.generated_at)
        return sorted(filter(None, steps)) or ([written] if written else [])

    def _test_results(self, earlier: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """A result keeps the time at which it was first seen, so that a rerun makes no revision."""
        known = {key: each for key, each in earlier.items() if key in self._project.resources}
        for result in self._ran.results if self._command in (None, *_BUILDS_OR_TESTS) else ():
            test, status = self._project.resources.get(result.unique_id), result.status
            if test is None or test.kind not in TESTS or status not in _STATUSES:
                continue
            last, at = known.get(test.unique_id, {}), max(self._times(result), default=None)
            if at and at < last.get("at", ""):
                continue
            since = last.get("since") if last.get("status") == _STATUSES[status] else at
            found = {"status": _STATUSES[status], "since": since, "failures": result.failures}
            known[test.unique_id] = {key: it for key, it in (found | {"at": at}).items() if it}
        return known

    def _described(self, test: Resource) -> DataTest:
        about = {"name": test.name, "column": test.column_name and redact(test.column_name)}
        about |= self._results.get(test.unique_id, {})
        return cast(DataTest, {key: it for key, it in about.items() if it and key != "at"})

    def _measured(self, file: Results | None, earlier: Mapping[str, Any]) -> dict[str, Freshness]:
        known = dict(earlier)
        for result in file.results if file else ():
            checked = moment(result.snapshotted_at or (file and file.metadata.generated_at) or None)
            if checked and checked >= known.get(result.unique_id, {}).get("checked_at", ""):
                loaded = moment(result.max_loaded_at)
                found = {"loaded_at": loaded} if loaded else {}
                known[result.unique_id] = found | {"checked_at": checked}
        return {key: each for key, each in known.items() if key in self._project.tables}


def _limits(source: Resource) -> Iterator[tuple[str, float]]:
    for name, setting in _LIMITS.items():
        limit = getattr(source.freshness, name, None)
        if limit and limit.count is not None and limit.period in _MINUTES:
            yield setting, limit.count * _MINUTES[limit.period]


def _rows(result: Result, table: Resource) -> int | None:
    """A view has none to count, and Snowflake counts the one line of its reply to a CREATE."""
    reply = result.adapter_response or {}
    rows = reply.get("rows_affected")
    is_view = "view" in ((table.config and table.config.materialized) or "")
    if not isinstance(rows, int) or rows < 0 or is_view or reply.get("_message") == "SUCCESS 1":
        return None
    return rows

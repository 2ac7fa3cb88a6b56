"""The units of a job that its new events change.

So an event costs what it touches, however many tables its job has written.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from catalog.model.claims import DeferredUnit, Unit
from catalog.model.runs import Outcome
from catalog.sources.interface import Context
from catalog.sources.openlineage.events import Dataset
from catalog.sources.openlineage.job_state import NO_OUTPUT, JobState, OutputState, RunSummary
from catalog.sources.openlineage.records import JobRecords
from catalog.sources.openlineage.runs import runs_unit
from catalog.sources.openlineage.statements import digest, overlaid
from catalog.sources.openlineage.structure import (
    is_consumer,
    job_unit,
    owners_of,
    rename_unit,
    statement_unit,
    table_unit,
)
from catalog.sources.openlineage.tables import Rules, table_claim

RUNS_UNIT = "runs "  # and the digest of the table's key


class _Recipe(NamedTuple):
    """Equal ones give equal units, while what is common to a job's units stays the same."""

    build: Callable[..., Unit]
    arguments: tuple[object, ...]


def changed_units(
    state: JobState, records: JobRecords, context: Context
) -> tuple[dict[str, DeferredUnit], set[str]]:
    """The new units, and the names of the stored ones that go. `state` notes what is claimed."""
    recipes = _Recipes(state, records, context.namespaces)
    settings = state.derivation, state.host, context.spellings
    common = digest([settings, state.job, owners_of(state), is_consumer(state)])
    own = recipes.of_job()
    claimed = {name: digest([state.host, each.arguments]) for name, each in own.items()}
    if common == state.common:
        before, after = recipes.of_changed_outputs()
        stored = before.keys() | state.claimed.keys()
    else:
        before, after = {}, recipes.of_outputs(records.all_outputs(), state.unnamed)
        stored = set(records.unit_names())
        state.claimed.pop("job", None)
    same = {name for name, each in after.items() if before.get(name) == each}
    same.update(name for name, each in claimed.items() if state.claimed.get(name) == each)
    state.common, state.claimed = common, claimed
    units = {
        name: DeferredUnit("", partial(build, *arguments))
        for name, (build, arguments) in (own | after).items()
        if name not in same
    }
    return units, stored - same


class _Recipes:
    def __init__(self, state: JobState, records: JobRecords, rules: Rules) -> None:
        self._state = state
        self._records = records
        self._rules = rules

    def of_job(self) -> dict[str, _Recipe]:
        """A sync may revise a stored rename, which is therefore not given again without cause."""
        state, records = self._state, self._records
        latest = state.leading or (state.unnamed and state.unnamed.best)
        inputs = records.statement(latest.statement).inputs.values() if latest else ()
        reads = [table_claim(each, self._rules).id for each in inputs]
        dropped = {part for parts in state.dropped.values() for part in parts}
        if last := state.last_run[1]:
            dropped.update(records.statement(records.run(last).statement).dropped)
        recipes = {"job": _Recipe(self._job, (reads, sorted(dropped), state.said))}
        for name, each in state.renames.items():
            recipes[f"rename {name}"] = _Recipe(_itself, (rename_unit(each, self._rules),))
        return recipes

    def of_changed_outputs(self) -> tuple[dict[str, _Recipe], dict[str, _Recipe]]:
        """Before and after this write. A statement's unit is whole if it differs."""
        records, unnamed = self._records, self._state.unnamed
        old = {table: each for table, each in records.displaced.items() if each}
        was_unnamed = records.displaced.get(NO_OUTPUT, unnamed)
        if _failure(was_unnamed) != _failure(unnamed):
            now = records.all_outputs()
        else:
            now = records.outputs(records.displaced)
            was, counted = _counted(old), _counted(now)
            for statement in (e for e in was.keys() | counted.keys() if was[e] != counted[e]):
                now |= records.outputs(records.statement(statement).outputs)
        then = {table: each for table, each in now.items() if table not in records.displaced} | old
        return self.of_outputs(then, was_unnamed), self.of_outputs(now, unnamed)

    def of_outputs(
        self, outputs: Mapping[str, OutputState], unnamed: OutputState | None
    ) -> dict[str, _Recipe]:
        written = {table: each for table, each in sorted(outputs.items()) if table != NO_OUTPUT}
        recipes = {}
        for table, output in written.items():
            statements, name = _describing(output), digest(table)
            last = _last(output, _failure(unnamed))
            recipes[f"table {name}"] = _Recipe(self._table, (table, statements))
            recipes[RUNS_UNIT + name] = _Recipe(self._runs, (table, statements, output, last))
        counted = _counted(outputs if is_consumer(self._state) else written)
        for statement, settled in sorted(counted.items()):
            recipes[f"statement {statement}"] = _Recipe(self._edges, (statement, settled))
        return recipes

    def _job(self, reads: list[str], dropped: list[str], _facets: object) -> Unit:
        return job_unit(self._records.job, self._state, reads, dropped)

    def _table(self, table: str, statements: list[str]) -> Unit:
        whole = all(self._records.statement(each).has_whole_schemas for each in statements)
        described = self._described(table, statements)
        return table_unit(self._records.job, self._state, described, whole, self._rules)

    def _runs(
        self, table: str, statements: list[str], output: OutputState, last: RunSummary | None
    ) -> Unit:
        described = self._described(table, statements)
        return runs_unit(self._records, described, output, last, self._rules)

    def _edges(self, name: str, settled: dict[str, bool]) -> Unit:
        statement, flows = self._records.statement(name), self._records.flows(name)
        return statement_unit(self._state.job, statement, flows, settled, self._rules)

    def _described(self, table: str, statements: list[str]) -> Dataset:
        return overlaid(self._records.statement(each).outputs[table] for each in statements)[table]


def _itself(unit: Unit) -> Unit:
    return unit


def _counted(outputs: Mapping[str, OutputState]) -> defaultdict[str, dict[str, bool]]:
    """A statement → the tables whose lineage it gives → whether that is settled."""
    counted: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for table, output in outputs.items():
        for run in output.statements:
            counted[run.statement][table] = run.settled
    return counted


def _describing(output: OutputState) -> list[str]:
    """The statements that describe a table, the most authoritative last."""
    runs = [*output.statements, *filter(None, [output.success])]
    if len(statements := {run.statement for run in runs}) == 1:  # as for most tables
        return list(statements)
    runs.sort(key=lambda run: (run.settled, run.active_at, run.run), reverse=True)
    return list(dict.fromkeys(run.statement for run in runs))[::-1]


def _failure(unnamed: OutputState | None) -> RunSummary | None:
    """A failure seldom names its outputs, and then bears on all that the job writes."""
    latest = unnamed.latest if unnamed else None
    return latest if latest and latest.outcome is Outcome.FAILED else None


def _last(output: OutputState, failure: RunSummary | None) -> RunSummary | None:
    runs = filter(None, [output.latest, failure])
    return max(runs, key=lambda run: (run.outcome_at, run.run), default=None)

"""A job's claims, in units that are built only when their fingerprint changes.

So an event costs what it touches, however many tables its job has written.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import json

from catalog.model.claims import DeferredUnit, Unit
from catalog.model.runs import Outcome
from catalog.sources.namespaces import NamespaceRule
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
from catalog.sources.openlineage.tables import table_claim

RUNS_UNIT = "runs "  # and the digest of the table's key


def units_of(
    state: JobState, records: JobRecords, rules: Sequence[NamespaceRule], derivation: str
) -> dict[str, Unit | DeferredUnit]:
    """`derivation` changes when the code or the rules do."""

    def described(key: str, statements: list[str]) -> Dataset:
        return overlaid(records.statement(each).outputs[key] for each in statements)[key]

    def table(key: str, statements: list[str]) -> Unit:
        whole = all(records.statement(each).has_whole_schemas for each in statements)
        return table_unit(records.job, state, described(key, statements), whole, rules)

    def runs(key: str, statements: list[str], output: OutputState, last: RunSummary | None) -> Unit:
        return runs_unit(records, described(key, statements), output, last, rules)

    def edges(statement: str, settled: dict[str, bool]) -> Unit:
        return statement_unit(state.job, records.statement(statement), settled, rules)

    common = digest([derivation, state.job, owners_of(state)])

    def deferred(build: Callable[..., Unit], *arguments: object) -> DeferredUnit:
        return DeferredUnit(common + json.encode(arguments).decode(), partial(build, *arguments))

    reads = [table_claim(each, rules).id for each in _latest_inputs(state, records)]
    job = job_unit(records.job, state, reads, _dropped(state, records))
    units: dict[str, Unit | DeferredUnit] = {"job": job}
    for key, output in state.written.items():
        statements, name = _describing(output), digest(key)
        units[f"table {name}"] = deferred(table, key, statements)
        units[RUNS_UNIT + name] = deferred(runs, key, statements, output, _last(state, output))
    for name, renaming in state.renames.items():
        units[f"rename {name}"] = rename_unit(renaming, rules)
    counted: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for key, output in (state.outputs if is_consumer(state) else state.written).items():
        for run in output.statements:
            counted[run.statement][key] = run.settled
    for statement, settled in sorted(counted.items()):
        units[f"statement {statement}"] = deferred(edges, statement, settled)
    return units


def _latest_inputs(state: JobState, records: JobRecords) -> list[Dataset]:
    outputs = (state.written or state.outputs).values()
    latest = max(outputs, key=lambda output: output.best.rank, default=None)
    return list(records.statement(latest.best.statement).inputs.values()) if latest else []


def _describing(output: OutputState) -> list[str]:
    """The statements that describe a table, the most authoritative last."""
    runs = [*output.statements, *filter(None, [output.success])]
    if len(statements := {run.statement for run in runs}) == 1:  # as for most tables
        return list(statements)
    runs.sort(key=lambda run: (run.settled, run.active_at, run.run), reverse=True)
    return list(dict.fromkeys(run.statement for run in runs))[::-1]


def _last(state: JobState, output: OutputState) -> RunSummary | None:
    """A failure seldom names its outputs, and then bears on all that the job writes."""
    unnamed = state.outputs[NO_OUTPUT].latest if NO_OUTPUT in state.outputs else None
    runs = [output.latest, unnamed if unnamed and unnamed.outcome is Outcome.FAILED else None]
    return max(filter(None, runs), key=lambda run: (run.outcome_at, run.run), default=None)


def _dropped(state: JobState, records: JobRecords) -> set[str]:
    """What could not be read of the last run, or of one whose lineage is still current."""
    current = [run for output in state.written.values() for run in output.statements]
    current += filter(None, (output.success for output in state.written.values()))
    dropped = {part for run in current for part in run.dropped}
    if last := state.last_run[1]:
        dropped.update(records.statement(records.run(last).statement).dropped)
    return dropped

"""What upstream may have made a number wrong."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from catalog.graph.view import View
from catalog.model.graph import Node
from catalog.model.runs import Outcome, Run
from catalog.questions.freshness.marks import marks_on
from catalog.questions.freshness.outdated import missed_inputs, outdated_by
from catalog.questions.freshness.slo_checks import SloCheck
from catalog.questions.history.entries import Entry
from catalog.questions.history.moments import readable
from catalog.questions.runs import last_success, writing_jobs


class Cause(StrEnum):
    """The likeliest first: what someone has seen to be wrong, before what only might be."""

    MARK = "mark"
    ALTERED_FILE = "altered_file"
    FAILED_RUN = "failed_run"
    FAILED_TEST = "failed_test"
    OUTDATED_INPUT = "outdated_input"
    LATE_RUN = "late_run"
    FAILED_RULE = "failed_rule"
    SLO_BREACH = "slo_breach"
    CONTRACT_CHANGE = "contract_change"


_NOT_PASSED = {"failed": "failed", "warned": "warned", "error": "could not be run"}


class Clue(NamedTuple):
    cause: Cause
    node: str
    message: str
    at: str | None = None


def marks(view: View, node_ids: Collection[str]) -> Iterator[Clue]:
    for node_id, found in marks_on(view, node_ids).items():
        for mark in found:
            bad = f", as bad since {readable(mark.since)}" if mark.since else ""
            message = f"{mark.by} marked it stale at {readable(mark.at)}{bad}: {mark.reason}"
            yield Clue(Cause.MARK, node_id, message, mark.since or mark.at)


def altered_files(nodes: Iterable[Node]) -> Iterator[Clue]:
    for node in nodes:
        check = node.props.get("verification", {})
        if check.get("status") == "altered":
            message = f"its kept copy no longer had its hash at {readable(check['at'])}"
            yield Clue(Cause.ALTERED_FILE, node.id, message, check["at"])


def failed_runs(view: View, runs: Mapping[str, list[Run]]) -> Iterator[Clue]:
    """The failures that no later run of the same job has recovered from."""
    for job, _, table in writing_jobs(view, runs.keys()):
        failed = _last_failures(run for run in runs[table] if run.job == job)
        if failed and failed[0] not in _last_failures(runs[table]):
            last = failed[0]
            error = f": {last.error}" if last.error else ""
            message = f"{job}, which also writes it, last failed at {readable(last.finished_at)}"
            yield Clue(Cause.FAILED_RUN, table, message + error, last.finished_at)
    for table, recent in runs.items():
        if failed := _last_failures(recent):
            last, good = failed[0], last_success(recent)
            which = "last run failed" if len(failed) == 1 else f"last {len(failed)} runs failed"
            kept = f", so it still holds the rows of {readable(good.finished_at)}" if good else ""
            error = f": {last.error}" if last.error else ""
            message = f"its {which} at {readable(last.finished_at)}{kept}{error}"
            yield Clue(Cause.FAILED_RUN, table, message, last.finished_at)


def _last_failures(runs: Iterable[Run]) -> list[Run]:
    return list(takewhile(lambda run: run.outcome is Outcome.FAILED, runs))


def failed_rules(runs: Mapping[str, list[Run]]) -> Iterator[Clue]:
    for table, recent in runs.items():
        if run := last_success(recent):
            for rule in run.details.get("dataset_rules", ()):
                if not rule["passed"]:
                    message = f"its rows were written although the rule {rule['name']} failed"
                    yield Clue(Cause.FAILED_RULE, table, message, run.finished_at)


def failed_tests(nodes: Iterable[Node]) -> Iterator[Clue]:
    for node in nodes:
        for test in node.props.get("tests", ()):
            if outcome := _NOT_PASSED.get(test.get("status", "")):
                rows = f" (failing rows: {test['failures']:,})" if test.get("failures") else ""
                when = f" at {readable(test['since'])}" if "since" in test else ""
                message = f"its test {test['name']} {outcome}{when}{rows}, and has not passed since"
                yield Clue(Cause.FAILED_TEST, node.id, message, test.get("since"))


def outdated_inputs(view: View, start: Node, above: Collection[Node]) -> Iterator[Clue]:
    """Blames the table that missed a change, since that is the one to run again."""
    changes = outdated_by(view, [start.id])[start.id]
    missed = list(missed_inputs(view, above)) if changes else []
    for change in changes:
        changed = f"changed at {readable(change.changed_at)}"
        if change.is_of_contract:
            message = f"it has not been rebuilt since its contract {changed}"
            yield Clue(Cause.OUTDATED_INPUT, change.table, message, change.changed_at)
            continue
        source = view.node(change.table)
        behind = [table for table, cause in missed if cause == change]
        for table in behind:
            message = f"it has not been run since its input {source.name} {changed}"
            yield Clue(Cause.OUTDATED_INPUT, table, message, change.changed_at)
        if not behind:
            message = f"its content {changed}, after an insight was drawn from it"
            yield Clue(Cause.OUTDATED_INPUT, change.table, message, change.changed_at)


def missed_slos(checks: Mapping[str, list[SloCheck]]) -> Iterator[Clue]:
    for table, found in checks.items():
        for check in found:
            if check.state.missed:
                cause = Cause.LATE_RUN if check.objective == "freshness" else Cause.SLO_BREACH
                yield Clue(cause, table, check.message)


def contract_changes(entries: Iterable[Entry]) -> Iterator[Clue]:
    for entry in entries:
        if entry.node and (revision := entry.revision):
            commit = f", commit {revision.git_commit[:12]}" if revision.git_commit else ""
            synced = f"synced from {revision.source} at {readable(entry.at)}{commit}"
            yield Clue(Cause.CONTRACT_CHANGE, entry.node, f"{entry.message} ({synced})", entry.at)

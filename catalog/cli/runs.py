"""A pipeline run: its progress as it goes, and its summary as text and as JSON."""

import sys
from typing import Self

from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from catalog.cli.console import console, counted, say, text
from catalog.operations.shapes import Shape, as_json, fields
from catalog.pipeline.execution import Watcher
from catalog.pipeline.names import shown
from catalog.pipeline.plan import Plan, PlanStep
from catalog.pipeline.report import RunReport, Status, StepResult
from ingest_jobs.entries import Counts

_STYLES = {
    Status.BUILT: "green",
    Status.UP_TO_DATE: "dim",
    Status.OUTDATED: "yellow",
    Status.FAILED: "bold red",
    Status.REFUSED: "red",
    Status.SKIPPED: "yellow",
}


class LiveProgress(Watcher):
    """A line for each step as it finishes and, on a terminal, a spinner for each that runs."""

    def __init__(self, *, stderr: bool) -> None:
        self._console = console(stderr=stderr)
        self._spinners = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not (sys.stderr if stderr else sys.stdout).isatty(),
        )
        self._running: dict[str, TaskID] = {}
        self._done = self._total = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._spinners.disable:
            self._spinners.stop()

    def planned(self, plan: Plan) -> None:
        self._total = len(plan.steps)
        for gap in plan.gaps:
            self._console.print(text(("warning: ", "yellow"), gap.message))
        self._spinners.start()

    def started(self, step: PlanStep) -> None:
        name = text(shown(step.id)).plain
        self._running[step.id] = self._spinners.add_task(name, total=None)

    def finished(self, result: StepResult) -> None:
        if result.step.id in self._running:
            self._spinners.remove_task(self._running.pop(result.step.id))
        self._done += 1
        place = f"[{self._done:>{len(str(self._total))}}/{self._total}] "
        status = (f"{result.status:<10} ", _STYLES[result.status])
        detail = f": {result.detail}" if result.detail else ""
        self._console.print(text((place, "dim"), status, shown(result.step.id), detail))
        if run := result.run:
            for rule, rows in run.counts.by_rule.items():
                self._console.print(text((f"    {rule}: {counted(rows, 'row')}", "dim")))
            for warning in run.warnings:
                self._console.print(text(("    warning: ", "yellow"), warning))


def print_summary(report: RunReport) -> None:
    say("\n", (f"Pipeline run {report.pipeline_run_id}: {report.headline}.", "bold"))
    if report.tally[Status.BUILT]:
        say(f"Rows: {report.rows}.")
    for result in report.results:
        if result.status in (Status.FAILED, Status.REFUSED):
            label = (f"{result.status}: ", _STYLES[result.status])
            say(label, f"{shown(result.step.id)}: {result.detail}")
            for each in report.results:
                if result.step.id in each.blocked_by:
                    say(f"  skipped because of it: {shown(each.step.id)}")
    if report.tally[Status.FAILED]:
        say("What failed is as it was. Run the same command again to resume.")


def report_shape(report: RunReport) -> Shape:
    return {
        "pipelineRunId": report.pipeline_run_id,
        "ok": report.ok,
        "counts": report.tally,
        **_rows_shape(report.rows),
        "steps": [_result_shape(result) for result in report.results],
        "gaps": as_json(report.plan.gaps),
    }


def _result_shape(result: StepResult) -> Shape:
    shape: Shape = {
        "id": result.step.id,
        "name": result.step.name,
        "status": result.status,
        "message": result.detail or None,
        "blockedBy": result.blocked_by,
        "seconds": round(result.seconds, 3),
    }
    if (run := result.run) is None:
        return shape
    return shape | {
        "runId": run.run_id,
        "changed": run.changed,
        **_rows_shape(run.counts),
        "rowsRemovedBy": run.counts.by_rule,
        "rowsInTable": run.entry and run.entry.rows_in_table,
        "quarantine": run.quarantine and str(run.quarantine),
        "failedDatasetRules": run.failed_dataset_rules,
        "warnings": run.warnings,
    }


def _rows_shape(counts: Counts) -> Shape:
    return {f"rows{way.title()}": n for way, n in fields(counts).items() if isinstance(n, int)}

"""What became of each step of a pipeline run."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from catalog.pipeline.names import shown
from catalog.pipeline.plan import Plan, PlanStep
from ingest_jobs.contracts.options import RunResult
from ingest_jobs.entries import Counts

_ROW_COUNTS = [name for name in Counts.__struct_fields__ if name != "by_rule"]


class Status(StrEnum):
    BUILT = "built"
    UP_TO_DATE = "up-to-date"
    OUTDATED = "outdated"  # nothing is new, but an earlier contract made some of its rows
    FAILED = "failed"
    REFUSED = "refused"  # the contract uses something that we do not implement
    SKIPPED = "skipped"  # something upstream failed or was refused


@dataclass(frozen=True)
class StepResult:
    step: PlanStep
    status: Status
    blocked_by: tuple[str, ...] = ()  # the failed or refused steps, however far upstream
    message: str | None = None
    run: RunResult | None = None
    seconds: float = 0.0

    @property
    def ok(self) -> bool:
        return self.status in (Status.BUILT, Status.UP_TO_DATE, Status.OUTDATED)

    @property
    def blocks_with(self) -> tuple[str, ...]:
        """The steps to blame if this one's children cannot run."""
        return () if self.ok else self.blocked_by or (self.step.id,)

    @property
    def detail(self) -> str:
        if self.blocked_by:
            return f"it needs {' and '.join(map(shown, self.blocked_by))}"
        if self.message or not self.run:
            return self.message or ""
        reason = self.run.entry and self.run.entry.details.get("recomputed")
        return str(self.run.counts) + (f" (recomputed, since {reason})" if reason else "")


@dataclass(frozen=True)
class RunReport:
    pipeline_run_id: str
    plan: Plan
    results: list[StepResult]

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.results)

    @property
    def tally(self) -> dict[Status, int]:
        counted = Counter(each.status for each in self.results)
        return {s: counted[s] for s in Status if counted[s] or s is not Status.OUTDATED}

    @property
    def rows(self) -> Counts:
        """The sum over the contracts that were built."""
        counts = [each.run.counts for each in self.results if each.run]
        totals = {name: sum(getattr(each, name) for each in counts) for name in _ROW_COUNTS}
        return Counts(**totals, by_rule={})

    @property
    def headline(self) -> str:
        parts = (f"{n} {status.replace('-', ' ')}" for status, n in self.tally.items() if n)
        return ", ".join(parts) or "nothing to run"

    def __str__(self) -> str:
        troubles = (
            f"{shown(each.step.id)} {each.status}: {each.detail}"
            for each in self.results
            if not each.ok
        )
        return "\n".join([self.headline, *troubles])

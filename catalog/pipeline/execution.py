"""Carries out a plan: each step starts as soon as its own parents have finished."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from catalog.pipeline.plan import Plan, PlanStep
from catalog.pipeline.report import Status, StepResult


class Watcher:
    """Progress callbacks for a run, always called on the thread that started it."""

    def planned(self, plan: Plan) -> None: ...

    def started(self, step: PlanStep) -> None: ...

    def finished(self, result: StepResult) -> None: ...


def execute(
    plan: Plan, work: Callable[[PlanStep], StepResult], jobs: int, watcher: Watcher
) -> list[StepResult]:
    """The result of every step, in the plan's order. A failure skips only its descendants.

    No more than `jobs` steps are ever handed to threads, so an interrupt starts no other.
    """
    parents = plan.parents()
    chain_below = _chain_lengths(plan, parents)
    order = TopologicalSorter(parents)
    order.prepare()
    results: dict[str, StepResult] = {}
    ready: list[tuple[int, str]] = []  # the head of the longest chain goes first
    running: set[Future[StepResult]] = set()

    def settle(result: StepResult) -> None:
        results[result.step.id] = result
        order.done(result.step.id)
        watcher.finished(result)

    watcher.planned(plan)
    with ThreadPoolExecutor(jobs, thread_name_prefix="contract") as pool:
        while order.is_active():
            while free := order.get_ready():
                for each in sorted(free):
                    causes = {cause for p in parents[each] for cause in results[p].blocks_with}
                    if causes:
                        settle(StepResult(plan.steps[each], Status.SKIPPED, tuple(sorted(causes))))
                    else:
                        heappush(ready, (-chain_below[each], each))
            while ready and len(running) < jobs:
                step = plan.steps[heappop(ready)[1]]
                watcher.started(step)
                running.add(pool.submit(work, step))
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                settle(future.result())
    return [results[each] for each in plan.steps]


def _chain_lengths(plan: Plan, parents: dict[str, list[str]]) -> dict[str, int]:
    lengths = dict.fromkeys(plan.steps, 1)
    for step in reversed(plan.steps):
        for parent in parents[step]:
            lengths[parent] = max(lengths[parent], lengths[step] + 1)
    return lengths

"""Group commit: the writes that arrive during one commit share the next. No timer is involved."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, TypeVar

from catalog.model.errors import BadInput, Forbidden, LimitExceeded, Refused
from catalog.store.caching import caching
from catalog.store.contents import batches
from catalog.store.overlay import Overlay
from catalog.store.protocol import Reader, Store, Write

T = TypeVar("T")
Plan = Callable[[Reader], tuple[Write, T]]

LARGEST_GROUP = 64  # bounds how long other writers wait
REFUSALS = (BadInput, Forbidden, LimitExceeded, Refused)  # of one write, and not of the store


class GroupCommit(Generic[T]):
    """Commits plans in the order of their arrival, each planned on what the earlier ones wrote.

    `prefetch` reads in a few round trips what a group's plans are likely to ask for.
    """

    def __init__(self, store: Store, prefetch: Callable[[Reader, Sequence[Any]], None]) -> None:
        self._store = store
        self._prefetch = prefetch
        self._waiting: deque[tuple[Plan[T], Future[T]]] = deque()
        self._thread = ThreadPoolExecutor(1)

    def submit(self, plans: Sequence[Plan[T]]) -> list[Future[T]]:
        """Queues them for the committing thread, which settles their futures in order."""
        futures = [Future[T]() for _ in plans]
        for each in futures:
            each.set_running_or_notify_cancel()  # A caller that gives up cannot take one back.
        self._waiting.extend(zip(plans, futures, strict=True))
        self._thread.submit(self._commit_waiting)
        return futures

    def commit(self, plans: Sequence[Plan[T]]) -> Iterator[T]:
        """In this thread. It stops after a group in which one has failed."""
        for group in batches(((plan, Future[T]()) for plan in plans), LARGEST_GROUP):
            self._settle(group)
            yield from (future.result() for _, future in group)

    def _commit_waiting(self) -> None:
        while size := min(len(self._waiting), LARGEST_GROUP):
            self._settle([self._waiting.popleft() for _ in range(size)])

    def _settle(self, group: list[tuple[Plan[T], Future[T]]]) -> None:
        outcomes: Sequence[T | Exception]
        try:
            outcomes = self._store.write(partial(self._plan_all, [plan for plan, _ in group]))
        except Exception as error:
            # Unless the store is down, one plan may be the cause, and must not fail the others.
            if len(group) > 1 and self._store_answers():
                for each in group:
                    self._settle([each])
                return
            outcomes = [error] * len(group)
        for (_, future), outcome in zip(group, outcomes, strict=True):
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)

    def _plan_all(self, plans: list[Plan[T]], stored: Reader) -> tuple[Write, list[T | Exception]]:
        stored = caching(stored)
        self._prefetch(stored, plans)
        if len(plans) == 1:
            write, result = plans[0](stored)
            return write, [result]
        pending, outcomes = Overlay(stored, Write()), list[T | Exception]()
        for plan in plans:
            try:
                write, result = plan(pending)
            except REFUSALS as refusal:
                outcomes.append(refusal)
            else:
                pending.add(write)
                outcomes.append(result)
        return pending.net_write(), outcomes

    def _store_answers(self) -> bool:
        try:
            return self._store.read(lambda _: True)
        except Exception:
            return False

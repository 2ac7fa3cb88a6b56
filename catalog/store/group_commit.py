"""Group commit: the writes that arrive during one commit share the next. No timer is involved."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Condition
from typing import Any, Generic, TypeVar

from catalog.model.errors import BadInput, Forbidden, LimitExceeded, Refused
from catalog.store.caching import caching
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
        self._turn = Condition()
        self._committing = False

    def commit(self, plans: Sequence[Plan[T]]) -> list[Future[T]]:
        """Returns each plan's result or error, once all are committed or have failed."""
        futures = [Future[T]() for _ in plans]
        with self._turn:
            self._waiting += zip(plans, futures, strict=True)
        while futures and (group := self._lead_unless_done(futures[-1])):
            try:
                self._settle(group)
            finally:
                for _, future in group:
                    future.cancel()  # If this thread was interrupted, nobody may wait for ever.
                with self._turn:
                    self._committing = False
                    self._turn.notify_all()
        return futures

    def _lead_unless_done(self, last: Future[T]) -> list[tuple[Plan[T], Future[T]]]:
        with self._turn:
            self._turn.wait_for(lambda: last.done() or not self._committing)
            if last.done():
                return []
            self._committing = True
            return [self._waiting.popleft() for _ in range(min(len(self._waiting), LARGEST_GROUP))]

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

"""Builds many deferred units on all cores. Parsing is most of a large first sync."""

import gc
import multiprocessing
import os
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

from msgspec import json

from catalog.model.claims import DeferredUnit

_MOST_WORKERS = 8
_CHUNK = 50

_units: Sequence[DeferredUnit] = ()  # in a worker


def built_ahead(units: Sequence[DeferredUnit]) -> Generator[bytes | None, None, None]:
    """Each unit as JSON, in order. The caller builds those that are None or missing."""
    # A unit's builder is a closure, so workers are forked, which is safe only with one thread.
    if sys.platform != "linux" or threading.active_count() > 1:
        return
    if (workers := min(len(os.sched_getaffinity(0)), _MOST_WORKERS)) < 2:
        return
    with suppress(BrokenProcessPool, OSError):
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _adopt, (units,))
        try:
            yield from pool.map(_build, range(len(units)), chunksize=_CHUNK)
        finally:
            pool.shutdown(cancel_futures=True)


def _adopt(units: Sequence[DeferredUnit]) -> None:
    global _units
    _units = units
    # Syntax trees are cycles. Collected young, their memory is reused while it is in the cache.
    gc.freeze()
    gc.set_threshold(5_000, 20, 100)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _build(number: int) -> bytes | None:
    try:
        return json.encode(_units[number].build())
    except Exception:  # The caller will meet the same error, with its type and place intact.
        return None

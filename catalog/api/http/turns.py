"""Admission control: a few questions run at once, and the others wait in the order of arrival.

Python runs one thread at a time, so more at once finish no sooner. They only take longer each,
which starves the threads that write, and on Neo4j lets a commit overtake every one of them.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

AT_ONCE = 3
TURN_SECONDS = 0.25
_THREADS = 40


class Turns:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS)
        self._free = asyncio.Semaphore(AT_ONCE)
        self._running: set[asyncio.Future[Any]] = set()

    async def run(self, work: Callable[[], T]) -> T:
        """Work that outlasts its turn goes on, but no longer holds back the next in line."""
        async with self._free:
            result = asyncio.get_running_loop().run_in_executor(self._threads, work)
            self._running.add(result)
            result.add_done_callback(self._running.discard)
            # Turns lengthen as work piles up, or else all work would be slow for being in the pile.
            overdue = max(len(self._running) - AT_ONCE, 0)
            await asyncio.wait([result], timeout=TURN_SECONDS * (1 + overdue))
        return await result

"""Admission control: a few questions run at once, and the others wait in the order of arrival.

Python runs one thread at a time, so more at once finish no sooner. They only take longer each,
which starves the threads that write, and on Neo4j lets a commit overtake every one of them.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

AT_ONCE = 3
TURN_SECONDS = 0.25
_THREADS = 40


class Turns:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS)
        self._free = asyncio.Semaphore(AT_ONCE)

    async def run(self, work: Callable[[], T]) -> T:
        """Work that outlasts its turn goes on, but no longer holds back the next in line."""
        await self._free.acquire()
        loop = asyncio.get_running_loop()
        overdue = loop.call_later(TURN_SECONDS, lambda: release())

        def release() -> None:
            if not overdue.cancelled():
                overdue.cancel()
                self._free.release()

        try:
            return await loop.run_in_executor(self._threads, work)
        finally:
            release()

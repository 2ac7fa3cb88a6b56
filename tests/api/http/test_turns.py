import asyncio
from threading import Barrier
from time import sleep

from catalog.api.http import turns


def all_at_once(works):
    async def run():
        queue = turns.Turns()
        return await asyncio.gather(*map(queue.run, works))

    return asyncio.run(run())


def test_only_a_few_questions_run_at_once(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 60)
    running = []

    def work():
        running.append(None)
        sleep(0.005)
        seen = len(running)
        running.pop()
        return seen

    assert max(all_at_once([work] * 20)) <= turns.AT_ONCE


def test_slow_questions_do_not_hold_back_the_others(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0.01)
    everyone = Barrier(3 * turns.AT_ONCE, timeout=30)
    assert len(set(all_at_once([everyone.wait] * everyone.parties))) == everyone.parties

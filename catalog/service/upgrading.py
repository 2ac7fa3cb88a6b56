"""Upgrades a catalog that another release stored, when it is first used."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import cast

from catalog.service.environment import is_remote
from catalog.store.protocol import Store
from catalog.store.upkeep import Upkeep

ProgressBar = Callable[[], AbstractContextManager[Callable[[str, int, int], None]]]
"""Opens a progress display: a callback that takes the task, the amount done and the total."""


def upgrade_when_outdated(store: Store, progress_bar: ProgressBar | None) -> None:
    """A store checks its versions in every transaction, so a current one pays nothing for this."""
    if is_remote(store):
        return
    local = cast(Upkeep, store)

    def run() -> None:
        from catalog.sync.upgrade import upgrade

        with progress_bar() if progress_bar else nullcontext(lambda *_: None) as progress:
            upgrade(local, progress)

    local.when_outdated = run

"""What backup, restore and `lineage doctor` need of a store, beyond questions and syncs."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar, runtime_checkable

from msgspec import Struct

from catalog.model.errors import Unsupported
from catalog.store.protocol import Reader, State, Store, Write

T = TypeVar("T")


class Condition(Struct, frozen=True):
    """What a store is, and what is wrong with it below the level of the graph."""

    product: str
    version: str
    oldest_supported: str
    where: str
    format: int
    missing_indexes: list[str]
    damage: list[str] = []


@runtime_checkable
class Upkeep(Protocol):
    def read_once(self, question: Callable[[Reader], T]) -> T:
        """Answer a long question from one state, asking it once. Writers may have to wait."""

    def replace(self, contents: Callable[[Reader], Iterable[Write]], state: State) -> None:
        """In one transaction, put these writes in the place of all that is stored.

        `contents` sees what is about to go, and may refuse; the writes are then drawn one by one.
        """

    def condition(self, *, deep: bool = False) -> Condition:
        """With `deep`, a store that can check its own files does."""


def upkeep(store: Store) -> Upkeep:
    if not isinstance(store, Upkeep):
        raise Unsupported("This needs the store itself. Run it on the server, without LINEAGE_URL.")
    return store

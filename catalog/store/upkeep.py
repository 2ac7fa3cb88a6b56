"""What backup, restore, upgrades and `lineage doctor` need of a store, beyond questions."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from msgspec import Struct

from catalog.model.errors import IncompatibleFormat, Unavailable, Unsupported
from catalog.store.encoding import Decoder
from catalog.store.protocol import FORMAT, LINKER, Reader, State, Store, Write

T = TypeVar("T")


class Versions(NamedTuple):
    """The format that a catalog is stored in, and the linker that built its graph."""

    format: int
    linker: int  # 0 in format 1, which did not record it


CURRENT_VERSIONS = Versions(FORMAT, LINKER)


class Rewrite(Struct, frozen=True):
    """Writes that change a catalog in place, and what it is afterwards."""

    writes: Iterable[Write]
    versions: Versions
    state: State


class Outdated(Unavailable):
    """A catalog that must be migrated or rebuilt before it can be used."""

    def __init__(self, where: str, found: Versions) -> None:
        super().__init__(
            f"{where} has format {found.format} and linker {found.linker}, and this release has "
            f"{FORMAT} and {LINKER}. Is another release of lineage-catalog using it?"
        )


def check_versions(where: str, found: Versions, *, or_older: bool = False) -> None:
    if found.format > FORMAT:
        raise IncompatibleFormat(where, found.format, FORMAT)
    if found != CURRENT_VERSIONS and not or_older:
        raise Outdated(where, found)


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
    when_outdated: Callable[[], None]
    """Called when the store finds a catalog of other versions. It then looks once more."""

    def read_once(self, question: Callable[[Reader], T]) -> T:
        """Answer a long question from one state, with no retry. Writers may have to wait."""

    def rewrite(
        self, plan: Callable[[Versions, Callable[[Decoder], Reader]], Rewrite | None]
    ) -> None:
        """In one transaction, change a catalog of this or any older format in place.

        `plan` gets the stored versions, and opens a reader with the decoder that fits them. Its
        writes are drawn one by one, and the reader sees those already drawn.
        """

    def replace(self, contents: Callable[[Reader], Rewrite]) -> None:
        """In one transaction, put these writes in the place of all that is stored.

        `contents` sees what is about to go, and may refuse; the writes are then drawn one by one.
        """

    def condition(self, *, deep: bool = False) -> Condition:
        """With `deep`, a store that can check its own files does."""


def upkeep(store: Store) -> Upkeep:
    if not isinstance(store, Upkeep):
        raise Unsupported("This needs the store itself. Run it on the server, without LINEAGE_URL.")
    return store

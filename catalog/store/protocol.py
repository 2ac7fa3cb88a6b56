"""What a store must do. Every read takes a batch, so round trips do not grow with an answer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol, TypeVar, runtime_checkable

from msgspec import Struct

from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind

T = TypeVar("T")

# The layout of both stores and of their records. An older one is migrated: see sync/format_1.py.
FORMAT = 2
# The rules by which claims are linked. Raise it when the same claims would give another graph or
# summary: a catalog that other rules have linked is rebuilt from its claims when it is opened.
LINKER = 2

Where = Mapping[str, Sequence[str | bool]]
"""A property's name → the values that it may have. Every entry must hold."""

EVERY: Where = {}


class State(Struct, frozen=True):
    """Which catalog a reader sees, and at which point."""

    catalog: str
    revision: int  # counts syncs that changed the graph or its findings
    commit: int  # counts all writes, marks and health included


class Matches(Struct, frozen=True):
    total: int
    ids: list[str]


class LooseEnds(Struct, frozen=True):
    placeholders: list[str]
    tables: list[str]  # declared, but no data leads on from them


class Prefetch(Struct, frozen=True):
    """What an answer is likely to want of its walk. It changes the cost, and never the answer."""

    names: int = 0  # of this many of the nearest nodes
    loose_ends: bool = False
    paths: bool = False  # the edges by which the walk arrives at those nodes
    leaving: tuple[EdgeKind, ...] = ()  # their edges of these kinds


class Survey(Struct, frozen=True):
    depths: dict[str, int]
    names: dict[str, str]
    loose_ends: LooseEnds | None  # the start included; None unless asked for


class Write(Struct):
    """All that one transaction does."""

    added_nodes: list[Node] = []
    changed_nodes: list[Node] = []
    removed_nodes: list[str] = []
    added_edges: list[Edge] = []
    changed_edges: list[Edge] = []
    removed_edges: list[Link] = []
    records: dict[str, str | None] = {}  # None removes the record
    revision: int | None = None  # the new revision, if this makes one
    counted: bool = True  # False: only records that no cached answer depends on; `State` stays
    search_texts: dict[str, str] = {}  # of its nodes, by id, where the store has them already


class Reader(Protocol):
    """One state of the catalog. Results are in no order unless a method names one."""

    @property
    def state(self) -> State: ...

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        """Those of the nodes that exist."""

    def ids(self, kind: NodeKind) -> list[str]:
        """Every node of a kind."""

    def count(self, kind: NodeKind, where: Where = EVERY) -> int:
        """How many nodes of a kind match. The store reads none of them out."""

    def find(
        self, kind: NodeKind, where: Where = EVERY, after: str = "", limit: int | None = None
    ) -> list[str]:
        """The nodes of a kind that match, in the order of their ids, from beyond `after` on."""

    def named(self, name: str) -> list[str]:
        """The nodes with this name, in any letter case."""

    def having(self, ids: Collection[str], where: Where) -> list[str]:
        """Those of the nodes whose properties, or `placeholder`, match."""

    def links(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Link]:
        """The edges that lead on from these nodes, without their evidence."""

    def edges(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Edge]:
        """The edges that lead on from these nodes."""

    def edges_at(self, links: Collection[Link]) -> dict[Link, Edge]:
        """Those of the edges that exist."""

    def dead_ends(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[str]:
        """Those of the nodes from which no such edge leads on."""

    def walk(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> dict[str, dict[str, int]]:
        """For each start, the distance to every other node that these flow edges reach."""

    def search(self, text: str, kinds: Sequence[NodeKind], offset: int, limit: int) -> Matches:
        """Nodes with every word, in the order of `search.Query.ranked`."""

    def mentioning(self, kind: NodeKind, word: str, in_name: bool, limit: int) -> list[str]:
        """The first nodes by id that have a word as a part of their name, or else outside it."""

    def records(self, keys: Collection[str]) -> dict[str, str]:
        """Those of the records that exist."""

    def scan(
        self, low: str, high: str, limit: int | None = None, reverse: bool = False
    ) -> list[tuple[str, str]]:
        """The records with `low <= key < high`, in the order of their keys."""


@runtime_checkable
class SavesRoundTrips(Protocol):
    """A reader for which a round trip costs as much as reading hundreds of nodes."""

    def survey(self, start: str, direction: Direction, prefetch: Prefetch) -> Survey:
        """A walk along all table-level edges, with more about what it meets."""

    def scan_each(self, ranges: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """`scan` of several ranges that do not overlap."""


class Store(Protocol):
    def read(self, question: Callable[[Reader], T], timeout: float | None = None) -> T:
        """Answer from one state. The question may be retried."""

    def write(self, plan: Callable[[Reader], tuple[Write, T]]) -> T:
        """Commit all that `plan` returns, with its summary, or nothing. Writers are serialized."""

    def close(self) -> None: ...

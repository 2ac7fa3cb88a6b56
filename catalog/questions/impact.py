"""Impact and origins: the same walk, along the edges or against them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from enum import StrEnum
from functools import cached_property, partial
from typing import Annotated, Self

from msgspec import Struct

from catalog.graph.ambiguity import with_candidates, with_doubts
from catalog.graph.refs import find
from catalog.graph.subgraph import holders_of, is_column, is_dataset, is_table
from catalog.graph.view import View
from catalog.graph.walks import Walk, stored_walk
from catalog.model import ids
from catalog.model.errors import BadInput, UnknownValue
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_DATA_FLOW, TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.model.usage import Use
from catalog.questions.loads import Timing, load_timing
from catalog.store.bfs import links_beyond
from catalog.store.collections import USAGE
from catalog.store.protocol import Where

_INTO_READERS = TABLE_DATA_FLOW - {EdgeKind.FEEDS}
_USUAL_LAYERS = ("bronze", "silver", "gold")


class Order(StrEnum):
    """How hits are sorted: the nearest first, or the most used in query history first."""

    DEPTH = "depth"
    USAGE = "usage"


class Filter(Struct, frozen=True):
    """Which hits to list. The walk goes on through those that are left out.

    A column is in its table's domain and layer. A consumer, analysis, insight or page is in those
    of every table that it reads, directly or through others of its like.
    """

    kinds: Annotated[tuple[NodeKind, ...], "Only nodes of these kinds."] = ()
    domains: Annotated[tuple[str, ...], "Only these domains' tables, and their readers."] = ()
    layers: Annotated[tuple[str, ...], "Only these layers' tables, and their readers."] = ()
    published: Annotated[bool | None, "Only insights that are, or are not, published."] = None
    verified: Annotated[bool | None, "Only insights that are, or are not, verified."] = None
    decision: Annotated[bool | None, "Only insights that are, or are not, decisions."] = None

    def apply(self, view: View, candidates: list[str]) -> list[str]:
        if self.kinds:
            prefixes = tuple(kind.prefix for kind in self.kinds)
            candidates = [each for each in candidates if each.startswith(prefixes)]
        flags = {"published": self.published, "verified": self.verified, "decision": self.decision}
        if where := {key: [value] for key, value in flags.items() if value is not None}:
            matching = set(view.reader.having(candidates, where))
            candidates = [each for each in candidates if each in matching]
        names = {"domain": self.domains, "layer": self.layers}
        if place := {key: list(map(ids.fold, each)) for key, each in names.items() if each}:
            _check_names(view, place)
            candidates = _placed_in(view, candidates, place)
        return candidates


def _check_names(view: View, place: Where) -> None:
    """Refuses an unknown name, since a misspelt filter would silently drop hits."""
    for key, names in place.items():
        for name in map(str, names):
            is_usual = view.nodes([ids.domain(name)]) if key == "domain" else name in _USUAL_LAYERS
            if is_usual or view.reader.find(NodeKind.DATASET, {key: [name]}, limit=1):
                continue
            valid = {
                str(each) for (each,), _ in view.reader.count_by(NodeKind.DATASET, [key]) if each
            }
            domains = map(ids.default_name, view.reader.ids(NodeKind.DOMAIN))
            raise UnknownValue(
                key, name, valid.union(domains if key == "domain" else _USUAL_LAYERS)
            )


def _placed_in(view: View, node_ids: list[str], place: Where) -> list[str]:
    holders = holders_of(view, node_ids)
    readers = [each for each in holders.values() if not is_table(each)]
    read_by = defaultdict(list)
    for link in links_beyond(view.reader, readers, _INTO_READERS, Direction.UPSTREAM):
        read_by[link.start].append(link.end)
    inside = view.reader.having({*holders.values(), *read_by}, place)
    for each in inside:
        inside += read_by.pop(each, ())
    found = set(inside)
    return [each for each in node_ids if holders[each] in found]


class Reach:
    """One impact or origins question. Each part of the answer is computed lazily."""

    def __init__(
        self,
        view: View,
        start: Node | str,
        direction: Direction,
        only: Filter | None = None,
        *,
        data_only: bool = False,
        max_depth: int | None = None,
        values_only: bool = False,
        certain: bool = False,
    ) -> None:
        if max_depth is not None and max_depth < 1:
            raise BadInput("the depth limit must be at least 1")
        self.view = view
        self._start_id = start if isinstance(start, str) else start.id
        self.direction = direction
        self.max_depth = max_depth
        self._only = only or Filter()
        self._data_only = data_only
        self._values_only = values_only
        self._certain = certain
        self.key: tuple[object, ...] = (
            self._start_id,
            direction,
            data_only,
            max_depth,
            self._only,
            values_only,
            certain,
        )

    @classmethod
    def of(
        cls,
        view: View,
        ref: str,
        column: str | None,
        direction: Direction,
        only: Filter | None = None,
        *,
        data_only: bool = False,
        max_depth: int | None = None,
        values_only: bool = False,
        certain: bool = False,
    ) -> "Reach":
        """Resolves the start from a user's REF."""
        starting_at = partial(
            cls,
            view,
            direction=direction,
            only=only,
            data_only=data_only,
            max_depth=max_depth,
            values_only=values_only,
            certain=certain,
        )
        # An id from which a walk gets anywhere is a node's, which saves looking it up.
        if column is None and is_dataset(ref) and (reach := starting_at(ref)).walk:
            return reach
        return starting_at(find(view, ref, column))

    @property
    def start(self) -> Node:
        return self.view.node(self._start_id)

    @cached_property
    def walk(self) -> Walk:
        return self._walk(self._data_only, self.max_depth)

    @cached_property
    def hits(self) -> list[str]:
        """Every hit's id, by depth and then by id."""
        if self._only == Filter() and not (self._values_only or self._certain):
            return self.walk.order
        return self.view.per_revision(("hits", self.key), lambda: self._filtered(self._certain))

    @property
    def possible_left_out(self) -> set[str]:
        """The hits that are not listed only because they are not certain."""
        return set(self._filtered(False)).difference(self.hits) if self._certain else set()

    def _filtered(self, certain: bool) -> list[str]:
        left_out = self.walk.without_value.union(self.walk.doubts if certain else ())
        return self._only.apply(self.view, [it for it in self.walk.order if it not in left_out])

    def ordered(self, order: Order) -> Self:
        """The hits in the chosen order. Ties by use stay in the order of depth."""
        if order is Order.USAGE:
            queries = {each: use.queries for each, use in self.uses(self.hits).items()}
            self.hits = sorted(self.hits, key=lambda each: -queries.get(each, -1))
            # Counts change without a revision, and a cursor must not outlive them.
            self.key = (*self.key, order, self.view.reader.state.commit)
        return self

    def uses(self, hits: Collection[str]) -> dict[str, Use]:
        """Of those of the hits that query history covers."""
        if not self.view.per_commit("usage", lambda: USAGE.scan(self.view.reader)):
            return {}
        from catalog.questions.usage import uses_of  # slow to import

        return uses_of(self.view, hits)

    @property
    def filtered_out(self) -> int:
        return len(self.walk) - len(self.hits)

    def counts(self) -> dict[NodeKind, int]:
        counts = Counter(map(ids.kind_of, self.hits))
        return {kind: counts[kind] for kind in NodeKind if kind in counts}

    def ordering_only(self, hits: Collection[str]) -> set[str]:
        """Those of the hits that no data reaches: they are only scheduled after the start."""
        if self._data_only or (not is_column(self._start_id) and self.walk.known_to_get_data(hits)):
            return set()
        return set(hits).difference(self._data_walk.depths)

    def load_timing(self, hits: Collection[str]) -> dict[str, Timing]:
        """For an insight's origins, which Sources were loaded before its analysis."""
        upstream = self.direction is Direction.UPSTREAM
        return load_timing(self.view, self.start, hits) if upstream else {}

    @cached_property
    def _data_walk(self) -> Walk:
        return self._walk(data_only=True, max_depth=None)

    def _walk(self, data_only: bool, max_depth: int | None) -> Walk:
        values_only = self._values_only

        def walk_from(start: str) -> Walk:
            if is_column(start):
                from catalog.graph.column_walks import column_reach  # slow to import

                column = self.view.node(start)
                return column_reach(
                    self.view, column, self.direction, max_depth, data_only, values_only
                )
            kinds = TABLE_DATA_FLOW if data_only else TABLE_FLOW
            found = stored_walk(self.view, start, kinds, self.direction, max_depth)
            found = with_doubts(self.view, found)
            if values_only:
                from catalog.graph.column_walks import with_value_flow

                return with_value_flow(self.view, found)
            return found

        def walk() -> Walk:
            found = walk_from(self._start_id)
            upstream = self.direction is Direction.UPSTREAM
            return with_candidates(self.view, found, walk_from) if upstream else found

        key = ("walk", self._start_id, self.direction, data_only, max_depth, values_only)
        return self.view.per_revision(key, walk)

"""Impact and origins: the same walk, along the edges or against them."""

import re
from collections import Counter
from collections.abc import Collection
from enum import StrEnum
from functools import cached_property, partial
from typing import Self

from catalog.graph.ambiguity import with_candidates, with_doubts
from catalog.graph.refs import find
from catalog.graph.reports import through_fields
from catalog.graph.subgraph import is_column, is_dataset
from catalog.graph.view import View
from catalog.graph.walks import Walk, stored_walk
from catalog.model import ids
from catalog.model.errors import BadInput
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_DATA_FLOW, TABLE_FLOW, Direction, NodeKind
from catalog.model.usage import Use
from catalog.questions.filters import Filter
from catalog.questions.loads import Timing, load_timing
from catalog.store.collections import USAGE

_FILE = re.compile(f"{NodeKind.SOURCE.prefix}file/[0-9a-f]{{64}}")  # by hash, not by location


class Order(StrEnum):
    """How hits are sorted: the nearest first, or the most used in query history first."""

    DEPTH = "depth"
    USAGE = "usage"


class OriginOrder(StrEnum):
    """How origins are sorted: the nearest first, or files first and later loads last."""

    DEPTH = "depth"
    FILES = "files"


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

    def ordered(self, order: Order | OriginOrder) -> Self:
        """The hits in the chosen order. Ties stay in the order of depth."""
        if order is Order.USAGE:
            queries = {each: use.queries for each, use in self.uses(self.hits).items()}
            self.hits = sorted(self.hits, key=lambda each: -queries.get(each, -1))
            # Counts change without a revision, and a cursor must not outlive them.
            self.key = (*self.key, order, self.view.reader.state.commit)
        elif order is OriginOrder.FILES:
            late = {each for each, it in self.load_timing(self.hits).items() if it is Timing.AFTER}
            self.hits = sorted(self.hits, key=lambda it: (it in late, not _FILE.fullmatch(it)))
            self.key = (*self.key, order)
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
            found = through_fields(self.view, with_doubts(self.view, found), max_depth)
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

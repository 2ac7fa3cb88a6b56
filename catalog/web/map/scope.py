"""Chooses the nodes of a map, and counts every neighbour that it leaves out."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from catalog.graph.subgraph import READER_KINDS, TABLE_KINDS, holder_of
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.graph import Link, Node
from catalog.model.kinds import TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.questions.impact import Reach
from catalog.store.bfs import levels

FAN_OUT = 24  # more neighbours of one kind than this are drawn as one group
FIRST_NODES = 300  # before anything is expanded
MAX_NODES = 1_000

AREA_KINDS = (NodeKind.DOMAIN, NodeKind.SYSTEM)

_ENDS = {Direction.DOWNSTREAM: attrgetter("start"), Direction.UPSTREAM: attrgetter("end")}


class Side(NamedTuple):
    node: str
    direction: Direction


class Expansion(NamedTuple):
    """One more hop from a node. Of a hub's members, the first `members` are taken out."""

    side: Side
    members: int = 0


class Scope:
    """The nodes shown so far. It reads only their edges, however large the catalog is.

    Those of a hub's neighbours that are `notable` are shown if they are few, and else come first.
    """

    def __init__(self, view: View, notable: Collection[str] = ()) -> None:
        self._view = view
        self._notable = notable
        self._neighbours: dict[Side, list[str]] = {}
        self._links: dict[Side, list[Link]] = {}
        self._grouped: dict[Side, None] = {}
        self.shown: dict[str, None] = {}
        self.members_left_out = 0
        self.full = False  # a node was turned away for lack of room

    def add_everything(self) -> None:
        def everything() -> list[str]:
            kinds = (*TABLE_KINDS, *READER_KINDS)
            return [each for kind in kinds for each in sorted(self._view.reader.ids(kind))]

        self.add_members(self._view.per_revision("mappable", everything))

    def add_members(self, members: Sequence[str]) -> list[str]:
        taken = self.add(members[: FIRST_NODES + 1], FIRST_NODES)
        self.members_left_out = len(members) - len(taken)
        return taken

    def add_with_neighbours(self, members: Sequence[str]) -> None:
        frontier = self.add_members(members)
        for direction in Direction:
            self._step(frontier, direction, FIRST_NODES)

    def add_around(self, focus: Node, steps: dict[Direction, int | None]) -> None:
        """Level by level both ways, so that the nearest nodes get what room there is."""
        if focus.kind in AREA_KINDS:
            self._add_area(focus)
            return
        self.add([holder_of(focus)])
        frontiers = {direction: [holder_of(focus)] for direction in Direction}
        visited = {direction: {holder_of(focus)} for direction in Direction}
        depth = 0
        while any(frontiers.values()):
            depth += 1
            for direction, frontier in frontiers.items():
                limit = steps[direction]
                near = frontier if limit is None or depth <= limit else []
                # In a cycle, a node that one direction has shown must still be walked by the other.
                reached = self._step(near, direction, FIRST_NODES)
                frontiers[direction] = [each for each in reached if each not in visited[direction]]
                visited[direction].update(reached)

    def add(self, node_ids: Iterable[str], room: int = MAX_NODES) -> list[str]:
        """Returns those that are new and that there was room for."""
        new = [each for each in dict.fromkeys(node_ids) if each not in self.shown]
        taken = new[: max(0, room - len(self.shown))]
        self.full |= len(taken) < len(new)
        self.shown |= dict.fromkeys(taken)
        return taken

    def expand(self, expansions: Sequence[Expansion]) -> None:
        """In order. One whose node is not on the map by then has nothing to add to."""
        for direction in Direction:
            self._load(
                [e.side.node for e in expansions if e.side.direction is direction], direction
            )
        for side, members in expansions:
            if side.node in self.shown:
                self._step([side.node], side.direction, MAX_NODES)
                self.add(self._hidden(side)[:members])

    def connect(self, focus: str, node_ids: Collection[str]) -> None:
        """Adds a shortest path from the focus to each of these that no line leads to."""
        for direction in Direction:
            if node_ids and (apart := set(node_ids) - self._joined(focus)):
                walk = Reach(self._view, focus, direction).walk
                self.add(sorted(walk.arrival_edges(self._view, apart & walk.depths.keys())))

    def links(self) -> list[Link]:
        """Every flow edge between the nodes shown."""
        self._load(self.shown, Direction.DOWNSTREAM)
        leaving = (self._links[Side(each, Direction.DOWNSTREAM)] for each in self.shown)
        return sorted(link for links in leaving for link in links if link.end in self.shown)

    def hidden(self) -> dict[Side, list[str]]:
        """The direct neighbours that are not shown, on each side of each node that is."""
        for direction in Direction:
            self._load(self.shown, direction)
        sides = (Side(each, direction) for each in self.shown for direction in Direction)
        return {side: self._hidden(side) for side in sides}

    def groups(self) -> dict[Side, list[str]]:
        """The hubs, with the neighbours that are still in their group."""
        return {side: members for side in self._grouped if (members := self._hidden(side))}

    def _joined(self, start: str) -> set[str]:
        """The nodes that the lines shown tie to one, whichever way they point."""
        neighbours = defaultdict(list)
        for link in self.links():
            neighbours[link.start].append(link.end)
            neighbours[link.end].append(link.start)
        reached = [start]
        for each in reached:
            reached += neighbours.pop(each, ())
        return set(reached)

    def _add_area(self, area: Node) -> None:
        steps = levels(self._view.reader, [area.id], [EdgeKind.PART_OF], Direction.UPSTREAM)
        parts = sorted({link.start for step in steps for link in step})
        self.add_with_neighbours([each for each in parts if ids.kind_of(each) in TABLE_KINDS])

    def _step(self, frontier: Collection[str], direction: Direction, room: int) -> list[str]:
        """Shows the frontier's neighbours, but for a hub's, and returns all that are shown."""
        self._load(frontier, direction)
        sides = [Side(each, direction) for each in frontier]
        for side in sides:
            for alike in by_kind(sorted(self._hidden(side))).values():
                if len(alike) > FAN_OUT:
                    self._grouped[side] = None
                    alike = [each for each in alike if each in self._notable]
                if len(alike) <= FAN_OUT:
                    self.add(alike, room)
        met = (each for side in sides for each in self._neighbours[side] if each in self.shown)
        return list(dict.fromkeys(met))

    def _hidden(self, side: Side) -> list[str]:
        return [each for each in self._neighbours[side] if each not in self.shown]

    def _load(self, node_ids: Collection[str], direction: Direction) -> None:
        if unread := {each for each in node_ids if Side(each, direction) not in self._links}:
            self._links |= {Side(each, direction): [] for each in unread}
            near, far = _ENDS[direction], _ENDS[direction.opposite]
            found = sorted(self._view.reader.links(unread, TABLE_FLOW, direction), key=near)
            self._links |= {Side(each, direction): [*it] for each, it in groupby(found, near)}
            for side in (Side(each, direction) for each in unread):
                ends = sorted(dict.fromkeys(map(far, self._links[side])))
                if self._notable:
                    ends.sort(key=self._notable.__contains__, reverse=True)
                self._neighbours[side] = ends


def by_kind(node_ids: list[str]) -> dict[NodeKind, list[str]]:
    """Of sorted ids, without looking at each: a hub can have very many neighbours."""
    groups, start = {}, 0
    while start < len(node_ids):
        kind = ids.kind_of(node_ids[start])
        end = bisect_left(node_ids, kind.prefix.replace(":", ";"), start)
        groups[kind], start = node_ids[start:end], end
    return groups

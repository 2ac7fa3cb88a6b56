"""A catalog or an area from above, laid out: its areas, and the flows between them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import nsmallest
from typing import Annotated

from msgspec import Struct

from catalog.graph.view import View
from catalog.model.areas import CATALOG, area_of, parent_of
from catalog.model.records import Counts
from catalog.questions.areas import Area, AreaFlow, areas_at, flows_of
from catalog.store.summary.records import tally
from catalog.web.layout.drawing import WIDTH, Box, Point, draw
from catalog.web.map.difference import Difference, MapChange, counted

MAX_AREAS = 24
MAX_NEIGHBORS = 8
MAX_FLOWS = 48

_BOX = Box(128, 64)
_STACK = Box(72, 36)
_STACK_ID = "others"  # no area's, as it has no colon
_GAP = 110
_MOST_LAYERS = 6  # so that all of it can be read at once


class AreaCard(Struct, frozen=True):
    area: Annotated[Area, "The area."]
    at: Point
    height: Annotated[int, "Its height."]
    outside: Annotated[bool, "It is only a neighbour of the area that was opened."]
    changes: Annotated[Counts, "What has happened to its nodes in the period of `since`."]


class AreaStack(Struct, frozen=True):
    count: Annotated[int, "How many areas it stands for."]
    total: Annotated[int, "Their tables, origins and readers."]
    at: Point
    height: Annotated[int, "Its height."]


class FlowLine(Struct, frozen=True):
    flow: AreaFlow
    points: list[Point]


class Outline(Struct, frozen=True):
    """Areas in place of nodes."""

    width: int
    height: int
    cards: Annotated[list[AreaCard], "The largest areas, or those that changed most."]
    others: Annotated[AreaStack | None, "All the other areas."]
    lines: Annotated[list[FlowLine], "The largest flows between the cards."]
    edges_left_out: Annotated[int, "The edges that enter or leave its areas, and are in no line."]


def outline_of(view: View, area: str, difference: Difference) -> Outline:
    """An area that is not divided is drawn by itself, between those that it has flows with."""
    parts = tally(view.reader, area).parts
    changes = _changes_by_area(view, difference)
    gone = (each for each in changes if parent_of(each) == area)
    sizes = dict.fromkeys(gone, 0) | parts or {area: 0}
    own = nsmallest(MAX_AREAS, sizes, key=lambda it: (-len(changes.get(it, ())), -sizes[it], it))
    flows = flows_of(view, own)
    ends = dict.fromkeys(end for flow in flows for end in (flow.start, flow.end))
    neighbors = [each for each in ends if each not in sizes][:MAX_NEIGHBORS]
    boxes = dict.fromkeys([*own, *neighbors], _BOX)
    drawn = _largest([each for each in flows if each.start in boxes and each.end in boxes])
    others = [size for each, size in sizes.items() if each not in boxes]
    stack = {_STACK_ID: _STACK} if others else {}
    drawing = draw(boxes | stack, [(each.start, each.end) for each in drawn], _GAP, _MOST_LAYERS)
    corners = drawing.corners

    def line(flow: AreaFlow) -> FlowLine:
        start, end = (Point(x, y + _BOX.port) for x, y in (corners[flow.start], corners[flow.end]))
        if start.x == end.x:
            end = Point(end.x + WIDTH, end.y)
        passing = drawing.passing(flow.start, flow.end)
        return FlowLine(flow, [Point(start.x + WIDTH, start.y), *passing, end])

    return Outline(
        width=drawing.width,
        height=drawing.height,
        cards=[
            AreaCard(it, corners[it.id], _BOX.height, it.id in neighbors, counted(changes[it.id]))
            for it in areas_at(view, list(boxes))
        ],
        others=AreaStack(len(others), sum(others), corners[_STACK_ID], _STACK.height)
        if others
        else None,
        lines=list(map(line, drawn)),
        edges_left_out=_edges(flows) - _edges(drawn),
    )


def _largest(flows: list[AreaFlow]) -> list[AreaFlow]:
    """A maximum spanning forest is among them, so that no area wrongly seems to stand apart."""
    trees = {end: frozenset([end]) for flow in flows for end in (flow.start, flow.end)}
    needed = set()
    for flow in flows:
        if flow.end not in trees[flow.start]:
            needed.add(flow)
            joined = trees[flow.start] | trees[flow.end]
            trees |= dict.fromkeys(joined, joined)
    return sorted(flows, key=lambda flow: flow not in needed)[:MAX_FLOWS]


def _edges(flows: Iterable[AreaFlow]) -> int:
    return sum(flow.edges for flow in flows)


def _changes_by_area(view: View, difference: Difference) -> Mapping[str, list[MapChange | None]]:
    """None stands for a node of which only an edge changed."""
    changes = defaultdict(list)
    for each, node in difference.with_removed(view).nodes(difference.touched).items():
        area = area_of(each, node.props)
        while area != CATALOG:
            changes[area].append(difference.nodes.get(each))
            area = parent_of(area)
    return changes

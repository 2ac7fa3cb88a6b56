"""A map, laid out: cards, groups, and the lines between them."""

from collections import Counter, defaultdict
from collections.abc import Container
from math import ceil
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.denials import denied_flows
from catalog.graph.subgraph import can_have_columns
from catalog.graph.view import View
from catalog.model.areas import parent_of
from catalog.model.graph import Link, Node
from catalog.model.kinds import TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.questions.areas import Area, areas_at
from catalog.web.layout.drawing import WIDTH, Box, Drawing, Point, draw
from catalog.web.map.difference import MapChange
from catalog.web.map.outline import Outline, outline_of
from catalog.web.map.request import (
    MAX_EXPANSIONS,
    Request,
    check,
    is_outlined,
    scope_of,
    subject_of,
)
from catalog.web.map.rows import Route, RouteStep, Row, route_of, rows_of
from catalog.web.map.scope import MAX_NODES, Side, by_kind

ROW_HEIGHT = 22

_HEAD_HEIGHT = 36  # without its lines of text
_LINE_HEIGHT = 17
_LETTERS_IN_A_LINE = 20
_GAP, _ROUTE_GAP = 56, 88  # between layers
_GROUP = Box(72, 36)


class Card(Struct, frozen=True):
    node: Annotated[str, "The node."]
    at: Point
    height: Annotated[int, "Its height, with its rows."]
    head_height: Annotated[int, "Its height without them."]
    hidden_upstream: Annotated[int, "Its direct parents that are not shown."]
    hidden_downstream: Annotated[int, "Its direct children that are not shown."]
    rows: Annotated[list[Row], "The columns that it shows."]
    column_count: Annotated[int, "How many columns it has, shown or not."]
    deprecated_on: Annotated[str | None, "The day from which it should not be used."]
    change: Annotated[MapChange | None, "What has happened to it in the period of `since`."]

    def row_top(self, index: int) -> int:
        return self.at.y + self.head_height + index * ROW_HEIGHT


class Group(Struct, frozen=True):
    id: Annotated[str, "Names it in `lines`."]
    side: Side
    at: Point
    height: Annotated[int, "Its height."]
    counts: Annotated[dict[NodeKind, int], "How many nodes of each kind it stands for."]
    notable: Annotated[int, "How many are on the column's route, or touched by a change."]


class Line(Struct, frozen=True):
    """A drawn edge, from its start's right side, past each layer between, to its end's left."""

    start: Annotated[str, "The id of the node or group where it starts."]
    end: Annotated[str, "And where it ends."]
    links: list[Link]
    points: list[Point]
    by_hand: Annotated[bool, "A correction draws it, and no source declares it."]
    change: Annotated[MapChange | None, "What has happened to it in the period of `since`."]


class RouteLine(Struct, frozen=True):
    start: Annotated[str, "The id of the column, node or group where it starts."]
    end: Annotated[str, "And where it ends."]
    step: RouteStep
    points: list[Point]


class Picture(Struct, frozen=True):
    focus: Annotated[Node | None, "The node asked about."]
    width: Annotated[int, "Its width."]
    height: Annotated[int, "Its height."]
    trail: Annotated[list[Area], "The area that it is of, after the one that holds that."] = []
    outline: Annotated[Outline | None, "Its areas, if it has them in place of nodes."] = None
    cards: Annotated[list[Card], "Its nodes."] = []
    groups: Annotated[list[Group], "Its groups."] = []
    lines: Annotated[
        list[Line], "Every flow edge between its nodes, and a line to each group."
    ] = []
    route: Annotated[list[RouteLine], "The route of `column`, as far as it is on the map."] = []
    route_left_out: Annotated[int, "Nodes on the column's route that it lacks."] = 0
    hidden_count: Annotated[int, "Direct neighbours of its nodes that it lacks."] = 0
    members_left_out: Annotated[int, "Members of a domain, system or catalog that did not fit."] = 0
    full: Annotated[bool, "Nodes that were asked for did not fit."] = False
    room: Annotated[int, "How many more nodes `expand` can add."] = 0
    missing: Annotated[list[str], "What `include` or `column` names, but the catalog lacks."] = []


def picture(view: View, request: Request) -> Picture:
    check(request)
    area = subject_of(request)
    trail = areas_at(view, [*filter(None, (parent_of(area), area))]) if area else []
    if area is not None and is_outlined(view, area, request):
        outline = outline_of(view, area, request.difference)
        return Picture(request.focus, outline.width, outline.height, trail, outline)
    return replace(_of_nodes(view, request), trail=trail)


def _of_nodes(real: View, request: Request) -> Picture:
    difference = request.difference
    view = difference.with_removed(real)
    route = route_of(real, request.column) if request.column else Route()
    notable = {*route.holders.values(), *difference.touched}
    scope = scope_of(view, request, notable)
    nodes, hidden, groups = view.nodes(scope.shown), scope.hidden(), scope.groups()
    tables = list(filter(can_have_columns, nodes))
    rows = rows_of(real, tables, request.unfold, route, difference)
    has_column = view.reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    columns = Counter(link.start for link in has_column)
    heads = {each: _head_height(node) for each, node in nodes.items()}

    boxes = {each: _box(head, rows.get(each, []), columns[each]) for each, head in heads.items()}
    boxes |= dict.fromkeys(map(_group_id, groups), _GROUP)
    denied = (
        denied_flows(view, lambda it: it.start in nodes and it.end in nodes)
        if request.denied
        else []
    )
    links = [*scope.links(), *(edge.link for edge in denied)]
    pairs = _by_ends(links)
    pairs |= {_group_edge(side): [] for side in groups}
    by_hand = _drawn_by_hand(view, links)
    steps = _steps_shown(route, nodes, groups)
    holders = {each: each for each in boxes} | route.holders
    ends = ((holders[start], holders[end]) for start, end in steps)
    drawing = draw(boxes, [*pairs, *ends], _ROUTE_GAP if steps else _GAP)
    cards = [
        Card(
            each,
            drawing.corners[each],
            boxes[each].height,
            heads[each],
            len(hidden[Side(each, Direction.UPSTREAM)]),
            len(hidden[Side(each, Direction.DOWNSTREAM)]),
            rows.get(each, []),
            columns[each],
            node.props.get("deprecation_date"),
            difference.nodes.get(each),
        )
        for each, node in nodes.items()
    ]
    pen = _LineDrawer(drawing, boxes, cards, holders)
    return Picture(
        focus=request.focus,
        width=drawing.width,
        height=drawing.height,
        cards=cards,
        groups=[
            Group(
                _group_id(side),
                side,
                drawing.corners[_group_id(side)],
                _GROUP.height,
                _counts(members),
                len(notable.intersection(members)),
            )
            for side, members in groups.items()
        ],
        lines=[
            Line(
                *pair,
                it,
                pen.between(*pair),
                bool(it) and by_hand >= {*it},
                difference.edges.get(pair),
            )
            for pair, it in pairs.items()
        ],
        route=[RouteLine(*pair, step, pen.between(*pair)) for pair, step in steps.items()],
        route_left_out=sum(each not in pen.anchors for each in route.holders),
        hidden_count=len(set().union(*hidden.values())),
        members_left_out=scope.members_left_out,
        full=scope.full,
        room=MAX_NODES - len(nodes) if len(request.expand) < MAX_EXPANSIONS else 0,
        missing=list(request.missing),
    )


def _drawn_by_hand(view: View, links: list[Link]) -> set[Link]:
    """A correction of an edge is noted on its ends, so few edges need be read."""
    ends = view.nodes(end for link in links for end in (link.start, link.end))
    corrected = {each for each, node in ends.items() if node.corrected}
    likely = [it for it in links if it.kind in TABLE_FLOW and not corrected.isdisjoint(it)]
    edges = view.reader.edges_at(likely) if likely else {}
    return {link for link, edge in edges.items() if all(each.by for each in edge.evidence)}


def _steps_shown(
    route: Route, shown: Container[str], groups: dict[Side, list[str]]
) -> dict[tuple[str, str], RouteStep]:
    """By their lines' ends. A group stands for its members, with the most direct of their steps."""
    grouped = (
        {each: _group_id(side) for side in groups for each in groups[side]} if route.steps else {}
    )
    places = {
        each: each if card in shown else grouped.get(card) for each, card in route.holders.items()
    }
    steps: dict[tuple[str, str], RouteStep] = {}
    for step in route.steps:
        start, end = places[step.edge.start], places[step.edge.end]
        if start and end and start != end and (step.direct or (start, end) not in steps):
            steps[start, end] = step
    return steps


def _counts(members: list[str]) -> dict[NodeKind, int]:
    counts = Counter({kind: len(alike) for kind, alike in by_kind(sorted(members)).items()})
    return dict(counts.most_common())


def _head_height(node: Node) -> int:
    most_lines = 5 if node.kind is NodeKind.INSIGHT else 3
    lines = min(most_lines, max(1, ceil(len(node.name) / _LETTERS_IN_A_LINE)))
    return _HEAD_HEIGHT + lines * _LINE_HEIGHT


def _box(head: int, rows: list[Row], column_count: int) -> Box:
    count = len(rows) + (0 < len(rows) < column_count)  # a last row counts the others
    return Box(head + (count * ROW_HEIGHT + 6 if count else 0), head // 2)


def _by_ends(links: list[Link]) -> dict[tuple[str, str], list[Link]]:
    pairs = defaultdict(list)
    for link in links:
        pairs[link.start, link.end].append(link)
    return dict(pairs)


def _group_id(side: Side) -> str:
    return f"{side.direction}:{side.node}"


def _group_edge(side: Side) -> tuple[str, str]:
    downstream = side.direction is Direction.DOWNSTREAM
    return (side.node, _group_id(side)) if downstream else (_group_id(side), side.node)


class _LineDrawer:
    """Draws between cards, groups and rows, along the lanes that the layout kept free."""

    def __init__(
        self, drawing: Drawing, boxes: dict[str, Box], cards: list[Card], holders: dict[str, str]
    ) -> None:
        self._drawing, self._holders = drawing, holders
        self.anchors = {
            key: Point(at.x, at.y + boxes[key].port) for key, at in drawing.corners.items()
        }
        for card in cards:
            for index, row in enumerate(card.rows):
                middle = card.row_top(index) + ROW_HEIGHT // 2
                self.anchors[row.column.id] = Point(card.at.x, middle)

    def between(self, start: str, end: str) -> list[Point]:
        cards = self._holders[start], self._holders[end]
        left = self.anchors.get(start) or self.anchors[cards[0]]
        right = self.anchors.get(end) or self.anchors[cards[1]]
        if cards[0] == cards[1] and left != right:  # such as from a field to a measure
            right = Point(right.x + WIDTH, right.y)
        return [Point(left.x + WIDTH, left.y), *self._drawing.passing(*cards), right]

"""A map, laid out: cards, groups, and the lines between them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from math import ceil
from typing import Annotated

from msgspec import Struct

from catalog.graph.paging import check_size
from catalog.graph.subgraph import can_have_columns, holder_of, is_column
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.model.graph import Link, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.web.layout.drawing import WIDTH, Box, Drawing, Point, draw
from catalog.web.map.rows import Route, RouteStep, Row, route_of, rows_of
from catalog.web.map.scope import MAX_NODES, Expansion, Scope, Side

ROW_HEIGHT = 22

_HEAD_HEIGHT = 36  # without its lines of text
_LINE_HEIGHT = 17
_LETTERS_IN_A_LINE = 20
_GAP, _ROUTE_GAP = 56, 88  # between layers
_GROUP = Box(72, 36)
_MAX_EXPANSIONS = 200


class Request(Struct, frozen=True):
    focus: Node | None = None
    upstream: int | None = None
    downstream: int | None = None
    include: Sequence[Node] = ()
    expand: Sequence[Expansion] = ()
    unfold: Collection[str] = ()
    column: Node | None = None
    missing: Sequence[str] = ()


class Card(Struct, frozen=True):
    node: Annotated[str, "The node."]
    at: Point
    height: Annotated[int, "Its height, with its rows."]
    head_height: Annotated[int, "Its height without them."]
    hidden_upstream: Annotated[int, "Its direct parents that are not shown."]
    hidden_downstream: Annotated[int, "Its direct children that are not shown."]
    rows: Annotated[list[Row], "The columns that it shows."]
    column_count: Annotated[int, "How many columns it has, shown or not."]

    def row_top(self, index: int) -> int:
        return self.at.y + self.head_height + index * ROW_HEIGHT


class Group(Struct, frozen=True):
    id: Annotated[str, "Names it in `lines`."]
    side: Side
    at: Point
    height: Annotated[int, "Its height."]
    counts: Annotated[dict[NodeKind, int], "How many nodes of each kind it stands for."]


class Line(Struct, frozen=True):
    """A drawn edge, from its start's right side, past each layer between, to its end's left."""

    start: Annotated[str, "The id of the node or group where it starts."]
    end: Annotated[str, "And where it ends."]
    kinds: Annotated[list[EdgeKind], "Its edges' kinds; none to or from a group."]
    points: list[Point]

    @property
    def links(self) -> list[Link]:
        return [Link(self.start, kind, self.end) for kind in self.kinds]


class RouteLine(Struct, frozen=True):
    step: RouteStep
    points: list[Point]


class Picture(Struct, frozen=True):
    focus: Annotated[Node | None, "The node asked about."]
    width: Annotated[int, "Its width."]
    height: Annotated[int, "Its height."]
    cards: Annotated[list[Card], "Its nodes."]
    groups: Annotated[list[Group], "Its groups."]
    lines: Annotated[list[Line], "Every flow edge between its nodes, and a line to each group."]
    route: Annotated[list[RouteLine], "The route of `column`, as far as it is on the map."]
    route_left_out: Annotated[int, "Nodes on the column's route that it lacks."]
    hidden_count: Annotated[int, "Direct neighbours of its nodes that it lacks."]
    members_left_out: Annotated[int, "Members of a domain, system or catalog that did not fit."]
    full: Annotated[bool, "Nodes that were asked for did not fit."]
    missing: Annotated[list[str], "What `include` or `column` names, but the catalog lacks."]


def picture(view: View, request: Request) -> Picture:
    scope = _scope(view, request)
    route = route_of(view, request.column) if request.column else Route()
    nodes, hidden, groups = view.nodes(scope.shown), scope.hidden(), scope.groups()
    tables = list(filter(can_have_columns, nodes))
    rows = rows_of(view, tables, request.unfold, route)
    has_column = view.reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    columns = Counter(link.start for link in has_column)
    heads = {each: _head_height(node) for each, node in nodes.items()}

    boxes = {each: _box(head, rows.get(each, []), columns[each]) for each, head in heads.items()}
    boxes |= dict.fromkeys(map(_group_id, groups), _GROUP)
    kinds = _kinds_between(scope.links())
    kinds.update({_group_edge(side): [] for side in groups})
    steps = [step for step in route.steps if all(each in nodes for each in route.cards_of(step))]
    drawing = draw(boxes, [*kinds, *map(route.cards_of, steps)], _ROUTE_GAP if steps else _GAP)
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
        )
        for each in nodes
    ]
    pen = _LineDrawer(drawing, boxes, cards, route)
    return Picture(
        focus=request.focus,
        width=drawing.width,
        height=drawing.height,
        cards=cards,
        groups=[
            Group(_group_id(side), side, drawing.corners[_group_id(side)], _GROUP.height, counts)
            for side, counts in groups.items()
        ],
        lines=[Line(*pair, each, pen.between(*pair)) for pair, each in kinds.items()],
        route=[RouteLine(step, pen.between(step.edge.start, step.edge.end)) for step in steps],
        route_left_out=sum(each not in pen.anchors for each in route.holders),
        hidden_count=len({each for neighbours in hidden.values() for each in neighbours}),
        members_left_out=scope.members_left_out,
        full=scope.full,
        missing=list(request.missing),
    )


def _scope(view: View, request: Request) -> Scope:
    check_size("expand", len(request.expand), _MAX_EXPANSIONS)
    for expansion in request.expand:
        check_size("members", expansion.members, MAX_NODES)
    steps = {Direction.UPSTREAM: request.upstream, Direction.DOWNSTREAM: request.downstream}
    if any(limit is not None and limit < 0 for limit in steps.values()):
        raise BadInput("`upstream` and `downstream` cannot be negative")
    if request.column and not is_column(request.column.id):
        raise BadInput(f"{request.column.id} is not a column")
    scope = Scope(view)
    if request.focus:
        scope.add_around(request.focus, steps)
    else:
        scope.add_everything()
    scope.add(map(holder_of, request.include))
    scope.expand(request.expand)
    if request.focus:
        scope.connect(holder_of(request.focus), list(map(holder_of, request.include)))
    return scope


def _head_height(node: Node) -> int:
    most_lines = 5 if node.kind is NodeKind.INSIGHT else 3
    lines = min(most_lines, max(1, ceil(len(node.name) / _LETTERS_IN_A_LINE)))
    return _HEAD_HEIGHT + lines * _LINE_HEIGHT


def _box(head: int, rows: list[Row], column_count: int) -> Box:
    count = len(rows) + (0 < len(rows) < column_count)  # a last row counts the others
    return Box(head + (count * ROW_HEIGHT + 6 if count else 0), head // 2)


def _kinds_between(links: list[Link]) -> dict[tuple[str, str], list[EdgeKind]]:
    kinds = defaultdict(list)
    for start, kind, end in links:
        kinds[start, end].append(kind)
    return dict(kinds)


def _group_id(side: Side) -> str:
    return f"{side.direction}:{side.node}"


def _group_edge(side: Side) -> tuple[str, str]:
    downstream = side.direction is Direction.DOWNSTREAM
    return (side.node, _group_id(side)) if downstream else (_group_id(side), side.node)


class _LineDrawer:
    """Draws between cards, groups and rows, along the lanes that the layout kept free."""

    def __init__(
        self, drawing: Drawing, boxes: dict[str, Box], cards: list[Card], route: Route
    ) -> None:
        self._lanes, self._holders = drawing.lanes, route.holders
        self.anchors = {
            key: Point(at.x, at.y + boxes[key].port) for key, at in drawing.corners.items()
        }
        for card in cards:
            for index, row in enumerate(card.rows):
                middle = card.row_top(index) + ROW_HEIGHT // 2
                self.anchors[row.column.id] = Point(card.at.x, middle)

    def between(self, start: str, end: str) -> list[Point]:
        cards = self._holders.get(start, start), self._holders.get(end, end)
        left = self.anchors.get(start) or self.anchors[cards[0]]
        right = self.anchors.get(end) or self.anchors[cards[1]]
        lanes = self._lanes.get(cards, ())
        passing = (Point(x + offset, y) for x, y in lanes for offset in (0, WIDTH))
        return [Point(left.x + WIDTH, left.y), *passing, right]

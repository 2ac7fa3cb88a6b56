"""The columns that a map's tables show, and the route of one of them."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Struct

from catalog.graph.column_edges import gives_value
from catalog.graph.subgraph import holder_of, is_column
from catalog.graph.view import View
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import COLUMN_FLOW, Direction
from catalog.questions.impact import Reach
from catalog.questions.listings import columns_of
from catalog.questions.pii.states import PiiState, pii_states
from catalog.web.map.difference import Difference, MapChange

MAX_ROWS = 60


class Row(Struct, frozen=True):
    column: Node
    pii: Annotated[PiiState | None, "Null if it holds no PII."]
    change: MapChange | None


class RouteStep(Struct, frozen=True):
    """One edge of a column's route. `direct` if the value itself certainly moves along it."""

    edge: Edge
    side: Annotated[Direction, "Whether it lies before or after the column."]
    direct: Annotated[bool, "The value itself comes or goes this way, for certain."]


@dataclass
class Route:
    """All that `impact` and `origins` answer for a column, with the edges that lead there."""

    holders: dict[str, str] = field(default_factory=dict)  # each node on it → the card that has it
    steps: list[RouteStep] = field(default_factory=list)


def route_of(view: View, column: Node) -> Route:
    steps = [step for side in Direction for step in _steps(view, column, side)]
    ends = view.nodes([column.id, *(end for s in steps for end in (s.edge.start, s.edge.end))])
    return Route({each: holder_of(node) for each, node in ends.items()}, steps)


def rows_of(
    view: View,
    tables: Collection[str],
    unfolded: Collection[str],
    route: Route,
    difference: Difference,
) -> dict[str, list[Row]]:
    """The rows of each table that is unfolded or on the route."""
    on_route = {table for each, table in route.holders.items() if is_column(each)}
    opened = [each for each in tables if each in unfolded or each in on_route]
    pii, changes = pii_states(view, view.nodes(opened).keys()), difference.columns
    rows = {}
    for table, columns in columns_of(difference.with_removed(view), opened).items():
        wanted = [each for each in columns if table in unfolded or each.id in route.holders]
        kept = sorted(wanted, key=lambda it: (it.id not in route.holders, it.id not in changes))
        kept_ids = {each.id for each in kept[:MAX_ROWS]}
        rows[table] = [
            Row(it, pii.get(it.id), changes.get(it.id)) for it in columns if it.id in kept_ids
        ]
    return rows


def _steps(view: View, column: Node, side: Direction) -> list[RouteStep]:
    walk = Reach(view, column, side).walk
    edges = {edge.link: edge for edge in walk.arrival_edges(view, walk.depths).values()}
    # A walk keeps one way to each hit; the route also shows the other ways between its columns.
    met = {column.id, *walk.depths}
    for edge in view.reader.edges(met, COLUMN_FLOW, side):
        if edge.link.far(side) in met and is_column(edge.start):
            edges.setdefault(edge.link, edge)

    direct = _carrying_value(column.id, edges.values(), side, walk.doubts)
    return [RouteStep(edges[link], side, link in direct) for link in sorted(edges)]


def _carrying_value(
    start: str, edges: Iterable[Edge], side: Direction, doubtful: Container[str]
) -> set[Link]:
    """The edges that are reached from `start` with no filter, join or doubt on the way."""
    onward = defaultdict(list)
    for edge in edges:
        if any(map(gives_value, edge.evidence)) and edge.link.far(side) not in doubtful:
            onward[edge.link.near(side)].append(edge.link)
    links = onward.pop(start, [])
    for link in links:
        links += onward.pop(link.far(side), [])
    return set(links)

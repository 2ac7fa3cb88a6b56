"""The columns that a map's tables show, and the route of one of them."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

from catalog.lineage.listings import columns_of
from catalog.lineage.pii import Sighting, pii_report
from catalog.lineage.reach import Reach
from catalog.lineage.region import holder_of, is_column
from catalog.lineage.view import View
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import COLUMN_FLOW, Direction
from catalog.olc.columns.relation import Derivation

MAX_ROWS = 60

_INDIRECT = frozenset(each.value for each in Derivation if not each.gives_value)


class PiiState(StrEnum):
    UNMASKED = "unmasked"
    POSSIBLE = "possible"
    MASKED = "masked"


class Row(Struct, frozen=True):
    column: Node
    pii: PiiState | None


class Step(Struct, frozen=True):
    """One edge of a column's route. `direct` if the value itself certainly moves along it."""

    edge: Edge
    side: Direction
    direct: bool


@dataclass
class Route:
    """All that `impact` and `origins` answer for a column, with the edges that lead there."""

    holders: dict[str, str] = field(default_factory=dict)  # each node on it → the card that has it
    steps: list[Step] = field(default_factory=list)

    def cards_of(self, step: Step) -> tuple[str, str]:
        return self.holders[step.edge.start], self.holders[step.edge.end]


def route_of(view: View, column: Node) -> Route:
    steps = [step for side in Direction for step in _steps(view, column, side)]
    ends = view.nodes([column.id, *(end for s in steps for end in (s.edge.start, s.edge.end))])
    return Route({each: holder_of(node) for each, node in ends.items()}, steps)


def rows_of(
    view: View, tables: Collection[str], unfolded: Collection[str], route: Route
) -> dict[str, list[Row]]:
    """The rows of each table that is unfolded or on the route."""
    on_route = {table for each, table in route.holders.items() if is_column(each)}
    opened = [each for each in tables if each in unfolded or each in on_route]
    rows = {}
    for table, columns in columns_of(view, opened).items():
        wanted = [each for each in columns if table in unfolded or each.id in route.holders]
        kept = sorted(wanted, key=lambda each: each.id not in route.holders)[:MAX_ROWS]
        kept_ids = {each.id for each in kept}
        sightings = pii_report(view, view.node(table)).sightings if kept else []
        rows[table] = [Row(each, _pii(each, sightings)) for each in columns if each.id in kept_ids]
    return rows


def _steps(view: View, column: Node, side: Direction) -> list[Step]:
    walk = Reach(view, column, side).walk
    edges = {edge.link: edge for edge in walk.arrival_edges(view, walk.depths).values()}
    # A walk keeps one way to each hit; the route also shows the other ways between its columns.
    met = {column.id, *walk.depths}
    for edge in view.reader.edges(met, COLUMN_FLOW, side):
        if edge.link.far(side) in met and is_column(edge.start):
            edges.setdefault(edge.link, edge)

    direct = _carrying_value(column.id, edges.values(), side, walk.doubts)
    return [Step(edges[link], side, link in direct) for link in sorted(edges)]


def _carrying_value(
    start: str, edges: Iterable[Edge], side: Direction, doubtful: Container[str]
) -> set[Link]:
    """The edges that are reached from `start` with no filter, join or doubt on the way."""
    onward = defaultdict(list)
    for edge in edges:
        gives_value = any(each.derivation not in _INDIRECT for each in edge.evidence)
        if gives_value and edge.link.far(side) not in doubtful:
            onward[edge.link.near(side)].append(edge.link)
    links = onward.pop(start, [])
    for link in links:
        links += onward.pop(link.far(side), [])
    return set(links)


def _pii(column: Node, sightings: list[Sighting]) -> PiiState | None:
    """The worst that is known of it, whether it is flagged itself or inherits."""
    here = [each for each in sightings if each.node.id == column.id]
    unmasked = [each for each in here if not each.masking]
    if any(each.certain for each in unmasked):
        return PiiState.UNMASKED
    if unmasked:
        return PiiState.POSSIBLE
    if here or column.props.get("pii"):
        return PiiState.MASKED if here or column.props.get("masking") else PiiState.UNMASKED
    return None

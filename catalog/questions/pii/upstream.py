"""Where a flagged value was before it was flagged: the columns that it is copied from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from catalog.graph.column_edges import ColumnEdge, Part, Place, column_name, gives_value
from catalog.graph.column_flow import ColumnFlow
from catalog.model import ids
from catalog.model.kinds import Direction, EdgeKind
from catalog.questions.pii.flags import Flags
from catalog.questions.pii.trails import Arrival, Trail
from catalog.sql.relation import Derivation, Reveals

_SHOWS_THE_VALUE = (Reveals.VALUE, Reveals.HASH)
_COMPUTED = "the flagged value is computed from this column alone"


@dataclass
class Originals:
    """What lies upstream of one flag."""

    arrivals: list[Arrival] = field(default_factory=list)  # the unflagged places with the value
    unfollowed: set[str] = field(default_factory=set)  # inputs that may or may not hold it


def originals_of(flow: ColumnFlow, flags: Flags, flagged: str) -> Originals:
    """Walks upstream through copies, and stops at another flag, which has its own walk."""
    subgraph, found = flow.subgraph, Originals()
    if flagged in flags.whole_tables:
        doubt = f"{ids.default_name(flagged)} is flagged as a whole, and has a copy of this"
        places = [*map(Place, subgraph.columns[flagged]), Place(flagged, Part.REST)]
        pending = [(place, Trail(flagged, doubt=doubt)) for place in places]
    else:
        pending = [(Place(flagged), Trail(flagged))]
    seen = set()
    for place, trail in pending:
        inputs = list(_inputs(flow, place, trail))
        for edge in inputs:
            before = edge.start
            if flags.cover(before.node):
                continue
            is_copy = _is_copy(edge)
            if not is_copy and not _is_only_input(edge, inputs):
                found.unfollowed.add(before.node)
                continue
            name = trail.undeclared if place.part is Part.REST else column_name(place.node)
            step = Trail(
                before.node,
                trail,
                edge.stored,
                doubt=trail.doubt or edge.doubt or (None if is_copy else _COMPUTED),
                length=trail.length + 1,
                upstream=True,
                undeclared=name if before.part is Part.REST else None,
            )
            if (key := (before, step.danger, step.undeclared)) not in seen:
                seen.add(key)
                pending.append((before, step))
                found.arrivals.append((before, step))
        if not inputs:
            found.unfollowed.update(_untraced_inputs(flow, subgraph.holder(place.node)))
    return found


def _inputs(flow: ColumnFlow, place: Place, trail: Trail) -> Iterator[ColumnEdge]:
    for edge in flow.edges(place, Direction.UPSTREAM):
        other_name = (
            trail.undeclared is not None
            and edge.start.part is Part.ITSELF
            and column_name(edge.start.node) != trail.undeclared
        )
        if edge.stored and edge.reveals in _SHOWS_THE_VALUE and not other_name:
            yield edge


def _is_copy(edge: ColumnEdge) -> bool:
    if edge.stored is None or edge.start.part is Part.ANY:
        return False
    return edge.stored.kind is EdgeKind.FEEDS or any(
        gives_value(each) and each.derivation in (Derivation.COPIED, None)
        for each in edge.stored.evidence
    )


def _is_only_input(edge: ColumnEdge, inputs: list[ColumnEdge]) -> bool:
    """As in `LOWER(email)`, also where each branch of a union has an `email`."""
    names = {column_name(each.start.node) for each in inputs if not (each.doubt or _is_copy(each))}
    return edge.start.part is Part.ITSELF and len(names) <= 1


def _untraced_inputs(flow: ColumnFlow, table: str) -> Iterator[str]:
    for edge in flow.edges(Place(table, Part.ROWS), Direction.UPSTREAM):
        if edge.doubt and edge.reveals is Reveals.VALUE:
            yield edge.start.node

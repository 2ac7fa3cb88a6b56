"""What has changed in a period, as the map marks it."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import strawberry

from catalog.api.context import Info
from catalog.api.fields import Connection, argument, resolved
from catalog.api.graph import Node
from catalog.api.history import ChangeCounts
from catalog.api.records import Record, at
from catalog.operations.arguments import WHEN
from catalog.questions.filters import Filter
from catalog.web.map.difference import Difference, MapChange, counted, difference_since

strawberry.enum(MapChange, description=MapChange.__doc__)


class MapChangedNode(Record):
    """A node that was added, changed or removed."""

    record: tuple[str, MapChange]
    node: Node = at(lambda pair: pair[0], "As it is now, or as it was if it is gone.")
    change: MapChange = at(lambda pair: pair[1], "What has happened to it.")


class MapChangedEdge(Record):
    """The flow edges from one table or reader to another, of whatever kinds, counted as one."""

    record: tuple[tuple[str, str], MapChange]
    start: Node = at(lambda pair: pair[0][0], "Where it starts.", name="from")
    end: Node = at(lambda pair: pair[0][1], "Where it ends.", name="to")
    change: MapChange = at(lambda pair: pair[1], "What has happened to it.")


class _Period(NamedTuple):
    since: str
    difference: Difference


class MapChanges(Record):
    """What a map can show of `log`: the nodes and edges that differ, each of them once."""

    record: _Period
    since: str = at("since", "The period's first moment, as it was understood.")
    node_counts: ChangeCounts = at(lambda it: counted(it.difference.nodes.values()), "Of nodes.")
    edge_counts: ChangeCounts = at(lambda it: counted(it.difference.edges.values()), "Of edges.")
    short_lived: int = at("difference.short_lived", "The nodes that came and went in the period.")
    nodes: Connection[MapChangedNode] = at(lambda it: [*it.difference.nodes.items()], "By id.")
    edges: Connection[MapChangedEdge] = at(lambda it: [*it.difference.edges.items()], "By ends.")


@strawberry.type
class MapChangesQuery:
    @resolved("What `map` marks with the same `since`, in the whole catalog.")
    def map_changes(
        self,
        info: Info,
        since: Annotated[str, argument(WHEN)],
        change: Annotated[MapChange | None, argument("Only those of this sort.")] = None,
        matching: Annotated[
            str | None, argument("Only nodes with these words, and their edges.")
        ] = None,
    ) -> MapChanges:
        difference, opening = difference_since(info.context.view, since)
        view = difference.with_removed(info.context.view)
        named = set(Filter(matching=matching).apply(view, list(difference.touched)))
        nodes = {
            each: it
            for each, it in difference.nodes.items()
            if each in named and change in (None, it)
        }
        edges = {
            ends: it
            for ends, it in difference.edges.items()
            if named & {*ends} and change in (None, it)
        }
        return MapChanges.of(
            view, _Period(opening.moment, replace(difference, nodes=nodes, edges=edges))
        )

"""One area with all its parts and flows, of which the map draws only the largest."""

from typing import Annotated

import strawberry

from catalog.api.areas import Area
from catalog.api.context import Info
from catalog.api.fields import Connection, argument, resolved
from catalog.api.records import Record, asked, at
from catalog.graph.paging import Listing
from catalog.graph.view import View
from catalog.model.areas import CATALOG, name_of
from catalog.model.kinds import Direction
from catalog.questions import areas
from catalog.store.search import plain
from catalog.store.summary.records import tally


class AreaTie(Record):
    """The flow between an area and one other."""

    record: tuple[areas.Area, Direction, int]
    other: Area = at(lambda it: it[0], "The other area.")
    direction: Direction = at(lambda it: it[1], "On which side it lies.")
    edges: int = at(lambda it: it[2], "How many edges carry it.")


class AreaProfile(Record):
    """One area, or the catalog, with all its parts and flows."""

    record: tuple[str, str | None]
    area: Area | None = asked(
        lambda view, it: areas.areas_at(view, it[:1])[0] if it[0] else None, "Null for the catalog."
    )
    parts: Connection[Area] = asked(lambda view, it: _parts(view, *it), "The largest first.")
    flows: Connection[AreaTie] = asked(lambda view, it: _ties(view, *it), "The largest first.")


def _parts(view: View, area: str, matching: str | None) -> Listing[areas.Area]:
    parts = areas.largest_first(tally(view.reader, area))
    found = [each for each in parts if _has_words(name_of(each), matching)]
    return Listing(len(found), lambda count: areas.areas_at(view, found[:count]), (area, matching))


def _ties(view: View, area: str, matching: str | None) -> list[tuple[areas.Area, Direction, int]]:
    flows = areas.flows_of(view, [area])
    others = areas.areas_at(view, [it.start if it.end == area else it.end for it in flows])
    return [
        (other, Direction.UPSTREAM if flow.end == area else Direction.DOWNSTREAM, flow.edges)
        for flow, other in zip(flows, others, strict=True)
        if _has_words(other.name, matching)
    ]


def _has_words(name: str, matching: str | None) -> bool:
    return all(word in plain(name) for word in plain(matching or "").split())


@strawberry.type
class AreaQuery:
    @resolved("One area, with all its parts and flows.")
    def area(
        self,
        info: Info,
        id: Annotated[str | None, argument("Its id or name; else the whole catalog.")] = None,
        matching: Annotated[str | None, argument("Only parts and flows with these words.")] = None,
    ) -> AreaProfile:
        view = info.context.view
        return AreaProfile.of(view, (areas.find_area(view, id) if id else CATALOG, matching))

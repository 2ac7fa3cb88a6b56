"""The catalog's shape: its areas, the flows between them, and what each holds."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

from msgspec import Struct

from catalog.graph.paging import Listing, Page, Pager
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.areas import CATALOG, MEMBER_KINDS, AreaKind, kind_of, name_of, parent_of
from catalog.model.errors import AmbiguousRef, UnknownRef
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.questions.filters import Filter
from catalog.store.summary.records import TALLIES, Listed, Tally, listed, tally


class Area(Struct, frozen=True):
    """A domain, database, file store or tool; or a system, schema, folder or type within one."""

    id: Annotated[str, "Names it to `areas` and `contents`."]
    kind: Annotated[AreaKind, "What it is."]
    name: Annotated[str, "What it is called."]
    total: Annotated[int, "Its tables, origins and readers; not their columns."]
    counts: Annotated[list[tuple[NodeKind, int]], "Those of each kind."]
    layers: Annotated[list[tuple[str | None, int]], "Its Datasets in each layer."]
    parts: Annotated[int, "The areas within it; 0 on the lower level."]
    findings: Annotated[int, "The findings on it and on what it holds."]
    edges_in: Annotated[int, "All the flow edges that enter it, whether or not on this page."]
    edges_out: Annotated[int, "All that leave it."]


class AreaFlow(Struct, frozen=True):
    """The data that flows from one area to another."""

    start: Annotated[str, "The id of the area that it leaves."]
    end: Annotated[str, "The id of the area that it enters."]
    edges: Annotated[int, "How many edges between tables or readers carry it."]


class Areas(Struct, frozen=True):
    """One page of the areas within the catalog, or within one area."""

    within: Annotated[Area | None, "The area that was opened; null for the catalog."]
    revision: Annotated[int, "The revision that this answer comes from."]
    total: Annotated[int, "The tables, origins and readers in all its areas."]
    areas: Annotated[Page[Area], "The largest first."]
    flows: Annotated[
        list[AreaFlow], "Those among the areas up to this page's last, and with `neighbors`."
    ]
    neighbors: Annotated[list[Area], "The areas outside `within` that this page's have flows with."]


def areas_in(view: View, within: str | None, first: int, after: str | None) -> Areas:
    """Each flow comes once, on the page of whichever of its ends comes later."""
    area = find_area(view, within) if within else CATALOG
    whole = tally(view.reader, area)
    order = largest_first(whole)
    pager = Pager(view, ("areas", area), first, after)
    tallies = TALLIES.get(view.reader, own := pager.cut(order).items)
    later = set(order[pager.offset + first :])
    flows = [each for each in _flows(tallies) if later.isdisjoint((each.start, each.end))]
    outside = sorted({end for each in flows for end in (each.start, each.end)} - whole.parts.keys())
    tallies |= TALLIES.get(view.reader, outside)
    return Areas(
        within=_area(area, whole) if area else None,
        revision=view.revision,
        total=_members(whole),
        areas=pager.page([_area(each, tallies[each]) for each in own], len(order)),
        flows=flows,
        neighbors=[_area(each, tallies[each]) for each in outside],
    )


def largest_first(whole: Tally) -> list[str]:
    return sorted(whole.parts, key=lambda each: (-whole.parts[each], each))


def areas_at(view: View, area_ids: Collection[str]) -> list[Area]:
    tallies = TALLIES.get(view.reader, area_ids)
    return [_area(each, tallies.get(each) or Tally()) for each in area_ids]


def flows_of(view: View, area_ids: Iterable[str]) -> list[AreaFlow]:
    """All that enter or leave these areas, the largest first."""
    return _flows(TALLIES.get(view.reader, list(area_ids)))


def members_of(view: View, area: str) -> Listing[str]:
    """By inner area, and then by id."""
    parts = [*filter(None, (parent_of(area), area))]
    return Listing(
        _members(tally(view.reader, area)),
        lambda count: listed(view.reader, Listed.MEMBERS, *parts, limit=count),
    )


def contents_of(
    view: View, area: str, first: int, after: str | None, only: Filter | None = None
) -> Page[Node]:
    area = find_area(view, area)
    every = members_of(view, area)
    members = only.apply(view, list(every)) if only and only != Filter() else every
    pager = Pager(view, ("contents", area, only), first, after)
    return pager.page(list(view.nodes(pager.cut(members).items).values()), len(members))


def find_area(view: View, text: str) -> str:
    """An area's id, or else names: `sales`, or `sales#crm`."""
    wanted = ids.fold(text.strip())
    if ":" in wanted and _members(tally(view.reader, wanted)):
        return wanted
    area = CATALOG
    for name in wanted.split("#", 1):
        parts = tally(view.reader, area).parts
        found = sorted(each for each in parts if name in (each, name_of(each)))
        if len(found) > 1:
            raise AmbiguousRef(text, found)
        if not found:
            from difflib import get_close_matches

            raise UnknownRef(text, get_close_matches(wanted, parts))
        (area,) = found
    return area


def layers_of(counted: Tally) -> list[tuple[str | None, int]]:
    return [(layer or None, count) for layer, count in sorted(counted.layers.items())]


def _flows(tallies: Mapping[str, Tally]) -> list[AreaFlow]:
    flows = {
        AreaFlow(each, other, edges) if leaves else AreaFlow(other, each, edges)
        for each, it in tallies.items()
        for leaves, others in ((True, it.outflows), (False, it.inflows))
        for other, edges in others.items()
    }
    return sorted(flows, key=lambda each: (-each.edges, each.start, each.end))


def _area(area: str, it: Tally) -> Area:
    return Area(
        id=area,
        kind=kind_of(area),
        name=name_of(area),
        total=_members(it),
        counts=[(kind, it.kinds[kind]) for kind in MEMBER_KINDS if kind in it.kinds],
        layers=layers_of(it),
        parts=len(it.parts),
        findings=sum(it.findings.values()),
        edges_in=sum(it.inflows.values()),
        edges_out=sum(it.outflows.values()),
    )


def _members(it: Tally) -> int:
    return sum(it.kinds.get(kind, 0) for kind in MEMBER_KINDS)

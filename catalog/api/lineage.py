"""Impact, origins and paths."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import strawberry
from strawberry.types.nodes import SelectedField, Selection

from catalog.api.batches import NodeBatch
from catalog.api.context import Info
from catalog.api.fields import After, Connection, First, connection, resolved
from catalog.api.graph import Deprecation, Edge, Gap, KindCount, Node, Principal, Usage
from catalog.api.records import Record, at
from catalog.api.roots import ROOTS, Root
from catalog.graph.paging import Pager
from catalog.graph.walks import path_to
from catalog.model import graph
from catalog.model.usage import Use
from catalog.operations.lineage import impact, origins
from catalog.operations.paths import paths as paths_between
from catalog.questions import gaps, paths, responsibility
from catalog.questions.answers import whole_lineage
from catalog.questions.deprecations import deprecations_in
from catalog.questions.impact import Reach
from catalog.questions.loads import Timing
from catalog.questions.owners import TO_OWNERS
from catalog.questions.spreadsheet import lineage_csv
from catalog.store.protocol import Prefetch

_PAGE_SIZE = 50


class _PageOfHits:
    """What the hits of one page share, fetched for all of them when one is asked."""

    def __init__(self, reach: Reach, node_ids: Sequence[str]) -> None:
        self.reach, self.walk = reach, reach.walk
        # Every path has the start, and so this fetches all the nodes of a first page's paths.
        self.batch = NodeBatch(reach.view, [*node_ids, reach.walk.start])
        self._ids = node_ids

    @cached_property
    def arrivals(self) -> dict[str, graph.Edge]:
        return self.walk.arrival_edges(self.reach.view, self._ids)

    @cached_property
    def edges(self) -> dict[int, Edge]:
        """By the identity of the arrival, so that all paths through one share its object."""
        wrap = Edge.wrapper(self.reach.view, self.arrivals.values())
        return {id(edge): wrap(edge) for edge in self.arrivals.values()}

    @cached_property
    def ordering_only(self) -> set[str]:
        return self.reach.ordering_only(self._ids)

    @cached_property
    def loaded(self) -> dict[str, Timing]:
        return self.reach.load_timing(self._ids)

    @cached_property
    def uses(self) -> dict[str, Use]:
        return self.reach.uses(self._ids)


@strawberry.type(description="One node that a walk reached.")
class Hit:
    page: strawberry.Private[_PageOfHits]
    node_id: strawberry.Private[str]

    @resolved("The length of the shortest path to it.")
    def depth(self) -> int:
        return self.page.walk.depths[self.node_id]

    @resolved("False if column lineage is unknown somewhere on the way.")
    def certain(self) -> bool:
        return self.node_id not in self.page.walk.doubts

    @resolved("Why it is only possibly reached.")
    def doubt(self) -> str | None:
        return self.page.walk.doubts.get(self.node_id)

    @resolved("The node.")
    def node(self) -> Node:
        node: Node = self.page.batch.one(self.node_id)
        return node

    @resolved("No data reaches it; it is only scheduled before or after.")
    def ordering_only(self) -> bool:
        return self.node_id in self.page.ordering_only

    @resolved("For a Source among an insight's origins: when it came in, against the analysis.")
    def loaded(self) -> Timing | None:
        return self.page.loaded.get(self.node_id)

    @resolved("How much it is read, or reads. Null unless query history covers it.")
    def usage(self) -> Usage | None:
        use = self.page.uses.get(self.node_id)
        return Usage.of(self.page.reach.view, use) if use else None

    @resolved("A shortest path, in the order in which data flows.")
    def path(self) -> list[Edge]:
        page = self.page
        steps = path_to(self.node_id, page.arrivals, page.reach.direction)
        return [page.edges[id(each)] for each in steps]

    @resolved("The edge of that path which touches this node.")
    def via(self) -> Edge:
        return self.page.edges[id(self.page.arrivals[self.node_id])]


class Recipient(Record, omit=["affected"]):
    """An owner of some of the hits."""

    record: responsibility.Recipient
    principal: Principal
    affected_count: int = at(lambda it: len(it.affected), "How many of the hits are theirs.")


def _notify(reach: Reach) -> responsibility.Notification:
    view = reach.view
    return view.once(("notify", reach.key), lambda: responsibility.whom_to_notify(view, reach.hits))


class Lineage(Record):
    """The answer to impact or origins. Filters apply to all but `gaps`."""

    record: Reach
    start: Node = at("start", "The node asked about.")
    revision: int = at("view.revision", "The revision that this answer comes from.")
    total_count: int = at(lambda it: len(it.hits), "The exact number of hits.")
    filtered_out: int = at("filtered_out", "How many more nodes were reached, but filtered out.")
    counts: list[KindCount] = at(lambda it: [*it.counts().items()], "The hits of each kind.")
    owners_to_notify: list[Recipient] = at(
        lambda it: _notify(it).owners, "The owners of all the hits, those with the most first."
    )
    owners_without_contact: list[Principal] = at(
        lambda it: _notify(it).without_contact, "The owners with no known address or channel."
    )
    deprecations: list[Deprecation] = at(
        deprecations_in, "Those of the start, of what it comes from, and of the hits."
    )
    gaps: list[Gap] = at(gaps.gaps_of, "What this answer cannot know.")
    csv: str = at(lambda it: lineage_csv(whole_lineage(it)), "Every hit, as `--csv` writes it.")

    @resolved("The hits, by depth and then by id, unless ordered by usage.")
    def hits(self, first: First = _PAGE_SIZE, after: After = None) -> Connection[Hit]:
        pager = Pager(self.record.view, self.record.key, first, after)
        return connection(pager.cut(self.record.hits), self._as_hits)

    @resolved("The hits that have no owner.")
    def unowned(self, first: First = _PAGE_SIZE, after: After = None) -> Connection[Hit]:
        pager = Pager(self.record.view, ("unowned", self.record.key), first, after)
        return connection(pager.cut(_notify(self.record).unowned), self._as_hits)

    def _as_hits(self, node_ids: Sequence[str]) -> list[Hit]:
        page = _PageOfHits(self.record, node_ids)
        return [Hit(page=page, node_id=each) for each in node_ids]


class Path(Record):
    record: paths.Path
    length: int = at("length", "The number of steps.")
    certain: bool = at(lambda it: it.doubt is None, "False if column lineage is unknown on it.")


def _prefetch(info: Info) -> Prefetch:
    """Looks into one level of fragments. What it misses is fetched when it is resolved."""
    own = [each for field in info.selected_fields for each in field.selections]
    own += [each for it in own if not isinstance(it, SelectedField) for each in it.selections]
    selected = {each.name: each for each in own if isinstance(each, SelectedField)}
    if (page := selected.get("hits")) is None or page.arguments.get("after"):
        return Prefetch(loose_ends="gaps" in selected)
    of_hits = set(_field_names(page))
    return Prefetch(
        names=int(page.arguments.get("first") or _PAGE_SIZE),
        loose_ends="gaps" in selected,
        paths=not of_hits.isdisjoint(("path", "via")),
        leaving=() if of_hits.isdisjoint(("owners", "ownership")) else TO_OWNERS,
    )


def _field_names(selection: Selection) -> Iterator[str]:
    for each in selection.selections:
        if isinstance(each, SelectedField):
            yield each.name
        yield from _field_names(each)


ROOTS[impact] = ROOTS[origins] = Root(prefetch=_prefetch)
ROOTS[paths_between] = Root(renamed={"start": "from", "end": "to"})

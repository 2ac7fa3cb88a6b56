"""The catalog at a glance."""

from collections import Counter
from typing import Annotated

from msgspec import Struct

from catalog.graph.paging import Listing
from catalog.graph.subgraph import is_dataset
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.areas import CATALOG, MEMBER_KINDS, area_of, parent_of
from catalog.model.kinds import NodeKind
from catalog.questions.areas import layers_of
from catalog.questions.freshness.marks import flags, open_marks
from catalog.questions.freshness.outdated import all_outdated
from catalog.store.summary.records import TALLIES, Listed, Tally, listed, tally


class DomainSummary(Struct, frozen=True):
    domain: Annotated[str, "The domain."]
    tables: Annotated[int, "Its tables."]
    layers: Annotated[dict[str | None, int], "Its tables by layer."]
    stale: Annotated[int, "Those that are marked, flagged or outdated."]
    findings: Annotated[int, "The findings on it and on its parts."]


def counts(view: View) -> dict[NodeKind, int]:
    counted = tally(view.reader, CATALOG).kinds
    return {kind: counted.get(kind, 0) for kind in (*MEMBER_KINDS, NodeKind.COLUMN)}


def decisions(view: View) -> Listing[str]:
    """The latest first."""
    return Listing(
        tally(view.reader, CATALOG).listed.get(Listed.DECISIONS, 0),
        lambda count: listed(view.reader, Listed.DECISIONS, limit=count, reverse=True),
    )


def flagged(view: View) -> list[str]:
    """Every node downstream of a mark, in the order of `NodeKind`."""
    order = list(NodeKind)
    return sorted(flags(view), key=lambda each: (order.index(ids.kind_of(each)), each))


def domains(view: View) -> Listing[DomainSummary]:
    total = tally(view.reader, CATALOG).kinds.get(NodeKind.DOMAIN, 0)
    return Listing(total, lambda count: _first_domains(view, count))


def _first_domains(view: View, count: int) -> list[DomainSummary]:
    doubtful = view.nodes(
        filter(is_dataset, {*open_marks(view), *flags(view), *all_outdated(view)})
    )
    stale = Counter(parent_of(area_of(each, table.props)) for each, table in doubtful.items())
    found = view.reader.find(NodeKind.DOMAIN, limit=count)  # A domain's id is that of its area.
    tallies = TALLIES.get(view.reader, found)
    return [_summary(each, tallies.get(each, Tally()), stale[each]) for each in found]


def _summary(domain: str, it: Tally, stale: int) -> DomainSummary:
    layers = dict(layers_of(it))
    return DomainSummary(domain, sum(layers.values()), layers, stale, sum(it.findings.values()))

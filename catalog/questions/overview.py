"""The catalog at a glance. This is the one answer that reads all of it."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated

from msgspec import Struct

from catalog.graph.subgraph import READER_KINDS, TABLE_KINDS, holder_of
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.kinds import NodeKind
from catalog.questions import listings
from catalog.questions.freshness.marks import flags, open_marks
from catalog.questions.freshness.outdated import all_outdated


class DomainSummary(Struct, frozen=True):
    domain: Annotated[str, "The domain."]
    tables: Annotated[int, "Its tables."]
    layers: Annotated[dict[str | None, int], "Its tables by layer."]
    stale: Annotated[int, "Those that are marked, flagged or outdated."]
    findings: Annotated[int, "The findings on it and on its parts."]


def counts(view: View) -> dict[NodeKind, int]:
    kinds = (*TABLE_KINDS, *READER_KINDS, NodeKind.COLUMN)
    return view.per_revision("counts", lambda: {k: len(view.reader.ids(k)) for k in kinds})


def decisions(view: View) -> list[str]:
    def find() -> list[str]:
        found = view.reader.having(view.reader.ids(NodeKind.INSIGHT), {"decision": [True]})
        nodes = view.nodes(sorted(found))
        return sorted(nodes, key=lambda each: nodes[each].props.get("created_at", ""), reverse=True)

    return view.per_revision("decisions", find)


def flagged(view: View) -> list[str]:
    """Every node downstream of a mark, in the order of `NodeKind`."""
    order = list(NodeKind)
    return sorted(flags(view), key=lambda each: (order.index(ids.kind_of(each)), each))


def domains(view: View) -> list[DomainSummary]:
    places = view.per_revision("table places", lambda: _places(view))
    stale = _per_domain(places, {*open_marks(view), *flags(view), *all_outdated(view)})
    concerned = [finding.node for finding in listings.findings(view) if finding.node]
    nodes = view.nodes(concerned)
    holders = view.nodes(map(holder_of, nodes.values()))
    findings = Counter(
        holders[holder].props.get("domain")
        for each in concerned
        if each in nodes and (holder := holder_of(nodes[each])) in holders
    )
    layers: dict[str, Counter[str | None]] = {}
    for domain, layer in places.values():
        layers.setdefault(domain, Counter())[layer] += 1
    summaries = []
    for each, node in view.nodes(sorted(view.reader.ids(NodeKind.DOMAIN))).items():
        name = node.props.get("domain", ids.fold(node.name))
        tables = layers.get(name, Counter())
        summaries.append(
            DomainSummary(each, tables.total(), dict(tables), stale[name], findings[name])
        )
    return summaries


def _places(view: View) -> dict[str, tuple[str, str | None]]:
    """The domain and layer of each table that is in a domain."""
    tables = view.nodes(sorted(view.reader.ids(NodeKind.DATASET)))
    return {
        each: (node.props["domain"], node.props.get("layer"))
        for each, node in tables.items()
        if "domain" in node.props
    }


def _per_domain(places: dict[str, tuple[str, str | None]], among: Collection[str]) -> Counter[str]:
    return Counter(places[each][0] for each in among if each in places)

"""The catalog at a glance."""

from collections import Counter
from typing import Annotated

from msgspec import Struct

from catalog.graph.subgraph import READER_KINDS, TABLE_KINDS, holder_of, is_dataset
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.kinds import NodeKind
from catalog.questions import listings
from catalog.questions.freshness.marks import flags, open_marks
from catalog.questions.freshness.outdated import all_outdated
from catalog.store.protocol import Group


class DomainSummary(Struct, frozen=True):
    domain: Annotated[str, "The domain."]
    tables: Annotated[int, "Its tables."]
    layers: Annotated[dict[str | None, int], "Its tables by layer."]
    stale: Annotated[int, "Those that are marked, flagged or outdated."]
    findings: Annotated[int, "The findings on it and on its parts."]


def counts(view: View) -> dict[NodeKind, int]:
    kinds = (*TABLE_KINDS, *READER_KINDS, NodeKind.COLUMN)
    return view.per_revision("counts", lambda: {k: view.reader.count(k) for k in kinds})


def decisions(view: View) -> list[str]:
    def find() -> list[str]:
        nodes = view.nodes(view.reader.find(NodeKind.INSIGHT, {"decision": [True]}))
        return sorted(nodes, key=lambda each: nodes[each].props.get("created_at", ""), reverse=True)

    return view.per_revision("decisions", find)


def flagged(view: View) -> list[str]:
    """Every node downstream of a mark, in the order of `NodeKind`."""
    order = list(NodeKind)
    return sorted(flags(view), key=lambda each: (order.index(ids.kind_of(each)), each))


def domains(view: View) -> list[DomainSummary]:
    doubtful = view.nodes(
        filter(is_dataset, {*open_marks(view), *flags(view), *all_outdated(view)})
    )
    stale = Counter(table.props.get("domain") for table in doubtful.values())
    concerned = [finding.node for finding in listings.findings(view) if finding.node]
    nodes = view.nodes(concerned)
    holders = view.nodes(map(holder_of, nodes.values()))
    findings = Counter(
        holders[holder].props.get("domain")
        for each in concerned
        if each in nodes and (holder := holder_of(nodes[each])) in holders
    )
    layers: dict[str | None, Counter[str | None]] = {}
    for (domain, layer), count in view.per_revision("layers", lambda: _tables_by_layer(view)):
        layers.setdefault(domain, Counter())[layer] = count
    summaries = []
    for each, node in view.nodes(view.reader.find(NodeKind.DOMAIN)).items():
        name = node.props.get("domain", ids.fold(node.name))
        tables = layers.get(name, Counter())
        summaries.append(
            DomainSummary(each, tables.total(), dict(tables), stale[name], findings[name])
        )
    return summaries


def _tables_by_layer(view: View) -> list[Group]:
    groups = view.reader.count_by(NodeKind.DATASET, ["domain", "layer"])
    return sorted(groups, key=lambda group: group[0][1] or "")

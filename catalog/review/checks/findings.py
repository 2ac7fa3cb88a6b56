"""Every finding in a catalog, and those of them that concern one source."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.findings import CheckCode, Finding, Severity, reading_order
from catalog.model.kinds import DATA_FLOW, TABLE_DATA_FLOW, Direction, NodeKind
from catalog.questions import listings
from catalog.questions.pii.report import pii_findings
from catalog.questions.responsibility import unowned
from catalog.review.checks.consumer_slas import consumer_sla_findings
from catalog.review.checks.dependencies import dependency_findings
from catalog.store.bfs import levels

_NEED_AN_OWNER = (NodeKind.DATASET, NodeKind.CONSUMER, NodeKind.ANALYSIS, NodeKind.INSIGHT)
_OF_THE_APP = (NodeKind.ANALYSIS, NodeKind.INSIGHT, NodeKind.PAGE)


def all_findings(view: View) -> list[Finding]:
    """What the syncs found, and what can be told only from the graph that they made."""
    found = {
        *listings.findings(view),
        *dependency_findings(view),
        *consumer_sla_findings(view),
        *_missing_owners(view),
        *_with_sources(view, list(pii_findings(view))),
    }
    return sorted(found, key=reading_order)


def gist(finding: Finding) -> tuple[str, str | None, str]:
    """What identifies a finding, whatever its place."""
    return finding.code, finding.node, finding.message


class Concern:
    """Selects the findings that concern one source from the rest of the catalog's."""

    def __init__(self, view: View, source: str, tables: Collection[str]) -> None:
        self._source = source
        self._tables = set(tables)
        self._keys = set(map(ids.key_of, tables))
        steps = levels(view.reader, tables, TABLE_DATA_FLOW, Direction.DOWNSTREAM)
        self._downstream = {link.end for step in steps for link in step}

    def __contains__(self, finding: Finding) -> bool:
        if finding.source == self._source:
            return True
        if finding.severity is Severity.ERROR and self._tables.intersection(finding.candidates):
            return True  # a cycle, or an ambiguous name, that one of its tables is part of
        if finding.node is None:
            return False
        kind = ids.kind_of(finding.node)
        if kind in (NodeKind.DATASET, NodeKind.CONTRACT, NodeKind.COLUMN):
            return ids.key_of(finding.node).partition("#")[0] in self._keys
        about_its_data = kind in _OF_THE_APP or finding.code in (
            CheckCode.PII_UNMASKED,
            CheckCode.SLA_TIGHTER_THAN_SLO,
        )
        return about_its_data and finding.node in self._downstream


def _missing_owners(view: View) -> Iterator[Finding]:
    for node in view.nodes(unowned(view, _NEED_AN_OWNER)).values():
        if not node.placeholder:
            claim = node.claims[0]
            place = claim.props.get("file"), claim.props.get("line")
            message = f"the {node.kind.lower()} {node.name} has no owner, declared or inherited"
            yield Finding(
                CheckCode.MISSING_OWNER, Severity.INFO, message, node.id, *place, (), claim.source
            )


def _with_sources(view: View, findings: list[Finding]) -> Iterator[Finding]:
    """A file's name means nothing without its source, which the claim at that place tells."""
    nodes = view.nodes(each.node for each in findings if each.node)
    sources = {
        (node.id, claim.props.get("file"), claim.props.get("line")): claim.source
        for node in nodes.values()
        for claim in node.claims
    }
    for edge in view.reader.edges(nodes.keys(), DATA_FLOW, Direction.UPSTREAM):
        sources |= {(edge.end, at.file, at.line): at.source for at in edge.evidence if at.source}
    for each in findings:
        yield replace(each, source=sources.get((each.node or "", each.file, each.line)))

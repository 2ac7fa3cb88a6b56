"""Separates what is declared from what is observed, by the precedence of its source."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import StrEnum

from catalog.graph.view import View
from catalog.model.address import Address
from catalog.model.claims import Evidence
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind, Precedence
from catalog.model.props import Props
from catalog.store.collections import NAMES, UNITS

DECLARING = (Precedence.CORRECTION, Precedence.CONTRACT, Precedence.TRANSFORMATION)
OBSERVING = (Precedence.DATABASE, Precedence.RUNTIME, Precedence.QUERY_LOG, Precedence.LEDGER)


class DriftCode(StrEnum):
    """docs/discover.md says what each means."""

    TABLE_MISSING = "table-missing"
    COLUMN_MISSING = "column-missing"
    COLUMN_UNDECLARED = "column-undeclared"
    TYPE_DIFFERS = "type-differs"
    UNDECLARED_WRITER = "undeclared-writer"
    UNDECLARED_READER = "undeclared-reader"
    NEVER_OBSERVED = "never-observed"
    PII_EXPOSED = "pii-exposed"


class Sides:
    """The tables that have a contract, with what is declared and what is observed of each."""

    def __init__(self, view: View) -> None:
        self.view = view
        contracts = view.reader.ids(NodeKind.CONTRACT)
        links = view.reader.links(contracts, [EdgeKind.GOVERNS], Direction.DOWNSTREAM)
        self.governed = view.nodes(sorted(link.end for link in links))
        self.unknown: defaultdict[str, set[str]] = defaultdict(set)  # why → the nodes not compared

    def said(self, edge: Edge, precedences: Collection[Precedence]) -> list[Evidence]:
        return [each for each in edge.evidence if self._precedence(each.source) in precedences]

    def addresses(self, tables: Iterable[Node], precedence: Precedence) -> dict[str, list[Address]]:
        """Where the sources of one precedence say that each table is."""
        names = {it.id: [it.id, *(each for each in it.aliases if "/" in each)] for it in tables}
        records = NAMES.get(self.view.reader, {each for found in names.values() for each in found})
        return {
            table: [
                address
                for name in filter(records.__contains__, found)
                for provider, _ in records[name].providers
                if provider.precedence is precedence and provider.node in found
                for address in provider.addresses
            ]
            for table, found in names.items()
        }

    def _precedence(self, source: str | None) -> Precedence | None:
        def stored() -> Precedence | None:
            first = UNITS.scan(self.view.reader, name, limit=1)
            return next((each.precedence for each in first.values()), None)

        name = source or ""
        return self.view.per_revision(("precedence", name), stored)


def claimed(node: Node, precedence: Precedence) -> Props | None:
    """What the sources of one precedence say of a node; None if none of them declares it."""
    found = None
    for claim in reversed(node.claims):
        if claim.precedence is precedence:
            found = (found or Props()) | claim.props
    return found


def is_any_view(table: Node) -> bool:
    return any(claim.props.get("type", "").endswith("view") for claim in table.claims)


def finding(code: DriftCode, severity: Severity, message: str, node: Node, *others: str) -> Finding:
    """It is placed where the node's contract declares it, or else where anything does."""
    placed = (claim for claim in node.claims if "file" in claim.props)
    claim = next(placed, node.claims[0])
    place = claim.props.get("file"), claim.props.get("line")
    return Finding(code, severity, message, node.id, *place, others, claim.source)

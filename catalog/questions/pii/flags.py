"""Which nodes are declared PII, and where a mask holds. The less safe claim always counts."""

from functools import cached_property

from catalog.graph.column_edges import gives_value
from catalog.graph.subgraph import Subgraph, is_column, is_table
from catalog.model.claims import Evidence
from catalog.model.graph import Edge, Node
from catalog.model.kinds import EdgeKind
from catalog.questions.pii.trails import AppliedMask
from catalog.sql.relation import Reveals


class Flags:
    def __init__(self, subgraph: Subgraph) -> None:
        self._subgraph = subgraph
        view, everything = subgraph.view, [*subgraph.holders, *subgraph.table_of]
        self._flagged = view.nodes(view.reader.having(everything, {"pii": [True]}))

    @cached_property
    def columns(self) -> set[str]:
        return {each for each in self._flagged if each in self._subgraph.table_of}

    @cached_property
    def whole_tables(self) -> set[str]:
        """A table's flag covers all of it, unless its own source says which columns it means."""
        tables, view = list(filter(is_table, self._flagged)), self._subgraph.view
        # A column whose flag a correction has lifted is still one that its source meant.
        columns = view.nodes(each for table in tables for each in self._subgraph.columns[table])

        def is_whole(table: str) -> bool:
            node, own = self._flagged[table], self._subgraph.columns[table]
            corrected = any(each.overrides.get("pii") for each in node.claims)
            return corrected or bool(
                _flagging(node).difference(*(_flagging(columns[c]) for c in own))
            )

        return set(filter(is_whole, tables))

    def cover(self, node_id: str) -> bool:
        return node_id in self.columns or self._subgraph.holder(node_id) in self.whole_tables

    def sources(self, node_id: str) -> set[str]:
        """The sources that flag this node."""
        if (node := self._flagged.get(node_id)) is None:
            return set()
        return _flagging(node) or {*node.sources}

    def mask_at(self, node_id: str, arriving_by: Edge | None = None) -> AppliedMask | None:
        """A strategy masks only a flagged column, and not what another source copies in plain."""
        if not is_column(node_id) or node_id not in self.columns:
            return None
        node = self._flagged[node_id]
        if not (strategy := node.props.get("masking")):
            return None
        if any("masking" in each.overrides for each in node.claims):
            return AppliedMask(strategy, node_id)
        masking = {each.source for each in node.claims if each.props.get("masking")}
        if arriving_by and any(
            each.source not in masking and _writes_in_plain(each, arriving_by.kind)
            for each in arriving_by.evidence
        ):
            return None
        return AppliedMask(strategy, node_id)


def _flagging(node: Node) -> set[str]:
    return {each.source for each in node.claims if each.props.get("pii")}


def _writes_in_plain(evidence: Evidence, kind: EdgeKind) -> bool:
    if kind is EdgeKind.DERIVES:
        return gives_value(evidence) and evidence.reveals == Reveals.VALUE and not evidence.doubt
    return evidence.coverage is not None and not evidence.coverage.observed

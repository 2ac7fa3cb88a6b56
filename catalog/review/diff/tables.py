"""A table or a report as one source describes it in one graph, whatever that source reads."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import cast

from catalog.graph.column_edges import column_name, gives_value
from catalog.graph.subgraph import is_column, is_field
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.coverage import ByName
from catalog.model.graph import Node
from catalog.model.kinds import COLUMN_FLOW, Direction, EdgeKind
from catalog.model.props import Fingerprints, Logic, Props

_READS = (EdgeKind.FEEDS, EdgeKind.SERVES)


@dataclass
class Described:
    """A node, with one source's properties of it and edges into it."""

    node: Node
    props: Props
    is_declared: bool  # or else it is only referred to
    built: bool  # or else the source only says what it knows of something made elsewhere
    inputs: dict[str, list[Evidence]] = field(default_factory=dict)  # tables
    uses: dict[str, list[Evidence]] = field(default_factory=dict)  # columns
    owners: set[str] = field(default_factory=set)
    columns: dict[str, "Described"] = field(default_factory=dict)  # by `ids.part`, in order

    @property
    def logic(self) -> Logic:
        return self.props.get("logic", {})

    @property
    def fingerprints(self) -> Fingerprints:
        return self.logic.get("fingerprints", Fingerprints(whole=""))

    @property
    def is_traced(self) -> bool:
        return "columns" in self.fingerprints and "opaque" not in self.logic

    @property
    def lists_all_columns(self) -> bool:
        return not self.logic.get("keeps_undeclared", not self.built or "opaque" in self.logic)

    @property
    def values(self) -> set[str]:
        """The columns that certainly give this one its value."""
        return {
            column
            for column, evidence in self.uses.items()
            if any(gives_value(each) and not each.doubt for each in evidence)
        }

    @property
    def conditions(self) -> set[str]:
        """What a table filters, joins and groups by, in words."""
        every = (each for evidence in self.uses.values() for each in evidence)
        return {f"{e.derivation} on {e.expression}" for e in every if not gives_value(e)}

    def formula(self, name: str) -> str:
        column = self.columns[name]
        every = (each for evidence in column.uses.values() for each in evidence)
        texts = sorted({each.expression for each in every if gives_value(each) and each.expression})
        made = "; ".join(texts) or self.logic.get("formulas", {}).get(column.node.name, "")
        parts = self.logic.get("definitions", {}).get(ids.fold(column.node.name))
        return f"{made} (where {'; '.join(parts)})" if parts else made

    def fingerprint(self, name: str) -> str | None:
        """Empty for a copy of its namesake, and None if it has none."""
        known = self.fingerprints.get("columns", {})
        if name not in self.columns:
            return None
        column = self.columns[name].node  # A field's key is not its name.
        return known.get(name if is_field(column) else ids.fold(column.name))

    @property
    def stars(self) -> list[ByName]:
        """Each `*` by which it passes on columns that may be unknown."""
        coverages = (each.coverage for evidence in self.inputs.values() for each in evidence)
        return [each for each in coverages if isinstance(each, ByName)]

    def leaves_out(self, name: str) -> bool:
        return bool(self.stars) and all(name in map(ids.part, it.without) for it in self.stars)


def described_by(source: str, view: View, node_ids: Collection[str]) -> dict[str, Described]:
    """Those of the tables and reports that the source declares or describes, with their columns."""
    holders = {key: it for key, it in _own(source, view, node_ids).items() if it.is_declared}
    links = view.reader.links(holders.keys(), [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    columns = _own(source, view, [link.end for link in links])
    held = [link for link in links if link.end in columns]
    for link in sorted(held, key=lambda it: (columns[it.end].props.get("position", 0), it.end)):
        holder, column = holders[link.start], columns[link.end]
        is_written = ids.fold(column.node.name) in holder.fingerprints.get("columns", {})
        # A table keeps a column until it is next built, whatever its SQL says.
        if (column.is_declared or is_written) and column.props.get("details", {}).get(
            "selected", True
        ):
            holder.columns[column_name(link.end)] = column
    every = holders | columns
    for edge in view.reader.edges(every.keys(), [*_READS, *COLUMN_FLOW], Direction.UPSTREAM):
        if evidence := [each for each in edge.evidence if each.source == source]:
            end = every[edge.end]
            is_input = edge.kind in _READS and not is_column(edge.start)
            (end.inputs if is_input else end.uses)[edge.start] = evidence
    for edge in view.reader.edges(holders.keys(), [EdgeKind.OWNED_BY], Direction.DOWNSTREAM):
        if any(each.source == source for each in edge.evidence):
            holders[edge.start].owners.add(edge.end)
    return holders


def _own(source: str, view: View, node_ids: Collection[str]) -> dict[str, Described]:
    found = {}
    for node in view.nodes(node_ids).values():
        own = [claim for claim in node.claims if claim.source == source]
        if own:
            declared = any(not it.placeholder or it.props.keys() - {"dataset"} for it in own)
            props = {key: value for claim in reversed(own) for key, value in claim.props.items()}
            if "logic" in props:
                props["logic"] = node.logic_by(source)
            hearsay = any(claim.placeholder and "file" in claim.props for claim in own)
            built = not hearsay or any(not it.placeholder and "file" in it.props for it in own)
            found[node.id] = Described(node, cast(Props, props), declared, built)
    return found

"""The edges that sources claim and corrections deny."""

from collections.abc import Callable

from catalog.graph.findings import findings_with
from catalog.graph.view import View
from catalog.model.findings import FindingCode
from catalog.model.graph import Edge, Link
from catalog.model.kinds import FLOW, EdgeKind
from catalog.store.protocol import Write


def denied_flows(view: View, wanted: Callable[[Link], bool]) -> list[Edge]:
    """The DENIED edges that hide a flow. Each has a finding, which is how they are listed."""
    found = findings_with(view, FindingCode.DENIED_EDGE)
    links = {Link(e.candidates[0], EdgeKind.DENIED, e.candidates[1]) for e in found}
    edges = view.reader.edges_at(kept).values() if (kept := set(filter(wanted, links))) else ()
    return [edge for edge in edges if any(each.kind in FLOW for each in edge.hidden)]


def without_denials(view: View) -> View | None:
    """The catalog as if no flow were denied; None if none is."""
    if not (denied := denied_flows(view, lambda _: True)):
        return None
    from catalog.store.overlay import Overlay  # slow to import

    claimed = [each for edge in denied for each in edge.hidden_flows]
    write = Write(added_edges=claimed, removed_edges=[edge.link for edge in denied])
    return View(Overlay(view.reader, write))

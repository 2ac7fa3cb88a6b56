"""Finding nodes, and the catalog's own state: findings, sources and runs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.coverage import ByName
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.model.records import SourceState
from catalog.model.runs import Run
from catalog.operations.arguments import After, Column, First, Ref
from catalog.operations.registry import lazy_question, question
from catalog.operations.shapes import Shape, as_json, fields, full_node, paged, shape
from catalog.questions import filters, listings
from catalog.questions.filters import Domains, Filter, Layers, Matching, Owners
from catalog.questions.profile import Profile, profile
from catalog.questions.search import Hits, search_for


@question(command=None)
def node(view: View, ref: Ref, *, column: Column = None) -> Node:
    """One node. Fails with NOT_FOUND or AMBIGUOUS, and candidates."""
    return find(view, ref, column)


@question(command=None)
def nodes(view: View, kind: Annotated[NodeKind, "Which kind."]) -> list[Node]:
    """Every node of one kind, by id."""
    return list(view.nodes(sorted(view.reader.ids(kind))).values())


@question()
def show(view: View, ref: Ref, *, column: Column = None) -> Profile:
    """One node in full."""
    return profile(view, find(view, ref, column))


@shape(Profile)
def _profile(it: Profile) -> Shape:
    related = {"columns": [full_node(each) for each in it.columns], "owners": as_json(it.ownership)}
    shown = full_node(it.node) | related | fields(it, "node", "columns", "ownership")
    if reads := list(_reads(it)):
        shown["logic"] = {**shown.get("logic", {}), "reads": reads}
    return shown


def _reads(table: Profile) -> Iterator[Shape]:
    """The inputs whose use was traced, and the names that do not pass through as they are."""
    inputs = (e for e in table.edges if e.kind is EdgeKind.FEEDS and e.end == table.node.id)
    for each in (each for edge in inputs for each in edge.evidence):
        if each.coverage and not each.coverage.observed:
            named = each.details.get("named")
            is_whole = named or each.field.endswith("]")
            read: Shape = {"field": each.field if is_whole else each.field.partition(".")[0]}
            if isinstance(each.coverage, ByName):
                read["passes_all_but"] = each.coverage.without
            yield read | ({"named": named} if named else {})


@question(command=None)
def edges(view: View, ref: Ref, *, only: Filter | None = None) -> list[Edge]:
    """Every edge that starts or ends at a node. Filters apply to its other end."""
    near = find(view, ref).id
    found = [(e, e.end if e.start == near else e.start) for e in listings.edges_around(view, near)]
    kept = set((only or Filter()).apply(view, [far for _, far in found]))
    return [edge for edge, far in found if far in kept]


@question(json=lambda hits: paged("hits")(hits) | {"corrected": hits.corrected})
def search(
    view: View,
    text: Annotated[str, "Words that must all occur."],
    *,
    kinds: Annotated[Collection[NodeKind], "Only nodes of these kinds."] = (),
    domains: Domains = (),
    layers: Layers = (),
    owners: Owners = (),
    first: First = 50,
    after: After = None,
) -> Hits:
    """Find nodes by name, description, tag, classification, compliance or retention."""
    only = Filter(domains=domains, layers=layers, owners=owners)
    return search_for(view, text, kinds, only, first, after)


@question(command=None)
def columns(view: View, ref: Ref, *, matching: Matching = None) -> list[Node]:
    """A node's columns, in order."""
    holder = find(view, ref).id
    declared = [each.id for each in listings.columns_of(view, [holder])[holder]]
    return list(view.nodes(Filter(matching=matching).apply(view, declared)).values())


@question(command=None)
def filter_values(view: View) -> filters.FilterValues:
    """The domains, layers and owners by which a list can be filtered."""
    return filters.filter_values(view)


def _all_findings(_: View, found: Sequence[Finding]) -> list[Finding]:
    return list(found)


@lazy_question(_all_findings, json=lambda found: {"findings": as_json(found)})
def findings(
    view: View,
    *,
    codes: Annotated[Collection[str], "Only findings with these codes."] = (),
    severities: Annotated[Collection[Severity], "Only these severities."] = (),
) -> Sequence[Finding]:
    """What the syncs found wrong or doubtful, the worst first."""
    return listings.findings(view, codes, severities)


@question(json=lambda found: {"sources": as_json(found)})
def sources(view: View) -> list[SourceState]:
    """The sources of the catalog, and how their syncs have gone."""
    return listings.sources(view)


@question(command=None)
def runs(
    view: View, ref: Ref, *, first: First = 20, after: After = None
) -> tuple[list[Run], str | None]:
    """A table's runs, the latest first, and the cursor from which older ones follow."""
    return listings.runs(view, find(view, ref).id, first, after)

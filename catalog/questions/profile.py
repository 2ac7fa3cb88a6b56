"""One node in full."""

from typing import Annotated

from msgspec import Struct

from catalog.graph.view import View
from catalog.model.claims import Correction
from catalog.model.findings import Finding
from catalog.model.graph import Edge, Node
from catalog.model.records import Mark
from catalog.model.runs import Run
from catalog.questions import listings
from catalog.questions.corrections import corrections_on
from catalog.questions.deprecations import Deprecation, deprecations_on
from catalog.questions.freshness.marks import flagged_by, marks_on
from catalog.questions.freshness.outdated import Outdated, outdated_by
from catalog.questions.owners import Ownership, ownership_paths
from catalog.questions.verification import with_last_check
from catalog.store.cut import cut_of

_RECENT_RUNS = 5


class Profile(Struct, frozen=True):
    """One node in full."""

    node: Annotated[Node, "The node."]
    columns: Annotated[list[Node], "Its columns, in order."]
    edges: Annotated[list[Edge], "Every edge that starts or ends at it."]
    ownership: Annotated[list[Ownership], "Everyone who answers for it."]
    marks: Annotated[list[Mark], "The stale marks on it."]
    flagged_by: Annotated[list[Mark], "The stale marks on anything upstream of it."]
    outdated_by: Annotated[list[Outdated], "The changes that it has not caught up with."]
    deprecations: Annotated[list[Deprecation], "Its own, and those upstream of it."]
    findings: Annotated[list[Finding], "What syncs found wrong or doubtful about it."]
    corrections: Annotated[list[Correction], "Of it, its columns and their edges."]
    recent_runs: Annotated[list[Run], "Its last few runs, the latest first."]
    has_older_runs: Annotated[bool, "There are runs before those."]
    runs_pruned_before: Annotated[str | None, "Runs before this time may be missing."]


def profile(view: View, node: Node) -> Profile:
    only = [node.id]
    runs, older = listings.runs(view, node.id, _RECENT_RUNS)
    columns = listings.columns_of(view, only)[node.id]
    return Profile(
        node=with_last_check(view, node),
        columns=columns,
        edges=listings.edges_around(view, node.id),
        ownership=ownership_paths(view, only)[node.id],
        marks=marks_on(view, only)[node.id],
        flagged_by=flagged_by(view, only)[node.id],
        outdated_by=outdated_by(view, only)[node.id],
        deprecations=deprecations_on(view, only)[node.id],
        findings=listings.findings_on(view, [node.id])[node.id],
        corrections=corrections_on(view, node, *columns),
        recent_runs=runs,
        has_older_runs=older is not None,
        runs_pruned_before=(cut_of(view.reader).before or None) if runs else None,
    )

"""All drift, with owners, and what could not be compared."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Struct
from msgspec.structs import asdict

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.findings import Finding, reading_order
from catalog.questions.gaps import Gap, GapCode, gap_about, source_gaps
from catalog.questions.responsibility import Owner, owners_with_contacts
from catalog.review.drift.evidence import Sides
from catalog.review.drift.flows import Flows
from catalog.review.drift.schemas import Schemas


class Drift(Finding, frozen=True):
    """A finding, and who answers for it."""

    owners: Annotated[tuple[Owner, ...], "Those of the contract's table, and of the other."] = ()


class DriftReport(Struct, frozen=True):
    """No finding is an all-clear only if there is no gap."""

    revision: Annotated[int, "The revision that this answer comes from."]
    findings: Annotated[list[Drift], "The worst first."]
    contracts: Annotated[int, "How many tables have a contract."]
    with_database: Annotated[int, "How many of those were compared with a database."]
    with_history: Annotated[int, "How many of those have any query history."]
    gaps: Annotated[list[Gap], "What could not be compared."]


def drift_report(view: View, days: int) -> DriftReport:
    sides = Sides(view)
    schemas, flows = Schemas(sides), Flows(sides, datetime.now(UTC) - timedelta(days=days))
    found = sorted({*schemas.findings(), *flows.findings()}, key=reading_order)
    concerned = {
        each: [*map(ids.dataset_of, (each.node or "", *each.candidates))] for each in found
    }
    owners = owners_with_contacts(view, set().union(*concerned.values()))
    findings = [
        Drift(
            **asdict(each),
            owners=tuple({it.principal.id: it for node in nodes for it in owners[node]}.values()),
        )
        for each, nodes in concerned.items()
    ]
    gaps = [
        gap
        for why, nodes in sides.unknown.items()
        for gap in gap_about(GapCode.NOT_COMPARED, why, nodes)
    ]
    if not sides.governed:
        gaps.append(Gap(GapCode.NOT_COMPARED, "No contract has been synced."))
    counts = len(sides.governed), schemas.compared, len(flows.watched)
    return DriftReport(view.revision, findings, *counts, [*gaps, *source_gaps(view)])

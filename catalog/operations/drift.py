"""Contracts, against what really runs."""

from typing import Annotated

from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.model.findings import Severity
from catalog.operations.registry import question
from catalog.operations.shapes import fields
from catalog.review.drift.report import DriftReport, drift_report

_MOST_DAYS = 36_500


def _fails(report: DriftReport) -> bool:
    return any(each.severity is Severity.ERROR for each in report.findings)


@question(fails=_fails, json=lambda report: fields(report) | {"failed": _fails(report)})
def drift(
    view: View,
    *,
    days: Annotated[int, "How much history it takes to call an edge never observed."] = 30,
) -> DriftReport:
    """Where databases, jobs and query history differ from the contracts."""
    if not 0 < days <= _MOST_DAYS:
        raise BadInput(f"days should be from 1 to {_MOST_DAYS:,}")
    return drift_report(view, days)

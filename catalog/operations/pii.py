"""Where PII goes, and who can see it unmasked."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.operations.arguments import Column
from catalog.operations.registry import lazy_question
from catalog.operations.shapes import Shape, as_json, fields, owned, shape
from catalog.questions.pii.audit import PiiAudit, pii_audit
from catalog.questions.pii.report import PiiReport, Sighting, pii_report


@lazy_question(pii_audit)
def pii(
    view: View,
    ref: Annotated[str | None, "A table, column, consumer or insight; else all."] = None,
    *,
    column: Column = None,
) -> PiiReport:
    """Where PII goes, and which consumers and insights can see it unmasked."""
    if column and not ref:
        raise BadInput("a column needs its table")
    return pii_report(view, find(view, ref, column) if ref else None)


@shape(PiiAudit)
def _audit(audit: PiiAudit) -> Shape:
    def sighting(it: Sighting) -> Shape:
        return fields(it, "trail") | {
            "field": owned(it.field, audit.owners),
            "node": owned(it.node, audit.owners),
            "exposed": it.exposed,
            "masked": it.masking is not None,
            "masking": it.masking,
            "maskedAt": it.masked_at,
            "certain": it.certain,
            "doubt": it.doubt,
            "route": as_json(it.route),
        }

    report = audit.report
    return fields(report, "sightings") | {
        "total": len(report.sightings),
        "exposedCount": len(report.exposures),
        "sightings": [sighting(each) for each in report.sightings],
    }

"""A PII report as an auditor wants it: one row for each field at each node, with its owners."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, json

from catalog.graph.view import View
from catalog.questions.pii.report import PiiReport, Sighting, qualified
from catalog.questions.responsibility import Owner, owners_with_contacts
from catalog.questions.spreadsheet import to_csv

_HEADER = (
    *("field", "field_name", "id", "kind", "name", "exposed"),
    *("masked", "masking", "masked_at", "flagged", "certain", "doubt"),
    *("owners", "contacts", "field_owners", "field_contacts"),
    *("classification", "retention", "compliance", "route", "revision"),
)


class PiiAudit(Struct, frozen=True):
    report: PiiReport
    owners: dict[str, list[Owner]]  # of every field and node in the report


def pii_audit(view: View, report: PiiReport) -> PiiAudit:
    mentioned = {node.id for each in report.sightings for node in (each.field, each.node)}
    return PiiAudit(report, owners_with_contacts(view, mentioned))


def audit_csv(audit: PiiAudit) -> str:
    return to_csv(_HEADER, (list(_cells(each, audit)) for each in audit.report.sightings))


def _cells(sighting: Sighting, audit: PiiAudit) -> Iterator[object]:
    field, node = sighting.field, sighting.node
    yield from (field.id, qualified(field), node.id, node.kind, qualified(node), sighting.exposed)
    yield from (sighting.masking is not None, sighting.masking, sighting.masked_at)
    yield from (sighting.flagged, sighting.certain, sighting.doubt)
    for owners in (audit.owners[node.id], audit.owners[field.id]):
        yield [owner.principal.name for owner in owners]
        yield [email for owner in owners for email in owner.contacts]
    yield from (sighting.classification, _text(sighting.retention), _text(sighting.compliance))
    yield str(sighting.trail)
    yield audit.report.revision


def _text(policy: dict[str, Any]) -> str | None:
    return json.encode(policy, order="sorted").decode() if policy else None

"""Where PII goes, and who can see it unmasked."""

from catalog.api.fields import Connection
from catalog.api.graph import Edge, Node
from catalog.api.records import Record, asked, at
from catalog.questions.pii import proposals, report
from catalog.questions.pii.audit import audit_csv, pii_audit


class PiiSighting(Record, omit=["trail"]):
    record: report.Sighting
    exposed: bool
    masking: str | None = at("masking", "How it was first masked on the way; null if never.")
    masked_at: Node | None = at("masked_at", "The first column on the route that holds it masked.")
    certain: bool = at("certain", "False if the value only possibly gets here.")
    doubt: str | None = at("doubt", "Why it only possibly gets here.")
    route: list[Edge]


class PiiProposal(Record):
    record: proposals.PiiProposal


class PiiReport(Record):
    """The answer to `pii`."""

    record: report.PiiReport
    start: Node | None = at("start", "The node asked about.")
    sightings: Connection[PiiSighting]
    proposals: Connection[PiiProposal]
    exposures: Connection[PiiSighting] = at("exposures", "The readers that see it unmasked.")
    csv: str = asked(
        lambda view, it: audit_csv(pii_audit(view, it)), "Every sighting, as `--csv` prints it."
    )

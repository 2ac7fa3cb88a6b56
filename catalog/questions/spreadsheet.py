"""Answers as CSV, in which users' text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO

from catalog.model.claims import Evidence
from catalog.questions.answers import Lineage

_HEADER = [
    "id",
    "kind",
    "name",
    "depth",
    "dataset",
    "domain",
    "layer",
    "ordering_only",
    "certain",
    "doubt",
    "owners",
    "contacts",
    "via",
    "edge",
    "evidence",
    "loaded",
]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def lineage_csv(answer: Lineage) -> str:
    """One row for every hit. `via` is the node before it on a shortest path from the start."""
    contacts = {owner.principal.id: owner.contacts for owner in answer.notify.owners}
    return to_csv(
        _HEADER,
        (
            (
                hit.id,
                hit.node.kind,
                hit.node.name,
                hit.depth,
                hit.node.props.get("dataset"),
                hit.node.props.get("domain"),
                hit.node.props.get("layer"),
                hit.ordering_only,
                hit.certain,
                hit.doubt,
                [owner.principal.name for owner in hit.owners],
                [email for owner in hit.owners for email in contacts[owner.principal.id]],
                hit.via.link.near(answer.direction),
                hit.via.kind,
                [cited(evidence) for evidence in hit.via.evidence],
                hit.loaded,
            )
            for hit in answer.hits
        ),
    )


def cited(evidence: Evidence) -> str:
    """Evidence in one line, such as `source.path at sales/orders.yaml:12`."""
    place = ":".join(str(part) for part in (evidence.file, evidence.line) if part) or evidence.row
    text = f"{evidence.field} at {place}" if place else evidence.field
    if evidence.by:
        when, where = evidence.at and f" on {evidence.at[:10]}", evidence.file and f" at {place}"
        text = (
            f"correction {evidence.row} by {evidence.by}{when or ''}{where or ''}: {evidence.note}"
        )
    return f"{text} (inferred)" if evidence.inferred else text


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = "; ".join(dict.fromkeys(value))
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value

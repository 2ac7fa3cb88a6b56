"""Service levels, judged by runs."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.operations.registry import lazy_question
from catalog.operations.shapes import Shape, fields, owned, shape
from catalog.questions.freshness.slos import SloReport, Verdicts, slo_report, verdicts


@lazy_question(slo_report, fails=lambda report: report.breached)
def slos(
    view: View,
    ref: Annotated[str | None, "A table, reader, system, domain or owner; else all."] = None,
    *,
    upstream: Annotated[bool, "Also the tables that those come from."] = False,
) -> Verdicts:
    """Freshness, volume, availability and quality, judged by the runs."""
    return verdicts(view, find(view, ref) if ref else None, upstream=upstream)


@shape(SloReport)
def _report(it: SloReport) -> Shape:
    tables = [
        fields(each)
        | {"table": owned(each.table, it.owners)}
        | {"atRisk": [owned(node, it.owners) for node in each.at_risk]}
        for each in it.tables
    ]
    return fields(it, "tables", "owners") | {"counts": it.counts, "tables": tables}

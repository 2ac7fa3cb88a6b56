"""How complete the catalog is."""

from typing import Annotated

from catalog.graph.view import View
from catalog.model.errors import UnknownValue
from catalog.operations.registry import question
from catalog.questions import listings
from catalog.questions.coverage import CoverageReport, coverage_report


@question()
def coverage(
    view: View, *, source: Annotated[str | None, "Only the tables of this source."] = None
) -> CoverageReport:
    """The share of tables and columns with certain lineage and an owner, and what to do next."""
    names = [each.name for each in listings.sources(view)]
    if source is not None and source not in names:
        raise UnknownValue("source", source, names)
    return coverage_report(view, source)

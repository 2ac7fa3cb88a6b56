"""Service levels, judged by runs."""

from typing import Annotated

import strawberry

from catalog.api.fields import After, Connection, First, resolved
from catalog.api.graph import Node
from catalog.api.records import Record, at, cut, page_of
from catalog.questions.freshness import slos
from catalog.questions.freshness.slo_checks import SloState

_States = Annotated[list[SloState] | None, strawberry.argument(description="Only these.")]


class TableSlo(Record):
    """The service levels of one table."""

    record: slos.TableSlo
    at_risk: Connection[Node]


class SloCount(Record):
    """How many tables are in one state."""

    record: tuple[SloState, int]
    state: SloState = at(lambda pair: pair[0], "The state.")
    count: int = at(lambda pair: pair[1], "How many.")


class SloReport(Record, omit=["start", "owners"]):
    """The answer to `slos`."""

    record: slos.SloReport
    counts: list[SloCount] = at(lambda it: [*it.counts.items()], "The tables in each state.")
    without_slo: Connection[Node]

    @resolved("The tables that promise anything, the worst first.")
    def tables(
        self, states: _States = None, first: First = 50, after: After = None
    ) -> Connection[TableSlo]:
        view = self.batch.view
        found = (each for each in self.record.tables if not states or each.state in states)
        return page_of(TableSlo, view, cut(view, "tables", found, first, after))

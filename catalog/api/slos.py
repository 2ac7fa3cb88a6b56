"""Service levels, judged by runs."""

from typing import Annotated

import strawberry
from msgspec.structs import replace

from catalog.api.fields import After, Connection, First, resolved
from catalog.api.graph import Gap, Node
from catalog.api.records import Record, asked, at, cut, page_of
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


class SloReport(Record, omit=["start", "states"]):
    """The answer to `slos`."""

    record: slos.Verdicts
    counts: list[SloCount] = at(lambda it: [*it.counts.items()], "The tables in each state.")
    without_slo: Connection[Node]
    gaps: list[Gap] = asked(slos.slo_gaps, "What this answer cannot know.")

    @resolved("The tables that promise anything, the worst first.")
    def tables(
        self, states: _States = None, first: First = 50, after: After = None
    ) -> Connection[TableSlo]:
        view = self.batch.view
        found = (each for each in self.record.states.items() if not states or each[1] in states)
        page = cut(view, "tables", found, first, after)
        return page_of(TableSlo, view, replace(page, items=slos.table_slos(view, dict(page.items))))

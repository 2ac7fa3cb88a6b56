"""Service levels, judged by runs."""

from collections.abc import Sequence
from typing import Annotated

import strawberry

from catalog.api.context import Info, NodeBatch
from catalog.api.fields import After, Connection, First, connection, copied, described, resolved
from catalog.api.graph import Node
from catalog.api.lineage import Gap
from catalog.graph.paging import Pager
from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.questions.freshness import slo_checks, slos
from catalog.questions.freshness.slo_checks import SloState

strawberry.enum(SloState, description="How a service level stands. WARNING is a `warn_only` miss.")


@strawberry.type(description="One setting of a service level, judged.")
class SloCheck:
    record: strawberry.Private[slo_checks.SloCheck]
    objective: str = copied("Such as `freshness`, `row_count` or `availability`.", "objective")
    setting: str | None = copied("Such as `min_rows`; null for the whole objective.", "setting")
    state: SloState = copied("How it stands.", "state")
    message: str = copied("What was seen, or why it is unknown.", "message")
    level: str | None = copied("Who set it: `contract`, `system` or `domain`.", "level")
    target: float | None = copied("The threshold, in minutes, rows or as a share.", "target")
    actual: float | None = copied("What was measured, in the same unit.", "actual")


@strawberry.type(description="The service levels of one table.")
class TableSlo:
    record: strawberry.Private[slos.TableSlo]
    readers: strawberry.Private[NodeBatch]
    table: Node = described("The table.")
    state: SloState = copied("That of its worst check.", "state")

    @resolved("Each thing that it promises.")
    def checks(self) -> list[SloCheck]:
        return [SloCheck(record=each) for each in self.record.checks]

    @resolved("The consumers and insights downstream, if a check is missed.")
    def at_risk(self, first: First = 50, after: After = None) -> Connection[Node]:
        at_risk = [node.id for node in self.record.at_risk]
        page = Pager(self.readers.view, (self.table.id, at_risk), first, after).cut(at_risk)
        return connection(page, lambda found: list(map(self.readers.one, found)))


@strawberry.type(description="How many tables are in one state.")
class SloCount:
    state: SloState = described("The state.")
    count: int = described("How many.")


@strawberry.type(description="The answer to `slos`.")
class SloReport:
    view: strawberry.Private[View]
    record: strawberry.Private[slos.SloReport]
    revision: int = copied("The revision that this answer comes from.", "revision")
    at: str = copied("When they were judged, in ISO 8601 and UTC.", "at")

    @resolved("The number of tables in each state.")
    def counts(self) -> list[SloCount]:
        return [SloCount(state=state, count=count) for state, count in self.record.counts.items()]

    @resolved("The tables that promise anything, the worst first.")
    def tables(
        self,
        states: Annotated[
            list[SloState] | None, strawberry.argument(description="Only these.")
        ] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[TableSlo]:
        def convert(page: Sequence[slos.TableSlo]) -> list[TableSlo]:
            tables = NodeBatch(self.view, (each.table.id for each in page))
            readers = NodeBatch(self.view, (node.id for each in page for node in each.at_risk))
            return [TableSlo(record=t, table=tables.one(t.table.id), readers=readers) for t in page]

        found = [each for each in self.record.tables if not states or each.state in states]
        # Time alone reorders the list, so its name is its order.
        order = [each.table.id for each in found]
        return connection(Pager(self.view, order, first, after).cut(found), convert)

    @resolved("The tables that promise nothing.")
    def without_slo(self, first: First = 50, after: After = None) -> Connection[Node]:
        found = self.record.without_slo
        page = Pager(self.view, found, first, after).cut(found)
        return connection(page, lambda node_ids: NodeBatch(self.view, node_ids).all())

    @resolved("What this answer cannot know.")
    def gaps(self) -> list[Gap]:
        return [Gap(record=gap) for gap in self.record.gaps]


@strawberry.type
class SloQuery:
    @resolved("Freshness, volume, availability and quality, judged by the recorded runs.")
    def slos(
        self,
        info: Info,
        ref: Annotated[
            str | None,
            strawberry.argument(description="A table, reader, system, domain or owner; else all."),
        ] = None,
        upstream: Annotated[
            bool, strawberry.argument(description="Also the tables that those come from.")
        ] = False,
    ) -> SloReport:
        view = info.context.view
        start = find(view, ref) if ref else None
        return SloReport(view=view, record=slos.slo_report(view, start, upstream=upstream))

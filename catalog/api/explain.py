"""Why a number may be wrong."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

import strawberry

from catalog.api.browse import RunRecord
from catalog.api.context import Info, NodeBatch
from catalog.api.fields import (
    After,
    ColumnName,
    Connection,
    First,
    Ref,
    connection,
    copied,
    described,
    resolved,
)
from catalog.api.graph import Node, Principal
from catalog.api.history import WHEN
from catalog.api.lineage import Gap
from catalog.graph.paging import Page, Pager
from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.questions.explain import explanation, formulas, stages, suspects

T = TypeVar("T")

strawberry.enum(suspects.Cause, name="SuspectCause", description="The likeliest first.")


@strawberry.type(description="Something that may have made the number wrong.")
class Suspect:
    record: strawberry.Private[explanation.Suspect]
    node: Node = described("Where.")
    owners: list[Principal] = described("Its owners; for an origin with none, its tables'.")
    cause: suspects.Cause = copied("Of which kind.", "cause")
    message: str = copied("What happened to the node.", "message")
    at: str | None = copied("When, in ISO 8601 and UTC; null for a service level.", "at")
    depth: int = copied("How many steps upstream the node, or its table, is.", "depth")
    ordering_only: bool = copied("No data is known to come from the node.", "ordering_only")


@strawberry.type(description="How one column gets its value.")
class Formula:
    record: strawberry.Private[formulas.Formula]
    column: Node = described("The column.")
    inputs: list[Node] = described("Columns; or tables and files, where no column is known.")
    depth: int = copied("0 for a column that the node asked about has, or reads.", "depth")
    expression: str | None = copied("Null where the value is copied, or unknown.", "expression")
    doubt: str | None = copied("Why this is not the whole story.", "doubt")
    file: str | None = copied("The file that declares it.", "file")
    line: int | None = copied("The line of that file.", "line")


@strawberry.type(description="A filter, a deduplication or a row rule.")
class Rule:
    record: strawberry.Private[stages.Rule]
    name: str = copied("As a run counts it.", "name")
    kind: str | None = copied("Such as `filter` or `rule`; null if only the run names it.", "kind")
    expression: str | None = copied("What a row must satisfy to stay.", "expression")
    rows_removed: float | None = copied("In the last good run; null if unknown.", "rows_removed")
    file: str | None = copied("The file that declares it.", "file")
    line: int | None = copied("The line of that file.", "line")


@strawberry.type(description="One table on the way, and how it loses rows.")
class Stage:
    record: strawberry.Private[stages.Stage]
    table: Node = described("The table.")
    depth: int = copied("How many steps upstream it is.", "depth")
    changed_since_run: bool = copied("Its rules changed after that run.", "changed_since_run")

    @resolved("Its last good run.")
    def run(self) -> RunRecord | None:
        return RunRecord(record=self.record.run) if self.record.run else None

    @resolved("All that can remove rows, in the order in which it applies.")
    def rules(self) -> list[Rule]:
        return [Rule(record=each) for each in self.record.rules]


@strawberry.type(description="The answer to `explain`.")
class Explanation:
    view: strawberry.Private[View]
    record: strawberry.Private[explanation.Explanation]
    start: Node = described("The node asked about.")
    revision: int = copied("The revision that this answer comes from.", "revision")
    since: str = copied("From when a change to a contract is a suspect.", "since")

    @resolved("The likeliest first.")
    def suspects(self, first: First = 50, after: After = None) -> Connection[Suspect]:
        def convert(page: Sequence[explanation.Suspect]) -> list[Suspect]:
            nodes = NodeBatch(self.view, (each.node.id for each in page))
            people = NodeBatch(self.view, (o.principal.id for each in page for o in each.owners))
            return [
                Suspect(
                    record=each,
                    node=nodes.one(each.node.id),
                    owners=[people.principal(owner.principal.id) for owner in each.owners],
                )
                for each in page
            ]

        found = self.record.suspects
        # Marks and time change the list without a revision, so its name is its order.
        order = [(each.cause, each.node.id, each.at) for each in found]
        return connection(self._page(order, found, first, after), convert)

    @resolved("Each column on the way back to the source, the nearest first.")
    def formulas(self, first: First = 50, after: After = None) -> Connection[Formula]:
        def convert(page: Sequence[formulas.Formula]) -> list[Formula]:
            one = NodeBatch(
                self.view, (n for each in page for n in (each.column.id, *each.inputs))
            ).one
            return [
                Formula(record=each, column=one(each.column.id), inputs=list(map(one, each.inputs)))
                for each in page
            ]

        return connection(self._page("formulas", self.record.formulas, first, after), convert)

    @resolved("Each table that data comes through, the nearest first.")
    def stages(self, first: First = 50, after: After = None) -> Connection[Stage]:
        def convert(page: Sequence[stages.Stage]) -> list[Stage]:
            batch = NodeBatch(self.view, (each.table.id for each in page))
            return [Stage(record=each, table=batch.one(each.table.id)) for each in page]

        return connection(self._page("stages", self.record.stages, first, after), convert)

    @resolved("What this answer cannot know.")
    def gaps(self) -> list[Gap]:
        return [Gap(record=gap) for gap in self.record.gaps]

    def _page(self, name: object, items: list[T], first: int, after: str | None) -> Page[T]:
        return Pager(self.view, (name, self.record.start.id), first, after).cut(items)


@strawberry.type
class ExplainQuery:
    @resolved("Why a consumer's, an insight's, a table's or a column's numbers may be wrong.")
    def explain(
        self,
        info: Info,
        ref: Ref,
        column: ColumnName = None,
        since: Annotated[
            str, strawberry.argument(description=f"From when changes are suspects. {WHEN}")
        ] = explanation.RECENTLY,
    ) -> Explanation:
        view = info.context.view
        start = find(view, ref, column)
        found = explanation.explain(view, start, since)
        return Explanation(view=view, record=found, start=NodeBatch(view, [start.id]).one(start.id))
